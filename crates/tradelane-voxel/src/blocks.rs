//! Reading and writing blocks, the same way on a server and on a client.

use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::chunk::Chunk;
use crate::grid::{Grid, Revision};
use crate::position::{BlockPos, ChunkPos};
use crate::types::{Block, BlockTypes};

/// Why a block was not written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WriteError {
    /// The block's chunk is not loaded.
    #[error("the land at {0} is not loaded")]
    NotLoaded(BlockPos),
    /// The position is above the world's ceiling.
    #[error("{0} is above the world's ceiling")]
    AboveCeiling(BlockPos),
    /// The block is not one of this world's types.
    #[error("the block is of another `BlockTypes` than the world's")]
    ForeignBlock,
}

/// The blocks that this machine holds. A clone is another handle to the same blocks, such as for a body's step to
/// collide with.
///
/// A server's write reaches its clients by itself. A client's write stays on that client, until the server changes that
/// block or sends its chunk afresh. To ask the server for a write, use [`ClientWorld::edit`](crate::ClientWorld::edit).
#[derive(Clone)]
#[cfg_attr(feature = "bevy", derive(bevy_ecs::resource::Resource))]
pub struct Blocks {
    grid: Arc<RwLock<Grid>>,
    types: Arc<BlockTypes>,
    is_copy: bool,
}

impl Blocks {
    pub(crate) fn on_server(types: Arc<BlockTypes>, ceiling: i32) -> Self {
        Self { grid: Arc::new(RwLock::new(Grid::new(ceiling))), types, is_copy: false }
    }

    pub(crate) fn on_client(types: Arc<BlockTypes>) -> Self {
        Self { is_copy: true, ..Self::on_server(types, i32::MAX) }
    }

    /// Whether these blocks are a client's copy.
    #[doc(alias = "is_client")]
    pub fn is_copy(&self) -> bool {
        self.is_copy
    }

    /// Ignores poisoning: no game code runs under the lock, so a panic leaves nothing half done.
    pub(crate) fn read(&self) -> RwLockReadGuard<'_, Grid> {
        self.grid.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn write(&self) -> RwLockWriteGuard<'_, Grid> {
        self.grid.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// The world's block types.
    pub fn types(&self) -> &Arc<BlockTypes> {
        &self.types
    }

    /// `None` where the land is not loaded. Above the world's ceiling it is air.
    pub fn get(&self, at: BlockPos) -> Option<Block> {
        self.read().get(at)
    }

    /// Returns the block that was there.
    pub fn set(&self, at: BlockPos, block: Block) -> Result<Block, WriteError> {
        let mut grid = self.write();
        self.check(&grid, at, block)?;
        grid.set(at, block).ok_or(WriteError::NotLoaded(at))
    }

    /// Fills the box with corners `a` and `b`. On an error, no block is written.
    pub fn fill(&self, a: BlockPos, b: BlockPos, block: Block) -> Result<(), WriteError> {
        let mut grid = self.write();
        [a, b].into_iter().try_for_each(|corner| self.check(&grid, corner, block))?;
        ChunkPos::between(a.chunk(), b.chunk()).try_for_each(|chunk| self.check(&grid, chunk.corners()[0], block))?;
        BlockPos::between(a, b).for_each(|at| _ = grid.set(at, block));
        Ok(())
    }

    pub(crate) fn check(&self, grid: &Grid, at: BlockPos, block: Block) -> Result<(), WriteError> {
        match at.chunk() {
            _ if !self.types.has(block) => Err(WriteError::ForeignBlock),
            chunk if chunk.y >= grid.ceiling => Err(WriteError::AboveCeiling(at)),
            chunk => grid.chunk(chunk).map(drop).ok_or(WriteError::NotLoaded(at)),
        }
    }

    /// A chunk as it is now, which later writes leave alone: to mesh on another thread, or to read many blocks quickly.
    pub fn chunk(&self, at: ChunkPos) -> Option<Arc<Chunk>> {
        self.read().chunk(at).cloned()
    }

    /// The chunks that are loaded, in order.
    pub fn chunks(&self) -> Vec<ChunkPos> {
        let mut chunks: Vec<_> = self.read().chunks.keys().copied().collect();
        chunks.sort_unstable();
        chunks
    }

    /// A number that changes with any write, and when any chunk is loaded or unloaded.
    pub fn revision(&self) -> Revision {
        self.read().revision
    }

    /// A number that changes with any write to one chunk. `None` while the chunk is not loaded.
    pub fn revision_of(&self, chunk: ChunkPos) -> Option<Revision> {
        self.read().chunks.get(&chunk).map(|entry| entry.revision)
    }
}
