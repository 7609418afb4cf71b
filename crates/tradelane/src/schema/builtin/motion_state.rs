//! What the server says of an interpolated entity's motion, since silence could mean rest or loss.

use crate::base::Tick;
use crate::codec::EntityState;
use crate::schema::registry::Schema;
use crate::value::{Replicate, View};

/// A hidden component that the engine keeps on each entity that has an interpolated component. As it is state, it is as
/// reliable as any other. It tracks only the changes that are visible in the view of others.
#[derive(Replicate, Clone, Copy, Default, PartialEq, Eq)]
#[replicate(name = "tradelane::Pace")]
pub(crate) struct MotionState {
    /// Whether the entity has changed since the previous send.
    pub is_moving: bool,
    /// The low bits of the last tick before the entity began to move.
    pub rested_until: u16,
    /// A wrapping count of teleports. Nothing is interpolated between states whose counts differ.
    pub teleports: u8,
}

impl MotionState {
    /// An entity without this component is at rest.
    pub fn of(state: &EntityState, schema: &Schema) -> Self {
        let words = schema.motion.and_then(|motion| state.get(motion));
        words.map(|words| schema.restore(words, View::Others).build()).unwrap_or_default()
    }

    /// Expands the `rested_until` field to a full tick. `tick` is that of the state that holds it.
    pub fn rested_until(self, tick: Tick) -> Tick {
        tick.earlier_by((tick.0 as u16).wrapping_sub(self.rested_until).into())
    }
}
