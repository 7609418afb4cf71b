//! Checking logins against the roster, the seats and the limits for each address.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tradelane::{ClientId, Denial, Login, Server, subscriber_of};

use super::address_limits::AddressLimits;
use super::{Authenticator, Identity, Roster};
use crate::rate_limiter::RateLimiter;

/// Who is in the game, or has a seat held.
#[derive(Default)]
struct Seats {
    admitted: BTreeMap<ClientId, Identity>,
    held: BTreeSet<Identity>,
    /// Where each of those last logged in from.
    addresses: BTreeMap<Identity, IpAddr>,
    /// Those whose held seats were taken away, until the game has heard of it.
    dismissed: BTreeSet<Identity>,
}

impl Seats {
    fn is_taken_by(&self, identity: &Identity) -> bool {
        self.held.contains(identity) || self.admitted.values().any(|other| other == identity)
    }

    fn forget_if_gone(&mut self, identity: &Identity) {
        if !self.is_taken_by(identity) {
            self.addresses.remove(identity);
        }
    }

    fn has_room_for(&self, identity: &Identity, free_seats: usize) -> bool {
        let connected: BTreeSet<_> = self.admitted.values().collect();
        let connections = self.admitted.values().filter(|&other| other == identity).count();
        (self.held.contains(identity) && connections <= 1)
            || free_seats > self.held.iter().filter(|one| !connected.contains(one)).count()
    }

    /// The connections and held seats of an address. A player who is coming back needs no second one.
    fn taken_from(&self, subscriber: IpAddr, coming: &Identity) -> usize {
        let connected: BTreeSet<_> = self.admitted.values().collect();
        let all = self.admitted.values().chain(self.held.iter().filter(|one| !connected.contains(one)));
        let theirs = Vec::from_iter(
            all.filter(|&one| self.addresses.get(one).is_some_and(|&from| subscriber_of(from) == subscriber)),
        );
        theirs.len() - usize::from(theirs.contains(&coming))
    }
}

/// A server's [`Roster`], and who each of its players is. A clone is another handle to the same state.
#[doc(alias("admission", "access control"))]
#[derive(Clone)]
#[cfg_attr(feature = "bevy", derive(bevy_ecs::resource::Resource))]
pub struct Gate {
    roster: Arc<Mutex<Roster>>,
    seats: Arc<Mutex<Seats>>,
}

pub(crate) fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The state of a gate's login hook.
struct LoginCheck {
    gate: Gate,
    limits: AddressLimits,
    logins: RateLimiter<IpAddr>,
    newcomers: RateLimiter<IpAddr>,
}

fn refuse<T>(reason: impl ToString) -> Result<T, Denial> {
    Err(Denial::Reason(reason.to_string()))
}

impl LoginCheck {
    fn new(gate: &Gate, limits: AddressLimits) -> Self {
        Self { gate: gate.clone(), limits, logins: limits.logins(), newcomers: limits.newcomers() }
    }

    /// Checks the login's address, and counts the login. For a newcomer, returns what to count that under.
    fn check_address(&mut self, login: &Login, identity: &Identity) -> Result<Option<IpAddr>, Denial> {
        let (roster, seats) = (self.gate.roster(), lock(&self.gate.seats));
        let is_operator = roster.is_operator(identity);
        let subscriber = self.limits.subscriber(login.address).filter(|_| !is_operator);
        let too_many = |who: &str, wait: Duration| {
            refuse(format_args!("too many {who} have come from your address: try again in {} s", wait.as_secs() + 1))
        };
        if let Some(reason) =
            login.address.filter(|_| !is_operator).and_then(|address| roster.address_ban(address.ip()))
        {
            return refuse(format_args!("your address is banned: {reason}"));
        }
        let mut is_newcomer = false;
        if let Some(subscriber) = subscriber {
            self.logins.wait(subscriber, login.now).map_or(Ok(()), |wait| too_many("logins", wait))?;
            self.logins.count(subscriber, login.now);
            if seats.taken_from(subscriber, identity) >= self.limits.players.into() {
                return refuse(format_args!(
                    "this server takes at most {} players from one address",
                    self.limits.players
                ));
            }
            is_newcomer = !roster.knows(identity).or_else(refuse)?;
            self.newcomers
                .wait(subscriber, login.now)
                .filter(|_| is_newcomer)
                .map_or(Ok(()), |wait| too_many("new players", wait))?;
        }
        Ok(subscriber.filter(|_| is_newcomer))
    }

