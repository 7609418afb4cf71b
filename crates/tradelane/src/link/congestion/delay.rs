//! Telling queueing delay from a link's base delay and its jitter.
//!
//! The base is the least of the *smoothed* round trips. The least of the samples would be no use, since on a link that
//! reorders a few packets take no time at all.

use crate::base::Time;

/// Samples are smoothed over this long, and longer the noisier they are.
const LEAST_LAG_S: f64 = 0.02;
const LAG_PER_NOISE: f64 = 3.0;
/// The bounds on one sample's weight in the smoothed round trip.
const LEAST_WEIGHT: f64 = 0.03;
const MOST_WEIGHT: f64 = 0.5;
const JITTER_SAMPLES: u32 = 64;
/// On a slow link, the packets' own lengths and order cause up to this much jitter.
const OWN_JITTER_S: f64 = 0.012;
/// Flows' own bursts and probes make the delay swing by about this much.
pub(super) const OWN_SWING_S: f64 = 0.009;
/// Where packets stay in order, jitter may well be a queue's, so no more than this is put down to noise.
pub(super) const MOST_ORDERLY_NOISE_S: f64 = 0.020;
pub(super) const NOISE_PER_JITTER: f64 = 2.0;
const MOST_OVERTAKING_S: f64 = 0.25;
const OVERTAKING_MEMORY_S: f64 = 8.0;
const TREND_S: f64 = 0.25;
const SWING_MEMORY_S: f64 = 2.0;
const LEAST_MARGIN_S: f64 = 0.012;
/// Until there are this many samples, the base is their mean.
const SETTLING_SAMPLES: u32 = 4;
/// A longer gap between acks is a stall, unless the peer regularly sends that seldom.
const LONGEST_FEEDBACK_GAP_S: f64 = 0.3;
const LONGEST_REGULAR_GAP_S: f64 = 1.1;

#[derive(Default)]
pub(super) struct DelayEstimator {
    samples: u32,
    /// When the last sample came.
    last_at: Time,
    /// The send time of the last sample's round, and the first sample of that round.
    round: (Time, f64),
    /// The send time of the newest packet that has been timed.
    sent_at: Time,
    /// The recent maximum by which a packet was overtaken. A queue never reorders, so this measures jitter.
    overtaken_s: f64,
    smoothed_s: f64,
    base_s: f64,
    /// The mean difference between one sample and the next, as in RFC 3550. A queue that builds or drains adds little to it.
    /// Samples of one round count as equal. Otherwise the fastest flow on a link would take its own bursts for jitter, put up
    /// with more delay than the other flows, and starve them.
    jitter_s: f64,
    /// The mean distance of the smoothed round trip from `trend_s`, its slower average.
    swing_s: f64,
    trend_s: f64,
    feedback_gap_s: f64,
    last_gap_s: f64,
    has_new_sample: bool,
}

