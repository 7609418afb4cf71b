//! Reads what the encoder wrote. Words that come out of here always fit their shape, so nothing
//! later has to check them.

use super::bits::{BitReader, Malformed, unzigzag};
use super::dead_reckoning::{DeadReckoning, Elapsed};
use super::edits::Edit;
use super::encode::{ASSET_ORDER, LENGTH_ORDER, RUN_ORDER, push_text, tag_bits};
use super::numbers::{Guess, by_axes};
use super::shape::{Field, Grid, Kind, Length, Rate, Shape};
use super::{numbers, rotation};
use crate::base::{MAX_ASSETS, MAX_NUMBERS, NetId};

/// The text at the start of `words`, which are in the layout of [`Kind::Text`].
pub(crate) fn text_from_words(words: &[i64]) -> String {
    let bytes = words[1..].iter().flat_map(|word| word.to_le_bytes()).take(words[0] as usize);
    String::from_utf8(bytes.collect()).expect("text is checked when it is captured or decoded")
}

pub(crate) struct Decoder<'a, 'bytes> {
    pub(super) input: &'a mut BitReader<'bytes>,
    pub(super) elapsed: Elapsed,
    pub(super) out: &'a mut Vec<i64>,
    /// An element such as `()` takes no bits and no words, so the number of elements needs a limit of its own.
    elements_left: usize,
    /// The highest id of a private asset name that was read.
    pub newest_asset: usize,
}

impl<'a, 'bytes> Decoder<'a, 'bytes> {
    #[inline]
    pub fn new(input: &'a mut BitReader<'bytes>, elapsed: Elapsed, out: &'a mut Vec<i64>) -> Self {
        out.clear();
        Self { input, elapsed, out, elements_left: MAX_NUMBERS * 2, newest_asset: 0 }
    }

    /// Reads a registered type's value, and reports the bits of each of its own fields.
    #[inline]
    pub fn root(
        &mut self,
        shape: &Shape,
        base: Option<&[i64]>,
        on_field: impl FnMut(usize, usize),
    ) -> Result<(), Malformed> {
        match (&shape.kind, shape.flat().zip(base)) {
            (_, Some((flat, base))) => self.flat(flat, base, on_field)?,
            (Kind::Struct(_), _) => self.fields(shape, base, on_field)?,
            _ => self.value(shape, base)?,
        }
        self.check_size()
    }

    /// If there is a `base`, reads its change flag, and copies `base` if it is unchanged. Returns whether it was copied.
    fn copy_if_unchanged(&mut self, base: Option<&[i64]>) -> Result<bool, Malformed> {
        let Some(base) = base else { return Ok(false) };
        let is_unchanged = !self.input.read_flag()?;
        if is_unchanged {
            self.out.extend_from_slice(base);
        }
        Ok(is_unchanged)
    }

    fn check_size(&self) -> Result<(), Malformed> {
        if self.out.len() <= MAX_NUMBERS { Ok(()) } else { Err(Malformed::TooLarge("a value")) }
    }

    fn value(&mut self, shape: &Shape, base: Option<&[i64]>) -> Result<(), Malformed> {
        match &shape.kind {
            Kind::Bool => self.out.push(match base {
                Some(base) => base[0] ^ 1,
                None => self.input.read(1)? as i64,
            }),
            Kind::Int(range) => self.out.push(numbers::read_int(self.input, *range, base.map(|base| base[0]))?),
            Kind::Float { bits, axes } => {
                for axis in 0..*axes {
                    self.out.push(numbers::read_float(self.input, *bits, base.map_or(0, |base| base[axis]))?);
                }
            }
            Kind::Stepped { grid, axes } => by_axes!(axes, self.stepped(grid, base))?,
            Kind::Rotation { scale } => self.out.extend(rotation::read(self.input, *scale, base)?),
            Kind::Text { max_len } => {
                let len = self.input.read_below(max_len + 1, LENGTH_ORDER, "the length of a text")?;
                let mut bytes = smallvec::SmallVec::<[u8; 64]>::new();
                self.input.read_bytes(len, &mut bytes)?;
                str::from_utf8(&bytes).map_err(|_| Malformed::Unexpected("text that is not UTF-8"))?;
                push_text(self.out, &bytes);
            }
            Kind::Asset => {
                let id = unzigzag(self.input.read_below(2 * MAX_ASSETS + 1, ASSET_ORDER, "an asset id")? as u64);
                self.newest_asset = self.newest_asset.max(id.max(0) as usize);
                self.out.push(id);
            }
            Kind::Entity => self.out.push(NetId::to_word(NetId::read_optional(self.input)?)),
            Kind::Struct(_) => self.fields(shape, base, |_, _| {})?,
            Kind::Enum(variants) => {
                let (tag, payload) = match base {
                    Some(base) if !self.input.read_flag()? => (base[0], Some(&base[1..])),
                    _ => (self.input.read(tag_bits(variants.len()))? as i64, None),
                };
                let variant = variants.get(tag as usize).ok_or(Malformed::OutOfRange("an enum's variant"))?;
                self.out.push(tag);
                self.value(&variant.shape, payload)?;
            }
            Kind::List { element, length, .. } => self.list(element, *length, base)?,
        }
        Ok(())
    }

