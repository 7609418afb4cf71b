//! Congestion control: how many bytes a link may be given in each round. `docs/congestion.md` explains it.
//!
//! `window` holds the queueing delay at `target`, as FAST TCP does. `delay` measures that delay, less the part that
//! `return_path` finds on the way back. `probe` tests whether it is this sender's doing, and `policer` does the same for loss,
//! with the help of `tail_drop`. This file joins them, and turns the window into an allowance. All rates are in wire bytes a
//! second, and all spans in seconds.

mod delay;
mod policer;
mod probe;
mod return_path;
mod tail_drop;
mod target;
#[cfg(test)]
mod tests;
mod usage;
mod window;

use std::time::Duration;

use delay::DelayEstimator;
use policer::{Context, PolicerDetector};
use probe::{DelayProbe, Finding, Load};
use return_path::ReturnPath;
use target::Target;
use usage::Usage;
use window::{Signals, Window};

use crate::base::Time;

const INITIAL_RATE: f64 = 32_000.0;
/// Below this rate a link is *slow*: a few packets too many make a long queue.
const SLOW_RATE: f64 = 64_000.0;
/// The lowest rate, which still carries a round's acks and the player's own body.
const MIN_RATE: f64 = 4_000.0;
/// How many times its share of the window a round may send, since acks pace a full window: `[usually, on a slow link
/// with a queue]`. On such a link, one more packet adds much delay.
const PACING_GAIN: [f64; 2] = [2.5, 1.2];
/// What a round may send although the window is full.
pub(super) const KEEPALIVE_BYTES: f64 = 140.0;
/// Once the oldest packet in flight is overdue by this long, only one keepalive is sent in each such span.
const BLACKOUT_S: f64 = 0.25;
/// Acks are overdue once the oldest packet in flight has taken this much longer than expected.
const OVERDUE_S: f64 = 0.05;
/// A queue this far beyond its target is more than a window's usual swing.
const OVERSHOOT_S: f64 = 0.25;
/// A queue this far beyond the raised target is a jam, and lowers the rate even of a sender that does not use all of its rate.
const JAM_S: f64 = 0.35;
/// A probe starts from the present rate, capped at this multiple of the throughput: `[for a limited sender, for any other]`.
const PROBE_FROM_THROUGHPUT: [f64; 2] = [1.5, 1.1];
/// A probe allows for the time that a slow link takes to transmit one packet of this size, up to `MOST_PACKET_TIME_S`.
const SMALL_PACKET_BYTES: f64 = 500.0;
const MOST_PACKET_TIME_S: f64 = 0.03;

/// How often a sender sends, and how much at most.
#[derive(Clone, Copy)]
pub(super) struct Rounds {
    pub interval: Duration,
    /// The wire bytes that a round's packets can hold, whatever the link.
    pub most_bytes: f64,
}

/// The packets that were sent after the newest one that is acked.
#[derive(Clone, Copy)]
pub(super) struct InFlight {
    pub wire_bytes: u64,
    /// When the first of them was sent.
    pub since: Time,
}

/// Call [`start_round`](Self::start_round) before each round's packets, and the `on_` methods as things happen.
#[derive(Default)]
pub(super) struct CongestionController {
    window: Window,
    delay: DelayEstimator,
    return_path: ReturnPath,
    probe: DelayProbe,
    policer: PolicerDetector,
    usage: Usage,
    /// The configured time between rounds.
    interval_s: f64,
    /// The target queueing delay, as of the start of the round.
    target_s: f64,
    /// How much longer than expected the oldest packet in flight has taken, as of the start of the round.
    lateness_s: f64,
    allowance: f64,
}

impl CongestionController {
    /// The link's estimated capacity.
    pub fn rate(&self) -> f64 {
        self.window.rate().min(self.policer.limit()).max(MIN_RATE)
    }

    /// The wire bytes that this round may send.
    pub fn allowance(&self) -> f64 {
        self.allowance
    }

