//! A server's part in a fleet, with no I/O: claiming the players who log in, and handing players over.
//!
//! A login needs a *pass*, which only the answer to a claim gives. Handing a player over cancels its passes and its claims, and no new claim is
//! made until the offer is known to be committed. So nobody plays here while another world could take the player.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tradelane::{ClientId, Denial, Login, PendingLogin, Printable, Referral, Refusal, Server};
use tradelane_fleet::{Arrival, Claim, Claimed, Directory, News, OFFER_KIND, Offer, ROSTER_KIND};
use tradelane_kit::{AddressLimits, ChatLine, Gate, Identity, RosterError, SharedRoster, Voice};
use tradelane_store::{Key, Reader, Snapshot};

/// A pass that has not been used for this long is dropped. Every login has timed out by then.
const PASS_LIFETIME: Duration = tradelane::limits::MAX_TIMEOUT;
/// For so long, a pass that has not been used is taken to need a seat.
const SEAT_KEPT_FOR: Duration = Duration::from_secs(2);

/// Why a player stays. It displays as words for that player.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum HandoverError {
    /// The server was started without `--database`.
    #[error("this server has no other worlds")]
    NoFleet,
    /// The server cannot reach its database.
    #[error("nobody can leave this world just now, as it is not being saved")]
    DatabaseAway,
    /// No world has this name.
    #[error("there is no world named {}", Printable(.0))]
    Unknown(String),
    /// It is this server's own world.
    #[error("that is this world")]
    SameWorld,
    /// This world has no server, or one that is not answering.
    #[error("{0} cannot be reached just now")]
    Down(String),
    /// This world has as many players as it takes.
    #[error("{0} is full")]
    Full(String),
    /// The player has left, is being handed over already, or is joining again from elsewhere.
    #[error("the player is not in the game")]
    NotHere,
}

/// A connection's leave to be in the game.
struct Pass {
    identity: Identity,
    epoch: i64,
    /// Whether it has got past the login hooks.
    is_used: bool,
    given_at: Duration,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// The game has not let go of the player yet.
    Leaving,
    /// The next snapshot has the offer.
    Left,
    Saving,
    /// The offer's write has failed, but may have happened. Each later write tries it again.
    Unconfirmed,
}

struct Departure {
    client: ClientId,
    offer: Offer,
    stage: Stage,
}

/// A login that waits for the fleet.
struct Applicant {
    client: ClientId,
    claim: Claim,
    login: PendingLogin,
    is_sent: bool,
}

impl Applicant {
    fn is_due(&self, departures: &BTreeMap<Identity, Departure>) -> bool {
        !self.is_sent && !departures.contains_key(&Identity(self.claim.identity.clone()))
    }
}

struct State {
    directory: Option<Arc<Directory>>,
    roster: SharedRoster,
    /// Whether a login may have changed the shared roster since the last snapshot, as by using up an invitation.
    may_roster_differ: bool,
    /// By the numbers of their claims.
    applicants: BTreeMap<u64, Applicant>,
    claims_made: u64,
    passes: BTreeMap<ClientId, Pass>,
    departures: BTreeMap<Identity, Departure>,
    /// How the last handover ended, for each player who has not left since, and whether the player has been told.
    arrivals: BTreeMap<Identity, (Arrival, bool)>,
    now: Duration,
}

/// A clone is another handle to the same state.
#[derive(Clone)]
pub(super) struct Membership {
    pub world: Arc<str>,
    gate: Gate,
    state: Arc<Mutex<State>>,
}

fn referral(directory: Option<&Directory>, world: &str) -> Result<Referral, HandoverError> {
    let directory = directory.ok_or(HandoverError::DatabaseAway)?;
    let listed = directory.get(world).ok_or_else(|| HandoverError::Unknown(world.into()))?;
    let address = listed.address.clone().ok_or_else(|| HandoverError::Down(world.into()))?;
    Ok(Referral { world: world.into(), address, url: listed.url.clone().unwrap_or_default() })
}

fn identity_of(login: &Login) -> Identity {
    Identity(login.account.unwrap_or_default().into())
}

