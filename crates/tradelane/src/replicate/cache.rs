//! The record bodies of one round, each encoded once however many clients need it.

use std::ops::Range;

use super::brief::{Brief, Likeness, RoundNumber};
use super::entity::Entity;
use super::outbox::Round;
use super::record::{self, Baseline, Scratch, Stamp};
use super::snapshot::Snapshot;
use super::versions::{VersionId, Versions};
use crate::ids::NetId;
use crate::link::Counters;
use crate::schema::CostBlock;
use crate::time::Tick;
use crate::value::View;
use crate::wire::{BitWriter, Code, Elapsed, differs};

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
        let found = match request.baseline {
            Some(baseline) => self.after(baseline, request.view),
            None => self.search_list(request.new, None, request.view),
        };
        debug_assert!(found.is_none_or(|found| self.outline(found).new == request.new), "entities are published first");
        found.unwrap_or_else(|| self.encode(request, versions, round))
    }

    /// For a body that is known not to be here.
    #[inline]
    pub fn encode(&mut self, request: Request, versions: &Versions, round: Round) -> BodyId {
        self.encoded += 1;
        self.deltas += usize::from(request.baseline.is_some());
        self.encode_sole_change(request, versions, round).unwrap_or_else(|| self.encode_any(request, versions, round))
    }

    /// `None`, with nothing done, unless the versions know that only one component differs.
    #[inline(never)]
    fn encode_sole_change(&mut self, request: Request, versions: &Versions, round: Round) -> Option<BodyId> {
        let (old, new) = (&versions[request.baseline?], &versions[request.new]);
        let spot = new.sole_change_since(old)?;
        let [was, now] = Some([old.snapshot.at(spot), new.snapshot.at(spot)]).filter(|[was, now]| differs(was, now))?;
        debug_assert!(
            (old.snapshot.components().zip(new.snapshot.components()))
                .all(|(was, now)| was == now || (was.0 == now.0 && spot.is_of(now.0))),
            "a streak is of writes to one component"
        );
        let (start, span) = (self.end(), new.tick.since(old.tick));
        let (tail, costs) = round.schema[spot.component].encode_change_between(
            record::sole_change(spot.place.into(), spot.count.into()),
            request.view,
            Some((was, Elapsed::of(span, round.tick_rate))),
            now,
            &mut self.bytes,
            &mut self.costs,
        );
        let outline = Outline { new: request.new, bits: tail.len as usize, tick: new.tick, span_code: span + 1 };
        let brief = if self.end() == start { self.file_brief(request, outline, tail, &costs) } else { None };
        brief.or_else(|| {
            self.bytes.put(tail);
            self.costs.push(costs);
            Some(self.file(request, start, outline))
        })
    }

    #[inline(never)]
    fn encode_any(&mut self, request: Request, versions: &Versions, round: Round) -> BodyId {
        let Request { entity, view, baseline, new, .. } = request;
        let (start, version, old) = (self.end(), &versions[new], baseline.map(|baseline| &versions[baseline]));
        let span = old.map(|old| version.tick.since(old.tick));
        if baseline.is_none() {
            entity.write(&mut self.bytes);
        }
        let snapshot = old.map_or(Snapshot::EMPTY, |old| &old.snapshot);
        let elapsed = Elapsed::of(span.unwrap_or(0), round.tick_rate);
        let against = Baseline { schema: round.schema, view, snapshot, elapsed };
        against.write(&version.snapshot, &mut self.bytes, &mut self.scratch, &mut self.costs);
        let span_code = span.map_or(0, |span| span + 1);
        self.file(request, start, Outline { new, bits: 0, tick: version.tick, span_code })
    }

    /// Where the next body's bits and costs start.
    #[inline]
    fn end(&self) -> (usize, usize) {
        (self.bytes.len_bits(), self.costs.len())
    }

    /// `None` if it cannot be one, or if its baseline has one for the other view.
    #[inline(always)]
    fn file_brief(&mut self, request: Request, outline: Outline, code: Code, costs: &CostBlock) -> Option<BodyId> {
        let baseline = request.baseline.filter(|&baseline| baseline != request.new)?;
        let age = self.cleared_at.0.checked_sub(outline.tick.0)?;
        let likeness = Likeness::of(self.round, request.serves, costs)?.stamped(age, outline.span_code)?;
        if baseline.index() >= self.briefs.len() {
            std::hint::cold_path();
            self.briefs.resize(baseline.index() + 1, Brief::default());
        }
        let place = Some(&mut self.briefs[baseline.index()]).filter(|brief| !brief.likeness.is_of(self.round))?;
        *place = Brief::new(code, request.new, likeness, costs);
        Some(BodyId::Brief(baseline))
    }

    /// For the body that was written from `start` on, which says how many bits it has.
    #[inline(never)]
    fn file(&mut self, request: Request, (first_bit, first_cost): (usize, usize), outline: Outline) -> BodyId {
        let (first_byte, outline) = (first_bit / 8, Outline { bits: self.bytes.len_bits() - first_bit, ..outline });
        self.bytes.finish();
        if let (&[costs], true) = (&self.costs[first_cost..], outline.bits <= Code::MAX_BITS as usize) {
            let code = Code::starting(self.bytes.bytes_from(first_byte), outline.bits as u32);
            if let Some(brief) = self.file_brief(request, outline, code, &costs) {
                self.costs.pop();
                return brief;
            }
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
