//! A player in a ship.

use std::ops::Range;
use std::time::Duration;

use rand::RngExt;
use rand_pcg::Pcg64Mcg;
use tradelane::{Pose, Volume};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Ship, ShipInput, Space};
use tradelane_voxel::{Blocks, ViewDistance};

use super::avatar::{Avatar, CHANGES_PER_SECOND};

/// The chances that a change of the controls starts a spell of cruise, and that it ends one.
const CRUISE_STARTS: f64 = 0.04;
const CRUISE_ENDS: f64 = 0.06;
/// Beyond this distance a player steers back. Turning at cruise takes the ship about as far again.
const ROAMING_M: f64 = 1500.0;

/// At full throttle, with each axis anywhere in its range.
pub fn random_stick(rng: &mut Pcg64Mcg) -> ShipInput {
    let [pitch, yaw, roll, right, up] = [(); 5].map(|()| rng.random_range(-1.0..1.0));
    ShipInput { pitch, yaw, roll, right, up, throttle: 1.0, ..ShipInput::default() }
}

impl Avatar for Ship {
    type Controls = ShipInput;

    const START_RADIUS_M: f64 = 5000.0;
    const KEEPS_APART: bool = true;
    const MIN_RANGE_M: f64 = 3.0 * Ship::RADIUS_M;
    const AIM_BOX: [Range<f64>; 3] = [-4.5..4.5, -4.5..4.5, -4.5..4.5];
    const ON_HILLS: (ViewDistance, f64) = (ViewDistance::new(2), 90.0);

    fn context(terrain: Option<&Blocks>) -> Space {
        terrain.map_or_else(|| Space::new(Vec::<Volume>::new()), |blocks| Space::new(blocks.clone()))
    }

    /// The ship stays level, so that it neither crashes nor leaves the terrain behind.
    fn adapt_to_hills(input: ShipInput) -> ShipInput {
        ShipInput { pitch: 0.0, roll: 0.0, up: 0.0, ..input }
    }

    fn start_at(position: DVec3) -> Self {
        Self::at(Pose::at(position))
    }

    fn muzzle(&self) -> DVec3 {
        self.pose.position + self.ahead() * Self::RADIUS_M
    }

    fn input(&self, held: &mut ShipInput, centre: DVec3, frame: Duration, rng: &mut Pcg64Mcg) -> ShipInput {
        if rng.random_bool(CHANGES_PER_SECOND * frame.as_secs_f64()) {
            let cruise = held.cruise != rng.random_bool(if held.cruise { CRUISE_ENDS } else { CRUISE_STARTS });
            *held = ShipInput { cruise, ..random_stick(rng) };
            if self.pose.position.distance(centre) > ROAMING_M {
                let back = self.steer_to(centre);
                (held.pitch, held.yaw) = (back.pitch, back.yaw);
            }
        }
        *held
    }
}
