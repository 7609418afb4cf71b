//! Counting and timing a bot's jumps.

use std::time::Duration;

use tradelane::{Client, Disconnect, Status, Time};
use tradelane_kit::{Character, Ship};

use crate::rules::star_system::StarSystem;

#[derive(Default)]
pub struct Jumps {
    /// For each jump, the time from asking for it, or else from being sent away, to steering a body in another system.
    pub times: Vec<Duration>,
    /// The system in which the bot last had a body.
    system: String,
    began_at: Option<Time>,
}

impl Jumps {
    /// Call this after each frame's ticks.
    pub fn observe(&mut self, client: &Client, is_asking: bool, now: Time) {
        let is_joined = matches!(client.status(), Status::Joined(_));
        let is_walking = client.owned::<Character>().is_some_and(|body| client.predicted::<Character>(body).is_some());
        let is_flying = client.owned::<Ship>().is_some_and(|ship| client.predicted::<Ship>(ship).is_some());
        let has_control = is_joined && (is_walking || is_flying);
        if is_asking || matches!(client.status(), Status::Disconnected(Disconnect::HandedOver(_))) {
            self.began_at.get_or_insert(now);
        } else if let Some(StarSystem { name, .. }) = client.settings().filter(|_| has_control) {
            self.times.extend(self.began_at.take().filter(|_| *name != self.system).map(|at| now.since(at)));
            self.system.clone_from(name);
        }
    }
}
