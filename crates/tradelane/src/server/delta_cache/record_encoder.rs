//! The caches that records are made from.
//!
//! Most deltas are encoded as entities are published, into a cache that all clients' packets then only read. Each thread that
//! writes those packets encodes the remaining deltas into a [`WriteScratch`] of its own, so that writing changes nothing that is shared.

use super::baseline_thinning::BaselineThinning;
use super::{DeltaCache, DeltaId, DeltaInfo, DeltaRequest, Round};
use crate::base::{BitSet, Tick};
use crate::codec::BitWriter;
use crate::link::TrafficCounters;
use crate::messages::Recipient;
use crate::server::world::{Released, VersionId, Versions, World};
use crate::value::View;

/// The shared delta cache, and the packet writers' own.
#[derive(Default)]
pub(crate) struct RecordEncoder {
    pub shared: DeltaCache,
    pub thinning: BaselineThinning,
    pub scratch: WriteScratch,
    /// For the second and further threads of a send.
    more_scratches: Vec<WriteScratch>,
    /// The deltas with a baseline that were encoded for the view of others since the start of the last send.
    encoded_with_baseline: usize,
    /// Scratch space.
    distinct_baselines: BitSet,
}

/// All that writing records changes besides a client's own state. It is aligned so that no two threads share a cache line.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct WriteScratch {
    /// The deltas that the shared cache lacks.
    deltas: DeltaCache,
    /// The reliable message that is being written.
    pub message: BitWriter,
    /// The versions that have been sent, whose reference counts are still to be raised.
    pub sent_versions: Vec<VersionId>,
    /// The versions that clients no longer hold, whose reference counts are still to be lowered.
    pub released_versions: Released,
    /// Records put in packets since the server began.
    pub records_sent: u64,
}

impl RecordEncoder {
    /// Empties the caches, before any entity is published.
    pub fn start_tick(&mut self, tick: Tick) {
        self.count_encodings();
        self.shared.clear(tick);
        self.scratches_mut().for_each(|scratch| scratch.deltas.clear(tick));
    }

    /// `changed` is the number of entities that this send publishes.
    pub fn start_send(&mut self, changed: usize) {
        self.count_encodings();
        self.thinning.start_round(std::mem::take(&mut self.encoded_with_baseline), changed);
    }

    /// A delta that several threads have encoded counts once, so that what is sent does not depend on the threads.
    fn count_encodings(&mut self) {
        let mut distinct = std::mem::take(&mut self.distinct_baselines);
        let baselines = self.scratches_mut().flat_map(|scratch| scratch.deltas.baselines_encoded.drain(..));
        baselines.for_each(|baseline| distinct.insert(baseline.index() as u32));
        self.encoded_with_baseline += self.shared.baselines_encoded.drain(..).len();
        distinct.take_all(|_| self.encoded_with_baseline += 1);
        self.distinct_baselines = distinct;
    }

    fn scratches(&self) -> impl Iterator<Item = &WriteScratch> {
        std::iter::once(&self.scratch).chain(&self.more_scratches)
    }

    fn scratches_mut(&mut self) -> impl Iterator<Item = &mut WriteScratch> {
        std::iter::once(&mut self.scratch).chain(&mut self.more_scratches)
    }

    /// A source for each of some threads.
    pub fn sources<'a>(
        &'a mut self,
        threads: usize,
        world: &'a World,
        round: Round<'a>,
    ) -> impl Iterator<Item = RecordSource<'a>> {
        let Self { shared, thinning, scratch, more_scratches, .. } = self;
        while 1 + more_scratches.len() < threads {
            more_scratches.push_mut(WriteScratch::default()).deltas.clear(shared.cleared_at);
        }
        let (shared, is_keyframe) = (&*shared, thinning.is_keyframe());
        let scratches = std::iter::once(scratch).chain(more_scratches).take(threads);
        scratches.map(move |scratch| RecordSource { world, round, is_keyframe, shared, scratch })
    }

    pub fn source<'a>(&'a mut self, world: &'a World, round: Round<'a>) -> RecordSource<'a> {
        let Self { shared, thinning, scratch, .. } = self;
        RecordSource { world, round, is_keyframe: thinning.is_keyframe(), shared, scratch }
    }

    /// Raises the reference counts of the versions that were sent, which keeps them until their packets are acked or given up,
    /// and lowers those of the versions that were given up.
    pub fn count_references(&mut self, versions: &mut Versions) {
        self.scratches_mut().for_each(|scratch| versions.hold_each(scratch.sent_versions.drain(..)));
        self.scratches_mut().for_each(|scratch| versions.release_each(scratch.released_versions.drain(..), |id| id));
    }

    /// Deltas encoded since the server began.
    pub fn encoded(&self) -> u64 {
        self.shared.encoded + self.scratches().map(|scratch| scratch.deltas.encoded).sum::<u64>()
    }

    /// Records put in packets since the server began.
    pub fn records_sent(&self) -> u64 {
        self.scratches().map(|scratch| scratch.records_sent).sum()
    }
}

/// A delta in one of the two caches.
#[derive(Clone, Copy)]
pub(crate) struct Delta {
    pub id: DeltaId,
    pub is_shared: bool,
}

/// What a client's records are made from. Only `scratch` can be changed through it.
pub(crate) struct RecordSource<'a> {
    pub world: &'a World,
    pub round: Round<'a>,
    /// Whether this round's versions may become baselines.
    pub is_keyframe: bool,
    shared: &'a DeltaCache,
    pub scratch: &'a mut WriteScratch,
}

impl RecordSource<'_> {
    #[inline(always)]
    pub fn cache(&self, is_shared: bool) -> &DeltaCache {
        if is_shared { self.shared } else { &self.scratch.deltas }
    }

    #[inline(always)]
    pub fn info(&self, delta: Delta) -> DeltaInfo {
        self.cache(delta.is_shared).info(delta.id)
    }

    /// The delta that brings `baseline` up to date, if it has been encoded.
    #[inline(always)]
    pub fn after(&self, baseline: VersionId, view: View) -> Option<Delta> {
        let shared = self.shared.after(baseline, view).map(|id| Delta { id, is_shared: true });
        shared.or_else(|| Some(Delta { id: self.scratch.deltas.after(baseline, view)?, is_shared: false }))
    }

    /// The delta to send to a client, which is encoded unless a cache has it.
    pub fn delta(&mut self, request: DeltaRequest, recipient: &mut Recipient) -> Delta {
        let (versions, own) = (&self.world.versions, &mut self.scratch.deltas);
        let delta = match self.shared.find(request) {
            Some(id) => Delta { id, is_shared: true },
            None => Delta { id: own.encode(request, versions, self.round), is_shared: false },
        };
        if !self.info(delta).is_per_client {
            return delta;
        }
        Delta { id: self.scratch.deltas.for_client(recipient, request, versions, self.round), is_shared: false }
    }

    /// Adds a delta to the reliable message in `scratch`.
    pub fn append_to_message(&mut self, delta: Delta, counters: &mut TrafficCounters) {
        let WriteScratch { deltas, message, .. } = self.scratch;
        if delta.is_shared { self.shared } else { &*deltas }.write(delta.id, message, counters);
    }
}
