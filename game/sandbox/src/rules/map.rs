//! The static map: the land, two stations, and the lanes that lead to them.

use std::time::Duration;

use tradelane::{Pose, Replicate, Volume};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Gait, Handling, Space, Surroundings, TradeLane};
use tradelane_voxel::{Blocks, Hills, Material};

use super::blocks::KINDS;
use super::town::Town;

/// The radius of a station, which is a sphere.
pub const STATION_RADIUS_M: f64 = 200.0;
/// The stations' centres. The first is 41 km above the spawn, and the second 250 km from the first.
pub const STATIONS: [DVec3; 2] = [DVec3::new(0.0, 40_900.0, -600.0), DVec3::new(250_000.0, 40_900.0, -600.0)];
/// What the [`STATIONS`] are called.
pub const STATION_NAMES: [&str; 2] = ["Highport", "Farside"];
const GROUND_GATE: DVec3 = DVec3::new(0.0, 600.0, -600.0);
/// The distance from a station's centre to a gate. A ship that leaves a lane stops well short of the berths.
const GATE_OFFSET_M: f64 = 900.0;
/// From this height a station is nearer than the ground.
pub const SPACE_FROM_M: f64 = 21_000.0;
/// The length of a day, on the world's clock.
pub const DAY: Duration = Duration::from_secs(24 * 60);
const FIRST_HOUR: f64 = 8.0;
/// A ship has landed if it is this near to the ground below it, and this slow. From the ground it must be in reach to board again.
const LANDED_M: f64 = 0.75 * super::BOARDING_REACH_M;
const LANDED_M_PER_S: f64 = 10.0;

/// The settings that tell clients the land's seed, so that they can show land that they have not been sent.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct LandSeed(pub u64);

/// The land of a world.
pub fn generator(seed: u64) -> Hills {
    Hills::new(KINDS.hills, seed).with_clearings(Town::RADIUS_M, Town::SPACING_M)
}

/// The time of day, from 0 to 24, at a reading of the world's clock.
pub fn hour_at(clock: Duration) -> f64 {
    (FIRST_HOUR + clock.div_duration_f64(DAY) * 24.0) % 24.0
}

/// The point on the ground below a landed ship, where its crew gets out. `None` if the ship has not landed.
pub fn landing_place(ship: &Pose, blocks: &Blocks) -> Option<DVec3> {
    let is_slow = ship.velocity.length() <= LANDED_M_PER_S;
    let hit = blocks.cast_ray(ship.position, DVec3::NEG_Y * LANDED_M, Material::is_solid).filter(|_| is_slow)?;
    Some(hit.at.bounds().centre().with_y(ship.position.y - hit.distance_m))
}

/// The trade lanes: from above the spawn to the first station, and from the first station to the second.
pub fn lanes() -> [TradeLane; 2] {
    let ([near, far], outwards) = (STATIONS, DVec3::X * GATE_OFFSET_M);
    [[GROUND_GATE, near - DVec3::Y * GATE_OFFSET_M], [near + outwards, far - outwards]].map(TradeLane::between)
}

pub fn surroundings(blocks: &Blocks, gait: Gait) -> Surroundings {
    Surroundings::new(blocks.clone(), gait)
}

pub fn space(blocks: &Blocks, handling: Handling) -> Space {
    let stations = STATIONS.map(|centre| Volume::Ball { centre: centre.into(), radius: STATION_RADIUS_M });
    Space { lanes: lanes().into(), handling, ..Space::new((blocks.clone(), stations.to_vec())) }
}
