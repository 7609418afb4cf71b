//! The chunks that one machine holds, and a log of the writes to them.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tradelane::Tick;

use crate::chunk::Chunk;
use crate::position::{BlockPos, Cell, ChunkPos};
use crate::types::Block;

/// Writes to a chunk beyond this many are counted but not listed.
pub(crate) const MAX_LISTED_WRITES: usize = 1024;

/// Tells one state of the blocks on this machine from an earlier one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Revision(u64);

pub(crate) struct GridChunk {
    pub chunk: Arc<Chunk>,
    pub revision: Revision,
}

/// The writes to one chunk since they were last taken.
#[derive(Default)]
pub(crate) struct Writes {
    pub count: u64,
    cells: Vec<Cell>,
}

impl Writes {
    /// The written cells, in order and with repeats. `None` if there were too many to list.
    pub fn cells(&self) -> Option<&[Cell]> {
        (self.cells.len() as u64 == self.count).then_some(&self.cells)
    }
}

/// The block from before a player's predicted edit. A rollback that replays ticks before `until` sees this block.
#[derive(Clone, Copy)]
pub(crate) struct EditUndo {
    pub at: BlockPos,
    pub block: Block,
    pub until: Tick,
}

pub(crate) struct Grid {
    pub chunks: FxHashMap<ChunkPos, GridChunk>,
    /// The y of the lowest chunks that are open sky.
    pub ceiling: i32,
    pub revision: Revision,
    pub writes: BTreeMap<ChunkPos, Writes>,
    /// On a client, what its recent edits overwrote, oldest first.
    pub undo_log: Vec<EditUndo>,
}

impl Grid {
    pub fn new(ceiling: i32) -> Self {
        let (chunks, revision, writes, undo_log) = Default::default();
        Self { chunks, ceiling, revision, writes, undo_log }
    }

    pub fn chunk(&self, chunk: ChunkPos) -> Option<&Arc<Chunk>> {
        self.chunks.get(&chunk).map(|entry| &entry.chunk)
    }

    pub fn get(&self, at: BlockPos) -> Option<Block> {
        if at.chunk().y >= self.ceiling { Some(Block::AIR) } else { Some(self.chunk(at.chunk())?.get(at.cell())) }
    }

    /// Returns the block that was there, or `None` if the chunk is not loaded.
    pub fn set(&mut self, at: BlockPos, block: Block) -> Option<Block> {
        let entry = self.chunks.get_mut(&at.chunk())?;
        let old = entry.chunk.get(at.cell());
        if old != block {
            Arc::make_mut(&mut entry.chunk).set(at.cell(), block);
            self.revision.0 += 1;
            entry.revision = self.revision;
            let writes = self.writes.entry(at.chunk()).or_default();
            writes.cells.extend((writes.cells.len() < MAX_LISTED_WRITES).then_some(at.cell()));
            writes.count += 1;
        }
        Some(old)
    }

    /// Adds, replaces or removes a whole chunk.
    pub fn put(&mut self, at: ChunkPos, chunk: Option<Arc<Chunk>>) {
        self.revision.0 += 1;
        self.writes.remove(&at);
        match chunk {
            Some(chunk) => self.chunks.insert(at, GridChunk { chunk, revision: self.revision }),
            None => self.chunks.remove(&at),
        };
    }
}
