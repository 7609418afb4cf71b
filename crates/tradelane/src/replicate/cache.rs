//! The record bodies of one round, each encoded once however many clients need it.

use std::ops::Range;

use super::brief::{Brief, Likeness, RoundNumber};
use super::entity::Entity;
use super::outbox::Round;
use super::record::{Baseline, Scratch, Stamp};
use super::snapshot::Snapshot;
use super::versions::{Version, VersionId, Versions, Write};
use crate::ids::NetId;
use crate::link::Counters;
use crate::schema::{COUNTERS_PER_BLOCK, CostBlock};
use crate::time::Tick;
use crate::value::View;
use crate::wire::{BitWriter, Code, Elapsed, Encoder, Flat};

/// What to encode.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub entity: NetId,
    pub view: View,
    /// By view, whether `new` is the version that is published.
    serves: [bool; 2],
    pub baseline: Option<VersionId>,
    pub new: VersionId,
}

impl Request {
    #[inline]
    pub fn of(entity: &Entity, view: View, baseline: Option<VersionId>) -> Self {
        let published = View::BOTH.map(|view| entity.published(view));
        let new = published[view as usize];
        Self { entity: entity.id, view, serves: published.map(|other| other == new), baseline, new }
    }

    fn for_both_views(baseline: VersionId, new: VersionId) -> Self {
        Self {
            entity: NetId { index: 0, generation: 0 },
            view: View::Others,
            serves: [true; 2],
            baseline: Some(baseline),
            new,
        }
    }
}

/// A body's place in the cache.
#[derive(Clone, Copy)]
pub(super) enum BodyId {
    /// By its baseline.
    Brief(VersionId),
    Listed(u32),
}

/// What there is to know of a body before it is written.
#[derive(Clone, Copy)]
pub(super) struct Outline {
    pub new: VersionId,
    pub bits: usize,
    /// Of the new version.
    pub tick: Tick,
    pub span_code: u64,
}

impl Outline {
    #[inline]
    pub fn stamp(self, view: View, now: Tick) -> Stamp {
        Stamp { view, age: now.since(self.tick), span_code: self.span_code }
    }
}

/// A body that is not [`Brief`].
struct Listed {
    baseline: Option<VersionId>,
    serves: [bool; 2],
    /// Another body that is filed under the same version.
    next: u32,
    outline: Outline,
    first_byte: usize,
    costs: Range<usize>,
}

impl Listed {
    /// The version that it is filed under. A baseline has one successor in each view, so it is all
    /// that a search needs.
    fn key(&self) -> VersionId {
        self.baseline.unwrap_or(self.outline.new)
    }
}

/// What bodies have in common whose new versions had the same last write.
struct SmallChange<'a> {
    write: Write,
    flat: Flat<'a>,
    /// These two are for a span of zero.
    likeness: Likeness,
    elapsed: Elapsed,
}

const NOT_LISTED: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct RecordCache {
    /// By baseline. Each says which round it is of, so they need not be cleared.
    briefs: Vec<Brief>,
    round: RoundNumber,
    /// By version, the latest body listed under it, if that body agrees. So it is never cleared.
    heads: Vec<u32>,
    listed: Vec<Listed>,
    /// What ages are counted from.
    pub cleared_at: Tick,
    bytes: BitWriter,
    costs: Vec<CostBlock>,
    pub scratch: Scratch,
    /// Bodies encoded since the server began.
    pub encoded: u64,
    /// Records put in packets since then.
    pub sent: u64,
    /// This round's bodies that have a baseline.
    pub deltas: usize,
}

impl RecordCache {
    pub fn clear(&mut self, now: Tick) {
        (self.cleared_at, self.deltas) = (now, 0);
        self.round = self.round.checked_add(1).unwrap_or_else(|| {
            self.briefs.clear();
            1
        });
        self.listed.clear();
        self.bytes.clear();
        self.costs.clear();
    }

    /// By baseline. Only those with one of this round's likenesses mean anything.
    #[inline]
    pub fn briefs(&self) -> &[Brief] {
        &self.briefs
    }

    #[inline]
    fn brief_after(&self, baseline: VersionId) -> Option<&Brief> {
        self.briefs.get(baseline.index()).filter(|brief| brief.likeness.is_of(self.round))
    }

    #[inline]
    fn search_list(&self, key: VersionId, baseline: Option<VersionId>, view: View) -> Option<BodyId> {
        let mut place = *self.heads.get(key.index())?;
        loop {
            let body = self.listed.get(place as usize).filter(|body| body.key() == key)?;
            if body.baseline == baseline && body.serves[view as usize] {
                return Some(BodyId::Listed(place));
            }
            place = body.next;
        }
    }