    fn screen(&mut self, login: &Login, identity: &Identity) -> Result<(), Denial> {
        let newcomer = self.check_address(login, identity)?;
        self.gate.roster().check_standing(identity, login.name).or_else(refuse)?;
        newcomer.inspect(|&subscriber| self.newcomers.count(subscriber, login.now));
        Ok(())
    }

    fn check(&mut self, login: &Login, identity: Identity) -> Result<(), Denial> {
        let newcomer = self.check_address(login, &identity)?;
        self.gate.has_room_for(&identity, login.free_seats).then_some(()).ok_or(Denial::Full)?;
        self.gate.roster().admit(&identity, login.name).or_else(refuse)?;
        newcomer.inspect(|&subscriber| self.newcomers.count(subscriber, login.now));
        let mut seats = lock(&self.gate.seats);
        seats.addresses.extend(login.address.map(|address| (identity.clone(), address.ip().to_canonical())));
        seats.admitted.insert(login.client, identity);
        Ok(())
    }
}

impl Gate {
    /// Has a server admit only logins that the authenticator and the roster both take, within the default [`AddressLimits`]. An operator
    /// gets into a full server too.
    pub fn install(server: &mut Server, roster: Roster, authenticator: impl Authenticator) -> Self {
        let gate = Self::new(roster);
        gate.guard(server, authenticator, AddressLimits::default());
        gate
    }

    /// A gate that [guards](Self::guard) no server yet.
    pub fn new(roster: Roster) -> Self {
        Self { roster: Arc::new(Mutex::new(roster)), seats: Arc::default() }
    }

    /// The second half of [`install`](Self::install), with limits of the game's choosing.
    pub fn guard(&self, server: &mut Server, authenticator: impl Authenticator, limits: AddressLimits) {
        let mut check = LoginCheck::new(self, limits);
        server.on_login_even_if_full(move |login| {
            let identity =
                login.account.map_or_else(|| authenticator.identify(login), |account| Ok(Identity(account.into())));
            check.check(login, identity.map_err(Denial::Reason)?)
        });
    }

    /// The checks of [`guard`](Self::guard) that admit nobody and need no seat: bans, the allow list and the limits for each address. A
    /// login hook runs them before it does something that lasts, such as adding a player to a database.
    pub fn screen(
        &self,
        limits: AddressLimits,
    ) -> impl FnMut(&Login, &Identity) -> Result<(), Denial> + Send + Sync + use<> {
        let mut check = LoginCheck::new(self, limits);
        move |login, identity| check.screen(login, identity)
    }

    /// Whether an identity would get a seat, when the server has so many free.
    pub fn has_room_for(&self, identity: &Identity, free_seats: usize) -> bool {
        let is_operator = self.roster().is_operator(identity);
        is_operator || lock(&self.seats).has_room_for(identity, free_seats)
    }

