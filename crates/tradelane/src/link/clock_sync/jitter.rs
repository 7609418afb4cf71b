//! How long to allow for a stream of packets, any one of which will do.
//!
//! A *transit* is a reading of the receiver's clock less one of the sender's. Its usual *level* is taken from the
//! last few packets, so that it follows a drifting clock or a new route at once. How far packets stray from the
//! level is learned over much longer, as it is the rare ones that matter.

use std::time::Duration;

use super::samples::Samples;
use crate::base::{Time, nanos};
use crate::link::loss_bursts::Loss;

const LEVEL_SAMPLES: usize = 21;
/// High, so that it stays with the usual packets where some overtake the rest.
const LEVEL_PERCENTILE: usize = 75;
/// It falls no faster than the median of this many, since a run of fast packets is no new route.
const FLOOR_SAMPLES: usize = 64;
/// Until the level is from this many, a stray would be its error rather than the packet's.
const SETTLING_SAMPLES: u8 = 8;
/// Strays are counted by the millisecond, from this many below the level.
const EARLIEST_MS: usize = 160;
const BINS: usize = 768;
const MEMORY: Duration = Duration::from_secs(10);
/// How many packets a link's figure for loss is worth.
const LOSS_SAMPLES: f32 = 256.0;

/// The stream, and what a miss is worth.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    /// Between packets.
    pub interval: Duration,
    /// The first packet that can serve leaves up to this much after it is needed.
    pub wait: Duration,
    pub loss: Loss,
    /// The chance of a miss that is as bad as a margin of 100 ms. A margin twice as long is eight times as bad, so
    /// a good link gets a wide berth, which also covers faults that come in runs.
    pub price: f32,
}

pub(super) struct JitterEstimator {
    recent: Samples<LEVEL_SAMPLES>,
    floor: Samples<FLOOR_SAMPLES>,
    since_forgotten: u8,
    strays: Box<[f32; BINS]>,
    /// With less noise than the link's own figure, since each point of loss moves the margin by several ms.
    steady_loss: f32,
    /// Beyond the level.
    margin_nanos: i64,
}

impl Default for JitterEstimator {
    fn default() -> Self {
        Self {
            recent: Samples::default(),
            floor: Samples::default(),
            since_forgotten: 0,
            strays: Box::new([0.0; _]),
            steady_loss: 0.0,
            margin_nanos: 0,
        }
    }
}

impl JitterEstimator {
    pub fn add(&mut self, at: Time, transit: i64) {
        let stray_ms = transit.saturating_sub(self.level().unwrap_or(transit)).saturating_add(500_000) / 1_000_000;
        self.strays[(stray_ms + EARLIEST_MS as i64).clamp(0, BINS as i64 - 1) as usize] +=
            f32::from(self.since_forgotten >= SETTLING_SAMPLES);
        self.since_forgotten = self.since_forgotten.saturating_add(1);
        self.recent.add(at, transit);
        self.floor.add(at, transit);
    }

    pub fn forget_level(&mut self) {
        (self.recent, self.floor, self.since_forgotten) = Default::default();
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

    /// Works out the margin anew. `elapsed` is since the last time.
    pub fn review(&mut self, elapsed: Duration, Demand { interval, wait, loss, price }: Demand) {
        let Loss { share: loss, again } = loss;
        let (kept, noise) =
            ((-elapsed.div_duration_f32(MEMORY)).exp(), 2.0 * (loss * (1.0 - loss) / LOSS_SAMPLES).sqrt());
        self.steady_loss = (loss + (self.steady_loss - loss) * kept).max(loss - noise).min(loss + noise.min(loss));
        let total: f32 = self.strays.iter().sum();
        if total <= 0.0 {
            self.margin_nanos = nanos(wait);
            return;
        }
        // A long wait is added on, so that a slow tick or frame needs no more bins.
        let in_ms = |span: Duration| (span.as_secs_f32() * 1000.0).round().max(1.0) as usize;
        let spread = wait.min(Duration::from_millis(100));
        let (interval_ms, spread_ms) = (in_ms(interval), in_ms(spread));

        // By bin, the chance that no packet has come in time, and that besides the first of them was lost.
        let (loss, again) = (self.steady_loss, again.max(self.steady_loss));
        let after_arrival = loss * (1.0 - again) / (1.0 - loss).max(1e-6);
        let (mut chances, mut come, mut over_waits) = ([[1.0, loss]; BINS], 0.0, spread_ms as f32);
        let mut best = (f32::INFINITY, 0);
        for bin in 0..BINS {
            come += self.strays[bin];
            let earlier = |by: usize| bin.checked_sub(by).map_or([1.0, loss], |earlier| chances[earlier]);
            let [rest_missed, next_lost] = earlier(interval_ms);
            let lost = next_lost * again + (rest_missed - next_lost) * after_arrival;
            let missed = lost + (rest_missed - lost) * (1.0 - come / total);
            over_waits += missed - earlier(spread_ms)[0];
            chances[bin] = [missed, lost];
            let cost = over_waits / spread_ms as f32 + price * (bin.saturating_sub(EARLIEST_MS) as f32 / 100.0).powi(3);
            best = if cost < best.0 { (cost, bin) } else { best };
        }
        self.margin_nanos = (best.1 as i64 + 1 - EARLIEST_MS as i64) * 1_000_000 + nanos(wait - spread);
        // With no news, what was known stays.
        if total * kept > 1.0 {
            self.strays.iter_mut().for_each(|count| *count = if *count > 1e-6 { *count * kept } else { 0.0 });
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
