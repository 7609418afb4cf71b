//! A sparse grid: unbounded space cut into cubes, of which only the non-empty ones are stored.

use rustc_hash::FxHashMap;

use super::occupants::{CellSpace, Occupants};
use crate::base::{ClientSlot, Position};

/// Emptied cells are kept for their capacity, up to this many, so that crossing into an empty cell allocates nothing.
const MAX_SPARE_CELLS: usize = 256;

pub(super) type CellKey = [i64; 3];

#[derive(Default)]
pub(super) struct Cell {
    pub occupants: Occupants,
    /// Sorted. A client is listed once for each of its viewpoints in this cell or a neighbouring one.
    pub nearby_clients: Vec<ClientSlot>,
}

pub(super) struct Cells {
    per_unit: f64,
    cells: FxHashMap<CellKey, Cell>,
    spare: Vec<Cell>,
    /// The least and the greatest key that ever had an occupant, which spares a flat world most of each search.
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
    pub fn space(&self, key: CellKey) -> CellSpace {
        CellSpace { corner: key.map(|along| along as f64), cells_per_unit: self.per_unit }
    }

    #[inline]
    pub fn get(&self, key: CellKey) -> Option<&Cell> {
        self.cells.get(&key)
    }

    /// A cell to put an occupant in.
    #[inline]
    pub fn occupy(&mut self, key: CellKey) -> &mut Cell {
        let [least, greatest] = &mut self.bounds;
        for axis in 0..3 {
            (least[axis], greatest[axis]) = (least[axis].min(key[axis]), greatest[axis].max(key[axis]));
        }
        self.enter(key)
    }

    #[inline]
    fn enter(&mut self, key: CellKey) -> &mut Cell {
        self.cells.entry(key).or_insert_with(|| self.spare.pop().unwrap_or_default())
    }

    /// Runs `take_out` on a cell, and frees the cell if it is then empty.
    pub fn leave(&mut self, key: CellKey, take_out: impl FnOnce(&mut Cell)) {
        let Some(cell) = self.cells.get_mut(&key) else { return };
        take_out(cell);
        if cell.occupants.is_empty() && cell.nearby_clients.is_empty() {
            let has_room = self.spare.len() < MAX_SPARE_CELLS;
            self.spare.extend(self.cells.remove(&key).filter(|_| has_room));
        }
    }

    /// Moves one of a client's viewpoints, which may be new or gone.
    pub fn move_viewpoint(&mut self, slot: ClientSlot, from: Option<Position>, to: Option<Position>) {
        let [from, to] = [from, to].map(|position| position.map(|position| self.key(position)));
        if from == to {
            return;
        }
        for key in touching_only(to, from) {
            let nearby_clients = &mut self.enter(key).nearby_clients;
            nearby_clients.insert(nearby_clients.partition_point(|&other| other < slot), slot);
        }
        for key in touching_only(from, to) {
            self.leave(key, |cell| {
                _ = cell.nearby_clients.remove(cell.nearby_clients.partition_point(|&other| other < slot))
            });
        }
    }

    /// Calls `each` for every cell that may have an occupant within `reach`, which is at most a cell's size.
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

/// The cell `one` and its neighbours, except for `other` and its neighbours.
fn touching_only(one: Option<CellKey>, other: Option<CellKey>) -> impl Iterator<Item = CellKey> {
    let around = |[x, y, z]: CellKey| (0..27).map(move |n| [x + n / 9 - 1, y + n / 3 % 3 - 1, z + n % 3 - 1]);
    let is_apart =
        move |key: &CellKey| other.is_none_or(|other| (0..3).any(|axis| key[axis].abs_diff(other[axis]) > 1));
    one.into_iter().flat_map(around).filter(is_apart)
}
