//! Delta compression: the differences between pairs of versions, each encoded once however many clients need it.
//!
//! A *record* is a short head and a *delta*. The cache is emptied on every tick.

mod baseline_thinning;
mod encoding;
mod inline_delta;
mod record_encoder;

use std::ops::Range;

pub(crate) use baseline_thinning::MAX_ROUNDS_WITHOUT_BASELINE;
pub(crate) use encoding::Pair;
use inline_delta::RoundNumber;
pub(crate) use inline_delta::{InlineDelta, RunKey};
pub(crate) use record_encoder::{RecordEncoder, RecordSource};

use crate::base::{Hertz, NetId, Tick};
use crate::codec::{BitWriter, Code};
use crate::link::TrafficCounters;
use crate::messages::{Scratch, Stamp};
use crate::schema::{CostBlock, Schema};
use crate::server::world::{Entity, VersionId};
use crate::value::View;

/// What all of a round's records share.
#[derive(Clone, Copy)]
pub(crate) struct Round<'a> {
    pub tick: Tick,
    pub tick_rate: Hertz,
    pub schema: &'a Schema,
}

/// What to encode.
#[derive(Clone, Copy)]
pub(crate) struct DeltaRequest {
    /// The entity, if there is no baseline.
    introduces: Option<NetId>,
    pub view: View,
    /// By view, whether `new` is the version that is published.
    serves: [bool; 2],
    pub baseline: Option<VersionId>,
    pub new: VersionId,
}

impl DeltaRequest {
    #[inline]
    pub fn of(entity: &Entity, view: View, baseline: Option<VersionId>) -> Self {
        let (new, introduces) = (entity.published(view), baseline.is_none().then_some(entity.id));
        Self { introduces, view, serves: entity.views_served_by(new), baseline, new }
    }

    fn for_pair(pair @ Pair { baseline, new, serves }: Pair) -> Self {
        Self { introduces: None, view: pair.view(), serves, baseline: Some(baseline), new }
    }
}

/// A delta's place in the cache.
#[derive(Clone, Copy)]
pub(crate) enum DeltaId {
    /// Stored under its baseline.
    InlineDelta(VersionId),
    Listed(u32),
}

/// What a packet's writer needs to know of a delta before writing it.
#[derive(Clone, Copy)]
pub(crate) struct DeltaInfo {
    pub new: VersionId,
    pub bits: usize,
    /// The new version's tick.
    pub tick: Tick,
    pub span_code: u64,
    /// Whether the delta has private asset names, and so must be [encoded for each client](DeltaCache::for_client) to be sent.
    pub is_per_client: bool,
}

impl DeltaInfo {
    #[inline]
    pub fn stamp(self, view: View, now: Tick) -> Stamp {
        Stamp { view, age: now.since(self.tick), span_code: self.span_code }
    }
}

/// A delta that is not an [`InlineDelta`].
struct ListedDelta {
    baseline: Option<VersionId>,
    serves: [bool; 2],
    /// The index of the next delta with the same [key](Self::key), or [`NOT_LISTED`].
    next: u32,
    info: DeltaInfo,
    first_byte: usize,
    costs: Range<usize>,
}

impl ListedDelta {
    /// The version that the delta is indexed by. A baseline has one successor in each view, so a lookup needs only the
    /// baseline.
    fn key(&self) -> VersionId {
        self.baseline.unwrap_or(self.info.new)
    }
}

const NOT_LISTED: u32 = u32::MAX;

/// The deltas that have been encoded in this tick.
#[derive(Default)]
pub(crate) struct DeltaCache {
    /// By baseline. Each entry has its round number, so the table need not be cleared.
    inline_deltas: Vec<InlineDelta>,
    round: RoundNumber,
    /// By version, the index in `listed` of the latest delta with that key. A lookup checks the key, so stale entries
    /// are harmless and the table is never cleared.
    heads: Vec<u32>,
    listed: Vec<ListedDelta>,
    /// The tick that ages are counted from.
    pub cleared_at: Tick,
    bytes: BitWriter,
    costs: Vec<CostBlock>,
    scratch: Scratch,
    /// Deltas encoded since the server began.
    pub encoded: u64,
    /// The baseline of each delta that was encoded for the view of others, until it is counted.
    pub baselines_encoded: Vec<VersionId>,
}

impl DeltaCache {
    pub fn clear(&mut self, now: Tick) {
        self.cleared_at = now;
        self.round = self.round.checked_add(1).unwrap_or_else(|| {
            self.inline_deltas.clear();
            1
        });
        self.listed.clear();
        self.bytes.clear();
        self.costs.clear();
    }

    /// By baseline. Only entries whose run key is of this round are valid.
    #[inline]
    pub fn inline_deltas(&self) -> &[InlineDelta] {
        &self.inline_deltas
    }

    #[inline]
    fn inline_after(&self, baseline: VersionId) -> Option<&InlineDelta> {
        self.inline_deltas.get(baseline.index()).filter(|inline| inline.run_key.is_of(self.round))
    }

    #[inline]
    fn search_list(&self, key: VersionId, baseline: Option<VersionId>, view: View) -> Option<DeltaId> {
        let mut place = *self.heads.get(key.index())?;
        loop {
            let delta = self.listed.get(place as usize).filter(|delta| delta.key() == key)?;
            if delta.baseline == baseline && delta.serves[view as usize] {
                return Some(DeltaId::Listed(place));
            }
            place = delta.next;
        }
    }

