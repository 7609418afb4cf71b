//! The errors that a server and a client return.

mod action;
mod predict;

use std::time::Duration;

pub use action::ActionError;
pub use predict::PredictError;

use crate::base::{
    ClientId, MAX_BULK_BACKLOG_BYTES, MAX_CHAIN, MAX_CLIENT_MESSAGE_BYTES, MAX_COMMAND_LEAD, MAX_PLAYER_NAME_BYTES,
    MAX_REWIND, MAX_TIMEOUT, MAX_UNRELIABLE_EVENT_BYTES, MAX_WORLD_SPEED, NetId,
};
use crate::schema::{ProtocolError, Unregistered};
use crate::value::ValueError;

/// Why a server or a client cannot be made, or a setting was not taken.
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
    /// The hysteresis is not from 0 to 1.
    #[error("the hysteresis is a share of the range, from 0 to 1")]
    Hysteresis,
    /// The limit on a client's messages is zero, which leaves none to log in with.
    #[error("a client must be allowed at least one message a second")]
    MessageRate,
    /// The limit on uploads is beyond [`MAX_BULK_BACKLOG_BYTES`](crate::limits::MAX_BULK_BACKLOG_BYTES).
    #[error("max_upload_bytes is at most {}", crate::base::MAX_BULK_BACKLOG_BYTES)]
    UploadLimit,
    /// The server's start tick is more than 100 years in.
    #[error("the start tick is more than 100 years of ticks in")]
    StartTick,
    /// The longest rewind is beyond [`MAX_REWIND`].
    #[error("the longest rewind is at most {MAX_REWIND:?}, not {0:?}")]
    Rewind(Duration),
    /// The world clock's speed is not from 0 to [`MAX_WORLD_SPEED`].
    #[error("the world clock's speed is from 0 to {MAX_WORLD_SPEED}")]
    WorldSpeed,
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
    /// The entity would end up owning itself.
    #[error("{entity} cannot belong to {owner}, which is it or belongs to it")]
    OwnershipCycle {
        /// What was to be given away.
        entity: NetId,
        /// What it was to be given to.
        owner: NetId,
    },
    /// The entity would end up attached to itself.
    #[error("{entity} cannot be attached to {parent}, which is it or is attached to it")]
    AttachmentCycle {
        /// What was to be attached.
        entity: NetId,
        /// What it was to be attached to.
        parent: NetId,
    },
    /// The chain of ownership, or of attachments, would be beyond [`MAX_CHAIN`].
    #[error("a chain of ownership or of attachments is at most {MAX_CHAIN} entities long")]
    ChainTooLong,
    /// An argument is invalid. The text states the rule that it breaks.
    #[error("{0}")]
    BadArgument(&'static str),
    /// The component's type is not registered.
    #[error(transparent)]
    Unregistered(#[from] Unregistered),
    /// The component's value cannot be sent.
    #[error(transparent)]
    Value(#[from] ValueError),
    /// An event that a step emitted cannot be sent. The step itself stands.
    #[error(transparent)]
    Event(#[from] SendError),
}

/// Why an event, settings or a payload were not sent.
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
    /// An unreliable event is beyond [`MAX_UNRELIABLE_EVENT_BYTES`].
    #[error("an unreliable event is at most {MAX_UNRELIABLE_EVENT_BYTES} bytes: make it smaller, or reliable")]
    UnreliableTooLarge,
    /// The bulk lane is at [`MAX_BULK_BACKLOG_BYTES`](crate::limits::MAX_BULK_BACKLOG_BYTES), or on a client at the
    /// server's limit on uploads.
    #[error("too much bulk is on its way already: cancel some, or try again later")]
    BulkBacklog,
    /// A server's payload is over [`MAX_BULK_BACKLOG_BYTES`](crate::limits::MAX_BULK_BACKLOG_BYTES) by itself.
    #[error("the payload has {0} bytes, and a client takes at most {MAX_BULK_BACKLOG_BYTES}: split it up")]
    DownloadTooLarge(usize),
    /// A client's payload is over the server's [`max_upload_bytes`](crate::ServerConfig::max_upload_bytes).
    #[error("the payload has {bytes} bytes, and the server takes at most {limit}")]
    UploadTooLarge {
        /// The payload's size.
        bytes: usize,
        /// The server's limit.
        limit: usize,
    },
    /// The event is aimed at an entity that is not replicated here.
    #[error("there is no replicated entity {0} to aim the event at")]
    NoSuchTarget(NetId),
    /// The event is for the owner, but has no target or one that no player owns.
    #[error("the event is for the owner, but is not aimed at an entity that a player owns")]
    NoOwner,
    /// A command is for a tick that has begun, or that is beyond [`MAX_COMMAND_LEAD`].
    #[error("a command is for a tick that is still to come, within {MAX_COMMAND_LEAD:?}")]
    CommandTick,
    /// The type is not registered for this direction.
    #[error(transparent)]
    Unregistered(#[from] Unregistered),
    /// The value cannot be sent.
    #[error(transparent)]
    Value(#[from] ValueError),
}

/// Why a client's write to an entity was not made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SetError {
    /// The entity is neither local nor this client's, or lacks the component.
    #[error("this client has no local or owned entity {0} with that component")]
    NotOwned(NetId),
    /// The component has no field that a client may write.
    #[error("`{0}` has no field that its owner may write: mark one `#[replicate(from = owner)]`")]
    NothingToWrite(String),
    /// The write cannot be sent.
    #[error(transparent)]
    Send(#[from] SendError),
}