    /// The body that brings `baseline` up to date, if it has been encoded.
    #[inline]
    pub fn after(&self, baseline: VersionId, view: View) -> Option<BodyId> {
        match self.brief_after(baseline) {
            Some(brief) if brief.likeness.serves(view) => Some(BodyId::Brief(baseline)),
            _ => self.search_list(baseline, Some(baseline), view),
        }
    }

    pub fn body(&mut self, request: Request, versions: &Versions, round: Round) -> BodyId {
        if let (Some(baseline), [true, true]) = (request.baseline, request.serves) {
            self.encode_alike(&[[baseline, request.new]], versions, round);
        }
        let found = match request.baseline {
            Some(baseline) => self.after(baseline, request.view),
            None => self.search_list(request.new, None, request.view),
        };
        debug_assert!(found.is_none_or(|found| self.outline(found).new == request.new), "entities are published first");
        found.unwrap_or_else(|| self.encode(request, versions, round))
    }

    /// Encodes the bodies of entities with one view, unless they are here. Each is a baseline and a new version.
    pub fn encode_ahead(&mut self, mut pairs: &[[VersionId; 2]], versions: &Versions, round: Round) {
        while let Some(&[baseline, new]) = pairs.first() {
            let done = self.encode_alike(pairs, versions, round);
            if done == 0 && self.after(baseline, View::Others).is_none() {
                self.encode(Request::for_both_views(baseline, new), versions, round);
            }
            pairs = &pairs[done.max(1)..];
        }
    }

    /// The quick way, for as long as each pair is like the first and known to differ in one small component.
    /// Returns how many were dealt with.
    #[inline(never)]
    fn encode_alike(&mut self, pairs: &[[VersionId; 2]], versions: &Versions, round: Round) -> usize {
        let Some(change) = pairs.first().and_then(|&[_, new]| self.small_change(&versions[new], round)) else {
            return 0;
        };
        let mut encode = |&[baseline, new]: &[VersionId; 2]| {
            let (old, version) = (&versions[baseline], &versions[new]);
            let span = version.streak_since(old).filter(|_| version.last_write() == change.write)?;
            if self.after(baseline, View::Others).is_none() {
                let words = [old.snapshot.at(change.write.spot), version.snapshot.at(change.write.spot)];
                self.encode_small(&change, [baseline, new], words, span, round)?;
            }
            Some(())
        };
        pairs.iter().position(|pair| encode(pair).is_none()).unwrap_or(pairs.len())
    }