    /// The delta that brings `baseline` up to date, if it has been encoded.
    #[inline]
    pub fn after(&self, baseline: VersionId, view: View) -> Option<DeltaId> {
        match self.inline_after(baseline) {
            Some(inline) if inline.run_key.serves(view) => Some(DeltaId::InlineDelta(baseline)),
            _ => self.search_list(baseline, Some(baseline), view),
        }
    }

    /// The delta that was asked for, if it has been encoded.
    #[inline]
    pub fn find(&self, request: DeltaRequest) -> Option<DeltaId> {
        let found = match request.baseline {
            Some(baseline) => self.after(baseline, request.view),
            None => self.search_list(request.new, None, request.view),
        };
        debug_assert!(found.is_none_or(|found| self.info(found).new == request.new), "entities are published first");
        found
    }

    #[inline(always)]
    fn inline_place(&mut self, baseline: VersionId) -> &mut InlineDelta {
        if baseline.index() >= self.inline_deltas.len() {
            std::hint::cold_path();
            self.inline_deltas.resize(baseline.index() + 1, InlineDelta::default());
        }
        &mut self.inline_deltas[baseline.index()]
    }

    /// `None` if the delta cannot be inline, or if its baseline already has an inline delta for the other view.
    fn store_inline(
        &mut self,
        request: DeltaRequest,
        info: DeltaInfo,
        first_byte: usize,
        costs: CostBlock,
    ) -> Option<DeltaId> {
        let baseline = request
            .baseline
            .filter(|&old| old != request.new && self.inline_after(old).is_none() && !info.is_per_client)?;
        let len = u32::try_from(info.bits).ok().filter(|&len| len <= Code::MAX_BITS)?;
        let age = self.cleared_at.0.checked_sub(info.tick.0)?;
        let run_key = RunKey::of(self.round, request.serves, costs.first)?.stamped(age, info.span_code)?;
        let code = Code::starting(self.bytes.bytes_from(first_byte), len);
        *self.inline_place(baseline) = InlineDelta::new(code, request.new, run_key, costs.bits.map(|bits| bits as u8));
        Some(DeltaId::InlineDelta(baseline))
    }

    /// Indexes the delta that was just written, from `first_bit` and `first_cost` on. `tick` is that of its new version.
    #[inline(never)]
    fn store(
        &mut self,
        request: DeltaRequest,
        (first_bit, first_cost): (usize, usize),
        (tick, span_code): (Tick, u64),
        is_per_client: bool,
    ) -> DeltaId {
        let first_byte = first_bit / 8;
        let info =
            DeltaInfo { new: request.new, bits: self.bytes.len_bits() - first_bit, tick, span_code, is_per_client };
        self.bytes.finish();
        if let &[costs] = &self.costs[first_cost..]
            && let Some(inline) = self.store_inline(request, info, first_byte, costs)
        {
            self.costs.pop();
            return inline;
        }
        let (key, place) = (request.baseline.unwrap_or(request.new).index(), self.listed.len() as u32);
        if key >= self.heads.len() {
            self.heads.resize(key + 1, NOT_LISTED);
        }
        let earlier = std::mem::replace(&mut self.heads[key], place);
        self.listed.push(ListedDelta {
            baseline: request.baseline,
            serves: request.serves,
            next: if earlier < place { earlier } else { NOT_LISTED },
            info,
            first_byte,
            costs: first_cost..self.costs.len(),
        });
        DeltaId::Listed(place)
    }

    #[inline(always)]
    pub fn info(&self, id: DeltaId) -> DeltaInfo {
        match id {
            DeltaId::InlineDelta(baseline) => {
                let inline = &self.inline_deltas[baseline.index()];
                let ([age, span_code], bits) = (inline.run_key.stamp(), inline.code().len as usize);
                DeltaInfo {
                    new: inline.new,
                    bits,
                    tick: Tick(self.cleared_at.0 - age),
                    span_code,
                    is_per_client: false,
                }
            }
            DeltaId::Listed(place) => self.listed[place as usize].info,
        }
    }

    /// Writes a delta and counts its costs. Returns its run key if it is inline.
    #[inline(always)]
    pub fn write(&self, id: DeltaId, out: &mut BitWriter, counters: &mut TrafficCounters) -> Option<RunKey> {
        match id {
            DeltaId::InlineDelta(baseline) => {
                let inline = &self.inline_deltas[baseline.index()];
                out.put(inline.code());
                counters.add_cost_block(&inline.run_key.costs(inline.costs));
                Some(inline.run_key)
            }
            DeltaId::Listed(place) => {
                let ListedDelta { info, first_byte, costs, .. } = &self.listed[place as usize];
                debug_assert!(!info.is_per_client, "the server's asset ids never reach the wire");
                out.append(self.bytes.bytes_from(*first_byte), info.bits);
                for costs in &self.costs[costs.clone()] {
                    counters.add_cost_block(costs);
                }
                None
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::server::world::Versions;

    #[test]
    fn an_inline_delta_is_never_taken_for_one_of_a_later_round() {
        let (mut cache, mut versions) = (DeltaCache::default(), Versions::default());
        let [baseline, new] = [0, 1].map(|tick| versions.create(None, Tick(tick)));
        cache.clear(Tick(1));
        let run_key = RunKey::of(cache.round, [true; 2], 0).unwrap();
        *cache.inline_place(baseline) = InlineDelta::new(Code::flag(true), new, run_key, [0; _]);
        assert!(cache.after(baseline, View::Others).is_some());
        for tick in 2..3 * u64::from(RoundNumber::MAX) {
            cache.clear(Tick(tick));
            assert!(cache.after(baseline, View::Others).is_none(), "at tick {tick}");
        }
    }
}
