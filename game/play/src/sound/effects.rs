//! Synthesised sound effects, each a pitch sweep mixed with filtered noise.

use std::f32::consts::TAU;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::mixing::RATE;

pub struct Recipe {
    seconds: f32,
    /// The pitch at the start and at the end.
    pitch_hz: [f32; 2],
    /// The share of the sound that is noise, and the noise's cutoff in hertz.
    noise: (f32, f32),
    /// The peak amplitude.
    peak: f32,
}

const fn recipe(seconds: f32, pitch_hz: [f32; 2], noise: (f32, f32), peak: f32) -> Recipe {
    Recipe { seconds, pitch_hz, noise, peak }
}

pub const RECIPES: [(&str, Recipe); 14] = [
    ("step", recipe(0.11, [110.0, 60.0], (0.75, 1100.0), 0.3)),
    ("jump", recipe(0.12, [140.0, 210.0], (0.7, 1500.0), 0.25)),
    ("land", recipe(0.2, [100.0, 45.0], (0.55, 700.0), 0.45)),
    ("dig", recipe(0.24, [170.0, 70.0], (0.8, 2200.0), 0.7)),
    ("place", recipe(0.14, [260.0, 130.0], (0.35, 1400.0), 0.65)),
    ("open", recipe(0.35, [150.0, 320.0], (0.25, 900.0), 0.5)),
    ("hurt", recipe(0.28, [330.0, 130.0], (0.25, 1200.0), 0.7)),
    ("pick_up", recipe(0.14, [620.0, 1250.0], (0.0, 100.0), 0.35)),
    ("bump", recipe(0.5, [90.0, 38.0], (0.6, 600.0), 0.8)),
    ("gun", recipe(0.16, [1500.0, 280.0], (0.12, 5000.0), 0.35)),
    ("launcher", recipe(0.55, [300.0, 70.0], (0.6, 1800.0), 0.6)),
    ("wreck", recipe(1.8, [70.0, 25.0], (0.85, 450.0), 0.95)),
    ("scored", recipe(0.08, [1900.0, 1750.0], (0.05, 6000.0), 0.35)),
    ("chat", recipe(0.18, [880.0, 880.0], (0.0, 100.0), 0.25)),
];

/// White noise through a one-pole low-pass filter.
pub struct LowPassNoise {
    rng: Pcg64Mcg,
    last: f32,
}

impl LowPassNoise {
    pub fn new() -> Self {
        Self { rng: Pcg64Mcg::seed_from_u64(1), last: 0.0 }
    }

    /// The next sample, scaled to be about as loud at any cutoff.
    pub fn next(&mut self, up_to_hz: f32) -> f32 {
        let share = 1.0 - (-TAU * up_to_hz / RATE.get() as f32).exp();
        self.last += share * (self.rng.random_range(-1.0..1.0) - self.last);
        self.last / share.sqrt()
    }
}

impl Recipe {
    pub fn samples(&self) -> Vec<f32> {
        let (rate, [from, to], (noise, up_to_hz)) = (RATE.get() as f32, self.pitch_hz, self.noise);
        let (count, mut low_pass, mut phase) = ((self.seconds * rate) as usize, LowPassNoise::new(), 0.0f32);
        let sample = |place: usize| {
            let share = place as f32 / count as f32;
            phase += TAU * from * (to / from).powf(share) / rate;
            let envelope = (place as f32 / (0.004 * rate)).min(1.0) * (1.0 - share).powi(2);
            envelope
                * ((phase.sin() + 0.3 * (2.0 * phase).sin()) * (1.0 - noise) + 2.0 * low_pass.next(up_to_hz) * noise)
        };
        let raw: Vec<_> = (0..count).map(sample).collect();
        let highest = raw.iter().fold(0.0, |most: f32, sample| most.max(sample.abs()));
        raw.into_iter().map(|sample| sample * self.peak / highest).collect()
    }
}
