//! The record bodies of one round, each encoded once however many clients need it.

use std::ops::Range;

use super::entity::Entity;
use super::record::{Baseline, Scratch, Stamp};
use super::snapshot::Snapshot;
use super::versions::{VersionId, Versions};
use crate::ids::NetId;
use crate::link::Counters;
use crate::schema::{Cost, CostBlock, PackingTally, Schema};
use crate::time::{Hertz, Tick};
use crate::value::View;
use crate::wire::{BitWriter, Code, Elapsed};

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
pub(super) struct BodyId(u32);

/// Holds, in one cache line, all that sending a usual record reads.
#[repr(align(64))]
pub(super) struct Body {
    baseline: Option<VersionId>,
    pub new: VersionId,
    serves: [bool; 2],
    /// Another body that is filed under the same version.
    next: BodyId,
    pub bits: u32,
    first_bits: u64,
    pub likeness: Likeness,
    pub costs: CostBlock,
}

/// The rest of a body.
struct Details {
    tick: Tick,
    span_code: u64,
    first_byte: usize,
    other_costs: Range<usize>,
}

/// Bodies that have the same one have the same stamp, bar the view, and the same block of costs. One that is long,
/// or has other costs, is marked so that it is like no other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Likeness(u64);

impl Likeness {
    const UNUSUAL: u64 = 1 << 63;
    const PART: u64 = (1 << 20) - 1;
    /// No body has it.
    pub const NONE: Self = Self(!Self::UNUSUAL);

    /// The age is from the round's tick.
    #[inline]
    fn of(age: Option<u64>, span_code: u64, block: u32, is_usual: bool) -> Self {
        match (age.unwrap_or(u64::MAX), u64::from(block)) {
            (age, block) if (age | span_code | block) < Self::PART => {
                Self(age << 40 | span_code << 20 | block | if is_usual { 0 } else { Self::UNUSUAL })
            }
            _ => Self(u64::MAX),
        }
    }

    /// The stamp of a body that has this one, if it can follow one with `last` in all but that, and it is short.
    #[inline]
    pub fn stamp_after(self, last: Self, view: View) -> Option<Stamp> {
        let (age, span_code) = (self.0 >> 40, self.0 >> 20 & Self::PART);
        let is_short = (age | span_code) < Code::SHORT_VARINTS.into();
        (is_short && (self.0 ^ last.0) & Self::PART == 0).then_some(Stamp { view, age, span_code })
    }

    /// What a usual body must have to follow one with this.
    pub fn to_follow(self) -> Self {
        Self(self.0 & !Self::UNUSUAL)
    }
}

impl Body {
    /// The version that it is filed under. A baseline has one successor in each view, so it is all
    /// that a search needs.
    fn key(&self) -> VersionId {
        self.baseline.unwrap_or(self.new)
    }

    /// All of it, unless its likeness is unusual.
    #[inline]
    pub fn code(&self) -> Code {
        Code { bits: self.first_bits, len: self.bits }
    }
}

const NO_BODY: BodyId = BodyId(u32::MAX);

