//! The record bodies of one round, each encoded once however many clients need it.

use std::ops::Range;

use super::record::Baseline;
use super::snapshot::Snapshot;
use super::versions::{VersionId, Versions};
use crate::ids::NetId;
use crate::schema::{Cost, Schema};
use crate::time::Hertz;
use crate::value::View;
use crate::wire::{BitWriter, Elapsed};

/// What to encode. The view is no part of the key: where views differ, their versions do too.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub entity: NetId,
    pub view: View,
    pub baseline: Option<VersionId>,
    pub new: VersionId,
}

struct Entry {
    new: VersionId,
    baseline: Option<VersionId>,
    /// Another entry for the same new version.
    next: Option<u32>,
    span: Option<u64>,
    first_byte: usize,
    bits: usize,
    costs: Range<usize>,
}

pub(super) struct Body<'a> {
    /// Runs on past the body's end.
    pub bytes: &'a [u8],
    pub bits: usize,
    pub span: Option<u64>,
    pub costs: &'a [Cost],
}

#[derive(Default)]
pub(super) struct RecordCache {
    /// By new version, its latest entry.
    heads: Vec<Option<u32>>,
    entries: Vec<Entry>,
    bodies: BitWriter,
    costs: Vec<Cost>,
    /// Bodies encoded since the server began.
    pub encoded: u64,
}

impl RecordCache {
    pub fn clear(&mut self) {
        self.entries.drain(..).for_each(|entry| self.heads[entry.new.index()] = None);
        self.bodies.clear();
        self.costs.clear();
    }

    #[inline]
    pub fn body(&mut self, request: Request, versions: &Versions, schema: &Schema, tick_rate: Hertz) -> Body<'_> {
        let head = self.heads.get(request.new.index()).copied().flatten();
        let mut places = std::iter::successors(head, |&place| self.entries[place as usize].next);
        let found = places.find(|&place| self.entries[place as usize].baseline == request.baseline);
        let place = found.unwrap_or_else(|| self.encode(request, versions, schema, tick_rate));
        let entry = &self.entries[place as usize];
        Body {
            bytes: &self.bodies.finished()[entry.first_byte..],
            bits: entry.bits,
            span: entry.span,
            costs: &self.costs[entry.costs.clone()],
        }
    }

    #[inline(never)]
    fn encode(&mut self, request: Request, versions: &Versions, schema: &Schema, tick_rate: Hertz) -> u32 {
        let Request { entity, view, baseline, new } = request;
        let (first_byte, first_cost) = (self.bodies.finished().len(), self.costs.len());
        let span = baseline.map(|baseline| versions[new].tick.since(versions[baseline].tick));
        if baseline.is_none() {
            entity.write(&mut self.bodies);
        }
        let snapshot = baseline.map_or(Snapshot::EMPTY, |baseline| &versions[baseline].snapshot);
        let elapsed = Elapsed::of(span.unwrap_or(0), tick_rate);
        Baseline { schema, view, snapshot, elapsed }.write(&versions[new].snapshot, &mut self.bodies, &mut self.costs);
        let bits = self.bodies.len_bits() - first_byte * 8;
        self.bodies.finish();
        self.encoded += 1;

        if new.index() >= self.heads.len() {
            self.heads.resize(new.index() + 1, None);
        }
        let place = self.entries.len() as u32;
        let next = self.heads[new.index()].replace(place);
        self.entries.push(Entry { new, baseline, next, span, first_byte, bits, costs: first_cost..self.costs.len() });
        place
    }
}
