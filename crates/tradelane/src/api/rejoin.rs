//! Automatic reconnection, on the client.

use std::time::Duration;

use crate::base::Time;
use crate::client::{Client, Status};
use crate::messages::{Disconnect, Refusal};

const RETRY_INTERVAL: Duration = Duration::from_secs(1);

/// Whether a connection ended without either side meaning it to.
pub(super) fn is_accidental(reason: &Disconnect) -> bool {
    matches!(reason, Disconnect::Lost | Disconnect::NoAcks | Disconnect::Network(_) | Disconnect::TooSlow)
}

fn is_worth_retrying(reason: &Disconnect) -> bool {
    is_accidental(reason) || *reason == Disconnect::Restarting
}

/// Joins again by itself when a connection is lost, or the server [restarts](crate::Server::shutdown_for_restart). With the same identity, the server's [`Presence`](crate::Presence)
/// gives the new client the same character.
#[doc(alias = "reconnect")]
pub struct Rejoin {
    /// For how long after a loss it starts new attempts. 75 s by default.
    pub patience: Duration,
    connect: Box<dyn FnMut() -> Option<Client> + Send + Sync>,
    /// When the connection was found lost, and when the last attempt was.
    trying: Option<[Time; 2]>,
    has_given_up: bool,
}

impl Rejoin {
    /// `connect` makes a client as the first was made, or `None` if it cannot just now.
    pub fn new(connect: impl FnMut() -> Option<Client> + Send + Sync + 'static) -> Self {
        Self { patience: Duration::from_secs(75), connect: Box::new(connect), trying: None, has_given_up: false }
    }

    /// Call this on each frame. If it returns a client, replace the old client, and drop all state that came from the
    /// old one.
    pub fn follow(&mut self, client: &Client, now: impl Into<Time>) -> Option<Client> {
        let now = now.into();
        let may_retry = match client.status() {
            Status::Joining => return None,
            Status::Joined(_) => false,
            Status::Disconnected(reason) => is_worth_retrying(reason),
            Status::Refused(Refusal::TimedOut | Refusal::Full | Refusal::Unavailable) => self.trying.is_some(),
            Status::Refused(refusal) => {
                self.trying.is_some() && matches!(refusal, Refusal::Interrupted(why) if is_worth_retrying(why))
            }
        };
        if !may_retry || self.has_given_up {
            self.trying = None;
            return None;
        }
        let is_first = self.trying.is_none();
        let [lost_at, tried_at] = self.trying.get_or_insert([now; 2]);
        self.has_given_up = now.since(*lost_at) > self.patience;
        // A server that is stopping waits for the old connection's goodbye.
        if *client.status() == Status::Disconnected(Disconnect::Restarting) && !client.is_drained() {
            return None;
        }
        (!self.has_given_up && (is_first || now.since(*tried_at) >= RETRY_INTERVAL)).then(|| *tried_at = now)?;
        (self.connect)()
    }

    /// Makes no more attempts, as when the player leaves.
    pub fn give_up(&mut self) {
        (self.has_given_up, self.trying) = (true, None);
    }

    /// Whether the connection is lost and attempts to reconnect are still being made.
    pub fn is_trying(&self) -> bool {
        self.trying.is_some()
    }
}
