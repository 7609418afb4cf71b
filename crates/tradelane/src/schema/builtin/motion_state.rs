//! What the server says of an interpolated entity's motion, since silence could mean rest or loss.

use crate::base::Tick;
use crate::codec::EntityState;
use crate::schema::registry::Schema;
use crate::value::{Replicate, View};

/// A component that the engine keeps on each entity that has an interpolated one, and hides from games.
/// Being state, it is as reliable as the rest. It follows only what others than the owner may see.
#[derive(Replicate, Clone, Copy, Default, PartialEq, Eq)]
#[replicate(name = "tradelane::Pace")]
pub(crate) struct MotionState {
    /// Whether it changed since the send before.
    pub is_moving: bool,
    /// The low bits of the last tick before it began to move.
    pub rested_until: u16,
    /// Counts up and wraps. Nothing is drawn between states whose counts differ.
    pub teleports: u8,
}

impl MotionState {
    /// An entity that has none is at rest.
    pub fn of(state: &EntityState, schema: &Schema) -> Self {
        let words = schema.motion.and_then(|motion| state.get(motion));
        words.map(|words| schema.restore(words, View::Others).build()).unwrap_or_default()
    }

    /// The whole tick, for a state from `tick`.
    pub fn rested_until(self, tick: Tick) -> Tick {
        tick.earlier_by((tick.0 as u16).wrapping_sub(self.rested_until).into())
    }
}
