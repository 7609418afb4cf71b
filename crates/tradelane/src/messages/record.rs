//! The wire format of a record: one entity's state, as its difference from a baseline.
//!
//! A record is a *head*, which is specific to the client and takes a few bits, and a *delta*. The delta depends only on
//! the two versions, so it is encoded once for all clients.

use super::assets::Recipient;
use crate::base::{MAX_ENTITIES, MAX_NUMBERS};
use crate::codec::{BitReader, BitWriter, Code, Elapsed, EntityState, Malformed, TypeIndex, sole_change};
use crate::schema::{Role, Schema, Tally};
use crate::value::View;

/// A client's own short name for an entity that it sees.
pub(crate) type Alias = u32;

/// Twice the entities, since those that are leaving a client's view keep their aliases until that is acked.
pub(crate) const MAX_ALIASES: usize = MAX_ENTITIES * 2;
/// The longest that a record's head can be.
pub(crate) const MAX_HEAD_BITS: usize = 208;
/// The server does not take a version as its baseline after sending this many newer ones, so the
/// client need not keep more.
pub(crate) const MAX_UNNAMED_VERSIONS: usize = 128;

const SPAN_ORDER: u32 = 2;

/// Says which two versions a record is about.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub view: View,
    /// Ticks from the new version to the packet.
    pub age: u64,
    /// One more than the ticks from the baseline to the new version. With no baseline it is zero, and the entity's id
    /// comes before the delta.
    pub span_code: u64,
}

impl Stamp {
    #[inline]
    pub fn span(self) -> Option<u64> {
        self.span_code.checked_sub(1)
    }
}

/// Codes each head against the one before it in the packet, which it mostly resembles.
#[derive(Clone, Copy, Default)]
pub(crate) struct RecordHeads {
    next_alias: Alias,
    stamp: Stamp,
}

impl RecordHeads {
    /// Aliases must rise within a packet.
    #[inline]
    pub fn write(&mut self, alias: Alias, stamp: Stamp, out: &mut BitWriter) {
        match self.alike(alias).filter(|_| stamp == self.stamp) {
            Some(head) => {
                out.put(head);
                self.pass(alias);
            }
            None => self.write_full_head(alias, stamp, out),
        }
    }

    fn write_full_head(&mut self, alias: Alias, stamp: Stamp, out: &mut BitWriter) {
        self.write_alias(alias, out);
        if out.write_flag(stamp != self.stamp) {
            if out.write_flag((stamp.view, stamp.age) != (self.stamp.view, self.stamp.age)) {
                out.write_flag(stamp.view == View::Owner);
                out.write_varint(stamp.age, 0);
            }
            out.write_varint(stamp.span_code, SPAN_ORDER);
            self.stamp = stamp;
        }
    }

    /// The head of a record with the same stamp as the previous record. `None` if it skips 128 aliases or more.
    #[inline]
    pub fn alike(&self, alias: Alias) -> Option<Code> {
        static HEADS: [(u16, u8); 128] = {
            let (mut heads, mut skipped) = ([(0, 0); _], 0);
            while skipped < heads.len() {
                let Code { bits, len } = Code::short_varint(skipped as u64, 0);
                heads[skipped] = (bits as u16, len as u8 + 1);
                skipped += 1;
            }
            heads
        };
        HEADS.get((alias - self.next_alias) as usize).map(|&(bits, len)| Code { bits: bits.into(), len: len.into() })
    }

    /// Like [`alike`](Self::alike), but `None` unless `alias` directly follows the previous record's.
    #[inline]
    pub fn alike_and_next(&self, alias: Alias) -> Option<Code> {
        (alias == self.next_alias).then_some(const { Code::short_varint(0, 0).then(Code::flag(false)) })
    }

    #[inline]
    pub fn next_alias(&self) -> Alias {
        self.next_alias
    }

    /// Advances past `alias`. Call it after writing a head from `alike` or `alike_and_next`.
    #[inline]
    pub fn pass(&mut self, alias: Alias) {
        self.next_alias = alias + 1;
    }

