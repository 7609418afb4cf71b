//! What an owner is told while the server drives its body. These are components that games do not see.
//!
//! The owner goes on predicting, with the server's latest input in place of its own. Switching to interpolation instead
//! would move the body by a round trip's travel.

use crate::base::Tick;
use crate::codec::EntityState;
use crate::schema::registry::Schema;
use crate::value::{Replicate, View};

/// The range of ticks on which the server's inputs replace the player's.
#[derive(Replicate, Clone, Copy, Default)]
#[replicate(name = "tradelane::Shift")]
pub(crate) struct ServerControl {
    #[replicate(to = owner)]
    pub from: Tick,
    /// The first tick on which the player's inputs are used again.
    #[replicate(to = owner)]
    pub until: Option<Tick>,
}

/// The server's latest input, without its presses.
#[derive(Replicate, Default)]
pub(crate) struct ServersInput<I>(#[replicate(to = owner)] pub Option<I>);

impl ServerControl {
    /// `state` must be the owner's view of an entity.
    pub fn of(state: &EntityState, schema: &Schema) -> Option<Self> {
        Some(schema.restore(state.get(schema.control?)?, View::Owner).build())
    }

    pub fn covers(self, tick: Tick) -> bool {
        self.from <= tick && self.until.is_none_or(|until| tick < until)
    }
}