    /// Whether acks are so late that nothing should be sent twice on the chance that it was lost. That is also how a light
    /// sender probes, as it has nothing else to leave out.
    pub fn is_jammed(&self) -> bool {
        self.allowance == 0.0
            || self.delay.queue_s() > self.probe.raise_s() + BLACKOUT_S
            || (self.probe.is_light() && self.delay.is_orderly())
    }

    pub fn are_acks_overdue(&self) -> bool {
        self.lateness_s > OVERDUE_S
    }

    /// `bulk_share` is how much of the packet is bulk, which can wait.
    pub fn on_sent(&mut self, wire_bytes: u32, bulk_share: f64) {
        self.usage.on_sent(wire_bytes, bulk_share);
    }

    /// This round had more to send than its allowance.
    pub fn on_limited(&mut self) {
        // A probe holds back any sender, so it must not make an unlimited sender count as limited.
        if self.probe.rate().is_none() || self.usage.is_limited() {
            self.usage.on_limited();
        }
    }

    /// This round's allowance did not take all of its states.
    pub fn on_states_left(&mut self) {
        self.usage.on_states_left();
    }

    /// `round_trip` leaves out the time that the packet waited for the peer's ack. `acked_at` is by the peer's clock.
    pub fn on_round_trip(&mut self, sent_at: Time, arrived: Time, round_trip: Duration, acked_at: Option<Time>) {
        let round_trip_s = round_trip.as_secs_f64();
        acked_at.inspect(|&acked_at| self.return_path.add(acked_at, arrived, round_trip_s, &self.delay));
        self.delay.add(sent_at, arrived, round_trip_s - self.return_path.queue_s());
    }

    pub fn on_acked(&mut self, wire_bytes: u32) {
        self.usage.on_acked(wire_bytes);
    }

    /// Call this for each packet in the order sent, once it is known to have arrived or to be lost.
    pub fn on_judged(&mut self, now: Time, sent_at: Time, wire_bytes: u32, is_lost: bool) {
        let is_competing = self.probe.raise_s() > 0.0;
        let is_queueing = (is_competing && self.policer.is_loss_telling()) || self.delay.queue_s() > self.target_s;
        let context = match is_queueing || self.probe.rate().is_some() {
            true => Context::Queueing,
            false if self.is_light() => Context::Light,
            false => Context::Other,
        };
        self.policer.add(sent_at, wire_bytes, is_lost, context);
        if is_lost && is_competing && self.usage.is_limited() && self.policer.is_loss_telling() {
            self.window.on_competitive_loss(now, sent_at);
        }
    }

    pub fn start_round(&mut self, now: Time, rounds: Rounds, in_flight: InFlight) {
        self.interval_s = rounds.interval.as_secs_f64();
        let elapsed_s = self.usage.start_round(now, self.interval_s, self.window.period_s(), self.window.rate());
        self.policer.update(now, elapsed_s, self.interval_s / self.usage.spacing_s());
        self.window.stay_near(self.policer.limit().max(self.usage.needed_rate()));
        self.target_s = self.target().own_s();
        if self.delay.take_new_sample() {
            self.update_window(now, rounds.most_bytes / self.interval_s);
        }
        self.lateness_s = now.since(in_flight.since).as_secs_f64() - self.expected_s() - self.return_path.queue_s();
        self.allowance = self.compute_allowance(in_flight);
    }

