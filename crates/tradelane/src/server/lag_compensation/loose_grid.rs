//! A hierarchical loose grid: the broad phase of a scene's queries.
//!
//! Each level's cells are four times as wide as those of the level below. A box is filed in one cell, and stays there for as
//! long as it reaches no more than half a cell beyond it. So most moves change nothing.

use glam::{DVec3, I64Vec3};
use rustc_hash::FxHashMap;

use crate::sim::Reach;

const SMALLEST_CELL_M: f64 = 64.0;
/// The largest cells are 70 million km wide.
const LEVELS: usize = 16;

/// A box along the world's axes.
#[derive(Clone, Copy)]
pub(crate) struct Aabb {
    pub least: DVec3,
    pub most: DVec3,
}

impl Aabb {
    pub const EVERYWHERE: Self = Self { least: DVec3::NEG_INFINITY, most: DVec3::INFINITY };

    pub fn around(point: DVec3) -> Self {
        Self { least: point, most: point }
    }

    #[inline]
    pub fn of(reach: Reach) -> Self {
        let end = reach.from + DVec3::select(reach.way.cmpeq(DVec3::ZERO), DVec3::ZERO, reach.way * reach.length_m);
        Self::around(reach.from).with(Self::around(end)).grown(reach.within_m)
    }

    /// False only if no point of the box is within `reach`, whose own box is `bounds`.
    #[inline]
    pub fn may_meet(self, reach: Reach, bounds: Self) -> bool {
        let misses_line = || {
            let (centre, radius) = ((self.least + self.most) / 2.0, self.least.distance(self.most) / 2.0);
            radius.is_finite() && reach.misses(centre, radius)
        };
        self.overlaps(bounds) && !(reach.length_m > 0.0 && misses_line())
    }

    #[inline]
    pub fn grown(self, margin: f64) -> Self {
        Self { least: self.least - margin, most: self.most + margin }
    }

    #[inline]
    pub fn with(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), most: self.most.max(other.most) }
    }

    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        self.least.cmple(other.most).all() && other.least.cmple(self.most).all()
    }
}

/// Where a box is filed.
#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    #[default]
    Absent,
    /// The box is too large for any cell, or is not finite.
    Everywhere,
    Cell {
        level: u8,
        cell: [i32; 3],
    },
}

#[inline]
fn cell_m(level: u8) -> f64 {
    SMALLEST_CELL_M * (1u64 << (2 * level)) as f64
}

impl Place {
    fn of(bounds: Aabb) -> Self {
        let (centre, width) = ((bounds.least + bounds.most) / 2.0, (bounds.most - bounds.least).max_element());
        let levels = (0..LEVELS as u8).filter(|&level| width <= cell_m(level) / 2.0);
        let mut places =
            levels.map(|level| Self::Cell { level, cell: (centre / cell_m(level)).floor().as_ivec3().into() });
        places.find(|place| place.suits(bounds)).unwrap_or(Self::Everywhere)
    }

    /// Whether a box may stay here: it fits, and has not shrunk to where a much smaller cell would do.
    #[inline]
    fn suits(self, Aabb { least, most }: Aabb) -> bool {
        let Self::Cell { level, cell } = self else { return false };
        let (side, middle) = (cell_m(level), DVec3::from(cell.map(f64::from)) + 0.5);
        let (centre, is_wide) = (middle * side, level == 0 || (most - least).max_element() * 32.0 > side);
        // Far from the origin, even a small box needs a large cell, as cells are numbered in 32 bits.
        let is_far = middle.abs().max_element() > f64::from(i32::MAX / 8);
        (centre - side).cmple(least).all() && most.cmple(centre + side).all() && (is_wide || is_far)
    }
}

/// Boxes, each with an entity's index.
#[derive(Default)]
pub(crate) struct LooseGrid {
    /// No cell is empty.
    levels: [FxHashMap<[i32; 3], Vec<u32>>; LEVELS],
    everywhere: Vec<u32>,
    /// By index, where the box is filed, and its position in that list.
    places: Vec<(Place, u32)>,
    spare: Vec<Vec<u32>>,
}

impl LooseGrid {
    /// Adds, moves or removes a box.
    #[inline]
    pub fn set(&mut self, index: u32, bounds: Option<Aabb>) {
        let place = self.places.get(index as usize).map_or(Place::Absent, |&(place, _)| place);
        if !bounds.is_some_and(|bounds| place.suits(bounds)) {
            self.refile(index, place, bounds.map_or(Place::Absent, Place::of));
        }
    }

