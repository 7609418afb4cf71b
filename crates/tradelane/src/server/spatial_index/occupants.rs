//! A cell's entities, and the broad phase that finds those whose range a moving viewpoint may have crossed.
//!
//! Each step of a viewpoint reads all the entities around it, and crosses the range of only a few. So they are kept small, as
//! `f32`s in the cell's own coordinates, and are tested four at a time. The few that pass are then tested exactly.

use glam::{Vec3, Vec4};

use crate::base::{Position, prefetch};

const LANES: usize = 4;
/// Coordinates are cut off here, which is out of reach of anything in the cell.
const FAR: f64 = 4.0;

/// A cell's own coordinates: its least corner is the origin, and its side is the unit.
#[derive(Clone, Copy)]
pub(super) struct CellSpace {
    pub corner: [f64; 3],
    pub cells_per_unit: f64,
}

impl CellSpace {
    #[inline]
    pub fn point(self, Position(point): Position) -> Vec3 {
        let along = |axis: usize| (point[axis] * self.cells_per_unit - self.corner[axis]).clamp(-FAR, FAR) as f32;
        Vec3::new(along(0), along(1), along(2))
    }

    /// A centre and a radius.
    #[inline]
    pub fn ball(self, centre: Position, radius: f64) -> Vec4 {
        self.point(centre).extend((radius * self.cells_per_unit) as f32)
    }

    /// A bound on the rounding error of a squared distance of at most one. It allows for `f32`, and for the `f64`s
    /// that are subtracted, which get coarser away from the world's origin.
    pub fn tolerance(self) -> f32 {
        let farthest = self.corner.iter().fold(0.0, |farthest, along| along.abs().max(farthest));
        256.0 * (f32::EPSILON + (farthest * f64::EPSILON) as f32)
    }
}

/// The x, y, z and range of four entities, in one cache line.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Quad([Vec4; 4]);

impl Quad {
    #[inline(always)]
    fn nearest_squared(&self, points: &[Vec3]) -> Vec4 {
        let Self([xs, ys, zs, _]) = *self;
        points.iter().fold(Vec4::INFINITY, |nearest, point| {
            let (x, y, z) = (xs - point.x, ys - point.y, zs - point.z);
            nearest.min(x * x + y * y + z * z)
        })
    }
}

/// A client's viewpoints before and after a move, in a cell's coordinates.
pub(super) struct Sweep<'a> {
    pub was: &'a [Vec3],
    pub now: &'a [Vec3],
    /// The distances at which an entity enters a view and leaves it, as multiples of its range.
    pub reaches: [f64; 2],
    pub tolerance: f32,
}

/// The entities in a cell, each with the [ball](CellSpace::ball) of its anchor and range.
#[derive(Default)]
pub(super) struct Occupants {
    entities: Vec<u32>,
    quads: Vec<Quad>,
}

impl Occupants {
    pub fn len(&self) -> usize {
        self.entities.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entities.is_empty()
    }

    /// Returns the entity's place.
    pub fn push(&mut self, entity: u32, ball: Vec4) -> u32 {
        let place = self.entities.len() as u32;
        self.entities.push(entity);
        self.quads.resize(self.entities.len().div_ceil(LANES), Quad::default());
        self.set(place, ball);
        place
    }

    #[inline]
    pub fn set(&mut self, place: u32, ball: Vec4) {
        let (Quad(parts), lane) = (&mut self.quads[place as usize / LANES], place as usize % LANES);
        parts.iter_mut().zip(ball.to_array()).for_each(|(part, value)| part[lane] = value);
    }

    /// Returns the entity that has taken over the place, if any.
    pub fn swap_remove(&mut self, place: u32) -> Option<u32> {
        let last = self.entities.len() - 1;
        self.set(place, self.quads[last / LANES].0.map(|part| part[last % LANES]).into());
        self.entities.swap_remove(place as usize);
        self.quads.truncate(last.div_ceil(LANES));
        self.entities.get(place as usize).copied()
    }

    pub fn prefetch(&self) {
        prefetch::up_to(&self.quads, prefetch::MOST_AT_ONCE);
        prefetch::up_to(&self.entities, prefetch::MOST_AT_ONCE);
    }

    /// Calls `each` with every entity that the sweep brings within its first reach or takes beyond its second, and perhaps a few more.
    #[inline]
    pub fn for_each_crossed(&self, sweep: &Sweep, mut each: impl FnMut(u32)) {
        let [enter, leave] = sweep.reaches.map(|reach| (reach * reach) as f32);
        for (quad, entities) in self.quads.iter().zip(self.entities.chunks(LANES)) {
            let (was, now) = (quad.nearest_squared(sweep.was), quad.nearest_squared(sweep.now));
            let ranges_squared = quad.0[3] * quad.0[3];
            let is_between = |inner: Vec4, edge: f32, outer: Vec4| {
                let edge = ranges_squared * edge;
                inner.cmple(edge + sweep.tolerance) & outer.cmpge(edge - sweep.tolerance)
            };
            let crossed = (is_between(now, enter, was) | is_between(was, leave, now)).bitmask();
            if crossed != 0 {
                entities
                    .iter()
                    .enumerate()
                    .filter(|(lane, _)| crossed >> lane & 1 == 1)
                    .for_each(|(_, &one)| each(one));
            }
        }
    }
}