    fn target(&self) -> Target<'_> {
        Target {
            delay: &self.delay,
            rate: self.window.rate(),
            needed_rate: self.usage.needed_rate(),
            spacing_s: self.usage.spacing_s(),
            random_loss: self.policer.random_loss(),
        }
    }

    fn is_light(&self) -> bool {
        self.usage.is_light() && self.probe.rate().is_none()
    }

    fn update_window(&mut self, now: Time, most_rate: f64) {
        let (is_limited, target_s) = (self.usage.is_limited(), self.target_s);
        let throughput = self.usage.delivered_rate() / (1.0 - self.policer.random_loss());
        let rate = if is_limited {
            self.rate().min(throughput * PROBE_FROM_THROUGHPUT[0])
        } else {
            self.usage.sent_rate().min(throughput * PROBE_FROM_THROUGHPUT[1])
        };
        let load = Load {
            rate: (!self.is_light()).then_some(rate),
            is_limited,
            needed_rate: self.usage.needed_rate(),
            target_s,
            highest_target_s: self.target().highest_s(),
            burst_s: self.usage.spacing_s() / 2.0 + (SMALL_PACKET_BYTES / self.rate()).min(MOST_PACKET_TIME_S),
        };
        let finding = self.probe.update(now, &mut self.delay, load);
        let is_jammed = self.delay.queue_s() > target_s + self.probe.raise_s() + JAM_S && !self.is_light();
        let signals = Signals {
            now,
            delay: &self.delay,
            return_queue_s: self.return_path.queue_s(),
            interval_s: self.interval_s,
            target_s,
            raise_s: self.probe.raise_s(),
            throughput,
            most_rate,
            is_limited,
            is_saturated: self.usage.was_limited_at(self.delay.sent_at(), self.interval_s) || is_jammed,
            may_grow: !self.probe.is_settling(&self.delay),
        };
        match finding {
            Some(Finding::Ours { capacity }) => {
                self.window.limit_to(capacity, &signals);
                self.usage.limit_need(capacity);
            }
            // A link that did not carry even the probe may be almost down, and a window for so long a round trip would flood it.
            Some(Finding::NotOurs { probe_rate }) if throughput < probe_rate / 2.0 => self.window.restart(&signals),
            Some(Finding::NotOurs { .. }) => self.window.undo_decreases(self.usage.peak_delivered_rate(), &signals),
            None => {}
        }
        // What a probe has slowed says nothing of the window, but a jam from before the probe does.
        if self.probe.rate().is_none() || (is_jammed && self.probe.is_unseen(&self.delay)) {
            self.window.update(&signals);
        }
    }

    /// The time from sending a packet to its ack. The peer's wait for its next packet is allowed for, since that is not queueing.
    fn expected_s(&self) -> f64 {
        self.delay.base_s() + self.target_s + self.probe.raise_s() + self.delay.margin_s() + self.delay.feedback_gap_s()
    }

    fn compute_allowance(&self, in_flight: InFlight) -> f64 {
        let Self { window, delay, interval_s, .. } = self;
        let (target_s, ack_wait_s) = (self.target_s, delay.feedback_gap_s());
        let (return_queue_s, expected_s) = (self.return_path.queue_s(), self.expected_s());
        // A sender that uses little of its rate could build a long queue before it filled its window.
        if self.lateness_s > BLACKOUT_S {
            return if self.usage.silence_s() >= BLACKOUT_S { KEEPALIVE_BYTES } else { 0.0 };
        }
        let (window_s, gain) = match self.usage.is_limited() {
            true => {
                let window_s = window.period_s() + (ack_wait_s - interval_s) / 2.0 + delay.reordering_noise_s();
                let is_slow_and_queued = window.rate() < SLOW_RATE && delay.queue_s() > target_s / 2.0;
                (window_s.max(*interval_s), PACING_GAIN[usize::from(is_slow_and_queued)])
            }
            false => (expected_s + interval_s, 1.0),
        };
        let pace = (window.rate() * gain).min(self.policer.limit()).max(MIN_RATE);
        let room = window.rate() * (window_s + return_queue_s) - in_flight.wire_bytes as f64;
        // A link may be too slow for a keepalive in every round, so a long queue spaces them out.
        let keepalives = (BLACKOUT_S / delay.queue_s().max(BLACKOUT_S)).max(interval_s / BLACKOUT_S).min(1.0);
        let least = KEEPALIVE_BYTES * keepalives;
        (self.probe.rate().map_or(pace, |probing| probing.min(pace)) * interval_s).min(room.max(least))
    }
}
