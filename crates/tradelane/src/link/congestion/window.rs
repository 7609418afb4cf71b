//! The congestion window, which follows FAST TCP (Wei, Jin, Low and Hegde, 2006).
//!
//! In each round trip, the window moves a share γ of the way to the size that would hold the queueing delay at its target.

use std::time::Duration;

use super::delay::DelayEstimator;
use super::{INITIAL_RATE, OVERSHOOT_S, SLOW_RATE};
use crate::base::Time;

const MAX_RATE: f64 = 1e10;
const MIN_WINDOW_BYTES: f64 = 500.0;
/// Until a link has shown a queue, the window may grow to this without waiting for acks, as in RFC 6928.
const INITIAL_WINDOW_BYTES: f64 = 14_600.0;

const GAMMA: f64 = 0.5;
/// While the queue is over its target, the window is capped so that it queues at most this many targets at the measured
/// throughput.
const MOST_TARGETS_QUEUED: f64 = 1.75;

/// How long congestion is remembered. Congestion is a queue that overshoots its target, or that a probe finds to be the
/// sender's own.
const CONGESTION_MEMORY: Duration = Duration::from_secs(10);

/// The growth per round trip while there is no queue. It is least just after a queue, and doubles up to slow start's.
const LEAST_FREE_GROWTH: f64 = 0.2;
const MOST_FREE_GROWTH: f64 = 1.2;
/// On a slow link, that growth is scaled down for round trips shorter than this, so that it is no faster per second.
const LEAST_SLOW_PERIOD_S: f64 = 0.12;
/// Noise delays the detection of a queue, so each step of the window is longer by a multiple of the noise: `[usually,
/// after congestion]`.
const STEP_PER_NOISE: [f64; 2] = [2.0, 6.0];

/// The rate grows to at most this multiple of the throughput. RFC 7661 has such a rule for a window that is not used.
const HEADROOM: f64 = 3.2;
const HEADROOM_AFTER_QUEUE: f64 = 2.1;
const HEADROOM_ON_SLOW_LINK: f64 = 1.7;
/// For a sender that is no longer limited after congestion. So little headroom keeps it counted as limited by its window.
const HEADROOM_AFTER_CONGESTION: f64 = 1.5;
/// Over the most that the sender's rounds can carry. A larger window would be of no use, and would fill if the capacity fell.
const HEADROOM_OVER_ROUNDS: f64 = 1.1;

/// Decreases that prove needless are undone, to at most this many times a rate that the link has delivered.
const HEADROOM_ON_UNDO: f64 = 1.25;

/// The rate from before congestion is remembered, and decays with this half-life once the congestion is over. Slow
/// start then runs up to `UNCONGESTED_SHARES[0]` of that rate, starting from `UNCONGESTED_SHARES[1]` of it.
const UNCONGESTED_HALF_LIFE_S: f64 = 0.5;
const UNCONGESTED_SHARES: [f64; 2] = [0.8, 0.5];

/// Against a queue that others keep full, the window grows as Reno's does (RFC 5681), and shrinks as CUBIC's does (RFC 9438).
/// The increase is a segment and a half, since a period is longer than TCP's round trip and probes take some of the time.
const INCREASE_BYTES: f64 = 2250.0;
const LOSS_DECREASE: f64 = 0.7;
/// For this long after a decrease for loss, the window grows only as Reno's does.
const LOSS_HOLD_S: f64 = 2.0;

/// What is known of the link in a round.
pub(super) struct Signals<'a> {
    pub now: Time,
    pub delay: &'a DelayEstimator,
    /// How much later than usual acks come, for a queue on their way.
    pub return_queue_s: f64,
    pub interval_s: f64,
    pub target_s: f64,
    /// The queueing delay that is tolerated beyond the target, since other flows cause it.
    pub raise_s: f64,
    /// The throughput of the bottleneck, including packets that are lost at random.
    pub throughput: f64,
    /// The most that the sender's rounds can carry.
    pub most_rate: f64,
    /// Whether the sender has more to send than it may.
    pub is_limited: bool,
    /// Whether the delay reflects the link's capacity: the sender was limited when the timed packets left, or has
    /// jammed the link.
    pub is_saturated: bool,
    pub may_grow: bool,
}

