//! What can go wrong with an action.

use super::SendError;
use crate::base::{MAX_ACTION_SPAWNS, MAX_PENDING_ACTIONS, NetId};
use crate::schema::Unregistered;
use crate::value::ValueError;

/// Why an action was not taken, or not answered.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ActionError {
    /// The game's rules forbid it. Text converts into this.
    #[error("{0}")]
    Refused(String),
    /// The body is not on this client, or belongs to another player.
    #[error("this client does not own an entity {0} to act with")]
    NotOwned(NetId),
    /// The entity is not one that the server has sent, or that a pending action has spawned.
    #[error("there is no entity {0} for the action to aim at or change")]
    NoSuchEntity(NetId),
    /// The component could arrive apart from the verdict, and the action would show twice.
    #[error("an action changes only ordered components: add `.ordered_component::<{0}>()`, or use `Step::actions`")]
    NotOrdered(String),
    /// The client is at [`MAX_PENDING_ACTIONS`].
    #[error("{MAX_PENDING_ACTIONS} actions still await their verdicts: try again later")]
    TooManyPending,
    /// The action is beyond [`MAX_ACTION_SPAWNS`].
    #[error("an action spawns at most {MAX_ACTION_SPAWNS} entities")]
    TooManySpawns,
    /// The server has refused the action already, because a send came before the game's answer.
    #[error("an action is answered in the frame that `next_action` gave it, before `send`")]
    AnsweredTooLate,
    /// The action cannot be sent.
    #[error(transparent)]
    Send(#[from] SendError),
    /// A type is not registered.
    #[error(transparent)]
    Unregistered(#[from] Unregistered),
    /// A value could not be sent.
    #[error(transparent)]
    Value(#[from] ValueError),
}

impl From<&str> for ActionError {
    fn from(reason: &str) -> Self {
        Self::Refused(reason.into())
    }
}

impl From<String> for ActionError {
    fn from(reason: String) -> Self {
        Self::Refused(reason)
    }
}