    /// Removes the players who are banned, or whose addresses are, as after the roster has had changes from another server.
    #[cfg(feature = "commands")]
    pub fn remove_banned(&self, server: &mut Server) {
        let (roster, seats) = (self.roster(), lock(&self.seats));
        let ban_of = |identity: &Identity| {
            let address = seats.addresses.get(identity).filter(|_| !roster.is_operator(identity));
            let of_address = address.and_then(|&address| roster.address_ban(address));
            let own = roster
                .get(identity)
                .and_then(|member| member.ban.as_ref())
                .map(|reason| format!("you are banned: {reason}"));
            Some((identity.clone(), own.or(of_address.map(|reason| format!("your address is banned: {reason}")))?))
        };
        let banned = BTreeMap::from_iter(seats.admitted.values().chain(&seats.held).filter_map(ban_of));
        drop((roster, seats));
        for (identity, reason) in banned {
            self.dismiss(&identity).into_iter().flatten().for_each(|client| _ = server.kick(client, &reason));
        }
    }

    /// Reserves a seat on the server for an identity, as while it has a character in the world. No newcomer gets the
    /// seat, and the identity can join a full server, even before its last connection is found to be lost.
    #[doc(alias = "reserve slot")]
    pub fn hold_seat(&self, identity: Identity) {
        let mut seats = lock(&self.seats);
        seats.dismissed.remove(&identity);
        seats.held.insert(identity);
    }

    /// Undoes [`hold_seat`](Self::hold_seat).
    pub fn free_seat(&self, identity: &Identity) {
        let mut seats = lock(&self.seats);
        seats.held.remove(identity);
        seats.dismissed.remove(identity);
        seats.forget_if_gone(identity);
    }

    /// The players whose held seats a kick or a ban has freed since this was last called. Give each to
    /// [`Presence::dismiss`](tradelane::Presence::dismiss), so that its character leaves too.
    pub fn take_dismissed(&self) -> BTreeSet<Identity> {
        std::mem::take(&mut lock(&self.seats).dismissed)
    }

    /// Frees an identity's seat, and returns the connections to kick. `None` if it has neither.
    #[cfg(feature = "commands")]
    pub(crate) fn dismiss(&self, identity: &Identity) -> Option<Vec<ClientId>> {
        let mut seats = lock(&self.seats);
        seats.is_taken_by(identity).then_some(())?;
        let freed = seats.held.take(identity);
        seats.dismissed.extend(freed);
        seats.forget_if_gone(identity);
        drop(seats);
        Some(self.connections(identity))
    }

    /// Each player who is in the game or has a seat held, with its address if it has one.
    #[cfg(feature = "commands")]
    pub(crate) fn addresses(&self) -> BTreeMap<Identity, IpAddr> {
        lock(&self.seats).addresses.clone()
    }

    /// Says that the last [`Roster::save`] has been written, so that the roster drops the players who are not here.
    #[cfg(feature = "store")]
    pub fn forget_saved(&self) {
        let (mut roster, seats) = (self.roster(), lock(&self.seats));
        roster.forget_saved(&seats.admitted.values().chain(&seats.held).collect());
    }

    /// The roster, locked. Drop the guard before the server next receives.
    pub fn roster(&self) -> MutexGuard<'_, Roster> {
        lock(&self.roster)
    }

    /// Who a player is.
    pub fn identity(&self, player: ClientId) -> Option<Identity> {
        lock(&self.seats).admitted.get(&player).cloned()
    }

    /// The connections that an identity has.
    pub fn connections(&self, identity: &Identity) -> Vec<ClientId> {
        lock(&self.seats).admitted.iter().filter(|&(_, other)| other == identity).map(|(&client, _)| client).collect()
    }

    /// Whether an identity has a connection, or a seat that is held.
    pub fn is_present(&self, identity: &Identity) -> bool {
        lock(&self.seats).is_taken_by(identity)
    }

    /// Whether a seat is [held](Self::hold_seat) for an identity.
    pub fn is_seat_held(&self, identity: &Identity) -> bool {
        lock(&self.seats).held.contains(identity)
    }

    /// Forgets a connection's identity. Call this when the player has left.
    pub fn forget(&self, player: ClientId) {
        let mut seats = lock(&self.seats);
        seats.admitted.remove(&player).inspect(|identity| seats.forget_if_gone(identity));
    }
}
