//! The fast path for coding a change to a *flat* struct, whose fields all have a fixed width and thus a fixed offset.
//!
//! It gives the same bits as the general path, which has to work out each field's offset for each value.

use super::bits::{Code, Malformed};
use super::dead_reckoning::{DeadReckoning, Elapsed};
use super::decode::Decoder;
use super::encode::{Encoder, differs};
use super::numbers::{Guess, vector_at};
use super::rotation;
use super::shape::{Field, Grid, Kind, Rate, Shape};

/// The set of changed fields is a bit mask in one `u64`.
const MAX_FIELDS: usize = u64::BITS as usize;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct FlatField {
    /// The offset of the field's first word.
    start: u32,
    width: u32,
    /// The field's position among this view's fields. `index` is its [`Field::index`].
    place: usize,
    index: usize,
    coding: Coding,
}

/// The usual fields of a moving entity each have a specialised coder.
#[derive(Clone, Debug, PartialEq)]
#[repr(u8)]
enum Coding {
    Vector(Grid),
    /// A vector that has a rate, with the offset of the rate's first word.
    DeadReckoned(Grid, Rate, u32),
    Rotation(i64),
    Other,
}

/// A struct whose fields are at fixed offsets.
#[derive(Clone, Copy)]
pub(crate) struct Flat<'a> {
    shape: &'a Shape,
    flat_fields: &'a [FlatField],
}

impl Shape {
    #[inline]
    pub(crate) fn flat(&self) -> Option<Flat<'_>> {
        Some(Flat { shape: self, flat_fields: self.flat_fields.as_ref()? })
    }

    /// The same shape, coded by the general path.
    #[cfg(test)]
    pub(crate) fn without_flat_layout(&self) -> Self {
        Self { flat_fields: None, ..self.clone() }
    }
}

/// `None` unless every field has a fixed width, and there are at most `MAX_FIELDS`.
pub(super) fn flat_fields(fields: &[Field]) -> Option<Box<[FlatField]>> {
    let mut flat_fields = Vec::<FlatField>::new();
    for (place, field) in fields.iter().enumerate() {
        let start = flat_fields.last().map_or(Some(0), |last| last.start.checked_add(last.width))?;
        let coding = match (&field.shape.kind, field.rate) {
            (Kind::Stepped { grid, .. }, _) if grid.wraps => Coding::Other,
            (&Kind::Stepped { grid, axes: 3 }, Some(rate)) => {
                Coding::DeadReckoned(grid, rate, flat_fields[rate.source].start)
            }
            (&Kind::Stepped { grid, axes: 3 }, None) => Coding::Vector(grid),
            (&Kind::Rotation { scale }, _) => Coding::Rotation(scale),
            _ => Coding::Other,
        };
        flat_fields.push(FlatField {
            start,
            width: field.shape.width?.try_into().ok()?,
            place,
            index: field.index,
            coding,
        });
    }
    (flat_fields.len() <= MAX_FIELDS).then(|| flat_fields.into())
}

#[inline(always)]
fn differs_at<const N: usize>(base: &[i64], new: &[i64], start: u32) -> bool {
    let (base, new) = (vector_at::<N>(base, start), vector_at::<N>(new, start));
    (0..N).any(|word| base[word] != new[word])
}

impl FlatField {
    #[inline]
    fn words<'a>(&self, whole: &'a [i64]) -> &'a [i64] {
        &whole[self.start as usize..][..self.width as usize]
    }

    #[inline(always)]
    fn differs(&self, base: &[i64], new: &[i64]) -> bool {
        match self.width {
            3 => differs_at::<3>(base, new, self.start),
            4 => differs_at::<4>(base, new, self.start),
            _ => differs(self.words(base), self.words(new)),
        }
    }
}

/// This coder and the next two are not inlined, as together they would not fit in the registers.
#[inline(never)]
fn vector_code(base: &[i64; 3], new: &[i64; 3]) -> Code {
    Guess::from_baseline(Some(base)).code(*new)
}

#[inline(never)]
fn dead_reckoned_code(
    base: &[i64; 3],
    new: &[i64; 3],
    rate: &Rate,
    rates: (&[i64; 3], &[i64; 3]),
    elapsed: &Elapsed,
) -> Code {
    match DeadReckoning::new(base, (*rate, [rates.0, rates.1]), *elapsed).close_guess(*new) {
        Some(guess) => Code::flag(false).then(guess.code(*new)),
        None => slipping_code(base, new, rate, rates, elapsed),
    }
}

#[inline(never)]
fn slipping_code(
    base: &[i64; 3],
    new: &[i64; 3],
    rate: &Rate,
    rates: (&[i64; 3], &[i64; 3]),
    elapsed: &Elapsed,
) -> Code {
    let (slip, guess) = DeadReckoning::new(base, (*rate, [rates.0, rates.1]), *elapsed).choose(*new);
    slip.then(guess.code(*new))
}

