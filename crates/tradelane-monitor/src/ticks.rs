//! How long ticks take, and which finish late.

use std::collections::VecDeque;
use std::time::Duration;

use tradelane::{Server, Tick};

use crate::histogram::Histogram;

const BUCKETS_S: [f64; 10] = [0.0005, 0.001, 0.002, 0.004, 0.008, 0.016, 0.033, 0.066, 0.25, 1.0];
const MAX_RECENT_TICKS: usize = 600;

#[derive(Clone, Copy)]
pub(crate) struct RecentTick {
    pub took: Duration,
    pub is_late: bool,
}

#[derive(Clone)]
pub(crate) struct TickTimes {
    last: Option<Tick>,
    /// How long a tick may wait for its frame by design.
    pub frame_interval: Duration,
    pub seconds: Histogram,
    /// Ticks that took longer than the tick interval.
    pub overlong: u64,
    /// Ticks that finished after the next was due, whatever held them up.
    pub late: u64,
    pub recent: VecDeque<RecentTick>,
    /// The time of the frames since the last tick, which the next tick is charged with.
    unattributed: Duration,
}

impl Default for TickTimes {
    fn default() -> Self {
        Self {
            last: None,
            frame_interval: Duration::ZERO,
            seconds: Histogram::new(&BUCKETS_S),
            overlong: 0,
            late: 0,
            recent: VecDeque::new(),
            unattributed: Duration::ZERO,
        }
    }
}

impl TickTimes {
    /// Divides a frame's time evenly among the ticks that the frame ran.
    pub fn add_frame(&mut self, server: &Server, took: Duration) {
        let ran = self.last.replace(server.tick()).map_or(0, |last| server.tick().since(last));
        self.unattributed = self.unattributed.saturating_add(took);
        let Some(each) = self.unattributed.checked_div(ran.try_into().unwrap_or(u32::MAX)) else { return };
        self.unattributed = Duration::ZERO;
        self.seconds.observe(each.as_secs_f64(), ran);
        self.overlong += if each > server.tick_rate().interval() { ran } else { 0 };
        let late = ran.saturating_sub(self.most_on_time(server, took));
        self.late += late;
        let shown = ran.saturating_sub(MAX_RECENT_TICKS as u64)..ran;
        self.recent.extend(shown.map(|place| RecentTick { took: each, is_late: place < late }));
        self.recent.drain(..self.recent.len().saturating_sub(MAX_RECENT_TICKS));
    }

    /// How many of a frame's ticks, counting back from its last, can have met their deadline. All of them finish when
    /// the frame does, and each was due an interval before the next.
    fn most_on_time(&self, server: &Server, took: Duration) -> u64 {
        if server.is_paused() {
            return u64::MAX;
        }
        let interval = server.tick_rate().interval();
        let last_finished_after = interval.mul_f64(server.tick_fraction()).saturating_add(took);
        let slack = interval.saturating_add(self.frame_interval).saturating_sub(last_finished_after);
        slack.div_duration_f64(interval).ceil() as u64
    }
}
