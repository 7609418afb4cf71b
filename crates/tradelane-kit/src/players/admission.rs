//! Checking logins against the roster.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tradelane::{ClientId, Denial, Server};

use super::{Authenticator, Identity, Roster};

/// A server's [`Roster`], and who each of its players is. A clone is another handle to the same state.
#[doc(alias("admission", "access control"))]
#[derive(Clone)]
#[cfg_attr(feature = "bevy", derive(bevy_ecs::resource::Resource))]
pub struct Gate {
    roster: Arc<Mutex<Roster>>,
    admitted: Arc<Mutex<BTreeMap<ClientId, Identity>>>,
    reserved_seats: Arc<Mutex<BTreeSet<Identity>>>,
}

pub(crate) fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Gate {
    /// Has a server admit only logins that the authenticator and the roster both take.
    pub fn install(server: &mut Server, roster: Roster, authenticator: impl Authenticator) -> Self {
        let gate =
            Self { roster: Arc::new(Mutex::new(roster)), admitted: Arc::default(), reserved_seats: Arc::default() };
        let own = gate.clone();
        server.on_login_even_if_full(move |login| {
            let identity = authenticator.identify(login).map_err(Denial::Reason)?;
            if !own.has_seat(&identity, login.free_seats) {
                return Err(Denial::Full);
            }
            own.roster().admit(&identity, login.name).map_err(|cause| Denial::Reason(cause.into()))?;
            lock(&own.admitted).insert(login.client, identity);
            Ok(())
        });
        gate
    }

    fn has_seat(&self, identity: &Identity, free_seats: usize) -> bool {
        let (admitted, reserved) = (lock(&self.admitted), lock(&self.reserved_seats));
        let connected: BTreeSet<_> = admitted.values().collect();
        let connections = admitted.values().filter(|&other| other == identity).count();
        (reserved.contains(identity) && connections <= 1)
            || free_seats > reserved.iter().filter(|one| !connected.contains(one)).count()
    }

    /// Reserves a seat on the server for an identity, as while it has a character in the world. No newcomer gets the
    /// seat, and the identity can join a full server, even before its last connection is found to be lost.
    #[doc(alias = "reserve slot")]
    pub fn hold_seat(&self, identity: Identity) {
        lock(&self.reserved_seats).insert(identity);
    }

    /// Undoes [`hold_seat`](Self::hold_seat).
    pub fn free_seat(&self, identity: &Identity) {
        lock(&self.reserved_seats).remove(identity);
    }

    /// The roster, locked. Drop the guard before the server next receives.
    pub fn roster(&self) -> MutexGuard<'_, Roster> {
        lock(&self.roster)
    }

    /// Who a player is.
    pub fn identity(&self, player: ClientId) -> Option<Identity> {
        lock(&self.admitted).get(&player).cloned()
    }

    /// The connections that an identity has.
    #[cfg(feature = "commands")]
    pub(crate) fn connections(&self, identity: &Identity) -> Vec<ClientId> {
        lock(&self.admitted).iter().filter(|&(_, other)| other == identity).map(|(&client, _)| client).collect()
    }

    /// Forgets a connection's identity. Call this when the player has left.
    pub fn forget(&self, player: ClientId) {
        lock(&self.admitted).remove(&player);
    }
}
