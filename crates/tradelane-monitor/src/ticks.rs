//! How long ticks take.

use std::collections::VecDeque;
use std::time::Duration;

use tradelane::{Server, Tick};

/// The upper ends of the histogram's buckets.
pub(crate) const BUCKETS_S: [f64; 10] = [0.0005, 0.001, 0.002, 0.004, 0.008, 0.016, 0.033, 0.066, 0.25, 1.0];
const MAX_RECENT_TICKS: usize = 600;

#[derive(Clone, Default)]
pub(crate) struct TickTimes {
    last: Option<Tick>,
    pub count: u64,
    pub total: Duration,
    /// Ticks that took longer than the tick interval.
    pub overlong: u64,
    /// For each bucket, the ticks that took at most its upper end. The counts are cumulative, as Prometheus requires.
    pub bucket_counts: [u64; BUCKETS_S.len()],
    pub recent: VecDeque<Duration>,
    /// The time of the frames since the last tick, which the next tick is charged with.
    unattributed: Duration,
}

impl TickTimes {
    /// Divides a frame's time evenly among the ticks that the frame ran.
    pub fn add_frame(&mut self, server: &Server, took: Duration) {
        let ran = self.last.replace(server.tick()).map_or(0, |last| server.tick().since(last));
        self.unattributed = self.unattributed.saturating_add(took);
        let Some(each) = self.unattributed.checked_div(ran.try_into().unwrap_or(u32::MAX)) else { return };
        self.total = self.total.saturating_add(std::mem::take(&mut self.unattributed));
        self.count += ran;
        self.overlong += if each > server.tick_rate().interval() { ran } else { 0 };
        let buckets = self.bucket_counts.iter_mut().zip(BUCKETS_S);
        buckets.filter(|&(_, upper_end)| each.as_secs_f64() <= upper_end).for_each(|(count, _)| *count += ran);
        self.recent.extend((0..ran).take(MAX_RECENT_TICKS).map(|_| each));
        self.recent.drain(..self.recent.len().saturating_sub(MAX_RECENT_TICKS));
    }
}
