//! The chunks that a client has received, and applying the server's changes to them.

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
const ENCODES_PER_UPDATE: usize = 2;

/// The form in which a chunk goes to the cache when it leaves the view.
enum CacheForm {
    Uncacheable,
    Coded(CodedChunk),
    /// The chunk has been edited since it arrived, so its blocks must be encoded again.
    NeedsEncoding,
}

enum Cached {
    Coded(CodedChunk),
    /// Kept until an update has time to encode the chunk.
    Decoded(Arc<Chunk>),
}

/// A chunk as the server has sent it. Shared, copy-on-write, with the chunk that the game sees.
struct ReceivedChunk {
    confirmed: Arc<Chunk>,
    cache_form: CacheForm,
}

pub(super) struct ReceivedChunks {
    pub view: Option<View>,
    /// The block for each `BlockId`.
    table: Vec<Block>,
    ids: FxHashMap<Block, BlockId>,
    held: FxHashMap<ChunkPos, ReceivedChunk>,
    cache: Cache<Cached>,
    to_compress: BTreeSet<ChunkPos>,
    staged: VecDeque<Vec<u8>>,
    staged_bytes: usize,
}

impl ReceivedChunks {
    pub fn new() -> Self {
        let (view, held, to_compress, staged, staged_bytes) = Default::default();
        let ids = [(Block::AIR, BlockId(0))].into_iter().collect();
        Self { view, table: vec![Block::AIR], ids, held, cache: Cache::new(), to_compress, staged, staged_bytes }
    }

    pub fn cached(&self) -> usize {
        self.cache.len()
    }

    pub fn compress_cache(&mut self) {
        self.to_compress.retain(|&at| matches!(self.cache.peek(at), Some(Cached::Decoded(_))));
        for at in std::iter::from_fn(|| self.to_compress.pop_first()).take(ENCODES_PER_UPDATE) {
            if let Some(cached) = self.cache.peek_mut(at)
                && let Cached::Decoded(chunk) = cached
            {
                *cached = Cached::Coded(CodedChunk::new(chunk));
            }
        }
    }

    pub fn id_of(&self, block: Block) -> Option<BlockId> {
        self.ids.get(&block).copied()
    }

    /// The block as the server last sent it, without pending edits.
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

    fn position(&self, near: Near) -> Result<ChunkPos, StreamError> {
        let chunk = self.view.and_then(|view| Some(near.chunk(view)).filter(|&chunk| view.keeps(chunk)));
        chunk.ok_or(StreamError::OutOfStep("a chunk that is out of view"))
    }
}

impl ClientWorld {
    pub(super) fn apply(&mut self, change: Change) -> Result<(), StreamError> {
        let received = &mut self.received;
        match change {
            Change::Type(_) if received.table.len() == MAX_BLOCKS => {
                return Err(StreamError::OutOfStep("too many ids"));
            }
            Change::Type(name) => {
                let block = self.blocks.types().find(&name).ok_or(StreamError::LacksBlock(name))?;
                received.ids.insert(block, BlockId(received.table.len() as u16));
                received.table.push(block);
            }
            Change::Cache(capacity) => received.cache.resize(capacity.into()),
            Change::View(view) => self.move_view(view),
            Change::Filled(near, id) => {
                let (at, block) = (received.position(near)?, received.block(id)?);
                self.install(at, Chunk::filled(block).into(), CacheForm::Uncacheable);
            }
            Change::Arrived(None) => _ = received.unstage()?,
            Change::Arrived(Some(near)) => {
                let (at, payload) = (received.position(near)?, received.unstage()?);
                let coded = CodedChunk::from_bytes(&payload, |id| received.block(id).ok())?;
                self.install_coded(at, coded)?;
            }
            Change::Restored(near) => {
                let at = received.position(near)?;
                match received.cache.take(at).ok_or(StreamError::OutOfStep("for a chunk that is not cached"))? {
                    Cached::Coded(coded) => self.install_coded(at, coded)?,
                    Cached::Decoded(chunk) => self.install(at, chunk, CacheForm::NeedsEncoding),
                }
            }
            Change::Edited(near, runs) => self.write_runs(self.received.position(near)?, &runs)?,
            Change::Lagging(serial) => self.on_lagging(serial),
            Change::Settled(serial) => self.on_settled(serial),
            Change::Ground(_) => {}
        }
        Ok(())
    }

    fn move_view(&mut self, view: View) {
        self.received.view = Some(view);
        let mut dropped: Vec<_> = self.received.held.extract_if(|&chunk, _| !view.keeps(chunk)).collect();
        dropped.sort_unstable_by_key(|&(chunk, _)| chunk);
        for (at, ReceivedChunk { confirmed, cache_form }) in dropped {
            match cache_form {
                CacheForm::Uncacheable => {}
                CacheForm::Coded(coded) => self.received.cache.put(at, Cached::Coded(coded)),
                CacheForm::NeedsEncoding => {
                    self.received.cache.put(at, Cached::Decoded(confirmed));
                    self.received.to_compress.insert(at);
                }
            }
            self.blocks.write().put(at, None);
            self.lighting.iter_mut().for_each(|lighting| lighting.remove(at));
            self.changed.insert(at);
        }
    }

    fn install_coded(&mut self, at: ChunkPos, coded: CodedChunk) -> Result<(), StreamError> {
        let chunk = self.pool.as_ref().map_or_else(|| coded.decode().map(Arc::new), |pool| pool.decode(&coded))?;
        self.install(at, chunk, CacheForm::Coded(coded));
        Ok(())
    }

    fn install(&mut self, at: ChunkPos, confirmed: Arc<Chunk>, cache_form: CacheForm) {
        self.received.cache.take(at);
        self.received.held.insert(at, ReceivedChunk { confirmed: confirmed.clone(), cache_form });
        let mut grid = self.blocks.write();
        grid.put(at, Some(confirmed));
        self.edits.pending_in(at).for_each(|(at, block)| _ = grid.set(at, block));
        self.lighting.iter_mut().for_each(|lighting| lighting.mark_dirty(at, None));
        self.changed.insert(at);
    }

    fn write_runs(&mut self, at: ChunkPos, runs: &[Run]) -> Result<(), StreamError> {
        let (mut grid, mut end) = (self.blocks.write(), 0);
        for &Run { skipped, more, block } in runs {
            let (start, block) = (end + usize::from(skipped), self.received.block(block)?);
            end = start + usize::from(more) + 1;
            let held = self.received.held.get_mut(&at).filter(|_| end <= CELLS);
            let held = held.ok_or(StreamError::OutOfStep("an edit to a block that is not here"))?;
            if let CacheForm::Coded(_) = held.cache_form {
                held.cache_form = CacheForm::NeedsEncoding;
            }
            for cell in (start..end).map(Cell::at) {
                Arc::make_mut(&mut held.confirmed).set(cell, block);
                grid.set(at.block(cell), self.edits.pending_at(at.block(cell)).unwrap_or(block));
            }
        }
        Ok(())
    }
}
