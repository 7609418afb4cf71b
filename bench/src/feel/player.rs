//! The hands of one player.

use std::f32::consts::TAU;
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tradelane_kit::glam::DVec3;
use tradelane_kit::{CharacterInput, Look};

const CHANGES_PER_SECOND: f64 = 2.0;
const SHOTS_PER_SECOND: f64 = 2.0;
const JUMPS_PER_CHANGE: f64 = 0.15;
/// Beyond this a player heads back, so that all stay in range of each other.
const ROAMING_M: f64 = 25.0;

pub struct Player {
    pub rng: Pcg64Mcg,
    look: Look,
    /// In degrees a second, for yaw and pitch.
    turning: [f32; 2],
    /// Where the stick points, to the right of ahead.
    stick_rad: f32,
}

impl Player {
    pub fn new(seed: u64) -> Self {
        Self { rng: Pcg64Mcg::seed_from_u64(seed), look: Look::default(), turning: [0.0; 2], stick_rad: 0.0 }
    }

    /// For one frame. The stick is always at its edge, in one of eight directions.
    pub fn input(&mut self, from_centre: DVec3, frame: Duration) -> CharacterInput {
        let changes = self.rng.random_bool(CHANGES_PER_SECOND * frame.as_secs_f64());
        if changes {
            self.turning = [self.rng.random_range(-120.0..120.0), self.rng.random_range(-20.0..20.0)];
            let [ahead, right] = self.look.axes().map(|axis| -from_centre.dot(axis) as f32);
            let eighths = match from_centre.length() > ROAMING_M {
                true => (right.atan2(ahead) / TAU * 8.0).round(),
                false => self.rng.random_range(0..8u8).into(),
            };
            self.stick_rad = eighths / 8.0 * TAU;
        }
        let [yaw, pitch] = self.turning.map(|rate| rate * frame.as_secs_f32());
        self.look = Look {
            yaw_deg: (self.look.yaw_deg + yaw).rem_euclid(360.0),
            pitch_deg: (self.look.pitch_deg + pitch).clamp(-60.0, 60.0),
        };
        let ((right, forward), jump) = (self.stick_rad.sin_cos(), changes && self.rng.random_bool(JUMPS_PER_CHANGE));
        CharacterInput { forward, right, look: Some(self.look), jump, ..Default::default() }
    }

    pub fn wants_to_shoot(&mut self, frame: Duration) -> bool {
        self.rng.random_bool(SHOTS_PER_SECOND * frame.as_secs_f64())
    }
}
