//! Unbounded space cut into cubes, of which only those with something in them are kept.

use rustc_hash::FxHashMap;

use super::entity::Seat;
use super::space::Position;

/// Emptied cells that are kept for their room, so that crossing into an empty one allocates nothing.
const MAX_SPARE_CELLS: usize = 256;

pub(super) type CellKey = [i64; 3];

pub(super) struct Occupant {
    pub entity: u32,
    pub position: Position,
    pub range: f64,
}

/// A viewpoint.
pub(super) struct Eye {
    pub seat: Seat,
    pub position: Position,
}

#[derive(Default)]
pub(super) struct Cell {
    pub occupants: Vec<Occupant>,
    pub eyes: Vec<Eye>,
}

pub(super) struct Cells {
    per_unit: f64,
    cells: FxHashMap<CellKey, Cell>,
    spare: Vec<Cell>,
    /// The least and the greatest key ever used, which spares a flat world most of each search.
    bounds: [CellKey; 2],
}

impl Cells {
    pub fn new(size: f64) -> Self {
        Self {
            per_unit: size.recip(),
            cells: FxHashMap::default(),
            spare: Vec::new(),
            bounds: [[i64::MAX; 3], [i64::MIN; 3]],
        }
    }

    #[inline]
    fn along(&self, coordinate: f64) -> i64 {
        // `f64::floor` would be a library call on a baseline x86-64.
        let cells = (coordinate * self.per_unit).clamp(-1e18, 1e18);
        cells as i64 - i64::from(cells < cells as i64 as f64)
    }

    #[inline]
    pub fn key(&self, position: Position) -> CellKey {
        position.0.map(|coordinate| self.along(coordinate))
    }

    #[inline]
    pub fn get(&self, key: CellKey) -> Option<&Cell> {
        self.cells.get(&key)
    }

    /// At most the square of the distance from a position to anything in a cell.
    #[inline]
    pub fn gap_squared(&self, key: CellKey, position: Position) -> f64 {
        let gap = |axis: usize| {
            let cells = position.0[axis] * self.per_unit;
            // The margin is for rounding, which grows with the distance from the origin.
            let beyond_edge = (cells - (key[axis] as f64 + 0.5)).abs() - 0.5 - cells.abs() * 1e-12;
            if cells.abs() < 1e15 { beyond_edge.max(0.0) / self.per_unit } else { 0.0 }
        };
        (0..3).map(|axis| gap(axis).powi(2)).sum()
    }

    /// The cell at a position, to put something in.
    pub fn enter(&mut self, position: Position) -> &mut Cell {
        let (key, [least, greatest]) = (self.key(position), &mut self.bounds);
        self.cells.entry(key).or_insert_with(|| {
            for axis in 0..3 {
                (least[axis], greatest[axis]) = (least[axis].min(key[axis]), greatest[axis].max(key[axis]));
            }
            self.spare.pop().unwrap_or_default()
        })
    }

    /// Has something taken out of the cell at a position.
    pub fn leave(&mut self, position: Position, take_out: impl FnOnce(&mut Cell)) {
        let key = self.key(position);
        let Some(cell) = self.cells.get_mut(&key) else { return };
        take_out(cell);
        if cell.occupants.is_empty() && cell.eyes.is_empty() {
            let has_room = self.spare.len() < MAX_SPARE_CELLS;
            self.spare.extend(self.cells.remove(&key).filter(|_| has_room));
        }
    }

    /// Names each cell that may have something within `reach`, which is at most a cell's size.
    #[inline]
    pub fn each_key_around(&self, position: Position, reach: f64, mut each: impl FnMut(CellKey)) {
        // The margin is for rounding, which must not hide a cell.
        let (reach, own, [least, greatest]) = (reach * 1.000_001, self.key(position), self.bounds);
        let [xs, ys, zs] = [0, 1, 2].map(|axis| {
            let [from, to] = [-reach, reach].map(|offset| self.along(position.0[axis] + offset));
            from.max(own[axis] - 1).max(least[axis])..to.min(own[axis] + 1).min(greatest[axis]) + 1
        });
        for x in xs {
            for y in ys.clone() {
                zs.clone().for_each(|z| each([x, y, z]));
            }
        }
    }
}
