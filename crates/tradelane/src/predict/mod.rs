//! State that a client works out ahead of the server, and mends when the server disagrees.
//!
//! A client keeps a *track* of each predicted component: its state after each recent tick. A *replay* takes the
//! server's state for one of those ticks, and runs the rest again with the inputs that were given.

mod controls;
mod difference;
mod error;
mod event_dedup;
mod inputs;
mod orders;
mod predictor;
pub(crate) mod presses;
mod queue;
mod shift;
mod simulation;
mod smoothing;
mod step;
mod track;
mod tuning;

use std::time::Duration;

pub(crate) use controls::Controls;
pub use error::PredictError;
pub(crate) use inputs::Target;
pub(crate) use orders::{Order, Orders};
pub(crate) use predictor::Predictor;
pub use predictor::{Correction, PredictionStats};
pub(crate) use queue::InputQueues;
pub(crate) use shift::{ServersInput, Shift};
pub use simulation::Simulation;
pub(crate) use smoothing::{Cause, FADED, Fade, HANDOVER_TRAVEL, Offset};
pub use step::Step;
pub(crate) use step::{Emitted, Outcome};
pub(crate) use track::{Confirmed, Present, Track};
pub use tuning::Tuning;

use crate::schema::Protocol;
use crate::time::{Hertz, Tick};
use crate::value::Replicate;

/// A component that moves by one rule on the server and on its owner's client.
///
/// The client sends only inputs. It steps its own copy with each at once, and the server steps the
/// real one with the same input on the same tick. When the server's result for a tick is further from
/// the prediction than the type's [`Tuning`] allows, the client takes it and replays the inputs since.
///
/// Both sides quantise the input before a step, and round the state to the owner's precision after
/// it, so a rule that gives the same result for the same arguments is never corrected. That rounding
/// happens every tick: give positions a fine `owner_step`, or slow movement is rounded away.
///
/// Whatever a step reads must reach the owner. A skipped or withheld field is neither sent nor rewound,
/// so on a client it starts as in `Self::default()` and then goes its own way. A `from = owner` field is an error.
///
/// Where bodies push each other, run the ticks yourself: see [`Simulation`].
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

/// Whether an input that was given for `given_for` is still used on `tick`, which has none.
fn stands_in(given_for: Tick, tick: Tick, tick_rate: Hertz) -> bool {
    const REPEAT_FOR: Duration = Duration::from_millis(100);
    tick.since(given_for) <= tick_rate.ticks_in(REPEAT_FOR)
}
