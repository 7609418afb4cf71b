//! A player's digging and placing.

use tradelane::{Action, ActionError, Printable, Replicate};

use crate::blocks::WriteError;
use crate::codec::BlockId;
use crate::limits::{MAX_BLOCK_NAME_BYTES, MAX_PENDING_EDITS};
use crate::position::BlockPos;
use crate::types::{Block, BlockTypes};

/// A block on the wire: by id, or by name if the server has not given it an id yet.
#[derive(Replicate, Clone, Debug)]
pub(crate) enum Named {
    Id(BlockId),
    Name(#[replicate(max_len = MAX_BLOCK_NAME_BYTES)] String),
}

/// The action of digging or placing, which [`ClientWorld::edit`](crate::ClientWorld::edit) takes and
/// [`ServerWorld::judge`](crate::ServerWorld::judge) answers. It can also be a field of a game's own action.
#[derive(Replicate, Clone, Debug)]
pub struct BlockEdit {
    /// A wrapping sequence number among one client's edits.
    pub(crate) serial: u16,
    pub(crate) at: BlockPos,
    pub(crate) block: Named,
}

impl Action for BlockEdit {}

/// What a player would do to a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Edit {
    /// Where.
    pub at: BlockPos,
    /// What was there.
    pub old: Block,
    /// What is put there, or air for a dig.
    pub new: Block,
}

/// Why an edit is not made. Converts into a `String`, as the reason for refusing the action.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EditError {
    /// The block cannot be written, or the player does not hold it.
    #[error(transparent)]
    Write(#[from] WriteError),
    /// The block is air or a liquid.
    #[error("there is nothing to dig at {0}")]
    NothingToDig(BlockPos),
    /// A solid block is there, or the same one.
    #[error("the place {0} is taken")]
    Taken(BlockPos),
    /// The block is beyond [`WorldConfig::reach_m`](crate::WorldConfig::reach_m).
    #[error("{0} is out of reach")]
    OutOfReach(BlockPos),
    /// The player is over [`WorldConfig::edit_rate`](crate::WorldConfig::edit_rate).
    #[error("the edits come too fast")]
    TooFast,
    /// The client is at [`MAX_PENDING_EDITS`].
    #[error("{MAX_PENDING_EDITS} edits are not settled yet: try again later")]
    TooManyPending,
    /// The server has no such type.
    #[error("the server has no block `{}`", Printable(.0))]
    UnknownBlock(String),
    /// The game's own reason.
    #[error("{0}")]
    Forbidden(String),
    /// The action could not be taken.
    #[error(transparent)]
    Action(#[from] ActionError),
}

impl From<EditError> for String {
    fn from(error: EditError) -> Self {
        error.to_string()
    }
}

impl Edit {
    /// Checks that there is something to dig, or room to place. Client and server both do so.
    pub(crate) fn new(at: BlockPos, old: Block, new: Block, types: &BlockTypes) -> Result<Self, EditError> {
        match types.material(old) {
            there if new == Block::AIR && !there.is_tangible() => Err(EditError::NothingToDig(at)),
            there if new != Block::AIR && (there.is_solid() || old == new) => Err(EditError::Taken(at)),
            _ => Ok(Self { at, old, new }),
        }
    }
}
