//! The part of the world that a query is about.

use glam::DVec3;

/// All that is within a distance of a point, or of a line from it.
#[derive(Clone, Copy)]
pub(crate) struct Reach {
    pub from: DVec3,
    /// A unit vector, or zero.
    pub way: DVec3,
    /// It may be infinite.
    pub length_m: f64,
    pub within_m: f64,
}

impl Reach {
    pub fn around(from: DVec3, within_m: f64) -> Self {
        Self { from, way: DVec3::ZERO, length_m: 0.0, within_m }
    }

    /// The greatest distance from `point` to anything within reach.
    #[cfg(feature = "hitboxes")]
    pub fn furthest_from(self, point: DVec3) -> f64 {
        self.from.distance(point).max((self.from + self.way * self.length_m).distance(point)) + self.within_m
    }

    /// Whether no part of a ball is within reach.
    #[inline]
    pub fn misses(self, centre: DVec3, radius: f64) -> bool {
        let offset = centre - self.from;
        offset.distance(self.way * offset.dot(self.way).max(0.0).min(self.length_m)) > self.within_m + radius
    }
}
