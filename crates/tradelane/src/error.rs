//! The errors that both a server and a client return.

use std::time::Duration;

use crate::ids::{ClientId, NetId};
use crate::limits::{MAX_CLIENT_MESSAGE_BYTES, MAX_PLAYER_NAME_BYTES, MAX_TIMEOUT};
use crate::schema::{ProtocolError, Unregistered};
use crate::value::ValueError;

/// Why a server or a client cannot be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// The protocol is not valid.
    #[error(transparent)]
    Protocol(#[from] ProtocolError),
    /// The timeout is under a second, or beyond [`MAX_TIMEOUT`].
    #[error("a timeout is from 1s to {MAX_TIMEOUT:?}, not {0:?}")]
    Timeout(Duration),
    /// The player's name is not allowed.
    #[error(
        "a player's name is 1 to {MAX_PLAYER_NAME_BYTES} bytes, not blank and free of control characters, unlike {0:?}"
    )]
    PlayerName(String),
    /// The server's start tick is more than 100 years in.
    #[error("the start tick is more than 100 years of ticks in")]
    StartTick,
}

pub(crate) fn check_timeout(timeout: Duration) -> Result<(), SetupError> {
    let allowed = Duration::from_secs(1)..=MAX_TIMEOUT;
    if allowed.contains(&timeout) { Ok(()) } else { Err(SetupError::Timeout(timeout)) }
}

/// Why a change to an entity was not made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EntityError {
    /// The entity was despawned, or is from another server.
    #[error("there is no entity {0}")]
    NoSuchEntity(NetId),
    /// The client has left, or has not joined yet.
    #[error("client {0} is not in the game")]
    NoSuchClient(ClientId),
    /// The server is at [`MAX_ENTITIES`](crate::limits::MAX_ENTITIES).
    #[error("the server has no room for more entities")]
    TooManyEntities,
    /// The component's type is not registered.
    #[error(transparent)]
    Unregistered(#[from] Unregistered),
    /// The component's value cannot be sent.
    #[error(transparent)]
    Value(#[from] ValueError),
}

/// Why an event or settings were not sent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SendError {
    /// The other end has left, or has not joined yet.
    #[error("the connection is not in the game")]
    NotJoined,
    /// The ordered lane is at [`MAX_ORDERED_BACKLOG_BYTES`](crate::limits::MAX_ORDERED_BACKLOG_BYTES).
    #[error("too many earlier events are still on their way: try again later")]
    Backlog,
    /// A client's event is beyond [`MAX_CLIENT_MESSAGE_BYTES`].
    #[error("a client's event is at most {MAX_CLIENT_MESSAGE_BYTES} bytes: split it up")]
    TooLarge,
    /// The type is not registered for this direction.
    #[error(transparent)]
    Unregistered(#[from] Unregistered),
    /// The value cannot be sent.
    #[error(transparent)]
    Value(#[from] ValueError),
}
