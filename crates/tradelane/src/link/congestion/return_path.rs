//! The queue on the way back, which delays acks but says nothing of how much this side may send.
//!
//! As in LEDBAT (RFC 6817), it is measured by the peer's timestamps: the one-way delay, less the least that it has been. The two
//! clocks' difference cancels out.

use super::delay::DelayEstimator;
use crate::base::Time;

/// The one-way delay is smoothed over this many samples.
const SMOOTHING_SAMPLES: u32 = 8;
/// Until there are this many samples the link's jitter is unknown, and is taken to be high.
const SETTLING_SAMPLES: u32 = 24;
const FIRST_JITTER_S: f64 = 0.08;

/// The delays include the difference between the two clocks.
#[derive(Default)]
pub(super) struct ReturnPath {
    samples: u32,
    smoothed_s: f64,
    base_s: f64,
    queue_s: f64,
}

impl ReturnPath {
    /// Takes an ack that left at `acked_at`, by the peer's clock.
    pub fn add(&mut self, acked_at: Time, arrived: Time, round_trip_s: f64, delay: &DelayEstimator) {
        let Self { samples, smoothed_s, base_s, .. } = self;
        let sample_s = arrived.nanos().saturating_sub(acked_at.nanos()) as f64 / 1e9;
        *samples = samples.saturating_add(1);
        *smoothed_s += (sample_s - *smoothed_s) / f64::from(SMOOTHING_SAMPLES.min(*samples));
        *base_s = if *samples <= SMOOTHING_SAMPLES { *smoothed_s } else { base_s.min(*smoothed_s) };
        let jitter_s = if *samples < SETTLING_SAMPLES { FIRST_JITTER_S } else { delay.margin_s() };
        // No direction has more of a queue than the round trip has, so any more is a clock's drift or jump.
        let most_s = (round_trip_s - delay.base_s()).max(0.0);
        let drift_s = (sample_s - *base_s - jitter_s - most_s).max(0.0);
        (*base_s, *smoothed_s) = (*base_s + drift_s, smoothed_s.max(*base_s + drift_s));
        // A delay within the jitter is no queue, and one of twice the jitter is all queue.
        let excess_s = (sample_s - *base_s).max(0.0);
        self.queue_s = ((excess_s - jitter_s) * 2.0).clamp(0.0, excess_s.min(most_s));
    }

    /// How long the last ack was queued.
    pub fn queue_s(&self) -> f64 {
        self.queue_s
    }
}
