//! The quick way to code a change to a struct whose fields are always in the same place.
//!
//! It gives the same bits as the general way, which has to find each field anew.

use std::ops::Range;

use super::bits::Malformed;
use super::decode::Decoder;
use super::encode::{Encoder, differs};
use super::numbers::{Guess, vector};
use super::rotation;
use super::shape::{Field, Grid, Kind, Rate};
use super::travel::Travel;

/// Which fields have changed is kept in the bits of one word.
const MAX_FIELDS: usize = u64::BITS as usize;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Slot {
    words: Range<usize>,
    coding: Coding,
}

/// What a body is made of has a case of its own.
#[derive(Clone, Debug, PartialEq)]
#[repr(u8)]
enum Coding {
    Vector(Grid),
    /// With the word at which its rate starts.
    Travelling(Grid, Rate, usize),
    Rotation(i64),
    Other,
}

/// `None` unless every field has a fixed width.
pub(super) fn slots(fields: &[Field]) -> Option<Box<[Slot]>> {
    let mut slots = Vec::<Slot>::new();
    for field in fields {
        let start = slots.last().map_or(0, |last| last.words.end);
        let coding = match (&field.shape.kind, field.rate) {
            (&Kind::Stepped { grid, axes: 3 }, Some(rate)) => {
                Coding::Travelling(grid, rate, slots[rate.source].words.start)
            }
            (&Kind::Stepped { grid, axes: 3 }, None) => Coding::Vector(grid),
            (&Kind::Rotation { scale }, _) => Coding::Rotation(scale),
            _ => Coding::Other,
        };
        slots.push(Slot { words: start..start + field.shape.width?, coding });
    }
    (slots.len() <= MAX_FIELDS).then(|| slots.into())
}

#[inline]
fn at<const N: usize>(words: &[i64], start: usize) -> &[i64] {
    &words[start..start + N]
}

impl Slot {
    #[inline]
    fn differs(&self, base: &[i64], new: &[i64]) -> bool {
        // Where anything has changed the first word mostly has, unless the field has none.
        base.get(self.words.start) != new.get(self.words.start) && !self.words.is_empty()
            || differs(&base[self.words.clone()], &new[self.words.clone()])
    }
}

impl Encoder<'_> {
    #[inline]
    pub(super) fn flat(
        &mut self,
        (fields, slots, is_moving): (&[Field], &[Slot], bool),
        base: &[i64],
        new: &[i64],
        mut on_field: impl FnMut(usize, usize),
    ) {
        let new = &new[..base.len()];
        let unchanged = slots.iter().rfold(0u64, |later, slot| later << 1 | u64::from(!slot.differs(base, new)));
        let are_all_changed = is_moving && self.out.write_flag(unchanged == 0);
        for (place, (field, slot)) in fields.iter().zip(slots).enumerate() {
            let is_implied = || place + 1 == slots.len() && unchanged == (1 << place) - 1;
            if !(are_all_changed || is_implied() || self.out.write_flag(unchanged >> place & 1 == 0)) {
                continue;
            }
            let (start_bits, start) = (self.out.len_bits(), slot.words.start);
            match slot.coding {
                Coding::Rotation(scale) => {
                    rotation::write(self.out, scale, Some(at::<4>(base, start)), at::<4>(new, start));
                }
                Coding::Vector(ref grid) => {
                    Guess::<3>::from_baseline(Some(at::<3>(base, start))).write(
                        grid,
                        vector(at::<3>(new, start)),
                        self.out,
                    );
                }
                Coding::Travelling(ref grid, rate, source) => {
                    let rates = (rate, [at::<3>(base, source), at::<3>(new, source)]);
                    let (travel, now) =
                        (Travel::<3>::new(at::<3>(base, start), rates, self.elapsed), vector(at::<3>(new, start)));
                    travel.write(now, self.out).write(grid, now, self.out);
                }
                Coding::Other => {
                    self.field(fields, field, [base, new], [base, new].map(|words| &words[slot.words.clone()]))
                }
            }
            on_field(field.index, self.out.len_bits() - start_bits);
        }
    }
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
            let (start_bits, start, new) = (self.input.position_bits(), slot.words.start, &mut self.out[first_word..]);
            match slot.coding {
                Coding::Rotation(scale) => {
                    let now = rotation::read(self.input, scale, Some(at::<4>(base, start)))?;
                    new[start..start + 4].copy_from_slice(&now);
                }
                Coding::Vector(ref grid) => {
                    let now = Guess::<3>::from_baseline(Some(at::<3>(base, start))).read(grid, self.input)?;
                    new[start..start + 3].copy_from_slice(&now);
                }
                Coding::Travelling(ref grid, rate, source) => {
                    let rates = (rate, [at::<3>(base, source), at::<3>(new, source)]);
                    let guess = Travel::<3>::new(at::<3>(base, start), rates, self.elapsed).read(self.input)?;
                    new[start..start + 3].copy_from_slice(&guess.read(grid, self.input)?);
                }
                Coding::Other => {
                    let end = self.out.len();
                    self.field(fields, field, (base, first_word), &base[slot.words.clone()])?;
                    self.out.copy_within(end.., first_word + start);
                    self.out.truncate(end);
                }
            }
            on_field(field.index, self.input.position_bits() - start_bits);
        }
        Ok(())
    }
}