    #[inline]
    pub fn read(&mut self, input: &mut BitReader) -> Result<(Alias, Stamp), Malformed> {
        let alias = self.read_alias(input)?;
        if input.read_flag()? {
            if input.read_flag()? {
                self.stamp.view = if input.read_flag()? { View::Owner } else { View::Others };
                self.stamp.age = input.read_varint(0)?;
            }
            self.stamp.span_code = input.read_varint(SPAN_ORDER)?;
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

/// What a delta is coded against.
#[derive(Clone, Copy)]
pub(crate) struct Baseline<'a> {
    pub schema: &'a Schema,
    pub view: View,
    pub state: &'a EntityState,
    pub elapsed: Elapsed,
}

/// Two buffers of words, which are reused from one record to the next.
pub(crate) type Scratch = [Vec<i64>; 2];

/// How a state differs from its baseline.
enum Difference<'a> {
    /// Exactly one component changed, which is the usual case: its index and type, and its old and new words.
    One(usize, TypeIndex, [&'a [i64]; 2]),
    NoneOrSeveral,
    /// Components were added or removed.
    ComponentSet,
}

impl<'a> Baseline<'a> {
    /// Also returns the number of the baseline's components, which is incomplete if components were removed.
    #[inline]
    fn compare(self, new: &'a EntityState, scratch: &mut Scratch) -> (Difference<'a>, usize) {
        let (mut difference, mut changed, mut count) = (Difference::NoneOrSeveral, 0, 0);
        let mut others = new.components();
        for (component, was) in self.state.components() {
            let is_kept = |&(other, now): &(_, &[i64])| {
                other == component && self.schema[component].is_same_addition(self.view, [was, now])
            };
            let Some((_, now)) = others.next().filter(is_kept) else {
                return (Difference::ComponentSet, count);
            };
            if self.schema[component].is_update(self.view, [was, now], scratch) {
                changed += 1;
                difference = Difference::One(count, component, [was, now]);
            }
            count += 1;
        }
        match others.next() {
            Some(_) => (Difference::ComponentSet, count),
            None => (if changed == 1 { difference } else { Difference::NoneOrSeveral }, count),
        }
    }

    /// Writes the delta from this baseline to `new`. Returns whether it has the server's ids for private asset names.
    /// It must then be discarded, and [written for each client](Self::write_for_client).
    #[inline]
    #[must_use]
    pub fn write(
        self,
        new: &'a EntityState,
        out: &mut BitWriter,
        scratch: &mut Scratch,
        costs: &mut impl Tally,
    ) -> bool {
        let (difference, count) = self.compare(new, scratch);
        if let Difference::One(place, component, [was, now]) = difference {
            let (registered, [for_was, for_now]) = (&self.schema[component], scratch);
            let (was, now) =
                (registered.for_update(self.view, was, for_was), registered.for_update(self.view, now, for_now));
            out.put(sole_change(place, count));
            registered.encode_change(self.view, Some((was, self.elapsed)), now, out, costs)
        } else {
            self.write_each(new, matches!(difference, Difference::ComponentSet), out, scratch, costs)
        }
    }

    /// Writes a delta with one client's asset ids, and tells the client the names that are new to it.
    pub fn write_for_client(
        self,
        new: &EntityState,
        recipient: &mut Recipient,
        out: &mut BitWriter,
        scratch: &mut Scratch,
        costs: &mut impl Tally,
    ) {
        let Self { schema, view, .. } = self;
        let [state, new] = [self.state, new].map(|original| {
            let mut translated = original.clone();
            for (component, words) in original.components().filter(|(one, _)| schema[*one].shape(view).has_assets) {
                // A later value of an initial field is not sent, and so neither are its names.
                let is_update = self.continues(component, words);
                let mut words =
                    if is_update { schema[component].for_update(view, words, &mut scratch[0]) } else { words }.to_vec();
                recipient.translate_for_client(schema[component].shape(view), &mut words, schema);
                translated.set(component, &words);
            }
            translated
        });
        _ = Baseline { state: &state, ..self }.write(&new, out, scratch, costs);
    }

    /// Whether the baseline has `component`, and the component was not removed and added again before it became `now`.
    fn continues(self, component: TypeIndex, now: &[i64]) -> bool {
        self.state.get(component).is_some_and(|was| self.schema[component].is_same_addition(self.view, [was, now]))
    }

    fn write_each(
        self,
        new: &EntityState,
        components_changed: bool,
        out: &mut BitWriter,
        [for_was, for_now]: &mut Scratch,
        costs: &mut impl Tally,
    ) -> bool {
        let (Self { schema, view, state, elapsed }, mut has_private_ids) = (self, false);
        out.write(0, (!state.is_empty()).into());
        out.write_flag(components_changed);
        for (component, was) in state.components() {
            let registered = &schema[component];
            let kept = new.get(component).filter(|now| registered.is_same_addition(view, [was, now]));
            out.write(kept.is_some().into(), components_changed.into());
            if let Some(now) = kept {
                let (was, now) = (registered.for_update(view, was, for_was), registered.for_update(view, now, for_now));
                has_private_ids |= registered.encode(view, Some((was, elapsed)), now, out, costs);
            }
        }
        if components_changed {
            for (component, now) in new.components().filter(|&(component, now)| !self.continues(component, now)) {
                out.write_flag(true);
                component.write(out);
                let default = (schema[component].default_words(view), Elapsed::default());
                has_private_ids |= schema[component].encode(view, Some(default), now, out, costs);
            }
            out.write_flag(false);
        }
        has_private_ids
    }

    /// Reads a delta into `new`, and returns the highest asset id that was read.
    pub fn read(
        self,
        is_ordered: bool,
        input: &mut BitReader,
        new: &mut EntityState,
        [words, for_was]: &mut Scratch,
        costs: &mut impl Tally,
    ) -> Result<usize, Malformed> {
        let Self { schema, view, state, elapsed } = self;
        new.copy_from(state);
        let mut newest_asset = 0;
        let is_one = !state.is_empty() && input.read_flag()?;
        let only = is_one.then(|| input.read_choice(state.components().count())).transpose()?;
        let components_changed = !is_one && input.read_flag()?;
        // The limits are looser than the server's: gate states add words, and a half-decoded state mixes old and new components.
        let check =
            |new: &EntityState, limit| if new.size() <= limit { Ok(()) } else { Err(Malformed::TooLarge("an entity")) };
        for (place, (component, kept)) in state.components().enumerate() {
            if components_changed && !input.read_flag()? {
                new.remove(component);
                continue;
            }
            if only.map_or_else(|| input.read_flag(), |only| Ok(only == place))? {
                let registered = &schema[component];
                let was = registered.for_update(view, kept, for_was);
                newest_asset =
                    newest_asset.max(registered.decode_change(view, Some((was, elapsed)), input, words, costs)?);
                registered.keep_first_sent(view, kept, words);
                new.set(component, words);
                check(new, MAX_NUMBERS * 4)?;
            }
        }
        while components_changed && input.read_flag()? {
            let component = schema.read_index(input, &[Role::Component])?;
            if new.get(component).is_some() || schema[component].declared.flags.is_ordered != is_ordered {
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
