//! Writes a value as its difference from a baseline, or whole when there is none.

use super::bits::{BitWriter, Code, bit_length, zigzag};
use super::dead_reckoning::{DeadReckoning, Elapsed, FieldRates};
use super::edits::Edit;
use super::numbers::{Guess, by_axes, vector};
use super::shape::{Field, Grid, Kind, Length, Shape};
use super::{edits, numbers, rotation};
use crate::base::NetId;

pub(crate) const LENGTH_ORDER: u32 = 3;
pub(super) const RUN_ORDER: u32 = 1;
pub(super) const ASSET_ORDER: u32 = 4;

pub(super) fn tag_bits(variants: usize) -> u32 {
    bit_length(variants as u64 - 1)
}

/// Appends `bytes` in the layout of [`Kind::Text`].
pub(crate) fn push_text(words: &mut Vec<i64>, bytes: &[u8]) {
    words.push(bytes.len() as i64);
    let pack = |chunk: &[u8]| chunk.iter().rfold(0, |word, &byte| word << 8 | i64::from(byte));
    words.extend(bytes.chunks(8).map(pack));
}

/// Quicker than `!=` on a few words, which would be a library call.
#[inline]
pub(crate) fn differs(old: &[i64], new: &[i64]) -> bool {
    old.len() != new.len() || old.iter().zip(new).any(|(old, new)| old != new)
}

pub(crate) struct Encoder<'a> {
    pub out: &'a mut BitWriter,
    pub elapsed: Elapsed,
    /// Whether the id of a private asset name has been written.
    pub has_private_ids: bool,
}

impl<'a> Encoder<'a> {
    #[inline]
    pub fn new(out: &'a mut BitWriter, elapsed: Elapsed) -> Self {
        Self { out, elapsed, has_private_ids: false }
    }

    /// Writes a registered type's value, which differs from any baseline, and reports the bits of each
    /// of its own fields.
    #[inline]
    pub fn root(&mut self, shape: &Shape, base: Option<&[i64]>, new: &[i64], on_field: impl FnMut(usize, usize)) {
        match (&shape.kind, shape.flat().zip(base)) {
            (_, Some((flat, base))) => {
                let tail = self.flat(Code::default(), flat, [base, new], on_field);
                self.out.put(tail.expect("a value differs from its baseline"));
            }
            (Kind::Struct(_), _) => self.fields(shape, base, new, on_field),
            _ => self.value(shape, base, new),
        }
    }

    /// `new` must differ from `base`, as the decoder already knows. A changed bool therefore takes no bits.
    fn value(&mut self, shape: &Shape, base: Option<&[i64]>, new: &[i64]) {
        match &shape.kind {
            Kind::Bool => self.out.write(new[0] as u64, base.is_none().into()),
            Kind::Int(range) => numbers::write_int(self.out, *range, base.map(|base| base[0]), new[0]),
            Kind::Float { bits, .. } => {
                for (axis, &word) in new.iter().enumerate() {
                    numbers::write_float(self.out, *bits, base.map_or(0, |base| base[axis]), word);
                }
            }
            Kind::Stepped { grid, .. } => by_axes!(new.len(), self.stepped(grid, base, None, new)),
            Kind::Rotation { scale } => rotation::write(self.out, *scale, base, new),
            Kind::Text { .. } => self.text(new),
            Kind::Asset => {
                self.has_private_ids |= new[0] > 0;
                self.out.write_varint(zigzag(new[0]), ASSET_ORDER);
            }
            Kind::Entity => NetId::write_optional(NetId::from_word(new[0]), self.out),
            Kind::Struct(_) => self.fields(shape, base, new, |_, _| {}),
            Kind::Enum(variants) => {
                let same_variant = base.filter(|base| !self.out.write_flag(base[0] != new[0]));
                if same_variant.is_none() {
                    self.out.write(new[0] as u64, tag_bits(variants.len()));
                }
                self.value(&variants[new[0] as usize].shape, same_variant.map(|base| &base[1..]), &new[1..]);
            }
            Kind::List { element, length, keyed } => match base {
                Some(base) => self.edits(element, *keyed, base, new),
                None => self.whole_list(element, *length, new),
            },
        }
    }

