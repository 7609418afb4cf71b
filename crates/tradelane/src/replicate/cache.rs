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

/// Holds all that sending a usual record reads, so that it touches neither the entity nor its versions.
pub(super) struct Body {
    baseline: Option<VersionId>,
    pub new: VersionId,
    serves: [bool; 2],
    /// Another body that is filed under the same version.
    next: BodyId,
    tick: Tick,
    span_code: u64,
    pub bits: u32,
    first_bits: u64,
    first_byte: usize,
    pub costs: CostBlock,
    other_costs: Range<u32>,
}

impl Body {
    /// The version that it is filed under. A baseline has one successor in each view, so it is all
    /// that a search needs.
    fn key(&self) -> VersionId {
        self.baseline.unwrap_or(self.new)
    }

    #[inline]
    pub fn stamp(&self, view: View, now: Tick) -> Stamp {
        Stamp { view, age: now.since(self.tick), span_code: self.span_code }
    }
}

const NO_BODY: BodyId = BodyId(u32::MAX);

#[derive(Default)]
pub(super) struct RecordCache {
    /// By version, the latest body filed under it, if that body agrees. So it is never cleared.
    heads: Vec<BodyId>,
    bodies: Vec<Body>,
    bytes: BitWriter,
    other_costs: Vec<Cost>,
    pub scratch: Scratch,
    /// Bodies encoded since the server began.
    pub encoded: u64,
}

impl RecordCache {
    pub fn clear(&mut self) {
        self.bodies.clear();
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

    pub fn body(&mut self, request: Request, versions: &Versions, schema: &Schema, tick_rate: Hertz) -> BodyId {
        let Request { entity, view, serves, baseline, new } = request;
        let key = baseline.unwrap_or(new);
        if let Some(found) = self.search(key, baseline, view) {
            debug_assert!(self[found].new == new, "an entity is published before its records are encoded");
            return found;
        }
        let (first_byte, first_cost) = (self.bytes.len_bits() / 8, self.other_costs.len() as u32);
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

        if key.index() >= self.heads.len() {
            self.heads.resize(key.index() + 1, NO_BODY);
        }
        let id = BodyId(self.bodies.len() as u32);
        let earlier = std::mem::replace(&mut self.heads[key.index()], id);
        self.bodies.push(Body {
            baseline,
            new,
            serves,
            next: if earlier.0 < id.0 { earlier } else { NO_BODY },
            tick: version.tick,
            span_code: span.map_or(0, |span| span + 1),
            bits,
            first_bits: Code::starting(self.bytes.bytes_from(first_byte), bits.min(Code::MAX_BITS)).bits,
            first_byte,
            costs: tally.block.unwrap_or_default(),
            other_costs: first_cost..self.other_costs.len() as u32,
        });
        id
    }

    /// Writes a body, and counts the costs that are not in its block.
    #[inline]
    pub fn write(&self, body: &Body, out: &mut BitWriter, counters: &mut Counters) {
        if body.bits <= Code::MAX_BITS {
            out.put(Code { bits: body.first_bits, len: body.bits });
        } else {
            out.append(self.bytes.bytes_from(body.first_byte), body.bits as usize);
        }
        if !body.other_costs.is_empty() {
            counters.add_costs(&self.other_costs[body.other_costs.start as usize..body.other_costs.end as usize]);
        }
    }
}

impl std::ops::Index<BodyId> for RecordCache {
    type Output = Body;

    #[inline]
    fn index(&self, id: BodyId) -> &Body {
        &self.bodies[id.0 as usize]
    }
}