impl Membership {
    pub fn new(world: &str, gate: Gate) -> Self {
        let (directory, applicants, claims_made, passes, departures, arrivals, now) = Default::default();
        let roster = SharedRoster::new(&gate.roster());
        let state = State {
            directory,
            roster,
            may_roster_differ: false,
            applicants,
            claims_made,
            passes,
            departures,
            arrivals,
            now,
        };
        Self { world: world.into(), gate, state: Arc::new(state.into()) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds the hook that has each login wait for its claim.
    pub fn claim_logins(&self, server: &mut Server, limits: AddressLimits) {
        let (this, mut screen) = (self.clone(), self.gate.screen(limits));
        server.on_login(move |login| {
            let (identity, mut state) = (identity_of(login), this.state());
            if state.directory.is_none() {
                login.defer().refuse_as(Refusal::Unavailable);
                return Ok(());
            }
            if let Err(Denial::Reason(reason)) = screen(login, &identity) {
                return Err(reason);
            }
            // Each login that is further on will want a seat too.
            let ahead = state.applicants.values().filter(|other| other.claim.has_room).count()
                + state
                    .passes
                    .values()
                    .filter(|pass| !pass.is_used && state.now.saturating_sub(pass.given_at) < SEAT_KEPT_FOR)
                    .count();
            let is_here = !this.gate.connections(&identity).is_empty();
            let has_room = is_here || this.gate.has_room_for(&identity, login.free_seats.saturating_sub(ahead));
            state.claims_made += 1;
            let claim = Claim { number: state.claims_made, identity: identity.0, name: login.name.into(), has_room };
            state
                .applicants
                .insert(claim.number, Applicant { client: login.client, claim, login: login.defer(), is_sent: false });
            Ok(())
        });
    }

    /// Adds the hook that checks a login's pass. No hook after it may defer its answer.
    pub fn check_passes(&self, server: &mut Server) {
        let this = self.clone();
        server.on_login(move |login| {
            let State { passes, may_roster_differ, .. } = &mut *this.state();
            match passes.get_mut(&login.client) {
                Some(pass) => (pass.is_used, *may_roster_differ) = (true, true),
                None => login.defer().refuse_as(Refusal::Unavailable),
            }
            Ok(())
        });
    }

    pub fn has_claims(&self) -> bool {
        let State { applicants, departures, .. } = &*self.state();
        applicants.values().any(|applicant| applicant.is_due(departures))
    }

    pub fn take_claims(&self) -> Vec<Claim> {
        let State { applicants, departures, .. } = &mut *self.state();
        let send = |applicant: &mut Applicant| {
            applicant.is_sent = true;
            applicant.claim.clone()
        };
        applicants.values_mut().filter(|applicant| applicant.is_due(departures)).map(send).collect()
    }

    pub fn hear(&self, news: News, server: &mut Server, saved: &Reader) {
        match news {
            News::Directory(directory) => self.state().directory = directory.map(Arc::new),
            News::Roster(changes) => {
                self.state().roster.apply(&mut self.gate.roster(), changes);
                self.gate.remove_banned(server);
            }
            News::Answer(claim, answer) => self.on_answer(claim, answer, saved),
        }
    }

    fn on_answer(&self, Claim { number, identity, name, .. }: Claim, mut answer: Claimed, saved: &Reader) {
        let (identity, mut state) = (Identity(identity), self.state());
        // The player is this world's even if its login has ended.
        if let Claimed::Held { arrival, records, .. } = &mut answer {
            records.drain(..).for_each(|(kind, bytes)| {
                saved.adopt(Key::new(&kind, &identity.0), bytes.map(|bytes| bytes.into_vec()))
            });
            state.arrivals.extend(arrival.take().map(|arrival| (identity.clone(), (arrival, false))));
        }
        let Some(Applicant { client, login, .. }) = state.applicants.remove(&number) else { return };
        let refusal = match answer {
            Claimed::Held { epoch, .. } => {
                let pass = Pass { identity, epoch, is_used: false, given_at: state.now };
                state.passes.insert(client, pass);
                return login.proceed();
            }
            Claimed::Elsewhere(world) => referral(state.directory.as_deref(), &world).map_or_else(
                |_| Refusal::Later(format!("your character is in {world}, which cannot be reached just now")),
                Refusal::Elsewhere,
            ),
            Claimed::OtherVersion(world) => {
                Refusal::Later(format!("{} runs another version of the game than {world}", self.world))
            }
            Claimed::NoRoom => Refusal::Full,
            Claimed::NameTaken => Refusal::Login(RosterError::NameTaken(name).into()),
            Claimed::Failed => Refusal::Unavailable,
        };
        login.refuse_as(refusal);
    }

    pub fn directory(&self) -> Option<Arc<Directory>> {
        self.state().directory.clone()
    }

    pub fn arrival(&self, identity: &Identity) -> Option<Arrival> {
        self.state().arrivals.get(identity).map(|(arrival, _)| arrival.clone())
    }

    pub fn hand_over(&self, server: &mut Server, client: ClientId, world: &str) -> Result<(), HandoverError> {
        let mut state = self.state();
        (world != &*self.world).then_some(()).ok_or(HandoverError::SameWorld)?;
        let to = referral(state.directory.as_deref(), world)?;
        let Pass { identity, epoch, .. } = state.passes.get(&client).ok_or(HandoverError::NotHere)?;
        let (identity, offer) = (identity.clone(), Offer { to: world.into(), epoch: *epoch });
        let is_full = state.directory.as_ref().is_some_and(|directory| directory[world].is_full);
        if is_full && !self.gate.roster().is_operator(&identity) {
            return Err(HandoverError::Full(world.into()));
        }
        if self.gate.connections(&identity) != [client] || !server.begin_handover(client, to) {
            return Err(HandoverError::NotHere);
        }
        state.passes.retain(|_, pass| pass.identity != identity);
        state.applicants.retain(|_, applicant| applicant.claim.identity != identity.0);
        state.arrivals.remove(&identity);
        state.departures.insert(identity, Departure { client, offer, stage: Stage::Leaving });
        Ok(())
    }

    /// Call this after each frame, once the gate has forgotten the players who have `left`.
    pub fn after_frame(&self, server: &mut Server, now: Duration, left: &[ClientId]) {
        let State { applicants, departures, passes, arrivals, roster, may_roster_differ, now: last_frame, .. } =
            &mut *self.state();
        *may_roster_differ = *may_roster_differ && roster.has_changes(&self.gate.roster());
        *last_frame = now;
        applicants.retain(|_, applicant| applicant.login.is_awaited());
        for (identity, departure) in departures.iter_mut().filter(|(_, departure)| departure.stage == Stage::Leaving) {
            if !self.gate.is_present(identity) {
                departure.stage = Stage::Left;
            }
        }
        for Pass { identity, .. } in left.iter().filter_map(|client| passes.remove(client)) {
            arrivals.remove(&identity);
        }
        for (identity, (arrival, is_told)) in arrivals.iter_mut().filter(|(_, (_, is_told))| !is_told) {
            let Some(&client) = self.gate.connections(identity).last() else { continue };
            *is_told = true;
            if let Arrival::TurnedBack(world) = arrival {
                let name = server.player(client).map_or("", |player| player.name());
                tracing::warn!(
                    host.event = "turned_back",
                    host.player = name,
                    "{name} is back, as {world} was silent, or refused the player and has logged why"
                );
                let text = format!("{world} did not take you, so you are still in {}", self.world);
                // A game with no chat has `Handle::arrival`.
                server.send_event_among([client], &ChatLine { voice: Voice::Notice, text }).ok();
            }
        }
    }

    pub fn needs_save(&self) -> bool {
        let State { departures, may_roster_differ, .. } = &*self.state();
        *may_roster_differ
            || departures.values().any(|departure| matches!(departure.stage, Stage::Left | Stage::Unconfirmed))
    }

    /// Call this after the game has saved, and before the roster has.
    pub fn save(&self, server: &Server, snapshot: &mut Snapshot) {
        let State { departures, roster, may_roster_differ, passes, arrivals, now, .. } = &mut *self.state();
        *may_roster_differ = false;
        for (Identity(identity), departure) in
            departures.iter_mut().filter(|(_, departure)| departure.stage == Stage::Left)
        {
            let bytes = departure.offer.to_bytes();
            snapshot.put_bytes(OFFER_KIND, identity, || bytes);
            departure.stage = Stage::Saving;
        }
        for (key, text) in roster.take_changes(&self.gate.roster()) {
            match text {
                Some(text) => snapshot.put_bytes(ROSTER_KIND, key, || text.into()),
                None => snapshot.remove(ROSTER_KIND, key),
            }
        }
        passes.retain(|&client, pass| {
            server.player(client).is_some() || now.saturating_sub(pass.given_at) < PASS_LIFETIME
        });
        let awaited = BTreeSet::from_iter(passes.values().map(|pass| &pass.identity));
        arrivals.retain(|identity, _| awaited.contains(identity));
    }

    /// Sends the players who were in the snapshot on their way, or has them come back.
    pub fn end_write(&self, server: &mut Server, is_committed: bool) {
        let departures = &mut self.state().departures;
        for departure in departures.values_mut().filter(|departure| departure.stage == Stage::Saving) {
            server.end_handover(departure.client, is_committed);
            departure.stage = Stage::Unconfirmed;
        }
        departures.retain(|_, departure| !(is_committed && departure.stage == Stage::Unconfirmed));
    }

    /// Has the players who are in no snapshot yet come back, as the server is stopping.
    pub fn cancel_handovers(&self, server: &mut Server) {
        self.state().departures.values().for_each(|departure| server.end_handover(departure.client, false));
    }
}
