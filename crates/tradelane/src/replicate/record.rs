//! The wire format of a record: one entity's state, as its difference from a baseline.
//!
//! A record's *head* is the client's own and takes a few bits. Its *body* depends only on the two
//! versions, so it is encoded once for all clients.

use std::borrow::Cow;

use super::alias_set::Alias;
use super::snapshot::Snapshot;
use crate::limits::{MAX_ENTITIES, MAX_NUMBERS};
use crate::schema::{Cost, Role, Schema, TypeIndex};
use crate::value::View;
use crate::wire::{BitReader, BitWriter, Elapsed, Malformed};

/// Leaves room for as many entities on their way out of view as there can be in it.
pub(super) const MAX_ALIASES: usize = MAX_ENTITIES * 2;
/// The most that a head takes.
pub(super) const MAX_HEAD_BITS: usize = 208;
const SPAN_ORDER: u32 = 2;

/// Says which two versions a record is about.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Stamp {
    pub view: View,
    /// Ticks from the new version to the packet.
    pub age: u64,
    /// Ticks from the baseline to the new version. With no baseline, the body starts with the id.
    pub span: Option<u64>,
}

/// Codes each head against the one before it in the packet, which it mostly resembles.
#[derive(Default)]
pub(super) struct Heads {
    next_alias: Alias,
    stamp: Stamp,
}

impl Heads {
    /// Aliases must rise within a packet.
    #[inline]
    pub fn write(&mut self, alias: Alias, stamp: Stamp, out: &mut BitWriter) {
        self.write_alias(alias, out);
        if out.write_flag(stamp != self.stamp) {
            out.write_flag(stamp.view == View::Owner);
            out.write_varint(stamp.age, 0);
            out.write_varint(stamp.span.map_or(0, |span| span + 1), SPAN_ORDER);
            self.stamp = stamp;
        }
    }

    pub fn read(&mut self, input: &mut BitReader) -> Result<(Alias, Stamp), Malformed> {
        let alias = self.read_alias(input)?;
        if input.read_flag()? {
            self.stamp = Stamp {
                view: if input.read_flag()? { View::Owner } else { View::Others },
                age: input.read_varint(0)?,
                span: input.read_varint(SPAN_ORDER)?.checked_sub(1),
            };
        }
        Ok((alias, self.stamp))
    }

    #[inline]
    pub fn write_alias(&mut self, alias: Alias, out: &mut BitWriter) {
        out.write_varint((alias - self.next_alias).into(), 0);
        self.next_alias = alias + 1;
    }

    pub fn read_alias(&mut self, input: &mut BitReader) -> Result<Alias, Malformed> {
        let alias = self.next_alias + input.read_below(MAX_ALIASES - self.next_alias as usize, 0, "an alias")? as Alias;
        self.next_alias = alias + 1;
        Ok(alias)
    }
}

/// What a body is coded against.
#[derive(Clone, Copy)]
pub(super) struct Baseline<'a> {
    pub schema: &'a Schema,
    pub view: View,
    pub snapshot: &'a Snapshot,
    pub elapsed: Elapsed,
}

impl Baseline<'_> {
    #[inline]
    fn for_update<'w>(self, component: TypeIndex, words: &'w [i64]) -> Cow<'w, [i64]> {
        let registered = &self.schema[component];
        if registered.is_gated() { registered.for_update(self.view, words).into() } else { words.into() }
    }

    #[inline]
    pub fn write(self, new: &Snapshot, out: &mut BitWriter, costs: &mut Vec<Cost>) {
        let Self { schema, view, snapshot, elapsed } = self;
        let update = |component: TypeIndex, was, now, out: &mut BitWriter, costs: &mut Vec<Cost>| {
            let [was, now] = [was, now].map(|words| self.for_update(component, words));
            schema[component].encode(view, Some((&was, elapsed)), &now, out, costs);
        };
        if !out.write_flag(!snapshot.has_same_components(new)) {
            for ((component, was), (_, now)) in snapshot.components().zip(new.components()) {
                update(component, was, now, out, costs);
            }
            return;
        }
        for (component, was) in snapshot.components() {
            let kept = new.get(component);
            out.write_flag(kept.is_some());
            kept.inspect(|now| update(component, was, now, out, costs));
        }
        for (component, now) in new.components().filter(|(component, _)| snapshot.get(*component).is_none()) {
            out.write_flag(true);
            component.write(out);
            let default = (schema[component].default_words(view), Elapsed::default());
            schema[component].encode(view, Some(default), now, out, costs);
        }
        out.write_flag(false);
    }

    /// Fills `new`, and returns the highest asset id that was read. `words` is scratch space.
    pub fn read(
        self,
        is_ordered: bool,
        input: &mut BitReader,
        new: &mut Snapshot,
        words: &mut Vec<i64>,
        costs: &mut Vec<Cost>,
    ) -> Result<usize, Malformed> {
        let Self { schema, view, snapshot, elapsed } = self;
        new.copy_from(snapshot);
        let mut newest_asset = 0;
        let components_changed = input.read_flag()?;
        // Passages come on top of the server's limit, and on the way the old and the new may add up.
        let check =
            |new: &Snapshot, limit| if new.size() <= limit { Ok(()) } else { Err(Malformed::TooLarge("an entity")) };
        for (component, was) in snapshot.components() {
            if components_changed && !input.read_flag()? {
                new.remove(component);
                continue;
            }
            newest_asset = newest_asset.max(schema[component].decode(
                view,
                Some((&self.for_update(component, was), elapsed)),
                input,
                words,
                costs,
            )?);
            if words != was {
                new.set(component, words);
                check(new, MAX_NUMBERS * 4)?;
            }
        }
        while components_changed && input.read_flag()? {
            let component = schema.read_index(input, &[Role::Component])?;
            if new.get(component).is_some() || schema[component].declared.manner.is_ordered != is_ordered {
                return Err(Malformed::Unexpected("a component twice, or on the wrong lane,"));
            }
            let default = (schema[component].default_words(view), Elapsed::default());
            newest_asset = newest_asset.max(schema[component].decode(view, Some(default), input, words, costs)?);
            new.set(component, words);
            check(new, MAX_NUMBERS * 2)?;
        }
        check(new, MAX_NUMBERS * 2)?;
        Ok(newest_asset)
    }
}
