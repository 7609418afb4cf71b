//! Round-trip time (RTT) estimation: the usual round trip, and its variation.

use std::time::Duration;

/// About two seconds' worth.
const SAMPLES: usize = 128;
/// A packet whose round trip is under this percentage of the 90th percentile counts as having overtaken the rest.
const OVERTAKING_PERCENT: u64 = 70;
/// The least reordering window. Without it, a perfectly steady link would have packets overdue by a tiny margin.
const LEAST_REORDERING: Duration = Duration::from_millis(5);

pub(super) struct RoundTrip {
    /// A ring buffer, in microseconds.
    samples: [u32; SAMPLES],
    count: usize,
    /// For how many more samples the ring buffer holds a packet that was overtaken.
    reordered_for: usize,
    /// Smoothed as in RFC 6298, in microseconds.
    mean: u32,
    deviation: u32,
}

impl Default for RoundTrip {
    fn default() -> Self {
        Self { samples: [0; _], count: 0, reordered_for: 0, mean: 0, deviation: 0 }
    }
}

impl RoundTrip {
    /// `was_overtaken` says that a packet which was sent after this one has been timed already.
    pub fn add(&mut self, sample: Duration, was_overtaken: bool) {
        self.reordered_for = if was_overtaken { SAMPLES } else { self.reordered_for.saturating_sub(1) };
        let micros = sample.as_micros().min(1 << 27) as u32;
        (self.mean, self.deviation) = match self.count {
            0 => (micros, micros / 4),
            _ => ((self.mean * 15 + micros) / 16, (self.deviation * 15 + self.mean.abs_diff(micros)) / 16),
        };
        self.samples[self.count % SAMPLES] = micros;
        self.count = self.count.checked_add(1).unwrap_or(SAMPLES);
    }

    /// The median of the packets that overtook no others.
    pub fn usual(&self) -> Duration {
        let mut samples = self.samples;
        let samples = &mut samples[..self.count.clamp(1, SAMPLES)];
        samples.sort_unstable();
        let slow = u64::from(samples[samples.len() * 9 / 10]);
        let overtakers = samples.partition_point(|&sample| u64::from(sample) * 100 < slow * OVERTAKING_PERCENT);
        let first = if self.reordered_for > 0 { overtakers } else { 0 };
        Duration::from_micros(samples[first.midpoint(samples.len())].into())
    }

    /// A round trip that hardly any packet exceeds.
    pub fn worst(&self) -> Duration {
        Duration::from_micros((self.mean + self.deviation * 6).into())
    }

    /// The reordering window: how long after a later packet an earlier one may still arrive.
    pub fn reordering(&self) -> Duration {
        Duration::from_micros((self.deviation * 3).into()).max(LEAST_REORDERING)
    }
}
