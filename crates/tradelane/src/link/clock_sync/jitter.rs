//! Sizing a jitter buffer: the margin to allow for a redundant stream, where any later packet can replace a lost one.
//!
//! A *transit* is a packet's arrival time on the receiver's clock less its send time on the sender's. The *level* is
//! the usual transit. It is taken from the last few packets, so that it follows a drifting clock or a new route at
//! once. Packets' deviations from the level are learned over much longer, as it is the rare ones that matter.

use std::time::Duration;

use super::samples::Samples;
use crate::base::{Time, nanos};
use crate::link::loss_bursts::Loss;

const LEVEL_SAMPLES: usize = 21;
/// A high percentile, so that the level stays with the usual packets when some overtake the rest.
const LEVEL_PERCENTILE: usize = 75;
/// The level is at least the median of this many samples, since a short run of fast packets is no new route.
const FLOOR_SAMPLES: usize = 64;
/// Deviations are counted only once the level has this many samples. Earlier ones would measure the level's own error.
const SETTLING_SAMPLES: u8 = 8;
/// The histogram of deviations has a bin for each millisecond, starting this many below the level.
const EARLIEST_MS: usize = 160;
const BINS: usize = 768;
const MEMORY: Duration = Duration::from_secs(10);
/// The sample size that is assumed for the link's measured loss, to estimate that figure's noise.
const LOSS_SAMPLES: f32 = 256.0;

/// The stream's timing and loss, and the price of a margin.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    /// The time between packets.
    pub interval: Duration,
    /// The longest wait from when data is ready until the first packet that carries it.
    pub wait: Duration,
    pub loss: Loss,
    /// The chance of a miss that is as bad as a margin of 100 ms. The cost grows with the cube of the margin, so a good
    /// link gets a generous margin cheaply, which also covers faults that come in runs.
    pub price: f32,
}

pub(super) struct JitterEstimator {
    recent: Samples<LEVEL_SAMPLES>,
    floor: Samples<FLOOR_SAMPLES>,
    samples_since_reset: u8,
    deviations: Box<[f32; BINS]>,
    /// The link's loss, smoothed further, since each percentage point of loss moves the margin by several ms.
    steady_loss: f32,
    margin_nanos: i64,
}

impl Default for JitterEstimator {
    fn default() -> Self {
        Self {
            recent: Samples::default(),
            floor: Samples::default(),
            samples_since_reset: 0,
            deviations: Box::new([0.0; _]),
            steady_loss: 0.0,
            margin_nanos: 0,
        }
    }
}

impl JitterEstimator {
    pub fn add(&mut self, at: Time, transit: i64) {
        let deviation_ms = transit.saturating_sub(self.level().unwrap_or(transit)).saturating_add(500_000) / 1_000_000;
        self.deviations[(deviation_ms + EARLIEST_MS as i64).clamp(0, BINS as i64 - 1) as usize] +=
            f32::from(self.samples_since_reset >= SETTLING_SAMPLES);
        self.samples_since_reset = self.samples_since_reset.saturating_add(1);
        self.recent.add(at, transit);
        self.floor.add(at, transit);
    }

    pub fn forget_level(&mut self) {
        (self.recent, self.floor, self.samples_since_reset) = Default::default();
    }

    pub fn level(&self) -> Option<i64> {
        self.recent.percentile(LEVEL_PERCENTILE).max(self.floor.percentile(50))
    }

    /// What to allow beyond the level, as of the last review.
    pub fn margin_nanos(&self) -> i64 {
        self.margin_nanos
    }

    pub fn loss(&self) -> f32 {
        self.steady_loss
    }

    /// Picks the margin that minimises the chance of a miss plus the margin's price. `elapsed` is the time since the last review.
    pub fn review(&mut self, elapsed: Duration, Demand { interval, wait, loss, price }: Demand) {
        let Loss { share: loss, again } = loss;
        let (kept, noise) =
            ((-elapsed.div_duration_f32(MEMORY)).exp(), 2.0 * (loss * (1.0 - loss) / LOSS_SAMPLES).sqrt());
        self.steady_loss = (loss + (self.steady_loss - loss) * kept).max(loss - noise).min(loss + noise.min(loss));
        let total: f32 = self.deviations.iter().sum();
        if total <= 0.0 {
            self.margin_nanos = nanos(wait);
            return;
        }
        // The part of a wait beyond 100 ms is added at the end, so that a slow tick or frame needs no more bins.
        let in_ms = |span: Duration| (span.as_secs_f32() * 1000.0).round().max(1.0) as usize;
        let spread = wait.min(Duration::from_millis(100));
        let (interval_ms, spread_ms) = (in_ms(interval), in_ms(spread));

        // `chances[bin]` is the chance that no packet has arrived by that bin's time, and the chance that in addition
        // the first packet was lost. Loss is a two-state Markov chain, in which `again` is the chance of a loss after a
        // loss.
        let (loss, again) = (self.steady_loss, again.max(self.steady_loss));
        let after_arrival = loss * (1.0 - again) / (1.0 - loss).max(1e-6);
        let (mut chances, mut arrived, mut missed_over_waits) = ([[1.0, loss]; BINS], 0.0, spread_ms as f32);
        let mut best = (f32::INFINITY, 0);
        for bin in 0..BINS {
            arrived += self.deviations[bin];
            let earlier = |by: usize| bin.checked_sub(by).map_or([1.0, loss], |earlier| chances[earlier]);
            let [rest_missed, next_lost] = earlier(interval_ms);
            let lost = next_lost * again + (rest_missed - next_lost) * after_arrival;
            let missed = lost + (rest_missed - lost) * (1.0 - arrived / total);
            missed_over_waits += missed - earlier(spread_ms)[0];
            chances[bin] = [missed, lost];
            let cost =
                missed_over_waits / spread_ms as f32 + price * (bin.saturating_sub(EARLIEST_MS) as f32 / 100.0).powi(3);
            best = if cost < best.0 { (cost, bin) } else { best };
        }
        self.margin_nanos = (best.1 as i64 + 1 - EARLIEST_MS as i64) * 1_000_000 + nanos(wait - spread);
        // The histogram stops decaying when it is nearly empty, so that its shape survives a silence.
        if total * kept > 1.0 {
            self.deviations.iter_mut().for_each(|count| *count = if *count > 1e-6 { *count * kept } else { 0.0 });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn margin_ms(loss: Loss) -> i64 {
        let (mut arrivals, interval) = (JitterEstimator::default(), Duration::from_millis(20));
        (0..100).for_each(|_| arrivals.add(Time::ZERO, 5_000_000_000));
        arrivals.review(MEMORY * 100, Demand { interval, wait: Duration::from_millis(10), loss, price: 1e-3 });
        arrivals.margin_nanos() / 1_000_000
    }

    #[test]
    fn another_packet_is_waited_for_while_that_is_worth_its_price() {
        // At half loss, 170 ms makes misses rarer by 0.002 than 150 ms does, at a price of 0.0015. 190 ms saves 0.001
        // more, for 0.0019.
        assert_eq!([0.0, 0.005, 0.5].map(|share| margin_ms(Loss { share, again: 0.0 })), [10, 30, 170]);
        assert_eq!([0.0, 0.8].map(|again| margin_ms(Loss { share: 0.1, again })), [70, 210]);
    }
}
