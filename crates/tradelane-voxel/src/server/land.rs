//! Loading and unloading the server's chunks, and keeping their versions.

use std::cmp::Reverse;
use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use tradelane::{ClientId, Tick};

use super::ids::Ids;
use super::jobs::{Done, Job, Task};
use super::{WorldNotice, WorldStats};
use crate::blocks::Blocks;
use crate::codec::{BlockId, CodedChunk};
use crate::generator::Generator;
use crate::grid::{MAX_LISTED_WRITES, Writes};
use crate::messages::Run;
use crate::position::{Cell, ChunkPos};

/// More would be run in an order that has gone stale.
const MAX_JOBS: usize = 48;

/// One version of a chunk as all clients are sent it.
pub(super) struct Coding {
    pub version: u64,
    pub bytes: Arc<[u8]>,
    /// If it is all of one block.
    pub only: Option<BlockId>,
    pub made_on: Tick,
}

pub(super) struct Loaded {
    /// The writes to it since it was generated, so equal versions have equal blocks.
    pub version: u64,
    /// The cells of the latest of those.
    log: VecDeque<Cell>,
    pub coding: Coding,
    /// The clients that hold it, or are being sent it.
    pub watchers: Vec<ClientId>,
    wanted_on: Tick,
}

impl Loaded {
    /// The cells that have been written since a version, in order and once each, if that is still known.
    pub fn cells_since(&self, version: u64) -> Option<Vec<Cell>> {
        let start = self.log.len().checked_sub(usize::try_from(self.version - version).ok()?)?;
        let mut cells: Vec<_> = self.log.range(start..).copied().collect();
        cells.sort_unstable();
        cells.dedup();
        Some(cells)
    }
}

pub(super) struct Land {
    pub blocks: Blocks,
    pub ids: Ids,
    pub ceiling: i32,
    pub now: Tick,
    pub loaded: FxHashMap<ChunkPos, Loaded>,
    pub generator: Arc<dyn Generator>,
    /// The chunks that were changed and are not loaded.
    pub parked: FxHashMap<ChunkPos, (u64, Arc<[u8]>)>,
    /// Those that have been written to since the game last took them.
    pub unsaved: BTreeSet<ChunkPos>,
    /// What has been asked for since the last update, each with its place in its asker's line.
    asked: Vec<(Reverse<usize>, ChunkPos)>,
    /// The same from before it, the most urgent last.
    due: Vec<(Reverse<usize>, ChunkPos)>,
    busy: FxHashSet<ChunkPos>,
    pub finished: Vec<Done>,
    encodes: u64,
}

impl Land {
    pub fn new(blocks: Blocks, generator: Arc<dyn Generator>) -> Self {
        let (ids, ceiling) = (Ids::new(blocks.types()), blocks.read().ceiling);
        let (now, loaded, parked, unsaved, asked, due, busy, finished, encodes) = Default::default();
        Self { blocks, ids, ceiling, now, loaded, generator, parked, unsaved, asked, due, busy, finished, encodes }
    }

    /// Keeps a chunk loaded, or else asks for it. Returns whether it is here.
    pub fn want(&mut self, at: ChunkPos, place_in_line: usize) -> bool {
        match self.loaded.get_mut(&at) {
            Some(loaded) => loaded.wanted_on = self.now,
            None => self.asked.push((Reverse(place_in_line), at)),
        }
        self.loaded.contains_key(&at)
    }

    pub fn want_coding(&mut self, at: ChunkPos) {
        self.asked.push((Reverse(0), at));
    }

    /// Ends an update.
    pub fn line_up_jobs(&mut self) {
        std::mem::swap(&mut self.asked, &mut self.due);
        self.asked.clear();
        self.due.sort_unstable();
    }

    pub fn next_job(&mut self) -> Option<Job> {
        while self.busy.len() - self.finished.len() < MAX_JOBS {
            let (_, at) = self.due.pop()?;
            let (version, task) = match (self.loaded.get(&at), self.parked.get(&at)) {
                _ if self.busy.contains(&at) => continue,
                (Some(loaded), _) => {
                    // With writes that are not counted yet, it would not be the version that it is taken for.
                    let grid = self.blocks.read();
                    let uncounted = grid.writes.get(&at).map_or(0, |writes| writes.count);
                    match grid.chunk(at).filter(|_| loaded.coding.version < loaded.version) {
                        Some(chunk) => (loaded.version + uncounted, Task::Encode(chunk.clone())),
                        None => continue,
                    }
                }
                (None, Some((version, bytes))) => {
                    let coded = CodedChunk::from_bytes(bytes, |id| self.ids.blocks.get(usize::from(id.0)).copied());
                    (*version, Task::Decode(coded.expect("this server coded it")))
                }
                (None, None) => (0, Task::Generate(self.generator.clone())),
            };
            self.encodes += u64::from(!matches!(task, Task::Decode(_)));
            self.busy.insert(at);
            return Some(Job { at, version, task });
        }
        None
    }

    pub fn is_busy_with(&self, at: ChunkPos) -> bool {
        self.busy.contains(&at)
    }

    pub fn count_writes(&mut self, at: ChunkPos, writes: &Writes) {
        let loaded = self.loaded.get_mut(&at).expect("a chunk's writes are dropped with it");
        loaded.version += writes.count;
        self.unsaved.insert(at);
        match writes.cells() {
            Some(cells) => loaded.log.extend(cells),
            None => loaded.log.clear(),
        }
        loaded.log.drain(..loaded.log.len().saturating_sub(MAX_LISTED_WRITES));
    }

    pub fn take_in_results(&mut self, notices: &mut Vec<WorldNotice>) {
        for Done { at, version, chunk, coded } in std::mem::take(&mut self.finished) {
            self.busy.remove(&at);
            let is_known = coded.palette().iter().all(|&block| self.blocks.types().has(block));
            assert!(is_known, "the generator put a block of another `BlockTypes` than the world's in chunk {at}");
            let bytes = coded.to_bytes(|block| self.ids.of(block)).into();
            let only = if let &[block] = coded.palette() { Some(self.ids.of(block)) } else { None };
            let coding = Coding { version, bytes, only, made_on: self.now };
            let Some(chunk) = chunk else {
                self.loaded.get_mut(&at).expect("a chunk stays while it is being coded").coding = coding;
                continue;
            };
            self.parked.remove(&at);
            self.blocks.write().put(at, Some(Arc::new(chunk)));
            self.loaded.insert(
                at,
                Loaded { version, log: VecDeque::new(), coding, watchers: Vec::new(), wanted_on: self.now },
            );
            notices.push(WorldNotice::Loaded(at));
        }
    }

    /// Unloads what nobody holds, and has not been wanted since a tick.
    pub fn unload_idle(&mut self, since: Tick, notices: &mut Vec<WorldNotice>) {
        let idle = self.loaded.iter().filter(|(_, loaded)| loaded.watchers.is_empty() && loaded.wanted_on < since);
        let mut idle: Vec<_> = idle.map(|(&at, loaded)| (at, loaded.coding.version == loaded.version)).collect();
        idle.sort_unstable();
        for (at, is_coded) in idle {
            let mut grid = self.blocks.write();
            if !is_coded || self.busy.contains(&at) || grid.writes.contains_key(&at) {
                self.asked.push((Reverse(0), at));
                continue;
            }
            grid.put(at, None);
            if let Some(Loaded { version: version @ 1.., coding, .. }) = self.loaded.remove(&at) {
                self.parked.insert(at, (version, coding.bytes));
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
