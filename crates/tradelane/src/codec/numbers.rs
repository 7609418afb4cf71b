//! Codes for integers, floats and stepped vectors, each writer beside its reader.

use super::bits::{BitReader, BitWriter, Code, Malformed, bit_length, unzigzag, zigzag};
use super::residuals::{Basis, ResidualCoder, is_quiet};
use super::shape::{Grid, IntRange};

/// Integers of a range this narrow are cheaper whole than as a difference.
const WHOLE_INT_BITS: u32 = 8;
const INT_ORDER: u32 = 2;

/// Calls a function that is generic over the number of axes.
macro_rules! by_axes {
    ($axes:expr, $this:ident.$method:ident($($argument:expr),*)) => {
        match $axes {
            3 => $this.$method::<3>($($argument),*),
            1 => $this.$method::<1>($($argument),*),
            2 => $this.$method::<2>($($argument),*),
            _ => $this.$method::<4>($($argument),*),
        }
    };
}
pub(super) use by_axes;

/// The vector at the start of `words`.
#[inline]
pub(super) fn vector<const N: usize>(words: &[i64]) -> [i64; N] {
    *vector_at(words, 0)
}

#[inline(always)]
pub(super) fn vector_at<const N: usize>(words: &[i64], start: u32) -> &[i64; N] {
    words[start as usize..start as usize + N].as_array().expect("a range of N has N")
}

/// The value that both sides expect for a stepped vector. Only the residual, the error of this guess, is sent.
#[derive(Clone, Copy)]
pub(super) struct Guess<const N: usize> {
    pub values: [i64; N],
    pub basis: Basis,
    pub is_quiet: [bool; N],
}

impl<const N: usize> Guess<N> {
    #[inline]
    pub fn from_baseline(base: Option<&[i64]>) -> Self {
        let values = base.map_or([0; N], vector);
        Self { values, basis: Basis::Baseline, is_quiet: values.map(|value| base.is_some() && is_quiet(value)) }
    }

    /// The residual coder for the `M` axes from `first` on.
    #[inline]
    fn coder<const M: usize>(&self, first: usize) -> ResidualCoder<M> {
        ResidualCoder::new(self.basis, std::array::from_fn(|axis| self.is_quiet[first + axis]))
    }

    #[inline(always)]
    pub fn errors(&self, new: [i64; N]) -> [i64; N] {
        std::array::from_fn(|axis| new[axis].wrapping_sub(self.values[axis]))
    }

    #[inline]
    pub fn write(&self, grid: &Grid, new: [i64; N], out: &mut BitWriter) {
        let mut errors = self.errors(new);
        if grid.wraps {
            errors = std::array::from_fn(|axis| short_way_round(grid, self.values[axis], new[axis]));
        }
        match N {
            1 => out.write_varint(zigzag(errors[0]), INT_ORDER),
            3 => self.coder::<3>(0).write(vector(&errors), out),
            _ => (0..N).step_by(2).for_each(|first| self.coder::<2>(first).write(vector(&errors[first..]), out)),
        }
    }

    #[inline(always)]
    pub fn read(&self, grid: &Grid, input: &mut BitReader) -> Result<[i64; N], Malformed> {
        let mut values = [0; N];
        match N {
            1 => values[0] = unzigzag(input.read_varint(INT_ORDER)?),
            3 => values.copy_from_slice(&self.coder::<3>(0).read(input)?),
            _ => {
                for first in (0..N).step_by(2) {
                    values[first..][..2].copy_from_slice(&self.coder::<2>(first).read(input)?);
                }
            }
        }
        for (value, guessed) in values.iter_mut().zip(self.values) {
            *value = if grid.wraps { wrapped_sum(grid, guessed, *value) } else { value.wrapping_add(guessed) };
            if !(grid.min..=grid.max).contains(value) {
                return Err(Malformed::OutOfRange("a stepped number"));
            }
        }
        Ok(values)
    }
}

impl Guess<3> {
    /// The bits that [`write`](Self::write) gives on a grid that does not wrap, or [`Code::TOO_LONG`].
    #[inline(always)]
    pub fn code(&self, new: [i64; 3]) -> Code {
        self.coder::<3>(0).code(self.errors(new))
    }
}

#[inline(never)]
fn short_way_round(grid: &Grid, from: i64, to: i64) -> i64 {
    let turn = i128::from(grid.max - grid.min + 1);
    ((i128::from(to) - i128::from(from) + turn / 2).rem_euclid(turn) - turn / 2) as i64
}

#[inline(never)]
fn wrapped_sum(grid: &Grid, guessed: i64, error: i64) -> i64 {
    let from_min = i128::from(error) + i128::from(guessed) - i128::from(grid.min);
    grid.min + from_min.rem_euclid((grid.max - grid.min + 1).into()) as i64
}

pub(super) fn write_int(out: &mut BitWriter, range: IntRange, base: Option<i64>, new: i64) {
    let width = bit_length(range.span());
    let step = zigzag(new.wrapping_sub(base.unwrap_or(range.nearest_zero())));
    // A varint is twice as long as its value, so from half the width on it no longer pays.
    if width <= WHOLE_INT_BITS || out.write_flag(bit_length(step) > width / 2 + 1) {
        out.write(new.wrapping_sub(range.min as i64) as u64, width);
    } else {
        out.write_varint(step, INT_ORDER);
    }
}

pub(super) fn read_int(input: &mut BitReader, range: IntRange, base: Option<i64>) -> Result<i64, Malformed> {
    let width = bit_length(range.span());
    let value = if width <= WHOLE_INT_BITS || input.read_flag()? {
        (range.min as i64).wrapping_add(input.read(width)? as i64)
    } else {
        base.unwrap_or(range.nearest_zero()).wrapping_add(unzigzag(input.read_varint(INT_ORDER)?))
    };
    if range.contains(value) { Ok(value) } else { Err(Malformed::OutOfRange("an integer")) }
}

/// Writes the bits of an unquantised float that differ from its baseline's.
pub(super) fn write_float(out: &mut BitWriter, bits: u32, base: i64, new: i64) {
    let flipped = (base ^ new) as u64;
    if out.write_flag(flipped != 0) {
        let top = bit_length(flipped) - 1;
        out.write(top.into(), bits.ilog2());
        out.write(flipped, top);
    }
}

pub(super) fn read_float(input: &mut BitReader, bits: u32, base: i64) -> Result<i64, Malformed> {
    if !input.read_flag()? {
        return Ok(base);
    }
    let top = input.read(bits.ilog2())? as u32;
    Ok(base ^ (input.read(top)? | 1 << top) as i64)
}