#[derive(Default)]
pub(super) struct RecordCache {
    /// By version, the latest body filed under it, if that body agrees. So it is never cleared.
    heads: Vec<BodyId>,
    bodies: Vec<Body>,
    details: Vec<Details>,
    /// What ages are counted from.
    pub cleared_at: Tick,
    bytes: BitWriter,
    other_costs: Vec<Cost>,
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
        self.bodies.clear();
        self.details.clear();
        self.bytes.clear();
        self.other_costs.clear();
    }

    #[inline]
    fn search(&self, key: VersionId, baseline: Option<VersionId>, view: View) -> Option<BodyId> {
        let mut id = *self.heads.get(key.index())?;
        loop {
            let body = self.bodies.get(id.0 as usize)?;
            if body.baseline == baseline && body.serves[view as usize] && body.key() == key {
                return Some(id);
            }
            id = if body.key() == key { body.next } else { return None };
        }
    }

    /// The body that brings `baseline` up to date, if it has been encoded.
    #[inline]
    pub fn after(&self, baseline: VersionId, view: View) -> Option<BodyId> {
        self.search(baseline, Some(baseline), view)
    }

    #[inline]
    pub fn lookup(&self) -> Lookup<'_> {
        Lookup { heads: &self.heads, bodies: &self.bodies }
    }

    pub fn body(&mut self, request: Request, versions: &Versions, schema: &Schema, tick_rate: Hertz) -> BodyId {
        let found = self.search(request.baseline.unwrap_or(request.new), request.baseline, request.view);
        debug_assert!(found.is_none_or(|found| self[found].new == request.new), "entities are published first");
        found.unwrap_or_else(|| self.encode(request, versions, schema, tick_rate))
    }

    /// For a body that is known not to be here.
    pub fn encode(&mut self, request: Request, versions: &Versions, schema: &Schema, tick_rate: Hertz) -> BodyId {
        let Request { entity, view, serves, baseline, new } = request;
        let key = baseline.unwrap_or(new);
        let (first_byte, first_cost) = (self.bytes.len_bits() / 8, self.other_costs.len());
        let (version, old) = (&versions[new], baseline.map(|baseline| &versions[baseline]));
        let span = old.map(|old| version.tick.since(old.tick));
        if baseline.is_none() {
            entity.write(&mut self.bytes);
        }
        let snapshot = old.map_or(Snapshot::EMPTY, |old| &old.snapshot);
        let elapsed = Elapsed::of(span.unwrap_or(0), tick_rate);
        let mut tally = PackingTally { block: None, rest: &mut self.other_costs };
        Baseline { schema, view, snapshot, elapsed }.write(
            &version.snapshot,
            &mut self.bytes,
            &mut self.scratch,
            &mut tally,
        );
        let bits = (self.bytes.len_bits() - first_byte * 8) as u32;
        self.bytes.finish();
        self.encoded += 1;
        self.deltas += usize::from(baseline.is_some());

        if key.index() >= self.heads.len() {
            self.heads.resize(key.index() + 1, NO_BODY);
        }
        let id = BodyId(self.bodies.len() as u32);
        let earlier = std::mem::replace(&mut self.heads[key.index()], id);
        let (costs, span_code) = (tally.block.unwrap_or_default(), span.map_or(0, |span| span + 1));
        let other_costs = first_cost..self.other_costs.len();
        let is_usual = bits <= Code::MAX_BITS && other_costs.is_empty() && baseline != Some(new);
        let likeness = Likeness::of(self.cleared_at.0.checked_sub(version.tick.0), span_code, costs.number, is_usual);
        self.details.push(Details { tick: version.tick, span_code, first_byte, other_costs });
        self.bodies.push(Body {
            baseline,
            new,
            serves,
            next: if earlier.0 < id.0 { earlier } else { NO_BODY },
            bits,
            first_bits: Code::starting(self.bytes.bytes_from(first_byte), bits.min(Code::MAX_BITS)).bits,
            likeness,
            costs,
        });
        id
    }

    pub fn stamp(&self, id: BodyId, view: View, now: Tick) -> Stamp {
        let Details { tick, span_code, .. } = self.details[id.0 as usize];
        Stamp { view, age: now.since(tick), span_code }
    }

    /// Writes a body, and counts the costs that are not in its block.
    pub fn write(&self, id: BodyId, out: &mut BitWriter, counters: &mut Counters) {
        let Details { first_byte, ref other_costs, .. } = self.details[id.0 as usize];
        out.append(self.bytes.bytes_from(first_byte), self[id].bits as usize);
        counters.add_costs(&self.other_costs[other_costs.clone()]);
    }
}

/// For a loop over many records.
pub(super) struct Lookup<'a> {
    heads: &'a [BodyId],
    bodies: &'a [Body],
}

impl Lookup<'_> {
    /// The body that brings `baseline` up to date, if that was the last to be encoded from it.
    #[inline]
    pub fn last_after(&self, baseline: VersionId, view: View) -> Option<&Body> {
        let body = self.bodies.get(self.heads.get(baseline.index())?.0 as usize)?;
        (body.baseline == Some(baseline) && body.serves[view as usize]).then_some(body)
    }
}

impl std::ops::Index<BodyId> for RecordCache {
    type Output = Body;

    #[inline]
    fn index(&self, id: BodyId) -> &Body {
        &self.bodies[id.0 as usize]
    }
}
