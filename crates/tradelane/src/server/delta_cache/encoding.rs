//! Encoding the deltas that the cache lacks.

use super::inline_delta::{InlineDelta, RunKey};
use super::{DeltaCache, DeltaId, DeltaInfo, DeltaRequest, ListedDelta, NOT_LISTED, Round};
use crate::base::{FastPath, prefetch};
use crate::codec::{Elapsed, Encoder, EntityState, Flat};
use crate::messages::{Baseline, Recipient};
use crate::schema::{COUNTERS_PER_BLOCK, CostBlock, Registered};
use crate::server::world::{Entity, LastWrite, Version, VersionId, Versions};
use crate::value::View;

/// A baseline, and the published version that follows it.
#[derive(Clone, Copy)]
pub(crate) struct Pair {
    pub(super) baseline: VersionId,
    pub(super) new: VersionId,
    /// By view, whether `new` is the version that is published.
    pub(super) serves: [bool; 2],
}

impl Pair {
    #[inline]
    pub fn of(entity: &Entity, view: View, baseline: VersionId) -> Self {
        let new = entity.published(view);
        Self { baseline, new, serves: entity.views_served_by(new) }
    }

    #[inline]
    pub(super) fn view(self) -> View {
        if self.serves[View::Others as usize] { View::Others } else { View::Owner }
    }
}

/// How many pairs early their words are prefetched.
const PAIRS_AHEAD: usize = 12;

/// What is worked out once for all versions whose last write was at the same tick, to the same small component and for the same views.
struct SmallChange<'a> {
    key: (LastWrite, [bool; 2]),
    flat: Flat<'a>,
    first_counter: u32,
    /// `run_key` and `elapsed` are for a span of zero ticks.
    run_key: RunKey,
    elapsed: Elapsed,
}

impl DeltaCache {
    /// Prefetches what [`encode_ahead`](Self::encode_ahead) reads first of a pair.
    #[inline(always)]
    pub fn prefetch(&self, Pair { baseline, new, .. }: Pair, versions: &Versions) {
        prefetch::item(&self.inline_deltas, baseline.index());
        prefetch::item(&self.heads, baseline.index());
        versions.prefetch(baseline);
        versions.prefetch(new);
    }

    /// Encodes a delta with one client's asset ids. It is not indexed, so no lookup finds it.
    #[cold]
    pub fn for_client(
        &mut self,
        recipient: &mut Recipient,
        request: DeltaRequest,
        versions: &Versions,
        round: Round,
    ) -> DeltaId {
        self.encoded += 1;
        let (first_bit, first_cost) = (self.bytes.len_bits(), self.costs.len());
        let (against, span_code) = self.start_delta(request, versions, round);
        let version = &versions[request.new];
        against.write_for_client(&version.state, recipient, &mut self.bytes, &mut self.scratch, &mut self.costs);
        let info = DeltaInfo {
            new: request.new,
            bits: self.bytes.len_bits() - first_bit,
            tick: version.tick,
            span_code,
            is_per_client: false,
        };
        self.bytes.finish();
        let (first_byte, costs) = (first_bit / 8, first_cost..self.costs.len());
        self.listed.push(ListedDelta {
            baseline: request.baseline,
            serves: [false; 2],
            next: NOT_LISTED,
            info,
            first_byte,
            costs,
        });
        DeltaId::Listed(self.listed.len() as u32 - 1)
    }

    /// Returns the delta that clients share, encoding it unless it is cached.
    pub fn encode(&mut self, request: DeltaRequest, versions: &Versions, round: Round) -> DeltaId {
        if let Some(baseline) = request.baseline {
            self.encode_ahead(&[Pair { baseline, new: request.new, serves: request.serves }], versions, round);
        }
        self.find(request).unwrap_or_else(|| self.encode_any(request, versions, round))
    }

    /// Encodes the pairs that are not cached.
    #[inline(never)]
    pub fn encode_ahead(&mut self, pairs: &[Pair], versions: &Versions, round: Round) {
        let mut change = None::<SmallChange>;
        let prefetch_words =
            |pair: &Pair| [pair.baseline, pair.new].iter().for_each(|&id| versions[id].state.prefetch());
        pairs.iter().take(PAIRS_AHEAD).for_each(prefetch_words);
        for (place, &pair) in pairs.iter().enumerate() {
            pairs.get(place + 2 * PAIRS_AHEAD).inspect(|&&pair| self.prefetch(pair, versions));
            pairs.get(place + PAIRS_AHEAD).inspect(|pair| prefetch_words(pair));
            if self.after(pair.baseline, pair.view()).is_some() {
                continue;
            }
            let (old, version) = (&versions[pair.baseline], &versions[pair.new]);
            if change.as_ref().is_none_or(|change| change.key != (version.last_write(), pair.serves)) {
                change = self.small_change(version.last_write(), pair, round);
            }
            if change.as_ref().and_then(|change| self.encode_small(change, pair, [old, version], round)).is_none() {
                self.encode_any(DeltaRequest::for_pair(pair), versions, round);
            }
        }
    }

