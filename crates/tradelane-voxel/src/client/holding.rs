//! Following the server's changes to what a client holds.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{ClientWorld, StreamError};
use crate::chunk::Chunk;
use crate::codec::{BlockId, CodedChunk};
use crate::limits::{MAX_BLOCKS, MAX_STAGED_BYTES};
use crate::messages::{Change, Near, Run};
use crate::position::{BlockPos, CELLS, Cell, ChunkPos};
use crate::types::Block;
use crate::view::{Cache, View};

const MIN_PAYLOAD_WEIGHT: usize = 256;
const CODINGS_PER_UPDATE: usize = 2;

/// What a chunk leaves in the cache.
enum Keepsake {
    Nothing,
    Coded(CodedChunk),
    /// It has been edited, so its blocks.
    Recoded,
}

enum Cached {
    Coded(CodedChunk),
    /// Until an update has time to code it.
    Plain(Arc<Chunk>),
}

/// A chunk as the server has sent it. It shares its cells with the one that the game sees until either is written.
struct Held {
    confirmed: Arc<Chunk>,
    keepsake: Keepsake,
}

pub(super) struct Holdings {
    pub view: Option<View>,
    /// By id.
    table: Vec<Block>,
    ids: FxHashMap<Block, BlockId>,
    held: FxHashMap<ChunkPos, Held>,
    cache: Cache<Cached>,
    uncoded: BTreeSet<ChunkPos>,
    staged: VecDeque<Vec<u8>>,
    staged_bytes: usize,
}

impl Holdings {
    pub fn new() -> Self {
        let (view, held, uncoded, staged, staged_bytes) = Default::default();
        let ids = [(Block::AIR, BlockId(0))].into_iter().collect();
        Self { view, table: vec![Block::AIR], ids, held, cache: Cache::new(), uncoded, staged, staged_bytes }
    }

    pub fn cached(&self) -> usize {
        self.cache.len()
    }

    pub fn shrink_cache(&mut self) {
        self.uncoded.retain(|&at| matches!(self.cache.peek(at), Some(Cached::Plain(_))));
        for at in std::iter::from_fn(|| self.uncoded.pop_first()).take(CODINGS_PER_UPDATE) {
            if let Some(cached) = self.cache.peek_mut(at)
                && let Cached::Plain(chunk) = cached
            {
                *cached = Cached::Coded(CodedChunk::new(chunk));
            }
        }
    }

    pub fn id_of(&self, block: Block) -> Option<BlockId> {
        self.ids.get(&block).copied()
    }

    /// The server's block.
    pub fn confirmed(&self, at: BlockPos) -> Option<Block> {
        Some(self.held.get(&at.chunk())?.confirmed.get(at.cell()))
    }

    pub fn stage(&mut self, payload: Vec<u8>) -> Result<(), StreamError> {
        self.staged_bytes += payload.len().max(MIN_PAYLOAD_WEIGHT);
        self.staged.push_back(payload);
        (self.staged_bytes <= MAX_STAGED_BYTES).then_some(()).ok_or(StreamError::OutOfStep("too many chunks ahead"))
    }

    fn unstage(&mut self) -> Result<Vec<u8>, StreamError> {
        let payload = self.staged.pop_front().ok_or(StreamError::OutOfStep("a chunk's place without its blocks"))?;
        self.staged_bytes -= payload.len().max(MIN_PAYLOAD_WEIGHT);
        Ok(payload)
    }

    fn block(&self, id: BlockId) -> Result<Block, StreamError> {
        self.table.get(usize::from(id.0)).copied().ok_or(StreamError::OutOfStep("a block's id before its name"))
    }

    fn place(&self, near: Near) -> Result<ChunkPos, StreamError> {
        let chunk = self.view.and_then(|view| Some(near.chunk(view)).filter(|&chunk| view.keeps(chunk)));
        chunk.ok_or(StreamError::OutOfStep("a chunk that is out of view"))
    }
}

