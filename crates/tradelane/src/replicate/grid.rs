//! The spatial index: which clients are within range of which entities.
//!
//! Each room has a grid for each power of two of range, whose cells are as wide as its longest reach,
//! so a search looks at the neighbouring cells only. Entities and viewpoints are indexed at an
//! *anchor*, which moves only when they have strayed from it by 1% of the range. Until then nothing
//! is done, and after it only what is near is visited.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::entity::Seat;
use super::space::{Position, Room};

/// How far from its anchor something may be, as a share of the range.
const SLACK: f64 = 0.01;
/// Between anchors, so that whatever is truly within range is in.
const ENTER: f64 = 1.0 + 2.0 * SLACK;

type Cell = [i64; 3];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct GridKey {
    room: Option<Room>,
    /// Holds the ranges from `2^level` to twice that.
    level: i32,
}

/// Where an entity is in the index.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Anchor {
    pub room: Option<Room>,
    pub range: f64,
    pub position: Position,
}

impl Anchor {
    fn key(self) -> GridKey {
        GridKey { room: self.room, level: self.range.log2().floor() as i32 }
    }

    #[inline]
    pub fn holds(self, position: Position) -> bool {
        self.position.distance_squared(position) <= (self.range * SLACK).powi(2)
    }
}

struct Occupant {
    entity: u32,
    position: Position,
    range: f64,
}

#[derive(Default)]
struct Grid {
    cell_size: f64,
    occupants: FxHashMap<Cell, Vec<Occupant>>,
    /// By seat, the anchors of its viewpoints.
    eyes: Vec<Vec<Position>>,
    seats: FxHashMap<Cell, Vec<Seat>>,
    /// The least and the greatest cell ever used, which spares a flat world two thirds of each search.
    bounds: Option<[Cell; 2]>,
}

impl Grid {
    fn cell(&self, position: Position) -> Cell {
        position.0.map(|axis| (axis / self.cell_size).floor().clamp(-1e18, 1e18) as i64)
    }

    fn claim_cell(&mut self, position: Position) -> Cell {
        let cell = self.cell(position);
        let [least, greatest] = self.bounds.unwrap_or([cell; 2]);
        self.bounds = Some([
            [0, 1, 2].map(|axis| least[axis].min(cell[axis])),
            [0, 1, 2].map(|axis| greatest[axis].max(cell[axis])),
        ]);
        cell
    }

    fn cells_around(&self, position: Position) -> impl Iterator<Item = Cell> + use<> {
        let (cell, [least, greatest]) = (self.cell(position), self.bounds.unwrap_or_default());
        let span = move |axis: usize| (cell[axis] - 1).max(least[axis])..=(cell[axis] + 1).min(greatest[axis]);
        span(0).flat_map(move |x| span(1).flat_map(move |y| span(2).map(move |z| [x, y, z])))
    }
}

fn nearest_squared(eyes: &[Position], position: Position) -> f64 {
    eyes.iter().map(|eye| eye.distance_squared(position)).fold(f64::INFINITY, f64::min)
}

fn take_out<T>(cells: &mut FxHashMap<Cell, Vec<T>>, cell: Cell, is_it: impl Fn(&T) -> bool) {
    let Some(contents) = cells.get_mut(&cell) else { return };
    contents.iter().position(is_it).map(|place| contents.swap_remove(place));
    if contents.is_empty() {
        cells.remove(&cell);
    }
}

pub(super) struct SpatialIndex {
    grids: BTreeMap<GridKey, Grid>,
    /// Between anchors, as a multiple of the range.
    leave: f64,
    cells: Vec<Cell>,
    /// Distances worked out since the server began.
    pub distances_checked: u64,
}

impl SpatialIndex {
    pub fn new(hysteresis: f64) -> Self {
        Self { grids: BTreeMap::new(), leave: ENTER + hysteresis, cells: Vec::new(), distances_checked: 0 }
    }

    pub fn remove(&mut self, entity: u32, anchor: Anchor) {
        let Some(grid) = self.grids.get_mut(&anchor.key()) else { return };
        let cell = grid.cell(anchor.position);
        take_out(&mut grid.occupants, cell, |occupant| occupant.entity == entity);
    }

