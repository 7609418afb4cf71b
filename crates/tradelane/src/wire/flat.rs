//! The quick way to code a change to a struct whose fields are always in the same place.
//!
//! It gives the same bits as the general way, which has to find each field anew.

use super::bits::{Code, Gather, Malformed, Sink};
use super::decode::Decoder;
use super::encode::{Encoder, differs};
use super::numbers::{Guess, vector_at};
use super::rotation;
use super::shape::{Field, Grid, Kind, Rate};
use super::travel::{Elapsed, Travel};

/// Which fields have changed is kept in the bits of one word.
const MAX_FIELDS: usize = u64::BITS as usize;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Slot {
    /// Its first word.
    start: u32,
    width: u32,
    coding: Coding,
}

/// What a body is made of has a case of its own.
#[derive(Clone, Debug, PartialEq)]
#[repr(u8)]
enum Coding {
    Vector(Grid),
    /// With the word at which its rate starts.
    Travelling(Grid, Rate, u32),
    Rotation(i64),
    Other,
}

/// `None` unless every field has a fixed width.
pub(super) fn slots(fields: &[Field]) -> Option<Box<[Slot]>> {
    let mut slots = Vec::<Slot>::new();
    for field in fields {
        let start = slots.last().map_or(Some(0), |last| last.start.checked_add(last.width))?;
        let coding = match (&field.shape.kind, field.rate) {
            (&Kind::Stepped { grid, axes: 3 }, Some(rate)) => Coding::Travelling(grid, rate, slots[rate.source].start),
            (&Kind::Stepped { grid, axes: 3 }, None) => Coding::Vector(grid),
            (&Kind::Rotation { scale }, _) => Coding::Rotation(scale),
            _ => Coding::Other,
        };
        slots.push(Slot { start, width: field.shape.width?.try_into().ok()?, coding });
    }
    (slots.len() <= MAX_FIELDS).then(|| slots.into())
}

#[inline(always)]
fn differs_at<const N: usize>(base: &[i64], new: &[i64], start: u32) -> bool {
    let (base, new) = (vector_at::<N>(base, start), vector_at::<N>(new, start));
    (0..N).any(|word| base[word] != new[word])
}

impl Slot {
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

impl Encoder<'_> {
    /// Writes `lead` first, and leaves the last bits to the caller.
    #[inline(always)]
    pub(super) fn flat(
        &mut self,
        lead: Code,
        (fields, slots, is_moving): (&[Field], &[Slot], bool),
        [base, new]: [&[i64]; 2],
        mut on_field: impl FnMut(usize, usize),
    ) -> Code {
        let (new, elapsed, mut out) = (&new[..base.len()], self.elapsed, Gather::new(lead, self.out));
        let mut unchanged = 0u64;
        for (place, slot) in slots.iter().enumerate() {
            if !slot.differs(base, new) {
                unchanged |= 1 << place;
            }
        }
        let are_all_changed = is_moving && out.put_flag(unchanged == 0);
        for (place, (field, slot)) in fields.iter().zip(slots).enumerate() {
            let is_implied = || place + 1 == slots.len() && unchanged == (1 << place) - 1;
            if !(are_all_changed || is_implied() || out.put_flag(unchanged >> place & 1 == 0)) {
                continue;
            }
            let (start_bits, start) = (out.len_bits(), slot.start);
            match slot.coding {
                Coding::Rotation(scale) => {
                    rotation::write(&mut out, scale, Some(vector_at::<4>(base, start)), vector_at::<4>(new, start));
                }
                Coding::Vector(ref grid) => {
                    let guess = Guess::<3>::from_baseline(Some(vector_at::<3>(base, start)));
                    guess.write(grid, *vector_at(new, start), &mut out);
                }
                Coding::Travelling(ref grid, rate, source) => {
                    let (travel, now) = (travel(start, (rate, source), [base, new], elapsed), *vector_at(new, start));
                    travel.write(now, &mut out).write(grid, now, &mut out);
                }
                Coding::Other => {
                    let words = [slot.words(base), slot.words(new)];
                    Encoder { out: out.writer(), elapsed }.field(fields, field, [base, new], words);
                }
            }
            on_field(field.index, out.len_bits() - start_bits);
        }
        out.finish()
    }
}

#[inline(always)]
fn travel(start: u32, (rate, source): (Rate, u32), [base, new]: [&[i64]; 2], elapsed: Elapsed) -> Travel<3> {
    let rates: [&[i64]; 2] = [vector_at::<3>(base, source), vector_at::<3>(new, source)];
    Travel::new(vector_at::<3>(base, start), (rate, rates), elapsed)
}

impl Decoder<'_, '_> {
    /// Starts from a copy of `base`, and overwrites the fields that changed.
    #[inline]
    pub(super) fn flat(
        &mut self,
        (fields, slots, is_moving): (&[Field], &[Slot], bool),
        base: &[i64],
        mut on_field: impl FnMut(usize, usize),
    ) -> Result<(), Malformed> {
        let (first_word, mut unchanged) = (self.out.len(), 0);
        self.out.extend_from_slice(base);
        let are_all_changed = is_moving && self.input.read_flag()?;
        for (field, slot) in fields.iter().zip(slots) {
            if !are_all_changed && unchanged + 1 < slots.len() && !self.input.read_flag()? {
                unchanged += 1;
                continue;
            }
            let (start_bits, start) = (self.input.position_bits(), slot.start as usize);
            let new = &mut self.out[first_word..];
            match slot.coding {
                Coding::Rotation(scale) => {
                    let now = rotation::read(self.input, scale, Some(vector_at::<4>(base, slot.start)))?;
                    new[start..start + 4].copy_from_slice(&now);
                }
                Coding::Vector(ref grid) => {
                    let guess = Guess::<3>::from_baseline(Some(vector_at::<3>(base, slot.start)));
                    new[start..start + 3].copy_from_slice(&guess.read(grid, self.input)?);
                }
                Coding::Travelling(ref grid, rate, source) => {
                    let guess = travel(slot.start, (rate, source), [base, new], self.elapsed).read(self.input)?;
                    new[start..start + 3].copy_from_slice(&guess.read(grid, self.input)?);
                }
                Coding::Other => {
                    let end = self.out.len();
                    self.field(fields, field, (base, first_word), slot.words(base))?;
                    self.out.copy_within(end.., first_word + start);
                    self.out.truncate(end);
                }
            }
            on_field(field.index, self.input.position_bits() - start_bits);
        }
        Ok(())
    }
}