    #[inline(always)]
    fn small_change<'a>(&self, new: &Version, round: Round<'a>) -> Option<SmallChange<'a>> {
        let write = new.last_write();
        let registered = round.schema.types().get(usize::from(write.spot.component.0))?;
        let likeness = Likeness::of(self.round, [true; 2], registered.counter)?;
        Some(SmallChange {
            write,
            flat: registered
                .shape(View::Others)
                .flat()
                .filter(|_| registered.field_names.len() < COUNTERS_PER_BLOCK)?,
            likeness: likeness.stamped(self.cleared_at.0.checked_sub(write.tick.0)?, 0)?,
            elapsed: Elapsed::of(0, round.tick_rate),
        })
    }

    /// `None`, with nothing done, if the words are the same or their change is not small.
    #[inline(always)]
    fn encode_small(
        &mut self,
        change: &SmallChange,
        [baseline, new]: [VersionId; 2],
        words: [&[i64]; 2],
        span: u8,
        round: Round,
    ) -> Option<()> {
        let (first_bit, lead) = (self.bytes.len_bits(), change.write.spot.sole_change());
        let elapsed = change.elapsed.with_ticks(span.into(), round.tick_rate);
        // A byte for each counter. Any that overflows is found out by the total.
        let mut costs = 0;
        let count = |field, bits| costs |= (bits as u64) << (8 * (1 + field));
        let tail = Encoder { out: &mut self.bytes, elapsed }.flat(lead, change.flat, words, count)?;
        let written = self.bytes.len_bits() - first_bit;
        let Ok(total) = u8::try_from(written + tail.len as usize - lead.len as usize) else {
            self.bytes.truncate(first_bit / 8);
            return None;
        };
        let (costs, span_code) = ((costs | u64::from(total)).to_le_bytes(), u16::from(span) + 1);
        (self.encoded, self.deltas) = (self.encoded + 1, self.deltas + 1);
        if written == 0 {
            *self.brief_place(baseline) = Brief::new(tail, new, change.likeness.with_span_code(span_code), costs);
        } else {
            std::hint::cold_path();
            self.bytes.put(tail);
            self.costs.push(change.likeness.costs(costs));
            let start = (first_bit, self.costs.len() - 1);
            self.file(Request::for_both_views(baseline, new), start, change.write.tick, span_code.into());
        }
        Some(())
    }

    /// For a body that is known not to be here.
    fn encode(&mut self, request: Request, versions: &Versions, round: Round) -> BodyId {
        self.encoded += 1;
        self.deltas += usize::from(request.baseline.is_some());
        let Request { entity, view, baseline, new, .. } = request;
        let start = (self.bytes.len_bits(), self.costs.len());
        let (version, old) = (&versions[new], baseline.map(|baseline| &versions[baseline]));
        let span = old.map(|old| version.tick.since(old.tick));
        if baseline.is_none() {
            entity.write(&mut self.bytes);
        }
        let snapshot = old.map_or(Snapshot::EMPTY, |old| &old.snapshot);
        let elapsed = Elapsed::of(span.unwrap_or(0), round.tick_rate);
        let against = Baseline { schema: round.schema, view, snapshot, elapsed };
        against.write(&version.snapshot, &mut self.bytes, &mut self.scratch, &mut self.costs);
        self.file(request, start, version.tick, span.map_or(0, |span| span + 1))
    }

    #[inline(always)]
    fn brief_place(&mut self, baseline: VersionId) -> &mut Brief {
        if baseline.index() >= self.briefs.len() {
            std::hint::cold_path();
            self.briefs.resize(baseline.index() + 1, Brief::default());
        }
        &mut self.briefs[baseline.index()]
    }

    /// `None` if it cannot be one, or if its baseline has one for the other view.
    fn file_brief(
        &mut self,
        request: Request,
        outline: Outline,
        first_byte: usize,
        costs: CostBlock,
    ) -> Option<BodyId> {
        let baseline = request.baseline.filter(|&old| old != request.new && self.brief_after(old).is_none())?;
        let len = u32::try_from(outline.bits).ok().filter(|&len| len <= Code::MAX_BITS)?;
        let age = self.cleared_at.0.checked_sub(outline.tick.0)?;
        let likeness = Likeness::of(self.round, request.serves, costs.first)?.stamped(age, outline.span_code)?;
        let code = Code::starting(self.bytes.bytes_from(first_byte), len);
        *self.brief_place(baseline) = Brief::new(code, request.new, likeness, costs.bits.map(|bits| bits as u8));
        Some(BodyId::Brief(baseline))
    }

    /// For the body whose bits and costs were written from `start` on. `tick` is that of its new version.
    #[inline(never)]
    fn file(
        &mut self,
        request: Request,
        (first_bit, first_cost): (usize, usize),
        tick: Tick,
        span_code: u64,
    ) -> BodyId {
        let first_byte = first_bit / 8;
        let outline = Outline { new: request.new, bits: self.bytes.len_bits() - first_bit, tick, span_code };
        self.bytes.finish();
        if let &[costs] = &self.costs[first_cost..]
            && let Some(brief) = self.file_brief(request, outline, first_byte, costs)
        {
            self.costs.pop();
            return brief;
        }
        let (key, place) = (request.baseline.unwrap_or(request.new).index(), self.listed.len() as u32);
        if key >= self.heads.len() {
            self.heads.resize(key + 1, NOT_LISTED);
        }
        let earlier = std::mem::replace(&mut self.heads[key], place);
        self.listed.push(Listed {
            baseline: request.baseline,
            serves: request.serves,
            next: if earlier < place { earlier } else { NOT_LISTED },
            outline,
            first_byte,
            costs: first_cost..self.costs.len(),
        });
        BodyId::Listed(place)
    }

    #[inline(always)]
    pub fn outline(&self, id: BodyId) -> Outline {
        match id {
            BodyId::Brief(baseline) => {
                let brief = &self.briefs[baseline.index()];
                let ([age, span_code], bits) = (brief.likeness.stamp(), brief.code().len as usize);
                Outline { new: brief.new, bits, tick: Tick(self.cleared_at.0 - age), span_code }
            }
            BodyId::Listed(place) => self.listed[place as usize].outline,
        }
    }

    /// Writes a body and counts its costs. Returns its likeness if it is brief.
    #[inline(always)]
    pub fn write(&self, id: BodyId, out: &mut BitWriter, counters: &mut Counters) -> Option<Likeness> {
        match id {
            BodyId::Brief(baseline) => {
                let brief = &self.briefs[baseline.index()];
                out.put(brief.code());
                counters.add_cost_block(&brief.likeness.costs(brief.costs));
                Some(brief.likeness)
            }
            BodyId::Listed(place) => {
                let Listed { outline, first_byte, costs, .. } = &self.listed[place as usize];
                out.append(self.bytes.bytes_from(*first_byte), outline.bits);
                for costs in &self.costs[costs.clone()] {
                    counters.add_cost_block(costs);
                }
                None
            }
        }
    }
}
