//! The chunks that one machine holds, and a note of what has been written to them.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tradelane::Tick;

use crate::chunk::Chunk;
use crate::position::{BlockPos, Cell, ChunkPos};
use crate::types::Block;

/// Beyond this many writes to a chunk, they are counted but not listed.
pub(crate) const MAX_LISTED_WRITES: usize = 1024;

/// Tells one state of the blocks on this machine from an earlier one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Revision(u64);

pub(crate) struct Slot {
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
    /// In order and with repeats, unless there were too many.
    pub fn cells(&self) -> Option<&[Cell]> {
        (self.cells.len() as u64 == self.count).then_some(&self.cells)
    }
}

/// A player's own edit, which replays of earlier ticks must not meet.
#[derive(Clone, Copy)]
pub(crate) struct Earlier {
    pub at: BlockPos,
    pub block: Block,
    pub until: Tick,
}

pub(crate) struct Grid {
    pub slots: FxHashMap<ChunkPos, Slot>,
    /// The y of the lowest chunks that are open sky.
    pub ceiling: i32,
    pub revision: Revision,
    pub writes: BTreeMap<ChunkPos, Writes>,
    /// Oldest first.
    pub earlier: Vec<Earlier>,
}

impl Grid {
    pub fn new(ceiling: i32) -> Self {
        let (slots, revision, writes, earlier) = Default::default();
        Self { slots, ceiling, revision, writes, earlier }
    }

    pub fn chunk(&self, chunk: ChunkPos) -> Option<&Arc<Chunk>> {
        self.slots.get(&chunk).map(|slot| &slot.chunk)
    }

    pub fn get(&self, at: BlockPos) -> Option<Block> {
        if at.chunk().y >= self.ceiling { Some(Block::AIR) } else { Some(self.chunk(at.chunk())?.get(at.cell())) }
    }

    /// Returns the block that was there, or `None` if the chunk is not.
    pub fn set(&mut self, at: BlockPos, block: Block) -> Option<Block> {
        let slot = self.slots.get_mut(&at.chunk())?;
        let old = slot.chunk.get(at.cell());
        if old != block {
            Arc::make_mut(&mut slot.chunk).set(at.cell(), block);
            self.revision.0 += 1;
            slot.revision = self.revision;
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
            Some(chunk) => self.slots.insert(at, Slot { chunk, revision: self.revision }),
            None => self.slots.remove(&at),
        };
    }
}