    #[inline]
    fn stepped<const N: usize>(&mut self, grid: &Grid, base: Option<&[i64]>) -> Result<(), Malformed> {
        self.out.extend(Guess::<N>::from_baseline(base).read(grid, self.input)?);
        Ok(())
    }

    /// Reads a field that has a rate. The last argument is the enclosing struct's fields, its baseline, and its offset in `out`.
    #[inline]
    fn dead_reckoned<const N: usize>(
        &mut self,
        grid: &Grid,
        (was, rate): (&[i64], Rate),
        (fields, base, first_word): (&[Field], &[i64], usize),
    ) -> Result<(), Malformed> {
        let reckoning =
            DeadReckoning::<N>::new(was, rate.within(fields, [base, &self.out[first_word..]]), self.elapsed);
        self.out.extend(reckoning.read(self.input)?.read(grid, self.input)?);
        Ok(())
    }

    #[inline(never)]
    fn fields(
        &mut self,
        shape: &Shape,
        base: Option<&[i64]>,
        mut on_field: impl FnMut(usize, usize),
    ) -> Result<(), Malformed> {
        let (fields, first_word) = (shape.fields(), self.out.len());
        let are_all_changed = base.is_some() && shape.is_moving && self.input.read_flag()?;
        let (mut base_rest, mut unchanged) = (base, 0);
        for field in fields {
            let was = base_rest.as_mut().map(|rest| field.shape.take(rest));
            if !are_all_changed && unchanged + 1 < fields.len() && self.copy_if_unchanged(was)? {
                unchanged += 1;
                continue;
            }
            let start = self.input.position_bits();
            match base.zip(was) {
                Some((base, was)) => self.field(fields, field, (base, first_word), was)?,
                None => self.value(&field.shape, None)?,
            }
            on_field(field.index, self.input.position_bits() - start);
        }
        Ok(())
    }

    /// Appends a changed field. The enclosing struct's baseline is `base`, and its new words start at `first_word` in `out`.
    pub(super) fn field(
        &mut self,
        fields: &[Field],
        field: &Field,
        (base, first_word): (&[i64], usize),
        was: &[i64],
    ) -> Result<(), Malformed> {
        match (&field.shape.kind, field.rate) {
            (Kind::Stepped { grid, axes }, Some(rate)) => {
                by_axes!(axes, self.dead_reckoned(grid, (was, rate), (fields, base, first_word)))
            }
            _ => self.value(&field.shape, Some(was)),
        }
    }

    fn list(&mut self, element: &Shape, length: Length, base: Option<&[i64]>) -> Result<(), Malformed> {
        let count_at = self.out.len();
        self.out.push(0);
        let count = match (base, length) {
            (Some(base), _) => self.edits(element, base)?,
            (None, Length::Exactly(count)) => self.insert(element, count)?,
            (None, Length::AtMost(most)) => {
                let count = self.input.read_below(most + 1, LENGTH_ORDER, "the length of a list")?;
                self.insert(element, count)?
            }
        };
        self.out[count_at] = count as i64;
        match length {
            Length::Exactly(wanted) if count == wanted => Ok(()),
            Length::AtMost(most) if count <= most => Ok(()),
            _ => Err(Malformed::OutOfRange("the length of a list")),
        }
    }

    fn insert(&mut self, element: &Shape, count: usize) -> Result<usize, Malformed> {
        self.elements_left = self.elements_left.checked_sub(count).ok_or(Malformed::TooLarge("a list"))?;
        for _ in 0..count {
            self.value(element, None)?;
            self.check_size()?;
        }
        Ok(count)
    }

    /// Returns the length of the edited list.
    fn edits(&mut self, element: &Shape, base: &[i64]) -> Result<usize, Malformed> {
        let (mut old_left, mut old) = (base[0] as usize, &base[1..]);
        let mut count = old_left;
        while self.input.read_flag()? {
            let edit = Edit::BY_CODE[self.input.read(2)? as usize];
            let most = if edit == Edit::Insert { MAX_NUMBERS } else { old_left };
            let run = 1 + self.input.read_below(most, RUN_ORDER, "a run of edits")?;
            if edit == Edit::Insert {
                count += self.insert(element, run)?;
                continue;
            }
            old_left -= run;
            for _ in 0..run {
                let was = element.take(&mut old);
                match edit {
                    Edit::Keep => self.out.extend_from_slice(was),
                    Edit::Change => self.value(element, Some(was))?,
                    Edit::Insert | Edit::Remove => count -= 1,
                }
                self.check_size()?;
            }
        }
        self.out.extend_from_slice(old);
        Ok(count)
    }
}
