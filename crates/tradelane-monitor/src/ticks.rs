//! How long ticks take.

use std::collections::VecDeque;
use std::time::Duration;

use tradelane::{Server, Tick};

/// The upper ends of the histogram's buckets.
pub(crate) const BUCKETS_S: [f64; 10] = [0.0005, 0.001, 0.002, 0.004, 0.008, 0.016, 0.033, 0.066, 0.25, 1.0];
const RECENT: usize = 600;

#[derive(Clone, Default)]
pub(crate) struct TickTimes {
    last: Option<Tick>,
    pub count: u64,
    pub total: Duration,
    /// Those that took longer than a tick lasts.
    pub overlong: u64,
    /// For each bucket, the ticks that took at most that long.
    pub within: [u64; BUCKETS_S.len()],
    pub recent: VecDeque<Duration>,
    /// Of the frames since the last tick.
    unshared: Duration,
}

impl TickTimes {
    /// Frames are shared out among the ticks that they ran.
    pub fn add_frame(&mut self, server: &Server, took: Duration) {
        let ran = self.last.replace(server.tick()).map_or(0, |last| server.tick().since(last));
        self.unshared = self.unshared.saturating_add(took);
        let Some(each) = self.unshared.checked_div(ran.try_into().unwrap_or(u32::MAX)) else { return };
        self.total = self.total.saturating_add(std::mem::take(&mut self.unshared));
        self.count += ran;
        self.overlong += if each > server.tick_rate().interval() { ran } else { 0 };
        let buckets = self.within.iter_mut().zip(BUCKETS_S);
        buckets.filter(|&(_, most)| each.as_secs_f64() <= most).for_each(|(count, _)| *count += ran);
        self.recent.extend((0..ran).take(RECENT).map(|_| each));
        self.recent.drain(..self.recent.len().saturating_sub(RECENT));
    }
}