impl Signals<'_> {
    /// The round trip, with the wait for this side's round and for the peer's.
    fn period_s(&self) -> f64 {
        self.delay.smoothed_s() + self.interval_s * 1.5
    }
}

/// The congestion window, kept as a rate and a period whose product is its size in bytes.
pub(super) struct Window {
    rate: f64,
    period_s: f64,
    updated_at: Time,
    /// The share by which the window grows in a round trip with no queue.
    free_growth: f64,
    has_met_queue: bool,
    congested_at: Option<Time>,
    uncongested_rate: f64,
    /// The time of the last decrease for loss. Losses of packets that were sent before it cause no further decrease.
    decreased_at: Option<Time>,
}

impl Default for Window {
    fn default() -> Self {
        Self {
            rate: INITIAL_RATE,
            period_s: 0.0,
            updated_at: Time::ZERO,
            free_growth: MOST_FREE_GROWTH,
            has_met_queue: false,
            congested_at: None,
            uncongested_rate: INITIAL_RATE,
            decreased_at: None,
        }
    }
}

impl Window {
    pub fn rate(&self) -> f64 {
        self.rate
    }

    pub fn period_s(&self) -> f64 {
        self.period_s
    }

    pub fn on_competitive_loss(&mut self, now: Time, sent_at: Time) {
        if self.decreased_at.is_none_or(|then| sent_at > then) {
            (self.rate, self.decreased_at) = (self.rate * LOSS_DECREASE, Some(now));
        }
    }

    /// For when a probe has found a queue to be this sender's own.
    pub fn limit_to(&mut self, capacity: f64, signals: &Signals) {
        self.congested_at = Some(signals.now);
        (self.rate, self.period_s) = (self.rate.min(capacity), signals.period_s());
    }

    /// For a sender that loss holds to `limit`. Without this, lifting the limit would release a window that was never tried.
    pub fn stay_near(&mut self, limit: f64) {
        self.rate = self.rate.min(limit * HEADROOM_AFTER_QUEUE);
        self.uncongested_rate = self.uncongested_rate.min(limit * HEADROOM_AFTER_QUEUE);
    }

    /// Goes back to the initial window.
    pub fn restart(&mut self, signals: &Signals) {
        self.period_s = signals.period_s();
        self.rate = self.rate.min(INITIAL_WINDOW_BYTES / self.period_s);
        self.uncongested_rate = self.rate;
    }

    /// For when a delay proves not to be this sender's doing. `proven_rate` is the most that the link has lately delivered.
    pub fn undo_decreases(&mut self, proven_rate: f64, signals: &Signals) {
        self.period_s = signals.period_s();
        let at_once = (INITIAL_WINDOW_BYTES / self.period_s).max(self.uncongested_rate * UNCONGESTED_SHARES[1]);
        self.rate = self.rate.max((self.uncongested_rate.min(proven_rate) * HEADROOM_ON_UNDO).min(at_once));
    }

