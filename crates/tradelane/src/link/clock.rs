//! A client's estimate of the server's clock, and the clock that runs its own ticks ahead of that.
//!
//! The server's clock is the time since tick zero. An *offset* is a reading of it less a reading of
//! the client's, in nanoseconds. Each ack tells when one of the client's packets reached the server,
//! so the lead that inputs need is measured directly, with no feedback loop to overshoot.

use std::collections::VecDeque;
use std::time::Duration;

use super::{AckSample, Rates, ServerHeader};
use crate::limits::MAX_CATCH_UP;
use crate::time::{Tick, Time, nanos};

const WINDOW: Duration = Duration::from_secs(2);
const MAX_SAMPLES: usize = 128;
/// Ticks stretch by at most one part in this many, which nobody sees.
const SLEW_PARTS: i64 = 20;
/// An error beyond this is jumped over, as slewing would take seconds.
const JUMP_BEYOND: Duration = Duration::from_millis(150);
const SAFETY_MARGIN: Duration = Duration::from_millis(3);
/// The chance, at most, that every timely copy of an input is lost.
const MISSED_INPUT_CHANCE: f32 = 0.002;
const MAX_REPEAT_LEAD: Duration = Duration::from_millis(250);
const MAX_UNSEEN_TAIL: Duration = Duration::from_millis(50);
/// A frame longer than this is taken for a hiccup, unless the one before was as long.
const HICCUP: Duration = Duration::from_millis(50);
const MAX_FRAME_LEAD: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Samples {
    recent: VecDeque<(Time, i64)>,
    sorted: Vec<i64>,
}

impl Samples {
    fn add(&mut self, at: Time, offset: i64) {
        while self.recent.len() >= MAX_SAMPLES || self.recent.front().is_some_and(|(then, _)| at.since(*then) > WINDOW)
        {
            let (_, oldest) = self.recent.pop_front().expect("the loop's condition needs a sample");
            self.sorted.remove(self.sorted.partition_point(|&other| other < oldest));
        }
        self.recent.push_back((at, offset));
        self.sorted.insert(self.sorted.partition_point(|&other| other < offset), offset);
    }

    fn percentile(&self, percent: usize) -> Option<i64> {
        self.sorted.get(self.sorted.len() * percent / 100).copied()
    }
}

pub(crate) struct Clock {
    pub rates: Rates,
    /// The server's clock at a packet's arrival, less the client's at its sending.
    upward: Samples,
    /// The server's clock at a packet's sending, less the client's at its arrival.
    downward: Samples,
    /// The offset of the clock that runs the client's ticks.
    tick_offset: Option<i64>,
    now: Time,
    /// The longest recent time between two updates, by which a tick can run late.
    frame: Duration,
    last_frame: Duration,
}

impl Clock {
    pub fn new(now: Time, rates: Rates) -> Self {
        Self {
            rates,
            upward: Samples::default(),
            downward: Samples::default(),
            tick_offset: None,
            now,
            frame: Duration::ZERO,
            last_frame: Duration::ZERO,
        }
    }

    pub fn observe(&mut self, arrived: Time, header: &ServerHeader, ack: Option<AckSample>) {
        let sent = self.rates.tick.due_nanos(header.tick) + nanos(header.lateness);
        self.downward.add(arrived, sent - arrived.nanos());
        if let Some(AckSample { sent_at, held }) = ack {
            self.upward.add(arrived, sent - nanos(held) - sent_at.nanos());
        }
    }

    /// Steers the tick clock. `loss` is that of the client's own packets.
    pub fn advance(&mut self, now: Time, loss: f32, is_ticking: bool) {
        let elapsed = now.since(std::mem::replace(&mut self.now, now));
        let lasting = elapsed.min(std::mem::replace(&mut self.last_frame, elapsed).max(HICCUP));
        self.frame = lasting.min(MAX_FRAME_LEAD).max(self.frame * 15 / 16);
        let (Some(fast_trip), Some(slow_trip)) = (self.upward.percentile(10), self.upward.percentile(97)) else {
            return;
        };
        // An ack times only the newest packet, which is seldom a slow one where packets overtake.
        let unseen_tail = ((slow_trip - fast_trip) / 3).min(nanos(MAX_UNSEEN_TAIL));
        let wanted = slow_trip + unseen_tail + nanos(self.lead(loss));
        let most = nanos(elapsed) / SLEW_PARTS;
        self.tick_offset = Some(match self.tick_offset {
            Some(offset) if is_ticking && wanted.abs_diff(offset) <= nanos(JUMP_BEYOND) as u64 => {
                offset + (wanted - offset).clamp(-most, most)
            }
            _ => wanted,
        });
    }

    /// An input waits for the next frame and the next packet, and under loss for its repeats.
    fn lead(&self, loss: f32) -> Duration {
        let packet_interval = self.rates.client_send.interval();
        let (mut repeats, mut all_lost) = (Duration::ZERO, loss);
        while all_lost > MISSED_INPUT_CHANCE && repeats < MAX_REPEAT_LEAD {
            all_lost *= loss;
            repeats += packet_interval;
        }
        let ticks_per_packet = self.rates.tick.per_second().div_ceil(self.rates.client_send.per_second());
        self.frame + self.rates.tick.interval() * u32::from(ticks_per_packet - 1) + repeats + SAFETY_MARGIN
    }

    /// The time since tick zero on the server, assuming that both directions take as long.
    pub fn server_time(&self) -> Option<Duration> {
        let offset = self.upward.percentile(50)?.midpoint(self.downward.percentile(50)?);
        Some(Time::from_nanos(self.now.nanos().saturating_add(offset)).since(Time::ZERO))
    }

    /// The newest tick that the client should have run.
    pub fn due_tick(&self) -> Option<Tick> {
        Some(self.rates.tick.tick_at(self.now.nanos().saturating_add(self.tick_offset?)))
    }

    /// The tick to run after `last`, if one is due. After a stall it skips to the present.
    pub fn tick_after(&self, last: Option<Tick>) -> Option<Tick> {
        let due = self.due_tick()?;
        match last {
            Some(last) if due <= last => None,
            Some(last) if due.since(last) <= self.rates.tick.ticks_in(MAX_CATCH_UP) => Some(last.next()),
            _ => Some(due),
        }
    }
}
