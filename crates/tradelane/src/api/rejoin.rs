//! Automatic reconnection on the client, and following a player's character from server to server.

use std::time::Duration;

use crate::base::Time;
use crate::client::{Client, Status};
use crate::messages::{Disconnect, Referral, Refusal};

const RETRY_INTERVAL: Duration = Duration::from_secs(1);
/// After a handover, the client goes back if the next server has sent nothing for this long.
const ARRIVAL_PATIENCE: Duration = Duration::from_secs(5);
/// So many referrals in a row are followed at once. Servers that name each other for ever are then tried at the usual interval.
const PROMPT_REFERRALS: u32 = 3;
/// How many servers are remembered, besides the first.
const MAX_REFERRED: usize = 3;

/// Whether a connection ended without either side meaning it to.
pub(super) fn is_accidental(reason: &Disconnect) -> bool {
    matches!(reason, Disconnect::Lost | Disconnect::NoAcks | Disconnect::Network(_) | Disconnect::TooSlow)
}

fn is_worth_retrying(reason: &Disconnect) -> bool {
    is_accidental(reason) || *reason == Disconnect::Restarting
}

/// The attempts since the client was last in the game.
struct Attempts {
    began_at: Time,
    last_at: Option<Time>,
    referrals: u32,
    /// Whether the ending of the present client has decided where the next one goes.
    is_routed: bool,
    /// Whether the attempt is the first after a handover. The last server takes the player back if it fails, for any reason.
    is_handover: bool,
    is_referred: bool,
}

/// Joins again by itself when a connection is lost, or the server [restarts](crate::Server::shutdown_for_restart). With the same identity, the server's [`Presence`](crate::Presence)
/// gives the new client the same character.
///
/// It also follows a [`Referral`] to another server, if the transport can be [redirected](crate::Transport::redirect). When that server fails, it
/// tries the last few in turn, as any of them knows where the character is.
#[doc(alias = "reconnect")]
pub struct Rejoin {
    /// For how long after a loss it starts new attempts. 75 s by default.
    pub patience: Duration,
    connect: Box<dyn FnMut() -> Option<Client> + Send + Sync>,
    /// The present server, and then those to try after it. `None` is the one that `connect` goes to.
    servers: Vec<Option<Referral>>,
    trying: Option<Attempts>,
    has_joined: bool,
    has_given_up: bool,
}

fn referral_in(status: &Status) -> Option<&Referral> {
    match status {
        Status::Disconnected(Disconnect::HandedOver(to)) | Status::Refused(Refusal::Elsewhere(to)) => Some(to),
        // The connection was handed over before its client had heard that it was in the game.
        Status::Refused(Refusal::Interrupted(Disconnect::HandedOver(to))) => Some(to),
        _ => None,
    }
}

impl Rejoin {
    /// `connect` makes a client as the first was made, or `None` if it cannot just now.
    pub fn new(connect: impl FnMut() -> Option<Client> + Send + Sync + 'static) -> Self {
        let (patience, connect) = (Duration::from_secs(75), Box::new(connect));
        Self { patience, connect, servers: vec![None], trying: None, has_joined: false, has_given_up: false }
    }

    /// Call this on each frame. If it returns a client, replace the old client, and drop all state that came from the
    /// old one.
    pub fn follow(&mut self, client: &Client, now: impl Into<Time>) -> Option<Client> {
        let (now, status) = (now.into(), client.status());
        let handed_over_at = self.trying.as_ref().filter(|trying| trying.is_handover).and_then(|trying| trying.last_at);
        self.has_joined |= matches!(status, Status::Joined(_) | Status::Disconnected(_));
        let may_retry = match status {
            Status::Joining => {
                let is_silent =
                    handed_over_at.is_some_and(|at| now.since(at) > ARRIVAL_PATIENCE && client.link().bytes_in == 0);
                (is_silent || self.trying.as_ref().is_some_and(|trying| trying.is_routed)).then_some(true)?
            }
            Status::Joined(_) => false,
            _ if referral_in(status).is_some() => true,
            Status::Disconnected(reason) => is_worth_retrying(reason),
            Status::Refused(Refusal::Interrupted(Disconnect::Left)) => false,
            Status::Refused(_) if handed_over_at.is_some() => true,
            Status::Refused(Refusal::TimedOut | Refusal::Full | Refusal::Unavailable | Refusal::Later(_)) => {
                self.has_joined
            }
            Status::Refused(refusal) => {
                self.has_joined && matches!(refusal, Refusal::Interrupted(why) if is_worth_retrying(why))
            }
        };
        if !may_retry || self.has_given_up {
            self.trying = None;
            return None;
        }
        self.route(status, now);
        let trying = self.trying.as_mut()?;
        self.has_given_up = now.since(trying.began_at) > self.patience;
        // A server that is stopping waits for the old connection's goodbye.
        let is_draining = *status == Status::Disconnected(Disconnect::Restarting) && !client.is_drained();
        if self.has_given_up || is_draining || trying.last_at.is_some_and(|at| now.since(at) < RETRY_INTERVAL) {
            return None;
        }
        trying.last_at = Some(now);
        let mut next = (self.connect)()?;
        trying.is_routed = false;
        next.session.connection.follow(&client.session.connection);
        if self.servers[0].as_ref().is_some_and(|to| !next.transport.redirect(&to.address, &to.url)) {
            let cause = "the player is sent to another server, but this client's transport cannot be redirected";
            next.session.end(Disconnect::Network(cause.into()).into());
        }
        Some(next)
    }

    /// Chooses the server to try next, once for each client that has ended.
    fn route(&mut self, status: &Status, now: Time) {
        let is_first = self.trying.is_none();
        let (last_at, referrals, is_routed, is_handover, is_referred) = Default::default();
        let trying = self.trying.get_or_insert(Attempts {
            began_at: now,
            last_at,
            referrals,
            is_routed,
            is_handover,
            is_referred,
        });
        if std::mem::replace(&mut trying.is_routed, true) {
            return;
        }
        let was_handover = std::mem::replace(
            &mut trying.is_handover,
            matches!(status, Status::Disconnected(Disconnect::HandedOver(_))),
        );
        trying.is_referred = referral_in(status).is_some();
        match referral_in(status) {
            Some(to) => {
                let mut referred = 1..;
                self.servers.retain(|server| {
                    server.as_ref().is_none_or(|other| other.world != to.world && referred.next() < Some(MAX_REFERRED))
                });
                self.servers.insert(0, Some(to.clone()));
                trying.referrals += 1;
                trying.last_at.take_if(|_| trying.referrals <= PROMPT_REFERRALS);
            }
            None if is_first => {}
            None => {
                self.servers.rotate_left(1);
                trying.last_at.take_if(|_| was_handover);
            }
        }
    }

    /// Makes no more attempts, as when the player leaves.
    pub fn give_up(&mut self) {
        (self.has_given_up, self.trying) = (true, None);
    }

    /// Whether the client is out of the game, and attempts to reconnect or to follow a referral are still being made.
    pub fn is_trying(&self) -> bool {
        self.trying.is_some()
    }

    /// While the client follows a referral, the world that it is going to.
    pub fn destination(&self) -> Option<&str> {
        let to = self.servers[0].as_ref().filter(|_| self.trying.as_ref().is_some_and(|trying| trying.is_referred));
        to.map(|to| to.world.as_str())
    }
}
