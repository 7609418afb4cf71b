//! What never moves: the spawn, two stations, and the lanes that lead to them.

use tradelane::Volume;
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Gait, Handling, Space, Surroundings, TradeLane};
use tradelane_voxel::{BlockPos, Blocks};

/// Nobody digs or builds this near to the spawn.
pub const PROTECTED_M: f64 = 12.0;
/// Three chests and a bookshelf that anyone can use.
pub const MARKET: [BlockPos; 4] =
    [BlockPos::new(-4, 0, 9), BlockPos::new(-1, 0, 9), BlockPos::new(2, 0, 9), BlockPos::new(5, 0, 9)];
pub const STATION_RADIUS_M: f64 = 200.0;
/// The first is 41 km above the spawn, and the second 250 km from the first.
pub const STATIONS: [DVec3; 2] = [DVec3::new(0.0, 40_900.0, -600.0), DVec3::new(250_000.0, 40_900.0, -600.0)];
const GROUND_GATE: DVec3 = DVec3::new(0.0, 600.0, -600.0);
/// From a station's centre to a gate. A ship that leaves a lane stops well short of the berths.
const GATE_OFFSET_M: f64 = 900.0;

pub fn surroundings(blocks: &Blocks, gait: Gait) -> Surroundings {
    Surroundings::new(blocks.clone(), gait)
}

pub fn space(blocks: &Blocks, handling: Handling) -> Space {
    let stations = STATIONS.map(|centre| Volume::Ball { centre: centre.into(), radius: STATION_RADIUS_M });
    let ([near, far], outwards) = (STATIONS, DVec3::X * GATE_OFFSET_M);
    let lanes = [[GROUND_GATE, near - DVec3::Y * GATE_OFFSET_M], [near + outwards, far - outwards]];
    Space { lanes: lanes.map(TradeLane::between).into(), handling, ..Space::new((blocks.clone(), stations.to_vec())) }
}
