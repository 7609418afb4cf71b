//! What an owner is told while the server drives its body. These are components that games do not see.
//!
//! The owner goes on predicting, with the server's latest input in place of its own. So the body stays on one timeline,
//! where playing it back would move it by a round trip's travel.

use crate::replicate::Snapshot;
use crate::schema::Schema;
use crate::time::Tick;
use crate::value::View;

/// The ticks that the server's inputs are used on.
#[derive(crate::Replicate, Clone, Copy, Default)]
#[replicate(name = "tradelane::Shift")]
pub(crate) struct Shift {
    #[replicate(to = owner)]
    pub from: Tick,
    /// The first tick that is the player's again.
    #[replicate(to = owner)]
    pub until: Option<Tick>,
}

/// The server's latest input, without its presses.
#[derive(crate::Replicate, Default)]
pub(crate) struct ServersInput<I>(#[replicate(to = owner)] pub Option<I>);

impl Shift {
    /// For the owner's view of an entity.
    pub fn of(snapshot: &Snapshot, schema: &Schema) -> Option<Self> {
        Some(schema.restore(snapshot.get(schema.shift?)?, View::Owner).build())
    }

    pub fn covers(self, tick: Tick) -> bool {
        self.from <= tick && self.until.is_none_or(|until| tick < until)
    }
}
