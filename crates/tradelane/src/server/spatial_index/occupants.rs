//! The entities in one cell of the spatial index, laid out so that SIMD can rule out four at once.

use std::ops::RangeInclusive;

use glam::{Vec3, Vec4};

use crate::base::{Position, prefetch};

/// More than the error of a squared distance between [`CellOffset`]s that are a few cells apart.
const MARGIN: f32 = 1e-4;
const LANES: usize = 4;

/// A position relative to a cell's minimum corner, in cells. It is precise enough only to rule entities out.
pub(super) type CellOffset = Vec3;

pub(super) struct Occupant {
    pub entity: u32,
    pub position: Position,
    pub range: f64,
}

/// The squared distances, in cells, that are within `half_width` of `middle`.
#[derive(Clone, Copy)]
pub(super) struct Ring {
    middle: Vec4,
    half_width: Vec4,
}

impl Ring {
    /// From radii in cells.
    pub fn between(radii: RangeInclusive<f64>) -> Self {
        let [inner, outer] = [radii.start(), radii.end()].map(|radius| radius.max(0.0).powi(2) as f32);
        Self { middle: Vec4::splat(inner.midpoint(outer)), half_width: Vec4::splat((outer - inner) / 2.0 + MARGIN) }
    }

    /// A bit for each of the four squared distances that is in the ring.
    #[inline]
    fn holds(self, squares: Vec4) -> u32 {
        (squares - self.middle).abs().cmple(self.half_width).bitmask()
    }
}

#[derive(Default)]
pub(super) struct Occupants {
    all: Vec<Occupant>,
    /// For each four occupants, their offsets by axis. An unused SIMD lane is NaN, and so in no ring.
    offsets: Vec<[Vec4; 3]>,
}

impl Occupants {
    pub fn all(&self) -> &[Occupant] {
        &self.all
    }

    pub fn prefetch_offsets(&self) {
        prefetch::up_to(&self.offsets, prefetch::MOST_AT_ONCE);
    }

    /// Returns the occupant's index.
    pub fn push(&mut self, occupant: Occupant, offset: CellOffset) -> usize {
        let place = self.all.len();
        self.all.push(occupant);
        self.offsets.resize(place / LANES + 1, [Vec4::NAN; 3]);
        self.set_offset(place, offset);
        place
    }

    #[inline]
    pub fn replace(&mut self, place: usize, occupant: Occupant, offset: CellOffset) {
        self.all[place] = occupant;
        self.set_offset(place, offset);
    }

    /// Returns the occupant that has moved to `place`.
    pub fn swap_remove(&mut self, place: usize) -> Option<&Occupant> {
        self.all.swap_remove(place);
        let last = self.all.len();
        self.set_offset(place, self.offsets[last / LANES].map(|axis| axis[last % LANES]).into());
        self.set_offset(last, CellOffset::NAN);
        self.offsets.truncate(last.div_ceil(LANES));
        self.all.get(place)
    }

    #[inline]
    fn set_offset(&mut self, place: usize, offset: CellOffset) {
        (0..3).for_each(|axis| self.offsets[place / LANES][axis][place % LANES] = offset[axis]);
    }

    /// Calls `each` with a superset of the occupants in either ring around `centre`.
    #[inline]
    pub fn each_in_rings(&self, centre: CellOffset, [first, second]: [Ring; 2], mut each: impl FnMut(&Occupant)) {
        let per_word = u64::BITS as usize / LANES;
        for (offsets, occupants) in self.offsets.chunks(per_word).zip(self.all.chunks(per_word * LANES)) {
            // Gathered into a mask first, because a branch on each four would be unpredictable.
            let mut found = offsets.iter().rfold(0, |later, &[x, y, z]| {
                let [x, y, z] = [x - centre.x, y - centre.y, z - centre.z];
                let squares = x * x + y * y + z * z;
                later << LANES | u64::from(first.holds(squares) | second.holds(squares))
            });
            while found != 0 {
                each(&occupants[found.trailing_zeros() as usize]);
                found &= found - 1;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn the_rings_find_all_that_are_in_them_and_few_more_as_occupants_come_and_go() {
        let (mut rng, mut occupants) = (rand_pcg::Pcg64Mcg::seed_from_u64(1), Occupants::default());
        for entity in 0..3000 {
            let (position, place) = (Position(rng.random()), rng.random_range(0..=occupants.all().len()));
            let (occupant, offset) = (Occupant { entity, position, range: 1.0 }, position.0.map(|x| x as f32).into());
            match rng.random_range(0..10).max(if place == occupants.all().len() { 9 } else { 0 }) {
                0..4 => _ = occupants.swap_remove(place),
                4 => occupants.replace(place, occupant, offset),
                _ => _ = occupants.push(occupant, offset),
            }
            // One occupant is on the very edge of each ring.
            let (centre, mut found) = (Position(rng.random::<[f64; 3]>().map(|x| x * 3.0 - 1.0)), Vec::new());
            let distance = |one: &Occupant| one.position.distance_squared(centre).sqrt();
            let Some((first, last)) = occupants.all().first().zip(occupants.all().last()) else { continue };
            let radii = [distance(first)..=distance(first) + 0.05, distance(last) - 0.05..=distance(last)];
            let offset = centre.0.map(|x| x as f32).into();
            occupants.each_in_rings(offset, radii.clone().map(Ring::between), |one| found.push(one.entity));
            for one in occupants.all() {
                let is_within =
                    |margin| radii.iter().any(|r| (r.start() - margin..=r.end() + margin).contains(&distance(one)));
                assert!(if found.contains(&one.entity) { is_within(0.011) } else { !is_within(0.0) });
            }
        }
    }
}
