//! Percentiles of the latest measurements.

use std::collections::VecDeque;
use std::time::Duration;

use crate::base::Time;

const WINDOW: Duration = Duration::from_secs(2);

/// The samples of the last `WINDOW`, and at most `N`. The newest is kept however old it is.
#[derive(Default)]
pub(super) struct Samples<const N: usize> {
    recent: VecDeque<(Time, i64)>,
    sorted: Vec<i64>,
}

impl<const N: usize> Samples<N> {
    pub fn add(&mut self, at: Time, sample: i64) {
        while self.recent.len() >= N || self.recent.front().is_some_and(|(then, _)| at.since(*then) > WINDOW) {
            let (_, oldest) = self.recent.pop_front().expect("the loop's condition needs a sample");
            self.sorted.remove(self.sorted.partition_point(|&other| other < oldest));
        }
        self.recent.push_back((at, sample));
        self.sorted.insert(self.sorted.partition_point(|&other| other < sample), sample);
    }

    pub fn percentile(&self, percent: usize) -> Option<i64> {
        self.sorted.get(self.sorted.len() * percent / 100).copied()
    }
}