    #[inline(always)]
    fn count_encoding(&mut self, baseline: Option<VersionId>, [is_for_others, _]: [bool; 2]) {
        self.encoded += 1;
        if let Some(baseline) = baseline.filter(|_| is_for_others) {
            self.baselines_encoded.push(baseline);
        }
    }

    #[inline(never)]
    fn small_change<'a>(&self, write: LastWrite, pair: Pair, round: Round<'a>) -> Option<SmallChange<'a>> {
        let is_small = |registered: &&Registered| {
            registered.field_names.len() < COUNTERS_PER_BLOCK && !registered.shape(pair.view()).has_assets
        };
        let registered = round.schema.types().get(usize::from(write.range.component.0)).filter(is_small)?;
        let age = self.cleared_at.0.checked_sub(write.tick.0)?;
        Some(SmallChange {
            key: (write, pair.serves),
            flat: registered.shape(pair.view()).flat()?,
            first_counter: registered.counter,
            run_key: RunKey::of(self.round, pair.serves, registered.counter)?.stamped(age, 0)?,
            elapsed: Elapsed::of(0, round.tick_rate),
        })
    }

    /// The fast path. Returns `None`, with nothing done, unless the component of `change` differs and is known to be
    /// the only one that does.
    #[inline(always)]
    fn encode_small(
        &mut self,
        change: &SmallChange,
        pair @ Pair { baseline, new, serves }: Pair,
        [old, version]: [&Version; 2],
        round: Round,
    ) -> Option<()> {
        let (span, range, first_bit) = (version.streak_since(old)?, change.key.0.range, self.bytes.len_bits());
        FastPath::EncodeSmallChange.is_on().then_some(())?;
        let (lead, words) = (range.sole_change(), [old.state.at(range), version.state.at(range)]);
        // For an inline delta, the costs are also gathered in the bytes of a word, which stays in a register.
        let (mut costs, mut cost_bytes) = ([0; COUNTERS_PER_BLOCK], 0);
        let count = |field: usize, bits: usize| {
            costs[(1 + field) % COUNTERS_PER_BLOCK] = bits as u32;
            cost_bytes |= (bits as u64) << (8 * (1 + field));
        };
        let elapsed = change.elapsed.with_ticks(span.into(), round.tick_rate);
        let tail = Encoder::new(&mut self.bytes, elapsed).flat(lead, change.flat, words, count)?;
        let span_code = u16::from(span) + 1;
        self.count_encoding(Some(baseline), serves);
        // Just after an entity's views have split, the other view's delta may have taken the baseline's place.
        if self.bytes.len_bits() == first_bit && self.inline_after(baseline).is_none() {
            let costs = (cost_bytes | u64::from(tail.len - lead.len)).to_le_bytes();
            *self.inline_place(baseline) = InlineDelta::new(tail, new, change.run_key.with_span_code(span_code), costs);
        } else {
            std::hint::cold_path();
            self.bytes.put(tail);
            costs[0] = (self.bytes.len_bits() - first_bit) as u32 - lead.len;
            let start = (first_bit, self.costs.len());
            self.costs.push(CostBlock { first: change.first_counter, bits: costs });
            self.store(DeltaRequest::for_pair(pair), start, (version.tick, span_code.into()), false);
        }
        Some(())
    }

    /// The general path, for a delta that is known not to be cached.
    #[inline(never)]
    fn encode_any(&mut self, request: DeltaRequest, versions: &Versions, round: Round) -> DeltaId {
        self.count_encoding(request.baseline, request.serves);
        let (start, version) = ((self.bytes.len_bits(), self.costs.len()), &versions[request.new]);
        let (against, span_code) = self.start_delta(request, versions, round);
        let is_per_client = against.write(&version.state, &mut self.bytes, &mut self.scratch, &mut self.costs);
        self.store(request, start, (version.tick, span_code), is_per_client)
    }

    /// Writes the entity's id if the delta has no baseline. Returns what to encode the rest against, and the delta's span code.
    #[inline]
    fn start_delta<'a>(
        &mut self,
        request: DeltaRequest,
        versions: &'a Versions,
        round: Round<'a>,
    ) -> (Baseline<'a>, u64) {
        let old = request.baseline.map(|baseline| &versions[baseline]);
        let span = old.map(|old| versions[request.new].tick.since(old.tick));
        request.introduces.inspect(|entity| entity.write(&mut self.bytes));
        let state = old.map_or(EntityState::EMPTY, |old| &old.state);
        let elapsed = Elapsed::of(span.unwrap_or(0), round.tick_rate);
        (Baseline { schema: round.schema, view: request.view, state, elapsed }, span.map_or(0, |span| span + 1))
    }
}
