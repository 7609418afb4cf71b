//! The audio mixer: volumes, distance attenuation and stereo panning.

use std::f32::consts::{FRAC_PI_4, SQRT_2, TAU};
use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use bevy::prelude::*;
use rodio::buffer::SamplesBuffer;
use rodio::mixer::Mixer;
use rodio::source::ChannelVolume;
use rodio::{ChannelCount, SampleRate, Source};
use tradelane_kit::Sound;

use super::effects::{LowPassNoise, RECIPES};
use super::music::music;

pub const RATE: SampleRate = NonZero::new(44_100).unwrap();
const MONO: ChannelCount = NonZero::new(1).unwrap();
/// A sound is at full volume within this distance.
const NEAR_M: f32 = 3.0;
/// Playback speeds, used in turn so that repeated sounds such as footsteps vary.
const SPEEDS: [f32; 5] = [1.0, 0.94, 1.05, 0.97, 1.08];

/// A parameter that the game sets, and that the audio thread follows smoothly to avoid clicks.
#[derive(Clone, Default)]
struct SmoothedParam(Arc<AtomicU32>);

impl SmoothedParam {
    fn set(&self, value: f32) {
        self.0.store(value.to_bits(), Ordering::Relaxed);
    }

    fn follow(&self) -> impl Iterator<Item = f32> + use<> {
        let param = self.clone();
        std::iter::successors(Some(0.0), move |last: &f32| {
            Some(last.lerp(f32::from_bits(param.0.load(Ordering::Relaxed)), 0.001))
        })
    }
}

struct Endless<I>(I);

impl<I: Iterator<Item = f32>> Iterator for Endless<I> {
    type Item = f32;

    fn next(&mut self) -> Option<f32> {
        self.0.next()
    }
}

impl<I: Iterator<Item = f32>> Source for Endless<I> {
    fn current_span_len(&self) -> Option<usize> {
        None
    }

    fn channels(&self) -> ChannelCount {
        MONO
    }

    fn sample_rate(&self) -> SampleRate {
        RATE
    }

    fn total_duration(&self) -> Option<Duration> {
        None
    }
}

#[derive(Resource)]
pub struct SoundMixer {
    mixer: Mixer,
    sounds: Vec<(&'static str, SamplesBuffer)>,
    effects_gain: f32,
    music_gain: SmoothedParam,
    engine_gain: SmoothedParam,
    engine_hz: SmoothedParam,
    played: usize,
}

impl SoundMixer {
    pub fn new(mixer: Mixer) -> Self {
        let [music_gain, engine_gain, engine_hz] = [(); 3].map(|()| SmoothedParam::default());
        let (mut phase, mut low_pass) = (0.0f32, LowPassNoise::new());
        let engine = engine_hz.follow().map(move |pitch_hz| {
            phase = (phase + TAU * pitch_hz / RATE.get() as f32) % TAU;
            0.5 * phase.sin() + 0.2 * (3.0 * phase).sin() + low_pass.next(50.0 + pitch_hz * 4.0)
        });
        mixer.add(Endless(music().zip(music_gain.follow()).map(|(sample, gain)| sample * gain)));
        mixer.add(Endless(engine.zip(engine_gain.follow()).map(|(sample, gain)| sample * gain)));
        let sounds =
            RECIPES.iter().map(|(name, recipe)| (*name, SamplesBuffer::new(MONO, RATE, recipe.samples()))).collect();
        Self { mixer, sounds, effects_gain: 0.0, music_gain, engine_gain, engine_hz, played: 0 }
    }

    pub fn set_volumes(&mut self, music_percent: u8, effects_percent: u8) {
        // Squaring makes the sliders sound roughly even.
        let [music, effects] = [music_percent, effects_percent].map(|percent| (f32::from(percent) / 100.0).powi(2));
        self.music_gain.set(music);
        self.effects_gain = effects;
    }

    /// Sets the engine's sound from the ship's speed, which is `None` if the player flies no ship.
    pub fn set_engine(&self, speed_m_per_s: Option<f32>) {
        let effort = speed_m_per_s.map(|speed| speed / (speed + 150.0));
        self.engine_gain.set(effort.map_or(0.0, |effort| 0.06 + 0.16 * effort) * self.effects_gain);
        self.engine_hz.set(42.0 + 70.0 * effort.unwrap_or(0.0));
    }

    /// `way` leads from the listener to the sound, with x to the right. A name that is not known is silent.
    pub fn play(&mut self, name: &str, way: Vec3) {
        let beyond = ((way.length() - NEAR_M) / (Sound::RANGE_M as f32 - NEAR_M)).clamp(0.0, 1.0);
        let gain = self.effects_gain * (1.0 - beyond).powi(2);
        let Some((_, sound)) = self.sounds.iter().find(|(known, _)| *known == name && gain > 0.0) else { return };
        let (right, left) = (FRAC_PI_4 * (1.0 + 0.7 * way.x / way.length().max(1.0))).sin_cos();
        self.played += 1;
        let varied = sound.clone().speed(SPEEDS[self.played % SPEEDS.len()]);
        self.mixer.add(ChannelVolume::new(varied, [left, right].map(|ear| (ear * SQRT_2).min(1.0) * gain).into()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The highest sample in each ear over two seconds.
    fn peaks([music, effects]: [u8; 2], act: impl FnOnce(&mut SoundMixer)) -> Vec2 {
        let (mixer, mut output) = rodio::mixer::mixer(NonZero::new(2).unwrap(), RATE);
        let mut sound_mixer = SoundMixer::new(mixer);
        sound_mixer.set_volumes(music, effects);
        act(&mut sound_mixer);
        (0..2 * RATE.get())
            .map(|_| Vec2::from([(); 2].map(|()| output.next().unwrap())).abs())
            .fold(Vec2::ZERO, Vec2::max)
    }

    #[test]
    fn a_sound_is_clear_at_3_blocks_fades_by_40_and_comes_from_its_side() {
        for (name, _) in &RECIPES {
            let at = |way| peaks([0, 100], |sound_mixer| sound_mixer.play(name, way));
            let [close, three, twenty, nearly, forty] =
                [0.0, 3.0, 20.0, 38.0, 40.0].map(|metres| at(Vec3::NEG_Z * metres).x);
            assert!(three == close && three > 0.2, "{name}: {three}");
            assert!(twenty < three / 2.0 && nearly > 0.0 && nearly < three / 100.0 && forty == 0.0, "{name}");
            let from_the_right = at(Vec3::X * 3.0);
            assert!(from_the_right.y > 2.0 * from_the_right.x, "{name}: {from_the_right}");
        }
    }

    #[test]
    fn music_and_effects_have_volumes_of_their_own() {
        let noise = |sound_mixer: &mut SoundMixer| {
            sound_mixer.play("dig", Vec3::ZERO);
            sound_mixer.set_engine(Some(80.0));
        };
        assert_eq!([peaks([0, 0], noise), peaks([0, 100], |_| {})], [Vec2::ZERO; 2]);
        assert_eq!(peaks([100, 0], noise), peaks([100, 100], |_| {}));
        assert!(
            peaks([100, 0], |_| {}).x > 0.1
                && peaks([0, 100], |sound_mixer| sound_mixer.set_engine(Some(80.0))).x > 0.1
        );
        assert!(music().take(60 * RATE.get() as usize).all(|sample| sample.abs() < 0.7));
    }
}
