//! A ship's height above the ground, and what it is about to hit.
//!
//! A fast ship outruns its chunks, so both also go by the land as it was generated.

use tradelane::Pose;
use tradelane_kit::Ship;
use tradelane_kit::glam::DVec3;
use tradelane_voxel::{BlockPos, Blocks, Hills, Material};

use crate::rules::map::{STATION_RADIUS_M, STATIONS};

/// A cruising ship stops in three seconds, and its pilot needs time to react.
const LOOK_AHEAD_S: f64 = 5.0;
const SAMPLES: u32 = 50;
/// A slower crash costs only a little shield. Sinking to land is slower.
const DANGEROUS_M_PER_S: f64 = 45.0;
/// Nearer to the ground than this, the chunks are asked, which have trees and what players have built.
const CHUNKS_WITHIN_M: f64 = 48.0;

/// What a ship will hit within a few seconds, if it flies on as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hazard {
    /// The land.
    Ground,
    /// A station.
    Station,
}

fn height_over(land: &Hills, position: DVec3) -> f64 {
    position.y - f64::from(land.surface(BlockPos::containing(position.with_y(0.0))).y) - Ship::RADIUS_M
}

/// From the bottom of a ship to the ground below it.
pub(super) fn altitude_m(position: DVec3, land: &Hills, blocks: &Blocks) -> f64 {
    let hit = blocks.cast_ray(position, DVec3::NEG_Y * CHUNKS_WITHIN_M, Material::is_solid);
    hit.map_or_else(|| height_over(land, position), |hit| hit.distance_m - Ship::RADIUS_M).max(0.0)
}

pub(super) fn hazard_ahead(ship: &Pose, land: &Hills) -> Option<Hazard> {
    (ship.velocity.length() > DANGEROUS_M_PER_S).then_some(())?;
    let ahead = |sample| ship.position + ship.velocity * LOOK_AHEAD_S * f64::from(sample) / f64::from(SAMPLES);
    (1..=SAMPLES).map(ahead).find_map(|place| {
        let is_in_station = STATIONS.iter().any(|centre| centre.distance(place) < STATION_RADIUS_M + Ship::RADIUS_M);
        is_in_station.then_some(Hazard::Station).or((height_over(land, place) < 0.0).then_some(Hazard::Ground))
    })
}
