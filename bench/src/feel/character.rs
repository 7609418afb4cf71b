//! A player on foot.

use std::f32::consts::TAU;
use std::ops::Range;
use std::time::Duration;

use rand::RngExt;
use rand_pcg::Pcg64Mcg;
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Character, CharacterInput, FlatGround, Gait, Look, Surroundings};
use tradelane_voxel::{Blocks, ViewDistance};

use super::avatar::{Avatar, CHANGES_PER_SECOND};

const JUMPS_PER_CHANGE: f64 = 0.15;
/// Beyond this a player heads back, so that all stay in range of each other.
const ROAMING_M: f64 = 25.0;

#[derive(Default)]
pub struct Controls {
    look: Look,
    /// In degrees a second, for yaw and pitch.
    turning: [f32; 2],
    /// Where the stick points, to the right of ahead.
    stick_rad: f32,
}

impl Avatar for Character {
    type Controls = Controls;

    const START_RADIUS_M: f64 = 10.0;
    const KEEPS_APART: bool = false;
    const MIN_RANGE_M: f64 = 2.0;
    const AIM_BOX: [Range<f64>; 3] = [-0.7..0.7, -0.2..2.0, -0.7..0.7];
    const ON_HILLS: (ViewDistance, f64) = (ViewDistance::new(4), 10.0);

    fn context(terrain: Option<&Blocks>) -> Surroundings {
        match terrain {
            Some(blocks) => Surroundings::new(blocks.clone(), Gait::default()),
            None => Surroundings::new(FlatGround::default(), Gait::default()),
        }
    }

    fn start_at(position: DVec3) -> Self {
        Self { position, ..Default::default() }
    }

    fn muzzle(&self) -> DVec3 {
        self.eye()
    }

    /// The stick is always at its edge, in one of eight directions.
    fn input(&self, controls: &mut Controls, centre: DVec3, frame: Duration, rng: &mut Pcg64Mcg) -> CharacterInput {
        let (changes, to_centre) =
            (rng.random_bool(CHANGES_PER_SECOND * frame.as_secs_f64()), (centre - self.position).with_y(0.0));
        if changes {
            controls.turning = [rng.random_range(-120.0..120.0), rng.random_range(-20.0..20.0)];
            let [ahead, right] = controls.look.axes().map(|axis| to_centre.dot(axis) as f32);
            let eighths = match to_centre.length() > ROAMING_M {
                true => (right.atan2(ahead) / TAU * 8.0).round(),
                false => rng.random_range(0..8u8).into(),
            };
            controls.stick_rad = eighths / 8.0 * TAU;
        }
        let [yaw, pitch] = controls.turning.map(|rate| rate * frame.as_secs_f32());
        controls.look = Look {
            yaw_deg: (controls.look.yaw_deg + yaw).rem_euclid(360.0),
            pitch_deg: (controls.look.pitch_deg + pitch).clamp(-60.0, 60.0),
        };
        let ((right, forward), jump) = (controls.stick_rad.sin_cos(), changes && rng.random_bool(JUMPS_PER_CHANGE));
        CharacterInput { forward, right, look: Some(controls.look), jump, ..Default::default() }
    }
}