impl Encoder<'_> {
    /// Encodes `lead` and then the change from `base` to `new`. The last bits are returned for the caller to write, so
    /// a short change never leaves a register. Returns `None`, with nothing written, if there is no change.
    #[inline(always)]
    pub fn flat(
        &mut self,
        lead: Code,
        Flat { shape, flat_fields }: Flat,
        [base, new]: [&[i64]; 2],
        mut on_field: impl FnMut(usize, usize),
    ) -> Option<Code> {
        let (new, mut changed) = (&new[..base.len()], 0u64);
        for flat_field in flat_fields.iter().rev() {
            changed = changed << 1 | u64::from(flat_field.differs(base, new));
        }
        if changed == 0 {
            return None;
        }
        if shape.is_moving && changed.trailing_ones() as usize == flat_fields.len() {
            let each =
                |pending, flat_field| self.append_field(pending, (shape, flat_field), [base, new], &mut on_field);
            return Some(flat_fields.iter().fold(lead.then(Code::flag(true)), each));
        }
        let mut pending = if shape.is_moving { lead.then(Code::flag(false)) } else { lead };
        for (place, flat_field) in flat_fields.iter().enumerate() {
            let is_changed = changed >> place & 1 == 1;
            if place + 1 < flat_fields.len() || changed != 1 << place {
                pending = self.join(pending, Code::flag(is_changed));
            }
            if is_changed {
                pending = self.append_field(pending, (shape, flat_field), [base, new], &mut on_field);
            }
        }
        Some(pending)
    }

    /// Appends a changed field's code to `pending`, the bits that are not yet written.
    #[inline(always)]
    fn append_field(
        &mut self,
        pending: Code,
        (shape, flat_field): (&Shape, &FlatField),
        [base, new]: [&[i64]; 2],
        on_field: &mut impl FnMut(usize, usize),
    ) -> Code {
        let start = flat_field.start;
        let code = match flat_field.coding {
            Coding::Rotation(scale) => rotation::code(scale, vector_at(base, start), vector_at(new, start)),
            Coding::Vector(_) => vector_code(vector_at(base, start), vector_at(new, start)),
            Coding::DeadReckoned(_, ref rate, source) => {
                let rates = (vector_at(base, source), vector_at(new, source));
                dead_reckoned_code(vector_at(base, start), vector_at(new, start), rate, rates, &self.elapsed)
            }
            Coding::Other => Code::TOO_LONG,
        };
        let (pending, bits) = match pending.len + code.len <= Code::MAX_BITS {
            true => (pending.then(code), code.len as usize),
            false => self.long_field(pending, code, (shape, flat_field), [base, new]),
        };
        on_field(flat_field.index, bits);
        pending
    }

    #[inline(always)]
    fn join(&mut self, pending: Code, next: Code) -> Code {
        if pending.len + next.len <= Code::MAX_BITS {
            return pending.then(next);
        }
        std::hint::cold_path();
        self.out.put(pending);
        next
    }

    /// For a field whose code does not fit after `pending`. Returns the new pending bits, and the field's size in bits.
    #[cold]
    #[inline(never)]
    fn long_field(
        &mut self,
        pending: Code,
        code: Code,
        (shape, flat_field): (&Shape, &FlatField),
        [base, new]: [&[i64]; 2],
    ) -> (Code, usize) {
        self.out.put(pending);
        if code.len <= Code::MAX_BITS {
            return (code, code.len as usize);
        }
        let (start_bits, fields) = (self.out.len_bits(), shape.fields());
        self.field(fields, &fields[flat_field.place], [base, new], [flat_field.words(base), flat_field.words(new)]);
        (Code::default(), self.out.len_bits() - start_bits)
    }
}

impl Decoder<'_, '_> {
    /// Starts from a copy of `base`, and overwrites the fields that changed.
    #[inline]
    pub(super) fn flat(
        &mut self,
        Flat { shape, flat_fields }: Flat,
        base: &[i64],
        mut on_field: impl FnMut(usize, usize),
    ) -> Result<(), Malformed> {
        let (first_word, mut unchanged) = (self.out.len(), 0);
        self.out.extend_from_slice(base);
        let fields = shape.fields();
        let are_all_changed = shape.is_moving && self.input.read_flag()?;
        for (field, flat_field) in fields.iter().zip(flat_fields) {
            if !are_all_changed && unchanged + 1 < flat_fields.len() && !self.input.read_flag()? {
                unchanged += 1;
                continue;
            }
            let (start_bits, start) = (self.input.position_bits(), flat_field.start as usize);
            let new = &mut self.out[first_word..];
            match flat_field.coding {
                Coding::Rotation(scale) => {
                    let now = rotation::read(self.input, scale, Some(vector_at::<4>(base, flat_field.start)))?;
                    new[start..start + 4].copy_from_slice(&now);
                }
                Coding::Vector(ref grid) => {
                    let guess = Guess::<3>::from_baseline(Some(vector_at::<3>(base, flat_field.start)));
                    new[start..start + 3].copy_from_slice(&guess.read(grid, self.input)?);
                }
                Coding::DeadReckoned(ref grid, rate, source) => {
                    let rates: [&[i64]; 2] = [vector_at::<3>(base, source), vector_at::<3>(new, source)];
                    let guess = DeadReckoning::<3>::new(flat_field.words(base), (rate, rates), self.elapsed)
                        .read(self.input)?;
                    new[start..start + 3].copy_from_slice(&guess.read(grid, self.input)?);
                }
                Coding::Other => {
                    let end = self.out.len();
                    self.field(fields, field, (base, first_word), flat_field.words(base))?;
                    self.out.copy_within(end.., first_word + start);
                    self.out.truncate(end);
                }
            }
            on_field(field.index, self.input.position_bits() - start_bits);
        }
        Ok(())
    }
}
