//! Guessing where a field has moved to from its rate, so that only the error need be sent.
//!
//! The guess uses integers only, so that every machine makes the same one.

use super::bits::{BitReader, Code, Malformed, unzigzag, zigzag};
use super::numbers::{Guess, vector};
use super::residuals::{Basis, is_quiet};
use super::shape::{Field, Rate, offset_after};
use crate::base::Hertz;

/// An entity whose physics runs out of step with the ticks moves for a little more or less time than passed between
/// them. That difference is the *slip*, counted in these parts of a tick. Sending it corrects all axes at once.
const SLIPS_PER_TICK: i64 = 4;
const MAX_SLIP: i64 = 64;
const SLIP_ORDER: u32 = 2;
/// An error of up to this many steps is cheaper to send than a slip.
const SMALL_ERROR: u64 = 3;

/// The time from a baseline to the value coded against it. The default is for values with no time.
#[derive(Clone, Copy, Default)]
pub(crate) struct Elapsed {
    slips: i64,
    /// The length of a slip in 2^-24 seconds.
    slip_q24: i64,
}

impl Elapsed {
    #[inline]
    pub fn of(ticks: u64, rate: Hertz) -> Self {
        let slip_q24 = (1 << 24) / (u32::from(rate.per_second()) * SLIPS_PER_TICK as u32);
        Self { slips: 0, slip_q24: slip_q24.into() }.with_ticks(ticks, rate)
    }

    /// Like [`of`](Self::of), without its division. `rate` must be the one that `self` was made with.
    #[inline]
    pub fn with_ticks(self, ticks: u64, rate: Hertz) -> Self {
        // After a gap of over a second the entity was probably resting, and its speeds say nothing of its path.
        let moving_ticks = if ticks > u64::from(rate.per_second()) { 0 } else { ticks as i64 };
        Self { slips: moving_ticks * SLIPS_PER_TICK, ..self }
    }
}

/// A field that moved from `base` at the mean of an old and a new rate.
pub(super) struct DeadReckoning<const N: usize> {
    base: [i64; N],
    rate_sum: [i64; N],
    ratio_q16: i64,
    elapsed: Elapsed,
}

/// A field's rate, with the baseline's and the new value's words from the rate's offset on.
pub(super) type FieldRates<'a> = (Rate, [&'a [i64]; 2]);

impl Rate {
    /// Finds the rate in the words of a struct's baseline, and in its new ones.
    #[inline]
    pub(super) fn within<'a>(self, fields: &[Field], [old, new]: [&'a [i64]; 2]) -> FieldRates<'a> {
        let earlier = &fields[..self.source];
        (self, [&old[offset_after(earlier, old)..], &new[offset_after(earlier, new)..]])
    }
}

impl<const N: usize> DeadReckoning<N> {
    #[inline]
    pub fn new(base: &[i64], (rate, rates): FieldRates, elapsed: Elapsed) -> Self {
        let [old, new] = rates.map(vector::<N>);
        let rate_sum = std::array::from_fn(|axis| old[axis] + new[axis]);
        Self { base: vector(base), rate_sum, ratio_q16: rate.ratio_q16, elapsed }
    }

    #[inline(always)]
    fn guess(&self, slip: i64) -> Guess<N> {
        let factor_q41 = self.ratio_q16.saturating_mul((self.elapsed.slips + slip) * self.elapsed.slip_q24);
        let moved = |axis: usize| {
            let travel = i128::from(self.rate_sum[axis]) * i128::from(factor_q41);
            self.base[axis].wrapping_add(((travel + (1 << 40)) >> 41) as i64)
        };
        Guess { values: std::array::from_fn(moved), basis: Basis::DeadReckoning, is_quiet: self.rate_sum.map(is_quiet) }
    }

    /// The slip that best explains the errors of the plain guess.
    fn fit_slip(&self, plain: [i64; N], new: [i64; N]) -> i64 {
        let per_slip = (self.ratio_q16 as f64) * (self.elapsed.slip_q24 as f64) / 2f64.powi(41);
        let (mut along, mut length) = (0.0, 0.0);
        for axis in 0..N {
            let direction = self.rate_sum[axis] as f64;
            along += new[axis].wrapping_sub(plain[axis]) as f64 * direction;
            length += direction * direction;
        }
        let slip = along / (length * per_slip);
        if slip.abs() <= MAX_SLIP as f64 { (slip + 0.5f64.copysign(slip)) as i64 } else { 0 }
    }

    /// Picks the slip for `new`. Returns the slip's code, and the guess that it gives.
    #[inline]
    pub fn choose(&self, new: [i64; N]) -> (Code, Guess<N>) {
        match self.close_guess(new) {
            Some(plain) => (Code::flag(false), plain),
            None => match self.fit_slip(self.guess(0).values, new) {
                0 => (Code::flag(false), self.guess(0)),
                slip => (Code::flag(true).then(Code::short_varint(zigzag(slip) - 1, SLIP_ORDER)), self.guess(slip)),
            },
        }
    }

    /// The guess with no slip, if its errors are too small for a slip to save bits.
    #[inline(always)]
    pub fn close_guess(&self, new: [i64; N]) -> Option<Guess<N>> {
        let is_small = |error: &i64| (*error as u64).wrapping_add(SMALL_ERROR) <= 2 * SMALL_ERROR;
        Some(self.guess(0)).filter(|plain| plain.errors(new).iter().all(is_small))
    }

    #[inline(always)]
    pub fn read(&self, input: &mut BitReader) -> Result<Guess<N>, Malformed> {
        let code =
            if input.read_flag()? { 1 + input.read_below(2 * MAX_SLIP as usize, SLIP_ORDER, "a slip")? } else { 0 };
        Ok(self.guess(unzigzag(code as u64)))
    }
}
