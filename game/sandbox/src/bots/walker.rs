//! The `walk` script.

use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tradelane_kit::glam::DVec3;
use tradelane_kit::{CharacterInput, Look};

use crate::rules::town::Town;

const CHANGES_PER_SECOND: f64 = 2.0;
/// This far from its town a walker heads back, so that players keep meeting.
const ROAMING_M: f64 = 110.0;

pub struct Walker {
    rng: Pcg64Mcg,
    yaw_deg: f64,
    turn_deg_per_s: f64,
    sidestep: f32,
}

impl Walker {
    pub fn new(seed: u64) -> Self {
        let mut rng = Pcg64Mcg::seed_from_u64(seed);
        Self { yaw_deg: rng.random_range(0.0..360.0), rng, turn_deg_per_s: 0.0, sidestep: 0.0 }
    }

    pub fn input(&mut self, position: DVec3, tick: Duration) -> CharacterInput {
        let changes_mind = self.rng.random::<f64>() < CHANGES_PER_SECOND * tick.as_secs_f64();
        if changes_mind {
            self.turn_deg_per_s = self.rng.random_range(-90.0..90.0);
            self.sidestep = [-1.0, 0.0, 0.0, 1.0][self.rng.random_range(0..4)];
            let away = position - Town::nearest(position).centre();
            if away.length() > ROAMING_M {
                self.yaw_deg = away.x.atan2(away.z).to_degrees();
            }
        }
        self.yaw_deg = (self.yaw_deg + self.turn_deg_per_s * tick.as_secs_f64()) % 360.0;
        let look = Some(Look { yaw_deg: self.yaw_deg as f32, pitch_deg: 0.0 });
        let jump = changes_mind && self.rng.random_bool(0.1);
        CharacterInput { forward: 1.0, right: self.sidestep, look, jump, ..Default::default() }
    }
}
