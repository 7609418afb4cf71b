//! Work on other threads, in virtual time.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tradelane::Time;

/// Holds each item back for a time that follows from a seed, as other threads would hold up the results of jobs.
///
/// ```
/// use std::time::Duration;
/// use tradelane::Time;
///
/// let mut results = tradelane_sim::Delays::new(7, Duration::from_millis(10)..=Duration::from_millis(50));
/// results.push(Time::ZERO, "chunk");
/// assert_eq!(results.pop(Duration::from_millis(9)), None);
/// assert_eq!(results.pop(Duration::from_millis(50)), Some("chunk"));
/// ```
#[doc(alias = "delay queue")]
pub struct Delays<T> {
    rng: Pcg64Mcg,
    delay: RangeInclusive<Duration>,
    held: BTreeMap<(Time, u64), T>,
    pushed: u64,
}

impl<T> Delays<T> {
    /// Each delay is drawn evenly from a range.
    pub fn new(seed: u64, delay: RangeInclusive<Duration>) -> Self {
        Self { rng: Pcg64Mcg::seed_from_u64(seed), delay, held: BTreeMap::new(), pushed: 0 }
    }

    /// Starts holding an item.
    pub fn push(&mut self, now: impl Into<Time>, item: T) {
        let spread = self.delay.end().saturating_sub(*self.delay.start());
        self.held.insert((now.into() + *self.delay.start() + spread.mul_f64(self.rng.random()), self.pushed), item);
        self.pushed += 1;
    }

    /// The next item whose time has come.
    pub fn pop(&mut self, now: impl Into<Time>) -> Option<T> {
        let now = now.into();
        self.held.first_entry().filter(|first| first.key().0 <= now).map(|first| first.remove())
    }
}
