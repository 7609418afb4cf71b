//! Where a player is, and so which chunks it needs first.

use glam::{DVec3, IVec3};

use crate::limits::MAX_CHUNK_COORDINATE;
use crate::position::{BlockPos, ChunkPos};

/// From this speed up, a player's heading has its full effect on priority.
const FULL_HEADING_M_PER_S: f64 = 4.0;
/// A chunk straight ahead counts as this share nearer, and one behind as this much further.
const HEADING_BIAS: f64 = 0.4;

#[derive(Clone, Copy)]
pub(super) struct Focus {
    pub centre: ChunkPos,
    /// The direction of travel, scaled by speed to a length of at most 1.
    heading: DVec3,
}

impl Focus {
    pub fn new(position: DVec3, velocity: DVec3) -> Self {
        let most = IVec3::splat(MAX_CHUNK_COORDINATE);
        let centre = IVec3::from(BlockPos::containing(position).chunk()).clamp(-most, most).into();
        Self { centre, heading: velocity.normalize_or_zero() * (velocity.length() / FULL_HEADING_M_PER_S).min(1.0) }
    }

    pub fn has_turned_from(self, earlier: Self) -> bool {
        self.heading.distance(earlier.heading) > 0.7
    }

    /// The distance to a chunk, biased by heading, in thousandths of a chunk. Chunks that the player could touch rank
    /// before all others.
    pub fn weighted_distance(self, chunk: ChunkPos) -> i64 {
        let way = IVec3::from(chunk).as_dvec3() - IVec3::from(self.centre).as_dvec3();
        let share = if way.abs().max_element() <= 1.0 { HEADING_BIAS } else { 1.0 };
        ((way.length() - HEADING_BIAS * way.dot(self.heading)) * share * 1000.0) as i64
    }
}