impl DelayEstimator {
    pub fn add(&mut self, sent_at: Time, arrived: Time, round_trip_s: f64) {
        let (last_at, (_, last_s)) = (std::mem::replace(&mut self.last_at, arrived), self.round);
        if self.samples == 0 || sent_at != self.round.0 {
            self.round = (sent_at, round_trip_s);
        }
        let gap_s = arrived.since(last_at).as_secs_f64().min(LONGEST_FEEDBACK_GAP_S);
        let overtaken_s = self.sent_at.since(sent_at).as_secs_f64().min(MOST_OVERTAKING_S);
        self.overtaken_s = overtaken_s.max(self.overtaken_s * (1.0 - gap_s / OVERTAKING_MEMORY_S));
        self.sent_at = self.sent_at.max(sent_at);
        if self.samples > 0 {
            let difference_s = (self.round.1 - last_s).abs().min(MOST_OVERTAKING_S);
            self.jitter_s += (difference_s - self.jitter_s) / f64::from(self.samples.min(JITTER_SAMPLES));
            // A peer that sends seldom has gaps that are long and alike.
            let whole_gap_s = arrived.since(last_at).as_secs_f64().min(LONGEST_REGULAR_GAP_S);
            let is_regular =
                (std::mem::replace(&mut self.last_gap_s, whole_gap_s) - whole_gap_s).abs() < whole_gap_s / 10.0;
            self.feedback_gap_s += (if is_regular { whole_gap_s } else { gap_s } - self.feedback_gap_s) / 8.0;
        }
        self.samples = self.samples.saturating_add(1);
        let is_beyond_noise = round_trip_s - self.smoothed_s > self.margin_s() * 2.0;
        let weight = if is_beyond_noise { MOST_WEIGHT } else { (gap_s / (gap_s + self.lag_s())).max(LEAST_WEIGHT) };
        self.smoothed_s += (round_trip_s - self.smoothed_s) * weight.max(f64::from(self.samples).recip());
        self.base_s = if self.samples <= SETTLING_SAMPLES { self.smoothed_s } else { self.base_s.min(self.smoothed_s) };
        self.trend_s +=
            (self.smoothed_s - self.trend_s) * (gap_s / (gap_s + TREND_S)).max(f64::from(self.samples).recip());
        self.swing_s += ((self.smoothed_s - self.trend_s).abs().min(MOST_OVERTAKING_S) - self.swing_s) * gap_s
            / (gap_s + SWING_MEMORY_S);
        self.has_new_sample = true;
    }

    /// Whether there has been a sample since the last call.
    pub fn take_new_sample(&mut self) -> bool {
        std::mem::take(&mut self.has_new_sample)
    }

    /// The send time of the newest packet that has been timed.
    pub fn sent_at(&self) -> Time {
        self.sent_at
    }

    pub fn smoothed_s(&self) -> f64 {
        self.smoothed_s
    }

    pub fn base_s(&self) -> f64 {
        self.base_s
    }

    /// Replaces the base delay, as after a change of route.
    pub fn set_base(&mut self, base_s: f64) {
        self.base_s = base_s;
    }

    pub fn queue_s(&self) -> f64 {
        self.smoothed_s - self.base_s
    }

    /// Whether there is no queue. Where packets are reordered the delay dips by chance, so its slower average must agree.
    pub fn is_empty(&self) -> bool {
        let delay_s = if self.is_orderly() { self.smoothed_s } else { self.smoothed_s.max(self.trend_s) };
        delay_s - self.base_s <= self.margin_s()
    }

    /// Whether there is usually a queue, on a link whose capacity is steady. It may still empty between two rounds.
    pub fn has_steady_queue(&self) -> bool {
        self.swing_s < OWN_SWING_S && self.trend_s - self.base_s > self.margin_s()
    }

    pub fn jitter_s(&self) -> f64 {
        self.jitter_s
    }

    /// How much of what looks like a queue is likely to be the link's jitter.
    pub fn noise_s(&self) -> f64 {
        ((self.jitter_s - OWN_JITTER_S) * NOISE_PER_JITTER).clamp(0.0, MOST_ORDERLY_NOISE_S + self.overtaken_s)
    }

    /// Whether packets keep their order.
    pub fn is_orderly(&self) -> bool {
        self.overtaken_s < LEAST_MARGIN_S
    }

    /// The part of the noise that only reordering explains.
    pub fn reordering_noise_s(&self) -> f64 {
        (self.noise_s() - MOST_ORDERLY_NOISE_S).max(0.0)
    }

    /// How much the delay has lately been rising and falling.
    pub fn swing_s(&self) -> f64 {
        self.swing_s
    }

    /// Two delays that differ by less are taken to be the same.
    pub fn margin_s(&self) -> f64 {
        LEAST_MARGIN_S + self.noise_s()
    }

    /// How long the smoothed round trip takes to follow a change.
    pub fn lag_s(&self) -> f64 {
        LEAST_LAG_S + self.noise_s() * LAG_PER_NOISE
    }

    /// The usual time from one of the peer's acks to the next.
    pub fn feedback_gap_s(&self) -> f64 {
        self.feedback_gap_s
    }
}
