//! The trait for client-side prediction.

use super::protocol::Protocol;
use crate::sim::Step;
use crate::value::Replicate;

/// A component that moves by one rule on the server and on its owner's client.
///
/// The client sends only inputs. It steps its own copy with each at once, and the server steps the
/// real one with the same input on the same tick. When the server's result for a tick is further from
/// the prediction than the type's [`Tuning`](crate::Tuning) allows, the client takes it and replays the inputs since.
///
/// Both sides quantise the input before a step, and round the state to the owner's precision after
/// it, so a rule that gives the same result for the same arguments is never corrected. That rounding
/// happens every tick: give positions a fine `owner_step`, or slow movement is rounded away.
///
/// Whatever a step reads must reach the owner. A skipped or withheld field is neither sent nor rewound,
/// so on a client it starts as in `Self::default()` and then goes its own way. A `from = owner` field is an error.
///
/// Where bodies push each other, run the ticks yourself: see [`Simulation`](crate::Simulation).
#[doc(alias("client-side prediction", "rollback", "reconciliation"))]
pub trait Predicted: Replicate + Default + Send + Sync {
    /// What the player asks for in one tick, or `()` for a body that nobody steers. When one is missing, the
    /// server repeats the last for 100 ms, without its `press` fields, and then uses the default. So the default
    /// should mean "do nothing". An entity's components that have the same type of input share it.
    type Input: Replicate + Default;

    /// What a step may read, such as the world to collide with.
    type Context: ?Sized;

    /// Advances by one tick.
    fn step(&mut self, input: &Self::Input, step: &mut Step<Self::Context>);

    /// Registers the events that a step emits and the commands that it obeys, so that a game need only register
    /// the type itself. A game that registers such an event too gets it as it is declared here.
    fn declare(protocol: Protocol) -> Protocol {
        protocol
    }
}