    /// Call this in each round that has a new delay sample.
    pub fn update(&mut self, signals: &Signals) {
        let &Signals { now, delay, target_s, raise_s, throughput, is_limited, .. } = signals;
        let (period_s, queue_s) = (signals.period_s(), delay.queue_s());
        let elapsed_s = now.since(std::mem::replace(&mut self.updated_at, now)).as_secs_f64();
        self.has_met_queue |= is_limited && queue_s > target_s;
        if signals.is_saturated && queue_s > target_s + raise_s + OVERSHOOT_S {
            self.congested_at = Some(now);
        }
        if queue_s <= target_s {
            let remembered = self.uncongested_rate * (-elapsed_s / UNCONGESTED_HALF_LIFE_S).exp2();
            self.uncongested_rate = self.rate.min(throughput.max(INITIAL_RATE)).max(remembered);
        }

        let noise_s = delay.reordering_noise_s() * STEP_PER_NOISE[usize::from(self.was_congested(now))];
        let round_trips = (elapsed_s / (period_s + signals.return_queue_s + noise_s)).min(1.0);
        let wanted = self.rate * (1.0 + self.growth(signals, round_trips)).powf(round_trips);
        // After an outage or a dip, a link is likelier to be as it was than as slow as it seemed.
        let has_recovered = is_limited && signals.may_grow && queue_s <= delay.margin_s();
        let wanted = if has_recovered { wanted.max(self.uncongested_rate * UNCONGESTED_SHARES[1]) } else { wanted };
        let ceiling = self.ceiling(signals);
        let rate = if !signals.is_saturated || self.period_s == 0.0 {
            // A sender that has little to send learns nothing that could lower its rate.
            wanted.clamp(self.rate, ceiling)
        } else if queue_s <= target_s + raise_s {
            (wanted * self.period_s / period_s).min(ceiling)
        } else {
            // Behind a queue the link delivers all that it can, so a fall in capacity need not be found step by step.
            let most_window = throughput * (period_s - queue_s + (target_s + raise_s) * MOST_TARGETS_QUEUED);
            (wanted * self.period_s).min(most_window) / period_s
        };
        (self.rate, self.period_s) = (rate.clamp(MIN_WINDOW_BYTES / period_s, MAX_RATE), period_s);
    }

    fn was_congested(&self, now: Time) -> bool {
        self.congested_at.is_some_and(|then| now.since(then) < CONGESTION_MEMORY)
    }

    /// The most that the rate may grow to.
    fn ceiling(&self, signals: &Signals) -> f64 {
        let remembered = self.uncongested_rate * UNCONGESTED_SHARES[1];
        let (headroom, min_ceiling) = match (signals.is_limited, self.has_met_queue) {
            (false, _) => (if self.was_congested(signals.now) { HEADROOM_AFTER_CONGESTION } else { HEADROOM }, 0.0),
            (true, false) => (HEADROOM, INITIAL_WINDOW_BYTES / signals.period_s()),
            (true, true) if self.rate < SLOW_RATE => (HEADROOM_ON_SLOW_LINK, remembered),
            (true, true) => (HEADROOM_AFTER_QUEUE, remembered),
        };
        (signals.throughput * headroom).min(signals.most_rate * HEADROOM_OVER_ROUNDS).max(min_ceiling).max(self.rate)
    }

    /// By what share the window should change in one round trip.
    fn growth(&mut self, signals: &Signals, round_trips: f64) -> f64 {
        let &Signals { now, delay, target_s, raise_s, .. } = signals;
        let (period_s, has_queue) = (signals.period_s(), delay.queue_s() > delay.margin_s());
        self.free_growth = match has_queue {
            true => LEAST_FREE_GROWTH,
            false if self.rate < self.uncongested_rate * UNCONGESTED_SHARES[0] => MOST_FREE_GROWTH,
            false => (self.free_growth * round_trips.exp2()).min(MOST_FREE_GROWTH),
        };
        let towards = |target_s: f64| GAMMA * (target_s - delay.queue_s()) / period_s;
        let reno = (INCREASE_BYTES / (self.rate * period_s)).min(towards(target_s + raise_s));
        let growth = match has_queue {
            _ if self.decreased_at.is_some_and(|then| now.since(then).as_secs_f64() < LOSS_HOLD_S) => reno,
            true => towards(target_s).max(reno),
            false if self.rate < SLOW_RATE => {
                towards(target_s).max(self.free_growth * (period_s / LEAST_SLOW_PERIOD_S).min(1.0))
            }
            false => towards(target_s).max(self.free_growth),
        };
        if signals.may_grow { growth } else { growth.min(0.0) }
    }
}
