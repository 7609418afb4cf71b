//! Endless slow music: soft chords, with a few bell-like notes of the same scale.

use std::f32::consts::TAU;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::mixing::RATE;

const BEAT: u32 = RATE.get() * 3 / 4;
const BEATS_PER_CHORD: u32 = 8;
/// In semitones above the A of 110 Hz.
const CHORDS: [[u8; 3]; 4] = [[3, 10, 19], [0, 7, 15], [8, 15, 24], [10, 17, 26]];
const SCALE: [u8; 7] = [24, 27, 29, 31, 34, 36, 39];

struct Note {
    step_rad: f32,
    phase: f32,
    /// The envelope is the difference of two exponential decays. The quicker decay shapes the attack.
    levels: [f32; 2],
    kept: [f32; 2],
}

impl Note {
    fn new(semitones: u8, loudness: f32, [onset_s, fade_s]: [f32; 2]) -> Self {
        let (rate, pitch_hz) = (RATE.get() as f32, 110.0 * (f32::from(semitones) / 12.0).exp2());
        Self {
            step_rad: TAU * pitch_hz / rate,
            phase: 0.0,
            levels: [loudness; 2],
            kept: [onset_s, fade_s].map(|time| (-1.0 / (time * rate)).exp()),
        }
    }

    fn next(&mut self) -> f32 {
        (self.phase, self.levels) =
            ((self.phase + self.step_rad) % TAU, [0, 1].map(|part| self.levels[part] * self.kept[part]));
        let sin = self.phase.sin();
        (self.levels[1] - self.levels[0]) * sin * (1.2 - 0.4 * sin * sin)
    }
}

pub fn music() -> impl Iterator<Item = f32> {
    let (mut rng, mut notes, mut degree) = (Pcg64Mcg::seed_from_u64(7), Vec::<Note>::new(), 2usize);
    (0..BEAT * BEATS_PER_CHORD * CHORDS.len() as u32).cycle().map(move |sample| {
        if sample % (BEAT * BEATS_PER_CHORD) == 0 {
            notes.extend(
                CHORDS[(sample / BEAT / BEATS_PER_CHORD) as usize].map(|pitch| Note::new(pitch, 0.4, [1.3, 2.4])),
            );
        }
        if sample % BEAT == 0 {
            notes.retain(|note| note.levels[1] > 1e-3);
            degree = (degree + rng.random_range(0..5)).saturating_sub(2).min(SCALE.len() - 1);
            notes.extend(rng.random_bool(0.55).then(|| Note::new(SCALE[degree], 0.13, [0.008, 0.7])));
        }
        notes.iter_mut().map(Note::next).sum()
    })
}
