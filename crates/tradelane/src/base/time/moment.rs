//! Times between ticks.

use std::time::Duration;

use super::{Hertz, Tick, nanos};

/// A time on the server's clock, in 1/4096 of a tick. It is an integer, so that both sides agree on it exactly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Moment(pub u64);

impl Moment {
    pub const BITS: u32 = 12;
    const PER_TICK: f64 = (1 << Self::BITS) as f64;

    /// The moment `nanos` after tick zero.
    pub fn at(nanos: i64, rate: Hertz) -> Self {
        Self((((nanos.max(0) as u128 * u128::from(rate.per_second())) << Self::BITS) / 1_000_000_000) as u64)
    }

    /// The last tick at or before this moment.
    pub fn tick(self) -> Tick {
        Tick(self.0 >> Self::BITS)
    }

    /// Zero if this moment is not after `earlier`.
    pub fn ticks_since(self, earlier: impl Into<Self>) -> f64 {
        self.0.saturating_sub(earlier.into().0) as f64 / Self::PER_TICK
    }

    pub fn since(self, earlier: Self, rate: Hertz) -> Duration {
        Duration::from_secs_f64(self.ticks_since(earlier) / f64::from(rate.per_second()))
    }

    pub fn earlier_by(self, span: Duration, rate: Hertz) -> Self {
        Self(self.0.saturating_sub(Self::at(nanos(span), rate).0))
    }
}

impl From<Tick> for Moment {
    fn from(tick: Tick) -> Self {
        Self(tick.0 << Self::BITS)
    }
}