    /// Adds an entity, and updates `near`, the seats that it is in range of. Returns whether that changed.
    pub fn insert(&mut self, entity: u32, anchor: Anchor, near: &mut Vec<Seat>) -> bool {
        let (Anchor { position, range, .. }, key) = (anchor, anchor.key());
        let cell_size = 2f64.powi(key.level + 1) * self.leave;
        let grid = self.grids.entry(key).or_insert_with(|| Grid { cell_size, ..Grid::default() });
        let cell = grid.claim_cell(position);
        grid.occupants.entry(cell).or_default().push(Occupant { entity, position, range });

        let mut is_within = |seat: Seat, reach: f64| {
            self.distances_checked += 1;
            grid.eyes.get(seat.index()).is_some_and(|eyes| nearest_squared(eyes, position) <= (range * reach).powi(2))
        };
        let before = near.len();
        near.retain(|&seat| is_within(seat, self.leave));
        let kept = near.len();
        for &seat in grid.cells_around(position).filter_map(|cell| grid.seats.get(&cell)).flatten() {
            if is_within(seat, ENTER) && !near.contains(&seat) {
                near.push(seat);
            }
        }
        kept != before || near.len() != kept
    }

    /// Brings a client's viewpoints up to date in the grids of `rooms` and of no room, and takes them
    /// out of the others. `on_crossing` is told of each entity that may have come into range or left it.
    pub fn look(
        &mut self,
        seat: Seat,
        eyes: &[Position],
        rooms: &[Room],
        has_moved_rooms: bool,
        mut on_crossing: impl FnMut(u32, bool),
    ) {
        let of_room = |room| GridKey { room, level: i32::MIN }..=GridKey { room, level: i32::MAX };
        let all = GridKey { room: None, level: i32::MIN }..=GridKey { room: Some(Room(u64::MAX)), level: i32::MAX };
        let own = [None].into_iter().chain(rooms.iter().copied().map(Some)).map(of_room).filter(|_| !has_moved_rooms);
        for keys in own.chain(has_moved_rooms.then_some(all)) {
            for (key, grid) in self.grids.range_mut(keys) {
                let eyes = if key.room.is_none_or(|room| rooms.contains(&room)) { eyes } else { &[] };
                let anchors = grid.eyes.get(seat.index()).map_or(&[][..], Vec::as_slice);
                let slack_squared = (2f64.powi(key.level) * SLACK).powi(2);
                if anchors.len() != eyes.len()
                    || anchors.iter().zip(eyes).any(|(anchor, eye)| anchor.distance_squared(*eye) > slack_squared)
                {
                    self.distances_checked +=
                        move_eyes(grid, seat, eyes, self.leave, &mut self.cells, &mut on_crossing);
                }
            }
        }
    }

    /// Frees the grids of rooms and ranges that are no longer used.
    pub fn drop_empty_grids(&mut self) {
        self.grids.retain(|_, grid| !grid.occupants.is_empty());
    }
}

/// Returns how many entities were looked at.
fn move_eyes(
    grid: &mut Grid,
    seat: Seat,
    eyes: &[Position],
    leave: f64,
    cells: &mut Vec<Cell>,
    on_crossing: &mut impl FnMut(u32, bool),
) -> u64 {
    grid.eyes.resize_with(grid.eyes.len().max(seat.index() + 1), Vec::new);
    let mut old = std::mem::take(&mut grid.eyes[seat.index()]);
    for &eye in &old {
        let cell = grid.cell(eye);
        take_out(&mut grid.seats, cell, |&other| other == seat);
    }
    for &eye in eyes {
        let cell = grid.claim_cell(eye);
        grid.seats.entry(cell).or_default().push(seat);
    }
    cells.clear();
    cells.extend(old.iter().chain(eyes).flat_map(|&eye| grid.cells_around(eye)));
    cells.sort_unstable();
    cells.dedup();

    let mut looked_at = 0;
    for occupant in cells.iter().filter_map(|cell| grid.occupants.get(cell)).flatten() {
        let [was, now] = [old.as_slice(), eyes].map(|eyes| nearest_squared(eyes, occupant.position));
        let [enter, leave] = [ENTER, leave].map(|reach| (occupant.range * reach).powi(2));
        if (now <= enter && was > enter) || (now > leave && was <= leave) {
            on_crossing(occupant.entity, now <= enter);
        }
        looked_at += 1;
    }
    eyes.clone_into(&mut old);
    grid.eyes[seat.index()] = old;
    looked_at
}
