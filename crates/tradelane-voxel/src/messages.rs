//! The messages between a `ServerWorld` and a `ClientWorld`.
//!
//! Every change to what a client holds is on the ordered lane, so types, chunks, edits and verdicts cannot race. The
//! bulk lane only carries a chunk's bytes ahead, and the client stages the bytes until a change gives their position.

use glam::IVec3;
use tradelane::{BulkTag, Protocol, Replicate};

use crate::block_entity::BlockEntity;
use crate::codec::BlockId;
use crate::edit::BlockEdit;
use crate::generator::Heights;
use crate::limits::MAX_BLOCK_NAME_BYTES;
use crate::position::ChunkPos;
use crate::view::{View, ViewDistance};

/// The label of chunks on the bulk lane. A game's own payloads need another.
pub const CHUNK_TAG: BulkTag = BulkTag(63);
pub(crate) const MAX_FAILURE_BYTES: usize = 320;

/// Adds the world's types to a protocol.
pub fn declare(protocol: Protocol) -> Protocol {
    let module = protocol.module("tradelane-voxel", "1").settings::<Heights>().component::<BlockEntity>();
    module.server_event::<Changes>().client_event::<Report>().action::<BlockEdit>()
}

/// A chunk's offset from the centre of the view.
#[derive(Replicate, Clone, Copy, Debug)]
pub(crate) struct Near(#[replicate(min = -33, max = 33)] [i8; 3]);

impl Near {
    /// `chunk` must be one that the view keeps.
    pub fn new(chunk: ChunkPos, view: View) -> Self {
        Self((IVec3::from(chunk) - IVec3::from(view.centre)).to_array().map(|way| way as i8))
    }

    pub fn chunk(self, view: View) -> ChunkPos {
        view.centre.offset(self.0.map(i32::from))
    }
}

/// Consecutive cells that are set to one block. A chunk's runs are sent in rising order.
#[derive(Replicate, Clone, Copy, Debug)]
pub(crate) struct Run {
    /// The cells between the end of the previous run and the start of this one.
    #[replicate(max = 32767)]
    pub skipped: u16,
    /// The run's length, less one.
    #[replicate(max = 32767)]
    pub more: u16,
    pub block: BlockId,
}

#[derive(Replicate, Clone, Debug)]
pub(crate) enum Change {
    /// The name of the block that gets the next id.
    Type(#[replicate(max_len = MAX_BLOCK_NAME_BYTES)] String),
    /// How many chunks the cache holds from now on.
    Cache(u16),
    /// The view has moved. Chunks outside it go to the cache in sorted order, unless they came as `Filled`.
    View(View),
    /// This chunk is all of one block.
    Filled(Near, BlockId),
    /// The oldest staged payload is this chunk, or with `None` is to be discarded.
    Arrived(Option<Near>),
    /// This chunk comes back from the cache.
    Restored(Near),
    Edited(Near, Vec<Run>),
    /// The edit with this serial is accepted, but the client's copy of the chunk does not include it yet.
    Lagging(u16),
    /// The client's copy of the chunk now includes the lagging edit with this serial.
    Settled(u16),
    /// The ground around the player has been sent. The client acks the number with `Report::HasGround`.
    Ground(u8),
}

#[derive(Replicate, Debug)]
#[replicate(name = "tradelane_voxel::Changes")]
pub(crate) struct Changes(pub Vec<Change>);

#[derive(Replicate, Debug)]
#[replicate(name = "tradelane_voxel::Report")]
pub(crate) enum Report {
    /// The view distance and cache capacity that the client asks for.
    Wish { distance: ViewDistance, cache: u16 },
    /// Acks a `Change::Ground`.
    HasGround(u8),
    /// The client cannot go on, and says why.
    Failed(#[replicate(max_len = MAX_FAILURE_BYTES)] String),
}
