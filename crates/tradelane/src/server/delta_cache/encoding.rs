//! Encoding the deltas that the cache lacks.

use super::inline_delta::{InlineDelta, RunKey};
use super::{DeltaCache, DeltaId, DeltaInfo, DeltaRequest, ListedDelta, NOT_LISTED, Round};
use crate::base::{FastPath, prefetch};
use crate::codec::{Elapsed, Encoder, EntityState, Flat};
use crate::messages::{Baseline, Recipient};
use crate::schema::{COUNTERS_PER_BLOCK, CostBlock, Registered};
use crate::server::world::{LastWrite, Version, VersionId, Versions};
use crate::value::View;

/// A baseline and the new version, of an entity whose views are the same.
pub(crate) type Pair = [VersionId; 2];

/// How many pairs early their words are prefetched.
const PAIRS_AHEAD: usize = 12;

/// What is worked out once for all versions whose last write was at the same tick, to the same small component.
struct SmallChange<'a> {
    write: LastWrite,
    flat: Flat<'a>,
    first_counter: u32,
    /// `run_key` and `elapsed` are for a span of zero ticks.
    run_key: RunKey,
    elapsed: Elapsed,
}

impl DeltaCache {
    /// Prefetches what [`encode_ahead`](Self::encode_ahead) reads first of a pair.
    #[inline(always)]
    pub fn prefetch(&self, [baseline, new]: Pair, versions: &Versions) {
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
        if let (Some(baseline), [true, true]) = (request.baseline, request.serves) {
            self.encode_ahead(&[[baseline, request.new]], versions, round);
        }
        self.find(request).unwrap_or_else(|| self.encode_any(request, versions, round))
    }

    /// Encodes the pairs that are not cached.
    #[inline(never)]
    pub fn encode_ahead(&mut self, pairs: &[Pair], versions: &Versions, round: Round) {
        let mut change = None::<SmallChange>;
        let prefetch_words = |pair: &Pair| pair.iter().for_each(|&id| versions[id].state.prefetch());
        pairs.iter().take(PAIRS_AHEAD).for_each(prefetch_words);
        for (place, &[baseline, new]) in pairs.iter().enumerate() {
            pairs.get(place + PAIRS_AHEAD).inspect(|pair| prefetch_words(pair));
            if self.after(baseline, View::Others).is_some() {
                continue;
            }
            let (old, version) = (&versions[baseline], &versions[new]);
            if change.as_ref().is_none_or(|change| change.write != version.last_write()) {
                change = self.small_change(version.last_write(), round);
            }
            let small =
                change.as_ref().and_then(|change| self.encode_small(change, [baseline, new], [old, version], round));
            if small.is_none() {
                self.encode_any(DeltaRequest::for_both_views([baseline, new]), versions, round);
            }
        }
    }

    #[inline(never)]
    fn small_change<'a>(&self, write: LastWrite, round: Round<'a>) -> Option<SmallChange<'a>> {
        let is_small = |registered: &&Registered| {
            registered.field_names.len() < COUNTERS_PER_BLOCK && !registered.shape(View::Others).has_assets
        };
        let registered = round.schema.types().get(usize::from(write.range.component.0)).filter(is_small)?;
        let age = self.cleared_at.0.checked_sub(write.tick.0)?;
        Some(SmallChange {
            write,
            flat: registered.shape(View::Others).flat()?,
            first_counter: registered.counter,
            run_key: RunKey::of(self.round, [true; 2], registered.counter)?.stamped(age, 0)?,
            elapsed: Elapsed::of(0, round.tick_rate),
        })
    }

    /// The fast path. Returns `None`, with nothing done, unless the component of `change` differs and is known to be
    /// the only one that does.
    #[inline(always)]
    fn encode_small(
        &mut self,
        change: &SmallChange,
        [baseline, new]: Pair,
        [old, version]: [&Version; 2],
        round: Round,
    ) -> Option<()> {
        let (span, range, first_bit) = (version.streak_since(old)?, change.write.range, self.bytes.len_bits());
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
        (self.encoded, self.encoded_with_baseline) = (self.encoded + 1, self.encoded_with_baseline + 1);
        if self.bytes.len_bits() == first_bit {
            let costs = (cost_bytes | u64::from(tail.len - lead.len)).to_le_bytes();
            *self.inline_place(baseline) = InlineDelta::new(tail, new, change.run_key.with_span_code(span_code), costs);
        } else {
            std::hint::cold_path();
            self.bytes.put(tail);
            costs[0] = (self.bytes.len_bits() - first_bit) as u32 - lead.len;
            let start = (first_bit, self.costs.len());
            self.costs.push(CostBlock { first: change.first_counter, bits: costs });
            self.store(DeltaRequest::for_both_views([baseline, new]), start, (version.tick, span_code.into()), false);
        }
        Some(())
    }

    /// The general path, for a delta that is known not to be cached.
    #[inline(never)]
    fn encode_any(&mut self, request: DeltaRequest, versions: &Versions, round: Round) -> DeltaId {
        (self.encoded, self.encoded_with_baseline) =
            (self.encoded + 1, self.encoded_with_baseline + usize::from(request.baseline.is_some()));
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
