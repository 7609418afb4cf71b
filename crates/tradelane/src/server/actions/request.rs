//! A player's action, as the server's game is given it.

use std::fmt;
use std::time::Duration;

use crate::base::{ClientId, NetId, Tick};
use crate::messages::{ActionHeader, ActionId};
use crate::schema::Event;

/// A player's [`Action`](crate::Action) whose tick has come, to [accept](crate::Server::accept) or
/// [refuse](crate::Server::refuse).
pub struct Request {
    pub(crate) client: ClientId,
    pub(crate) id: ActionId,
    /// Its view times are clamped to the rewind limits before the game is given the request.
    pub(crate) header: ActionHeader,
    pub(crate) action: Event,
    pub(crate) arrived_on: Tick,
    pub(crate) runs_on: Tick,
    pub(crate) rewind: Duration,
    pub(crate) was_clamped: bool,
}

impl Request {
    /// The player.
    pub fn client(&self) -> ClientId {
        self.client
    }

    /// The entity that acts, which is live and the player's.
    pub fn body(&self) -> NetId {
        self.header.body
    }

    /// The entity that the action is [aimed at](crate::Client::act_at), if that is live and the player was sent it. It is the
    /// player's claim, so check it.
    pub fn target(&self) -> Option<NetId> {
        self.header.target
    }

    /// The action, if it is an `A`.
    pub fn get<A: 'static>(&self) -> Option<&A> {
        self.action.get()
    }

    /// The action's own type.
    pub fn kind(&self) -> std::any::TypeId {
        self.action.kind()
    }

    /// The tick that the client predicted it on. Time a cooldown by this, or jitter would refuse honest actions. But
    /// the client chooses it, so believe it no further back than a limit of your own.
    pub fn tick(&self) -> Tick {
        self.header.tick.min(self.runs_on)
    }

    /// How many ticks later than predicted the action runs.
    pub fn ticks_late(&self) -> u64 {
        self.runs_on.since(self.header.tick)
    }

    /// How far back [`Server::rewind`](crate::Server::rewind) goes for this action.
    pub fn rewind(&self) -> Duration {
        self.rewind
    }

    /// Whether the player claimed to have seen a time that its link, or the server's limit, does not allow.
    pub fn was_clamped(&self) -> bool {
        self.was_clamped
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request").field("client", &self.client).field("body", &self.body()).finish_non_exhaustive()
    }
}