    fn refile(&mut self, index: u32, from: Place, to: Place) {
        if from == to {
            return;
        }
        self.places.resize(self.places.len().max(index as usize + 1), Default::default());
        let position = self.places[index as usize].1;
        if let Some(list) = self.list(from) {
            list.swap_remove(position as usize);
            match (list.get(position as usize).copied(), list.is_empty(), from) {
                (Some(moved), ..) => self.places[moved as usize].1 = position,
                (None, true, Place::Cell { level, cell }) => {
                    self.spare.extend(self.levels[level as usize].remove(&cell))
                }
                _ => {}
            }
        }
        let position = self.list(to).map_or(0, |list| {
            list.push(index);
            list.len() - 1
        });
        self.places[index as usize] = (to, position as u32);
    }

    fn list(&mut self, place: Place) -> Option<&mut Vec<u32>> {
        match place {
            Place::Absent => None,
            Place::Everywhere => Some(&mut self.everywhere),
            Place::Cell { level, cell } => {
                Some(self.levels[level as usize].entry(cell).or_insert_with(|| self.spare.pop().unwrap_or_default()))
            }
        }
    }

    /// Calls `each` once for every box that overlaps `bounds`, and for some that are near it, in no particular order.
    pub fn query(&self, bounds: Aabb, mut each: impl FnMut(u32)) {
        self.everywhere.iter().copied().for_each(&mut each);
        for (level, cells) in (0..).zip(&self.levels).filter(|(_, cells)| !cells.is_empty()) {
            // One more step than half a cell allows for rounding.
            let (side, reach) = (cell_m(level), bounds.grown(cell_m(level) * 0.501));
            let [least, most] = [reach.least, reach.most].map(|corner| (corner / side).floor().as_ivec3());
            let count = (I64Vec3::from(most) - I64Vec3::from(least) + 1).as_dvec3().element_product();
            // Testing a cell that is there is several times as quick as looking one up.
            if count * 4.0 >= cells.len() as f64 {
                let is_within = |cell: [i32; 3]| least.cmple(cell.into()).all() && most.cmpge(cell.into()).all();
                let within = cells.iter().filter(|(cell, _)| is_within(**cell));
                within.flat_map(|(_, list)| list).copied().for_each(&mut each);
                continue;
            }
            for [x, y] in (least.x..=most.x).flat_map(|x| (least.y..=most.y).map(move |y| [x, y])) {
                (least.z..=most.z).filter_map(|z| cells.get(&[x, y, z])).flatten().copied().for_each(&mut each);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn a_query_finds_each_overlapping_box_once_and_few_others() {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        for origin in [0.0, -3e5, 1e13] {
            let (mut grid, mut model) = (LooseGrid::default(), vec![None::<Aabb>; 2000]);
            let (mut overlapping, mut found) = (0, 0);
            for _ in 0..20_000 {
                let (index, size) = (random.random_range(0..model.len()), 10f64.powf(random.random_range(-1.0..2.5)));
                let offset = DVec3::from_array(random.random()) - 0.5;
                model[index] = match (random.random_range(0..1000), model[index]) {
                    (0, _) => Some(Aabb::EVERYWHERE),
                    (1..100, _) => None,
                    (100..700, Some(old)) => {
                        Some(Aabb { least: old.least + offset * 60.0, most: old.most + offset * 60.0 })
                    }
                    _ => Some(Aabb::around(offset * 5000.0 + origin).grown(size)),
                };
                grid.set(index as u32, model[index]);
                if random.random_range(0..20) == 0 {
                    let (asked, mut counts) = (Aabb::around(offset * 5000.0 + origin).grown(size), [0; 2000]);
                    grid.query(asked, |index| counts[index as usize] += 1);
                    for (bounds, count) in model.iter().zip(counts) {
                        let overlaps = bounds.is_some_and(|bounds| bounds.overlaps(asked));
                        assert!((usize::from(overlaps)..=usize::from(bounds.is_some())).contains(&count));
                        (overlapping, found) = (overlapping + usize::from(overlaps), found + count);
                    }
                }
            }
            assert!(overlapping > 500 && (origin > 1e9 || found < 100_000), "{overlapping} of {found}");
        }
    }
}
