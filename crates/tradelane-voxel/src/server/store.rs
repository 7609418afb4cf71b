//! Loading and unloading the server's chunks, and keeping their versions.

use std::cmp::Reverse;
use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use tradelane::{ClientId, Tick};

use super::ids::BlockIdTable;
use super::jobs::{Done, Job, Task};
use super::on_demand::SavedChunks;
use super::{WorldNotice, WorldStats};
use crate::blocks::Blocks;
use crate::codec::{BlockId, CodedChunk};
use crate::generator::Generator;
use crate::grid::{MAX_LISTED_WRITES, Writes};
use crate::messages::Run;
use crate::position::{Cell, ChunkPos};

/// The most jobs out at once. With more, their order of priority would be out of date by the time that they ran.
const MAX_JOBS: usize = 48;

/// One version of a chunk, encoded once for all clients.
pub(super) struct Encoding {
    pub version: u64,
    pub bytes: Arc<[u8]>,
    /// Set if the chunk is all of one block.
    pub uniform_block: Option<BlockId>,
    pub made_on: Tick,
}

pub(super) struct LoadedChunk {
    /// Counts the writes since the chunk was generated, so equal versions have equal blocks.
    pub version: u64,
    /// The cells of the most recent writes, oldest first.
    write_log: VecDeque<Cell>,
    pub encoding: Encoding,
    /// The clients that hold the chunk, or are being sent it.
    pub subscribers: Vec<ClientId>,
    wanted_on: Tick,
}

impl LoadedChunk {
    /// The cells that have been written since a version, in order and once each, if the log goes back so far.
    pub fn cells_since(&self, version: u64) -> Option<Vec<Cell>> {
        let start = self.write_log.len().checked_sub(usize::try_from(self.version - version).ok()?)?;
        let mut cells: Vec<_> = self.write_log.range(start..).copied().collect();
        cells.sort_unstable();
        cells.dedup();
        Some(cells)
    }
}

pub(super) struct ChunkStore {
    pub blocks: Blocks,
    pub ids: BlockIdTable,
    pub ceiling: i32,
    pub now: Tick,
    pub loaded: FxHashMap<ChunkPos, LoadedChunk>,
    pub generator: Arc<dyn Generator>,
    /// The version and bytes of each chunk that was changed and is not loaded.
    pub parked: FxHashMap<ChunkPos, (u64, Arc<[u8]>)>,
    /// The chunks that have been written to since the game last took them.
    pub unsaved: BTreeSet<ChunkPos>,
    /// Set if the world loads on demand.
    pub saved: Option<SavedChunks>,
    /// The chunks requested since the last update, each with its rank in the requester's queue.
    requests: Vec<(Reverse<usize>, ChunkPos)>,
    /// The previous update's requests, the most urgent last.
    job_queue: Vec<(Reverse<usize>, ChunkPos)>,
    in_progress: FxHashSet<ChunkPos>,
    pub finished: Vec<Done>,
    encodes: u64,
}

impl ChunkStore {
    pub fn new(blocks: Blocks, generator: Arc<dyn Generator>) -> Self {
        let (ids, ceiling) = (BlockIdTable::new(blocks.types()), blocks.read().ceiling);
        let (now, loaded, parked, unsaved, requests, job_queue, in_progress, finished, encodes) = Default::default();
        Self {
            blocks,
            ids,
            ceiling,
            now,
            loaded,
            generator,
            parked,
            unsaved,
            saved: None,
            requests,
            job_queue,
            in_progress,
            finished,
            encodes,
        }
    }

    /// Keeps a chunk loaded, or else requests it. Returns whether the chunk is loaded.
    pub fn request_load(&mut self, at: ChunkPos, rank: usize) -> bool {
        match self.loaded.get_mut(&at) {
            Some(loaded) => loaded.wanted_on = self.now,
            None => self.requests.push((Reverse(rank), at)),
        }
        self.loaded.contains_key(&at)
    }

    pub fn request_encoding(&mut self, at: ChunkPos) {
        self.requests.push((Reverse(0), at));
    }

    /// Replaces the job queue with this update's requests.
    pub fn queue_jobs(&mut self) {
        std::mem::swap(&mut self.requests, &mut self.job_queue);
        self.requests.clear();
        self.job_queue.sort_unstable();
    }

    pub fn next_job(&mut self) -> Option<Job> {
        while self.in_progress.len() - self.finished.len() < MAX_JOBS {
            let (_, at) = self.job_queue.pop()?;
            let (version, task) = match (self.loaded.get(&at), self.parked.get(&at)) {
                _ if self.in_progress.contains(&at) => continue,
                (Some(loaded), _) => {
                    // The job encodes the chunk as it is now, so its version must include the writes that are not
                    // counted yet.
                    let grid = self.blocks.read();
                    let uncounted = grid.writes.get(&at).map_or(0, |writes| writes.count);
                    match grid.chunk(at).filter(|_| loaded.encoding.version < loaded.version) {
                        Some(chunk) => (loaded.version + uncounted, Task::Encode(chunk.clone())),
                        None => continue,
                    }
                }
                (None, Some((version, bytes))) => {
                    let coded = CodedChunk::from_bytes(bytes, |id| self.ids.blocks.get(usize::from(id.0)).copied());
                    (*version, Task::Decode(coded.expect("this server coded it")))
                }
                (None, None) => match &self.saved {
                    None => (0, Task::Generate(self.generator.clone())),
                    Some(saved) if !saved.may_try(at, self.now) => continue,
                    Some(saved) => (
                        saved.version,
                        Task::Load(saved.source.clone(), self.ids.blocks.clone(), self.generator.clone()),
                    ),
                },
            };
            self.encodes += u64::from(!matches!(task, Task::Decode(_)));
            self.in_progress.insert(at);
            return Some(Job { at, version, task });
        }
        None
    }

