//! Moments, ticks and rates. The engine never reads a clock: callers pass the time in.

mod clocks;
mod moment;
mod timers;

use std::fmt;
use std::num::NonZeroU8;
use std::ops::{Add, AddAssign};
use std::time::Duration;

pub use clocks::{ClockKind, Clocks};
pub(crate) use moment::Moment;
pub use timers::{TimerId, Timers};

const NANOS_PER_SECOND: i128 = 1_000_000_000;

/// A moment on the caller's monotonic clock, counted from any origin that it likes.
///
/// A [`Duration`] converts into it, so `start.elapsed()` is a fine argument wherever the engine
/// asks for the time. A server and its clients need not share an origin. The range is 146 years.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    /// The origin of the caller's clock.
    pub const ZERO: Self = Self(0);

    /// How long after `earlier` this is, or zero if it is not after it.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(u64::try_from(self.0 - earlier.0).unwrap_or(0))
    }

    pub(crate) const fn from_nanos(nanos: i64) -> Self {
        Self(nanos)
    }

    pub(crate) const fn nanos(self) -> i64 {
        self.0
    }

    pub(crate) fn earlier_by(self, span: Duration) -> Self {
        Self((self.0 - nanos(span)).max(0))
    }
}

/// Capped so that the sum or difference of two spans cannot overflow.
pub(crate) fn nanos(span: Duration) -> i64 {
    span.as_nanos().min(i64::MAX as u128 / 2) as i64
}

impl From<Duration> for Time {
    fn from(since_origin: Duration) -> Self {
        Self(nanos(since_origin))
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(nanos(span)))
    }
}

impl AddAssign<Duration> for Time {
    fn add_assign(&mut self, span: Duration) {
        *self = *self + span;
    }
}

/// The number of a simulation step. It never wraps, and means the same on every machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tick(pub u64);

impl Tick {
    /// How many ticks after `earlier` this is, or zero if it is not after it.
    pub fn since(self, earlier: Self) -> u64 {
        self.0.saturating_sub(earlier.0)
    }

    pub(crate) fn next(self) -> Self {
        Self(self.0 + 1)
    }

    /// The tick that many before this one, or tick zero if that is later.
    #[must_use]
    pub fn earlier_by(self, ticks: u64) -> Self {
        Self(self.0.saturating_sub(ticks))
    }

    /// The tick that many before this one, unless that is before tick zero.
    pub fn checked_earlier_by(self, ticks: u64) -> Option<Self> {
        self.0.checked_sub(ticks).map(Self)
    }
}

impl Add<u64> for Tick {
    type Output = Self;

    fn add(self, ticks: u64) -> Self {
        Self(self.0 + ticks)
    }
}

impl fmt::Display for Tick {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// How often something happens, from 1 to 255 times a second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Hertz(NonZeroU8);

impl Hertz {
    /// A rate known when the game is written.
    ///
    /// # Panics
    /// If `per_second` is zero. Convert from a [`NonZeroU8`] for a rate that a person types.
    pub const fn new(per_second: u8) -> Self {
        Self(NonZeroU8::new(per_second).expect("a rate is at least once a second"))
    }

    /// The rate as a number.
    pub const fn per_second(self) -> u8 {
        self.0.get()
    }

    /// The period, rounded up to a nanosecond. Ticks are timed exactly, not by
    /// adding this up.
    pub const fn interval(self) -> Duration {
        Duration::from_nanos((NANOS_PER_SECOND as u64).div_ceil(self.0.get() as u64))
    }

    /// How many whole periods fit in `span`.
    pub fn ticks_in(self, span: Duration) -> u64 {
        self.tick_at(nanos(span)).0
    }

    /// When `tick` is due, after tick zero.
    pub fn time_of(self, tick: Tick) -> Duration {
        Duration::from_nanos(self.due_nanos(tick) as u64)
    }

    /// When `tick` is due, in nanoseconds after tick zero.
    pub(crate) fn due_nanos(self, tick: Tick) -> i64 {
        let exact = (u128::from(tick.0) * NANOS_PER_SECOND as u128).div_ceil(self.0.get().into());
        exact.min(i64::MAX as u128 / 2) as i64
    }

    /// The last tick that is due by `nanos` after tick zero.
    pub(crate) fn tick_at(self, nanos: i64) -> Tick {
        Tick((i128::from(nanos.max(0)) * i128::from(self.0.get()) / NANOS_PER_SECOND) as u64)
    }

    /// How many periods of this rate have passed by `tick`. The result changes on each tick where something at this
    /// rate is due. The rate is capped at `tick_rate`.
    pub(crate) fn beat_at(self, tick: Tick, tick_rate: Self) -> u64 {
        tick.0 * u64::from(self.min(tick_rate).0.get()) / u64::from(tick_rate.0.get())
    }
}

impl From<NonZeroU8> for Hertz {
    fn from(per_second: NonZeroU8) -> Self {
        Self(per_second)
    }
}

impl fmt::Display for Hertz {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} Hz", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tick_is_due_exactly_when_it_is_reached() {
        let rate = Hertz::new(60);
        for tick in [1, 2, 3, 59, 155_520_001, 60 * 86_400 * 365 * 50 + 1] {
            let due = rate.due_nanos(Tick(tick));
            assert_eq!(rate.tick_at(due), Tick(tick));
            assert_eq!(rate.tick_at(due - 1), Tick(tick - 1));
        }
    }
}
