//! Axis-aligned bounding boxes.

use glam::DVec3;

use crate::position::BlockPos;

/// An axis-aligned bounding box.
#[doc(alias("AABB", "bounding box"))]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    /// Its lowest corner.
    pub min: DVec3,
    /// Its highest corner.
    pub max: DVec3,
}

impl Bounds {
    /// The block at the origin.
    pub const CUBE: Self = Self { min: DVec3::ZERO, max: DVec3::ONE };

    /// From any two opposite corners.
    pub fn new(a: impl Into<[f64; 3]>, b: impl Into<[f64; 3]>) -> Self {
        let (a, b) = (DVec3::from(a.into()), DVec3::from(b.into()));
        Self { min: a.min(b), max: a.max(b) }
    }

    /// The same size, elsewhere.
    #[must_use]
    pub fn moved(self, by: DVec3) -> Self {
        Self { min: self.min + by, max: self.max + by }
    }

    /// Larger by a margin on each side, or smaller by a negative one.
    #[must_use]
    pub fn grown(self, margin_m: f64) -> Self {
        Self { min: self.min - margin_m, max: self.max + margin_m }
    }

    /// The smallest box that contains this one throughout a move.
    #[must_use]
    pub fn swept(self, motion: DVec3) -> Self {
        Self { min: self.min + motion.min(DVec3::ZERO), max: self.max + motion.max(DVec3::ZERO) }
    }

    /// Whether the two share any volume. To touch is not to overlap.
    pub fn overlaps(self, other: Self) -> bool {
        self.min.cmplt(other.max).all() && other.min.cmplt(self.max).all()
    }

    /// Its middle.
    pub fn centre(self) -> DVec3 {
        self.min.midpoint(self.max)
    }

    /// The distance from `point` to the box, in metres, or zero from inside.
    pub fn distance(self, point: DVec3) -> f64 {
        point.distance(point.max(self.min).min(self.max))
    }

    /// The blocks that its corners are in.
    pub fn corners(self) -> [BlockPos; 2] {
        [self.min, self.max].map(BlockPos::containing)
    }
}