    #[inline]
    fn stepped<const N: usize>(&mut self, grid: &Grid, base: Option<&[i64]>, rates: Option<FieldRates>, new: &[i64]) {
        let new = vector::<N>(new);
        match base.zip(rates) {
            Some((base, rates)) => {
                let (slip, guess) = DeadReckoning::new(base, rates, self.elapsed).choose(new);
                self.out.put(slip);
                guess.write(grid, new, self.out);
            }
            None => Guess::from_baseline(base).write(grid, new, self.out),
        }
    }

    #[inline(never)]
    fn fields(&mut self, shape: &Shape, base: Option<&[i64]>, new: &[i64], mut on_field: impl FnMut(usize, usize)) {
        let fields = shape.fields();
        let Some(base) = base else {
            let mut rest = new;
            return fields.iter().for_each(|field| {
                let start = self.out.len_bits();
                self.value(&field.shape, None, field.shape.take(&mut rest));
                on_field(field.index, self.out.len_bits() - start);
            });
        };
        let pairs = || {
            let (mut base, mut new) = (base, new);
            fields.iter().map(move |field| (field, field.shape.take(&mut base), field.shape.take(&mut new)))
        };
        let are_all_changed = shape.is_moving && self.out.write_flag(pairs().all(|(_, was, now)| differs(was, now)));
        let mut unchanged = 0;
        for (field, was, now) in pairs() {
            if !(are_all_changed || unchanged + 1 == fields.len() || self.out.write_flag(differs(was, now))) {
                unchanged += 1;
                continue;
            }
            let start = self.out.len_bits();
            self.field(fields, field, [base, new], [was, now]);
            on_field(field.index, self.out.len_bits() - start);
        }
    }

    /// Writes a changed field. `struct_words` are the old and the new words of the struct that holds it.
    pub(super) fn field(
        &mut self,
        fields: &[Field],
        field: &Field,
        struct_words: [&[i64]; 2],
        [was, now]: [&[i64]; 2],
    ) {
        match &field.shape.kind {
            Kind::Stepped { grid, axes } => {
                let rates = field.rate.map(|rate| rate.within(fields, struct_words));
                by_axes!(axes, self.stepped(grid, Some(was), rates, now));
            }
            _ => self.value(&field.shape, Some(was), now),
        }
    }

    fn text(&mut self, words: &[i64]) {
        let bits = words[0] as usize * 8;
        self.out.write_varint(words[0] as u64, LENGTH_ORDER);
        for (&word, done) in words[1..].iter().zip((0..bits).step_by(64)) {
            self.out.write(word as u64, (bits - done).min(64) as u32);
        }
    }

    fn whole_list(&mut self, element: &Shape, length: Length, list: &[i64]) {
        if let Length::AtMost(_) = length {
            self.out.write_varint(list[0] as u64, LENGTH_ORDER);
        }
        let mut rest = &list[1..];
        for _ in 0..list[0] {
            self.value(element, None, element.take(&mut rest));
        }
    }

    fn edits(&mut self, element: &Shape, keyed: bool, base: &[i64], new: &[i64]) {
        let (old, new) = (element.elements(base), element.elements(new));
        let script = match &element.kind {
            // Asset names are sorted by their text, which their words do not show.
            Kind::Struct(entry) if keyed && !entry[0].shape.has_assets => edits::by_key(&entry[0].shape, &old, &new),
            _ => edits::by_position(&old, &new),
        };
        let (mut old_at, mut new_at) = (0, 0);
        for (edit, count) in script.0 {
            self.out.write_flag(true);
            self.out.write(edit as u64, 2);
            self.out.write_varint(count as u64 - 1, RUN_ORDER);
            if let Edit::Change | Edit::Insert = edit {
                for n in 0..count {
                    self.value(element, (edit == Edit::Change).then(|| old[old_at + n]), new[new_at + n]);
                }
            }
            old_at += if edit == Edit::Insert { 0 } else { count };
            new_at += if edit == Edit::Remove { 0 } else { count };
        }
        self.out.write_flag(false);
    }
}
