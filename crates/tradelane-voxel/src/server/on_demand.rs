//! Reading saved chunks when they are needed, and dropping them when they are idle.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tradelane::Tick;

use super::ServerWorld;
use super::jobs::ChunkSource;
use crate::position::ChunkPos;

/// A chunk that could not be read is tried again after this many ticks.
const RETRY_AFTER_TICKS: u64 = 120;

/// What a world knows of the chunks in its game's save.
pub(super) struct SavedChunks {
    pub source: ChunkSource,
    /// The chunks that the game has taken, and has not yet said to be saved.
    pub being_saved: BTreeSet<ChunkPos>,
    /// The version of any chunk that is read. It is at least that of every chunk that was dropped, so a client never takes its cached
    /// copy of an earlier state for the current one.
    pub version: u64,
    /// When each chunk that cannot be read was last tried.
    failed: BTreeMap<ChunkPos, Tick>,
    unreported: Vec<(ChunkPos, String)>,
}

impl SavedChunks {
    pub fn may_try(&self, at: ChunkPos, now: Tick) -> bool {
        self.failed.get(&at).is_none_or(|&tried_on| now.since(tried_on) >= RETRY_AFTER_TICKS)
    }

    pub fn on_loaded(&mut self, at: ChunkPos) {
        self.failed.remove(&at);
    }

    pub fn on_failed(&mut self, at: ChunkPos, cause: String, now: Tick) {
        if self.failed.insert(at, now).is_none() {
            self.unreported.push((at, cause));
        }
    }
}

impl ServerWorld {
    /// Has [jobs](crate::Job) read saved chunks as they are needed, so that [`restore`](Self::restore) needs only the header. `read` gives a
    /// chunk's saved bytes, or `None` if it has never been saved. A chunk that cannot be read is never generated in its place: it stays
    /// unloaded, and is tried again.
    #[doc(alias("lazy loading", "paging"))]
    pub fn load_on_demand(
        &mut self,
        read: impl Fn(ChunkPos) -> Result<Option<Vec<u8>>, String> + Send + Sync + 'static,
    ) {
        let (being_saved, failed, unreported) = Default::default();
        self.store.saved = Some(SavedChunks { source: Arc::new(read), being_saved, version: 1, failed, unreported });
    }

    /// Says that every chunk from [`take_changed`](Self::take_changed) is saved. A world that [loads on demand](Self::load_on_demand) then
    /// drops those that are idle.
    pub fn forget_saved(&mut self) {
        let store = &mut self.store;
        let Some(saved) = &mut store.saved else { return };
        saved.being_saved.clear();
        let dropped = store.parked.extract_if(|at, _| !store.unsaved.contains(at));
        saved.version = dropped.fold(saved.version, |newest, (_, (version, _))| newest.max(version));
    }

    /// The saved chunks that have been found unreadable since this was last called, each with the cause.
    pub fn take_load_errors(&mut self) -> Vec<(ChunkPos, String)> {
        self.store.saved.as_mut().map(|saved| std::mem::take(&mut saved.unreported)).unwrap_or_default()
    }
}
