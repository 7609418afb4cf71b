//! Bodies that a client drives with inputs, and moves at once without waiting for the server.

mod body;
mod inputs;
mod predictor;
mod queue;

use std::time::Duration;

pub use predictor::{PredictError, PredictionStats};
pub(crate) use predictor::{Predictor, Situation};
pub(crate) use queue::InputQueues;

use crate::schema::Schema;
use crate::time::{Hertz, Tick};
use crate::value::{Replicate, View};

/// A component that moves by one rule on the server and on its owner's client.
///
/// The client sends only inputs. It steps its own copy with each at once, and the server steps the
/// real one with the same input on the same tick. When the server's result for a tick differs from
/// what was predicted, the client takes it and replays the inputs since.
///
/// Both sides quantise the input before a step, and round the state to the owner's precision after
/// it, so a rule that gives the same result for the same arguments is never corrected. That rounding
/// happens every tick: give positions a fine `owner_step`, or slow movement is rounded away.
///
/// Whatever a step reads must reach the owner. A skipped or withheld field is neither sent nor rewound,
/// so on a client it starts as in `Self::default()` and then goes its own way.
pub trait Predicted: Replicate + Default + Send + Sync {
    /// What the player asks for in one tick. When one is missing, the server repeats the last for
    /// 100 ms and then uses the default, so the default should mean "do nothing".
    type Input: Replicate + Default;

    /// What a step may read, such as the world to collide with.
    type Context: ?Sized;

    /// Advances by one tick.
    fn step(&mut self, input: &Self::Input, step: &mut Step<Self::Context>);
}

/// The circumstances of one [`Predicted::step`].
#[non_exhaustive]
pub struct Step<'a, C: ?Sized> {
    /// The tick being run.
    pub tick: Tick,
    /// The length of a tick.
    pub delta: Duration,
    /// Whether the client is running this tick again after a correction.
    pub is_replay: bool,
    /// What the caller passed in.
    pub context: &'a C,
}

impl<'a, C: ?Sized> Step<'a, C> {
    /// A step for running a rule by itself, as a test would.
    pub fn new(tick: Tick, tick_rate: Hertz, context: &'a C) -> Self {
        Self { tick, delta: tick_rate.interval(), is_replay: false, context }
    }
}

/// Builds an input from its words in the one way that both sides use.
pub(crate) fn restore_input<T: Predicted>(words: &[i64], schema: &Schema) -> T::Input {
    schema.restore(words, View::Others).finite_only().build()
}

/// Whether an input that was given for `given_for` is still used on `tick`, which has none.
fn stands_in(given_for: Tick, tick: Tick, tick_rate: Hertz) -> bool {
    const REPEAT_FOR: Duration = Duration::from_millis(100);
    tick.since(given_for) <= tick_rate.ticks_in(REPEAT_FOR)
}