    pub fn is_in_progress(&self, at: ChunkPos) -> bool {
        self.in_progress.contains(&at)
    }

    pub fn count_writes(&mut self, at: ChunkPos, writes: &Writes) {
        let loaded = self.loaded.get_mut(&at).expect("a chunk's writes are dropped with it");
        loaded.version += writes.count;
        self.unsaved.insert(at);
        match writes.cells() {
            Some(cells) => loaded.write_log.extend(cells),
            None => loaded.write_log.clear(),
        }
        loaded.write_log.drain(..loaded.write_log.len().saturating_sub(MAX_LISTED_WRITES));
    }

    pub fn apply_finished_jobs(&mut self, notices: &mut Vec<WorldNotice>) {
        for Done { at, version, outcome } in std::mem::take(&mut self.finished) {
            self.in_progress.remove(&at);
            let (coded, chunk) = match outcome {
                Ok(made) => made,
                Err(cause) => {
                    self.saved.as_mut().expect("only reading can fail").on_failed(at, cause, self.now);
                    continue;
                }
            };
            self.saved.iter_mut().for_each(|saved| saved.on_loaded(at));
            let is_known = coded.palette().iter().all(|&block| self.blocks.types().has(block));
            assert!(is_known, "the generator put a block of another `BlockTypes` than the world's in chunk {at}");
            let bytes = coded.to_bytes(|block| self.ids.of(block)).into();
            let uniform_block = if let &[block] = coded.palette() { Some(self.ids.of(block)) } else { None };
            let encoding = Encoding { version, bytes, uniform_block, made_on: self.now };
            let Some(chunk) = chunk else {
                self.loaded.get_mut(&at).expect("a chunk stays while it is being coded").encoding = encoding;
                continue;
            };
            self.parked.remove(&at);
            self.blocks.write().put(at, Some(Arc::new(chunk)));
            self.loaded.insert(
                at,
                LoadedChunk {
                    version,
                    write_log: VecDeque::new(),
                    encoding,
                    subscribers: Vec::new(),
                    wanted_on: self.now,
                },
            );
            notices.push(WorldNotice::Loaded(at));
        }
    }

    /// Unloads the chunks that have no subscribers, and have not been wanted since a tick.
    pub fn unload_idle(&mut self, since: Tick, notices: &mut Vec<WorldNotice>) {
        let idle = self.loaded.iter().filter(|(_, loaded)| loaded.subscribers.is_empty() && loaded.wanted_on < since);
        let mut idle: Vec<_> = idle.map(|(&at, loaded)| (at, loaded.encoding.version == loaded.version)).collect();
        idle.sort_unstable();
        for (at, is_coded) in idle {
            let mut grid = self.blocks.write();
            if !is_coded || self.in_progress.contains(&at) || grid.writes.contains_key(&at) {
                self.requests.push((Reverse(0), at));
                continue;
            }
            grid.put(at, None);
            if let Some(LoadedChunk { version: version @ 1.., encoding, .. }) = self.loaded.remove(&at) {
                match &mut self.saved {
                    Some(saved) if !self.unsaved.contains(&at) && !saved.being_saved.contains(&at) => {
                        saved.version = saved.version.max(version)
                    }
                    _ => _ = self.parked.insert(at, (version, encoding.bytes)),
                }
            }
            notices.push(WorldNotice::Unloaded(at));
        }
    }

    /// The present blocks of some cells of a loaded chunk.
    pub fn runs(&mut self, at: ChunkPos, cells: &[Cell]) -> Vec<Run> {
        let (chunk, mut end) = (self.blocks.chunk(at).expect("it is loaded"), 0);
        let runs = cells.chunk_by(|&a, &b| a.index() + 1 == b.index() && chunk.get(a) == chunk.get(b));
        let run = |cells: &[Cell]| {
            let skipped = cells[0].index() - std::mem::replace(&mut end, cells[0].index() + cells.len());
            Run { skipped: skipped as u16, more: cells.len() as u16 - 1, block: self.ids.of(chunk.get(cells[0])) }
        };
        runs.map(run).collect()
    }

    pub fn stats(&self) -> WorldStats {
        let (loaded, parked, block_ids) = (self.loaded.len(), self.parked.len(), self.ids.blocks.len());
        WorldStats { loaded, parked, block_ids, encodes: self.encodes }
    }
}
