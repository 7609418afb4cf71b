//! Guessing where a field has moved to from its rate, so that only the error need be sent.
//!
//! The guess uses integers only, so that every machine makes the same one.

use super::bits::{BitReader, BitWriter, Malformed, unzigzag, zigzag};
use super::numbers::Vector;
use super::shape::Rate;
use crate::time::Hertz;

/// A body whose physics runs out of step with the ticks moves for a little more or less time than
/// passed between them. Saying by how much, in these parts of a tick, mends all axes at once.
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
    pub fn of(ticks: u64, rate: Hertz) -> Self {
        let per_second = i64::from(rate.per_second());
        // After a long gap the body was probably resting, and its speeds say nothing of its path.
        let moving_ticks = if ticks > per_second as u64 { 0 } else { ticks as i64 };
        Self { slips: moving_ticks * SLIPS_PER_TICK, slip_q24: (1 << 24) / (per_second * SLIPS_PER_TICK) }
    }
}

/// A field that moved from `base` at the mean of an old and a new rate.
pub(super) struct Travel<'a> {
    pub base: &'a [i64],
    pub rates: [&'a [i64]; 2],
    pub rate: Rate,
    pub elapsed: Elapsed,
}

impl Travel<'_> {
    #[inline]
    fn guess(&self, slip: i64) -> Vector {
        let factor_q41 =
            i128::from(self.rate.ratio_q16) * i128::from((self.elapsed.slips + slip) * self.elapsed.slip_q24);
        let mut moved = Vector::default();
        for (axis, &from) in self.base.iter().enumerate() {
            let travel = i128::from(self.rates[0][axis] + self.rates[1][axis]).wrapping_mul(factor_q41);
            moved[axis] = from.wrapping_add((travel.wrapping_add(1 << 40) >> 41) as i64);
        }
        moved
    }

    /// The slip that best explains the errors of the plain guess.
    fn fit_slip(&self, plain: &Vector, new: &[i64]) -> i64 {
        let per_slip = (self.rate.ratio_q16 as f64) * (self.elapsed.slip_q24 as f64) / 2f64.powi(41);
        let (mut along, mut length) = (0.0, 0.0);
        for (axis, &value) in new.iter().enumerate() {
            let direction = (self.rates[0][axis] + self.rates[1][axis]) as f64 * per_slip;
            along += value.wrapping_sub(plain[axis]) as f64 * direction;
            length += direction * direction;
        }
        let slip = (along / length).round();
        if slip.abs() <= MAX_SLIP as f64 { slip as i64 } else { 0 }
    }

    /// Writes the slip, and returns the guess that it gives.
    #[inline]
    pub fn write(&self, new: &[i64], out: &mut BitWriter) -> Vector {
        let plain = self.guess(0);
        let is_close = new.iter().zip(plain).all(|(value, guessed)| value.abs_diff(guessed) <= SMALL_ERROR);
        let slip = if is_close { 0 } else { self.fit_slip(&plain, new) };
        if !out.write_flag(slip != 0) {
            return plain;
        }
        out.write_varint(zigzag(slip) - 1, SLIP_ORDER);
        self.guess(slip)
    }

    pub fn read(&self, input: &mut BitReader) -> Result<Vector, Malformed> {
        let code =
            if input.read_flag()? { 1 + input.read_below(2 * MAX_SLIP as usize, SLIP_ORDER, "a slip")? } else { 0 };
        Ok(self.guess(unzigzag(code as u64)))
    }
}
