//! What can go wrong in a predicted tick.

use super::{EntityError, SendError};
use crate::base::{MAX_DRIVEN_BODIES, MAX_INPUT_BYTES, MAX_PREDICTED, NetId};
use crate::schema::{ProtocolError, Unregistered};
use crate::value::ValueError;

/// Why a body was not given its input, or not stepped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PredictError {
    /// No tick is being run, or this body was already stepped in it.
    #[error("step each body once for each tick that `Client::next_tick` returns")]
    NoTick,
    /// The entity is not on this client, belongs to another player, or lacks the component.
    #[error("this client does not own an entity {0} with that component")]
    NotOwned(NetId),
    /// The entity is not on this client, or lacks the component.
    #[error("this client has no entity {0} with that component")]
    NotHere(NetId),
    /// The component has not been added to the rollback with `Client::track`.
    #[error("that component of entity {0} is not tracked: call `Client::track` first, and do not `predict` it too")]
    NotTracked(NetId),
    /// The component is ordered, so it belongs to no tick.
    #[error("`{0}` is ordered, so it is not predicted by ticks: change it with an action")]
    Ordered(String),
    /// The client is at [`MAX_DRIVEN_BODIES`].
    #[error("a client gives inputs to at most {MAX_DRIVEN_BODIES} bodies at once")]
    TooManyBodies,
    /// The client is at [`MAX_PREDICTED`].
    #[error("a client predicts at most {MAX_PREDICTED} components at once")]
    TooManyPredicted,
    /// The input is beyond [`MAX_INPUT_BYTES`].
    #[error("an input is at most {MAX_INPUT_BYTES} bytes: send large things as events")]
    InputTooLarge,
    /// The component has a field that prediction would overwrite.
    #[error(transparent)]
    Protocol(#[from] ProtocolError),
    /// The type is not registered.
    #[error(transparent)]
    Unregistered(#[from] Unregistered),
    /// The input cannot be sent, or the state after the step could not be.
    #[error(transparent)]
    Value(#[from] ValueError),
    /// On the server, the entity was not changed.
    #[error(transparent)]
    Entity(#[from] EntityError),
    /// An emitted event cannot be sent.
    #[error(transparent)]
    Event(#[from] SendError),
}
