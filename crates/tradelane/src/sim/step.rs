//! What a body's step function is given for one tick, and what it can cause.

use std::any::Any;
use std::time::Duration;

use smallbox::space::S4;
use smallbox::{SmallBox, smallbox};
use smallvec::SmallVec;

use super::scene::Scene;
use super::step_schedule::StepMessage;
use crate::base::{Hertz, Tick};
use crate::codec::TypeIndex;
use crate::error::SendError;
use crate::schema::{Role, Schema};
use crate::value::{Capture, Replicate, ValueError};

/// An event of any type.
pub(crate) trait Emitted: Any + Send + Sync {
    fn index(&self, schema: &Schema) -> Result<TypeIndex, SendError>;
    fn run(&self, capture: Capture) -> Result<(), ValueError>;
}

impl<E: Replicate + Send + Sync> Emitted for E {
    fn index(&self, schema: &Schema) -> Result<TypeIndex, SendError> {
        Ok(schema.require::<E>(Role::ServerEvent)?)
    }

    fn run(&self, capture: Capture) -> Result<(), ValueError> {
        capture.run(self)
    }
}

/// What a step did besides changing its body.
#[derive(Default)]
pub(crate) struct Outcome {
    /// One small event takes no allocation.
    pub events: SmallVec<[SmallBox<dyn Emitted, S4>; 1]>,
    pub is_teleport: bool,
}

/// The circumstances of one [`Predicted::step`](crate::Predicted::step).
#[doc(alias("simulation step"))]
pub struct Step<'a, C: ?Sized> {
    /// The tick being run.
    pub tick: Tick,
    /// The length of a tick.
    pub delta: Duration,
    /// Whether the client is running an earlier tick than its present one, as after a correction.
    pub is_replay: bool,
    /// What the caller passed in.
    pub context: &'a C,
    /// All other entities as they were before this tick, to collide with. A client extrapolates those that it does
    /// not predict, in replays too.
    pub others: Scene<'a>,
    pub(crate) messages: &'a [StepMessage],
    pub(crate) outcome: Outcome,
}

impl<'a, C: ?Sized> Step<'a, C> {
    /// A step for calling a step function by itself, as a test would. It has no others, commands or actions.
    pub fn new(tick: Tick, tick_rate: Hertz, context: &'a C) -> Self {
        let (delta, others, outcome) = (tick_rate.interval(), Scene::default(), Outcome::default());
        Self { tick, delta, is_replay: false, context, others, messages: &[], outcome }
    }

    /// The server's [commands](crate::Server::command) of this type for this body on this tick. Apply them before
    /// moving.
    pub fn commands<M: Replicate>(&self) -> impl Iterator<Item = &'a M> + use<'a, M, C> {
        StepMessage::of(self.messages, false)
    }

    /// The owner's [actions](crate::Action) of this type for this body on this tick, unless they have been refused.
    pub fn actions<A: Replicate>(&self) -> impl Iterator<Item = &'a A> + use<'a, A, C> {
        StepMessage::of(self.messages, true)
    }

    /// Causes a server event that is aimed at this body, such as a footstep. Each player who sees the body gets it
    /// once: at once if its own prediction emits it, however often the tick is replayed, and otherwise from the server.
    pub fn emit<E: Replicate + Send + Sync>(&mut self, event: E) {
        self.outcome.events.push(smallbox!(event));
    }

    /// The events of this type that have been emitted in this step.
    pub fn emitted<E: Replicate>(&self) -> impl Iterator<Item = &E> {
        self.outcome.events.iter().filter_map(|event| (&**event as &dyn Any).downcast_ref())
    }

    /// Says that the body jumps to its new place in this tick, so that nobody draws or hits it on the way.
    pub fn mark_teleport(&mut self) {
        self.outcome.is_teleport = true;
    }
}