impl ClientWorld {
    pub(super) fn apply(&mut self, change: Change) -> Result<(), StreamError> {
        let holdings = &mut self.holdings;
        match change {
            Change::Type(_) if holdings.table.len() == MAX_BLOCKS => {
                return Err(StreamError::OutOfStep("too many ids"));
            }
            Change::Type(name) => {
                let block = self.blocks.types().find(&name).ok_or(StreamError::LacksBlock(name))?;
                holdings.ids.insert(block, BlockId(holdings.table.len() as u16));
                holdings.table.push(block);
            }
            Change::Cache(capacity) => holdings.cache.resize(capacity.into()),
            Change::View(view) => self.move_view(view),
            Change::Filled(near, id) => {
                let (at, block) = (holdings.place(near)?, holdings.block(id)?);
                self.install(at, Chunk::filled(block).into(), Keepsake::Nothing);
            }
            Change::Arrived(None) => _ = holdings.unstage()?,
            Change::Arrived(Some(near)) => {
                let (at, payload) = (holdings.place(near)?, holdings.unstage()?);
                let coded = CodedChunk::from_bytes(&payload, |id| holdings.block(id).ok())?;
                self.install_coded(at, coded)?;
            }
            Change::Restored(near) => {
                let at = holdings.place(near)?;
                match holdings.cache.take(at).ok_or(StreamError::OutOfStep("for a chunk that is not cached"))? {
                    Cached::Coded(coded) => self.install_coded(at, coded)?,
                    Cached::Plain(chunk) => self.install(at, chunk, Keepsake::Recoded),
                }
            }
            Change::Edited(near, runs) => self.write_runs(self.holdings.place(near)?, &runs)?,
            Change::Lagging(serial) => self.on_lagging(serial),
            Change::Settled(serial) => self.on_settled(serial),
            Change::Ground(_) => {}
        }
        Ok(())
    }

    fn move_view(&mut self, view: View) {
        self.holdings.view = Some(view);
        let mut dropped: Vec<_> = self.holdings.held.extract_if(|&chunk, _| !view.keeps(chunk)).collect();
        dropped.sort_unstable_by_key(|&(chunk, _)| chunk);
        for (at, Held { confirmed, keepsake }) in dropped {
            match keepsake {
                Keepsake::Nothing => {}
                Keepsake::Coded(coded) => self.holdings.cache.put(at, Cached::Coded(coded)),
                Keepsake::Recoded => {
                    self.holdings.cache.put(at, Cached::Plain(confirmed));
                    self.holdings.uncoded.insert(at);
                }
            }
            self.blocks.write().put(at, None);
            self.lighting.iter_mut().for_each(|lighting| lighting.remove(at));
            self.changed.insert(at);
        }
    }

    fn install_coded(&mut self, at: ChunkPos, coded: CodedChunk) -> Result<(), StreamError> {
        let chunk = self.pool.as_ref().map_or_else(|| coded.decode().map(Arc::new), |pool| pool.decode(&coded))?;
        self.install(at, chunk, Keepsake::Coded(coded));
        Ok(())
    }

    fn install(&mut self, at: ChunkPos, confirmed: Arc<Chunk>, keepsake: Keepsake) {
        self.holdings.cache.take(at);
        self.holdings.held.insert(at, Held { confirmed: confirmed.clone(), keepsake });
        let mut grid = self.blocks.write();
        grid.put(at, Some(confirmed));
        self.edits.pending_in(at).for_each(|(at, block)| _ = grid.set(at, block));
        self.lighting.iter_mut().for_each(|lighting| lighting.revisit(at, None));
        self.changed.insert(at);
    }

    fn write_runs(&mut self, at: ChunkPos, runs: &[Run]) -> Result<(), StreamError> {
        let (mut grid, mut end) = (self.blocks.write(), 0);
        for &Run { skipped, more, block } in runs {
            let (start, block) = (end + usize::from(skipped), self.holdings.block(block)?);
            end = start + usize::from(more) + 1;
            let held = self.holdings.held.get_mut(&at).filter(|_| end <= CELLS);
            let held = held.ok_or(StreamError::OutOfStep("an edit to a block that is not here"))?;
            if let Keepsake::Coded(_) = held.keepsake {
                held.keepsake = Keepsake::Recoded;
            }
            for cell in (start..end).map(Cell::at) {
                Arc::make_mut(&mut held.confirmed).set(cell, block);
                grid.set(at.block(cell), self.edits.pending_at(at.block(cell)).unwrap_or(block));
            }
        }
        Ok(())
    }
}
