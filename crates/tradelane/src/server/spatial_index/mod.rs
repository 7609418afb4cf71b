//! The spatial index: which clients are within range of which entities.
//!
//! Each room has a grid for each power of two of range, whose cells are as wide as its longest reach,
//! so a search looks at the neighbouring cells only. Entities and viewpoints are indexed at an
//! *anchor*, which moves only when they have strayed from it by 1% of the range. Until then nothing
//! is done, and after it only what is near is visited. The new anchor is put ahead, where they are going.

mod cells;
mod occupants;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use glam::Vec3;
use smallvec::SmallVec;

use cells::{CellKey, Cells};
use occupants::Sweep;

use crate::base::{ClientSlot, MAX_VIEWPOINTS, Position, Room};

/// How far from its anchor something may be, as a share of the range.
const SLACK: f64 = 0.01;
/// How far ahead of something its new anchor is put, as a share of the slack.
const LEAD: f64 = 0.75;
/// The distance between anchors at which an entity enters a view, as a multiple of the range. It allows for the slack
/// at both ends, so that whatever is truly within range is in.
const ENTER: f64 = 1.0 + 2.0 * SLACK;

/// The clients that an entity is in range of, in order.
pub(super) type ClientsInRange = SmallVec<[ClientSlot; 8]>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct GridKey {
    room: Option<Room>,
    /// Holds the ranges from `2^level` to twice that.
    level: i32,
}

/// Where an entity is in the index.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Anchor {
    pub room: Option<Room>,
    pub range: f64,
    pub position: Position,
}

impl Anchor {
    fn key(self) -> GridKey {
        let exponent = (self.range.to_bits() >> (f64::MANTISSA_DIGITS - 1)) as i32 - (f64::MAX_EXP - 1);
        GridKey { room: self.room, level: exponent }
    }

    /// Where to anchor an entity that is here, and has strayed from `old`.
    pub fn ahead_of(self, old: Option<Self>) -> Self {
        Self { position: old.map_or(self.position, |old| ahead(old.position, self.position, self.range)), ..self }
    }

    pub fn anchor_ball(self) -> AnchorBall {
        AnchorBall { centre: self.position, radius_squared: (self.range * SLACK).powi(2) }
    }
}

/// An anchor ahead of `now`, so that whatever keeps its course crosses most of the ball around the anchor, rather than half.
fn ahead(old: Position, now: Position, range: f64) -> Position {
    let share = range * SLACK * LEAD / old.distance_squared(now).sqrt();
    let ahead = Position(std::array::from_fn(|axis| now.0[axis] + (now.0[axis] - old.0[axis]) * share));
    // Falls back to `now` if there was no movement, or so far out that rounding is coarser than the slack.
    if ahead.distance_squared(now) < (range * SLACK).powi(2) { ahead } else { now }
}

/// The ball around an anchor in which its entity may move. The default holds nothing.
#[derive(Clone, Copy, Default)]
pub(crate) struct AnchorBall {
    centre: Position,
    radius_squared: f64,
}

impl AnchorBall {
    #[inline]
    pub fn holds(self, position: Position) -> bool {
        self.centre.distance_squared(position) < self.radius_squared
    }
}

struct Grid {
    cells: Cells,
    /// By client slot, the anchors of that client's viewpoints.
    view_positions: Vec<SmallVec<[Position; 1]>>,
    /// The extremes over every entity that was ever in this grid.
    shortest_range: f64,
    longest_range: f64,
    occupants: usize,
}

pub(super) struct SpatialIndex {
    grids: BTreeMap<GridKey, Grid>,
    /// By entity, its place among its cell's occupants.
    places: Vec<u32>,
    /// The distance between anchors at which an entity leaves a view, as a multiple of the range.
    leave: f64,
    has_new_ranges: bool,
    /// Scratch space.
    keys: Vec<CellKey>,
    slots: Vec<ClientSlot>,
    /// Distances worked out since the server began.
    pub distances_checked: u64,
}

impl SpatialIndex {
    pub fn new(hysteresis: f64) -> Self {
        let (grids, places, keys, slots) = Default::default();
        Self { grids, places, leave: ENTER + hysteresis, has_new_ranges: false, keys, slots, distances_checked: 0 }
    }

    pub fn remove(&mut self, entity: u32, anchor: Anchor) {
        let Some(grid) = self.grids.get_mut(&anchor.key()) else { return };
        let place = self.places[entity as usize];
        grid.occupants -= 1;
        grid.cells.leave(grid.cells.key(anchor.position), |cell| {
            cell.occupants.swap_remove(place).inspect(|&moved| self.places[moved as usize] = place);
        });
    }

    /// Adds or moves an entity, and updates `near`. Returns whether `near` changed.
    pub fn put(&mut self, entity: u32, old: Option<Anchor>, new: Anchor, near: &mut ClientsInRange) -> bool {
        let (Anchor { position, range, .. }, key) = (new, new.key());
        let cell_of = |anchor: Anchor| self.grids.get(&key).map(|grid| grid.cells.key(anchor.position));
        let stays = old.is_some_and(|old| old.key() == key && cell_of(old) == cell_of(new));
        old.filter(|_| !stays).inspect(|&old| self.remove(entity, old));
        let grid = self.grids.entry(key).or_insert_with(|| Grid {
            cells: Cells::new(2f64.powi(key.level + 1) * self.leave),
            view_positions: Vec::new(),
            shortest_range: range,
            longest_range: 0.0,
            occupants: 0,
        });
        self.has_new_ranges |= !(grid.shortest_range..=grid.longest_range).contains(&range);
        (grid.shortest_range, grid.longest_range) = (grid.shortest_range.min(range), grid.longest_range.max(range));
        let cell_key = grid.cells.key(position);
        let ball = grid.cells.space(cell_key).ball(position, range);
        let cell = grid.cells.occupy(cell_key);
        if stays {
            cell.occupants.set(self.places[entity as usize], ball);
        } else {
            self.places.resize(self.places.len().max(entity as usize + 1), 0);
            self.places[entity as usize] = cell.occupants.push(entity, ball);
            grid.occupants += 1;
        }

        let [enter, leave] = [ENTER, self.leave].map(|reach| (range * reach).powi(2));
        let squared = |slot: ClientSlot| nearest_squared(&grid.view_positions[slot.index()], position);
        self.distances_checked += cell.nearby_clients.len() as u64;
        self.slots.clone_from(&cell.nearby_clients);
        // Branchless, as whether a client is in reach is unpredictable.
        let mut in_reach = 0;
        for &slot in &cell.nearby_clients {
            self.slots[in_reach] = slot;
            in_reach += usize::from(squared(slot) <= leave);
        }
        self.slots.truncate(in_reach);
        if self.slots[..] == near[..] {
            return false;
        }
        self.slots.dedup();
        self.slots.retain(|&slot| squared(slot) <= enter || near.binary_search(&slot).is_ok());
        let has_changed = self.slots[..] != near[..];
        if has_changed {
            near.clear();
            near.extend_from_slice(&self.slots);
        }
        has_changed
    }

    /// Brings a client's viewpoints up to date in the grids of `rooms` and of no room, and takes them
    /// out of the others. `on_crossed` is told of each entity that may have come into range or left it, which
    /// [`is_in_range`](Self::is_in_range) then decides.
    pub fn update_viewpoints(
        &mut self,
        slot: ClientSlot,
        view_positions: &[Position],
        rooms: &[Room],
        has_moved_rooms: bool,
        mut on_crossed: impl FnMut(u32),
    ) {
        let of_room = |room| GridKey { room, level: i32::MIN }..=GridKey { room, level: i32::MAX };
        let all = GridKey { room: None, level: i32::MIN }..=GridKey { room: Some(Room(u64::MAX)), level: i32::MAX };
        let own = [None].into_iter().chain(rooms.iter().copied().map(Some)).map(of_room).filter(|_| !has_moved_rooms);
        for keys in own.chain(has_moved_rooms.then_some(all)) {
            for (key, grid) in self.grids.range_mut(keys) {
                let view_positions =
                    if key.room.is_none_or(|room| rooms.contains(&room)) { view_positions } else { &[] };
                let anchors = grid.view_positions.get(slot.index()).map_or(&[][..], SmallVec::as_slice);
                if anchors.len() != view_positions.len()
                    || anchors.iter().zip(view_positions).any(|(anchor, view_position)| {
                        anchor.distance_squared(*view_position) > (grid.shortest_range * SLACK).powi(2)
                    })
                {
                    self.distances_checked +=
                        grid.move_viewpoints(slot, view_positions, self.leave, &mut self.keys, &mut on_crossed);
                }
            }
        }
    }

    /// Whether a client is in range of an anchor. In the margin beyond the range, that stays as it was.
    pub fn is_in_range(&self, slot: ClientSlot, anchor: Anchor, was_in_range: bool) -> bool {
        let reach = anchor.range * if was_in_range { self.leave } else { ENTER };
        let view_positions = self.grids[&anchor.key()].view_positions.get(slot.index());
        view_positions.is_some_and(|view_positions| nearest_squared(view_positions, anchor.position) <= reach.powi(2))
    }

    /// Whether a grid has been added since the last call, or has come to span more ranges. Viewpoints must then be updated again.
    pub fn take_has_new_ranges(&mut self) -> bool {
        std::mem::take(&mut self.has_new_ranges)
    }

    /// Frees the grids of rooms and ranges that are no longer used.
    pub fn drop_empty_grids(&mut self) {
        self.grids.retain(|_, grid| grid.occupants > 0);
    }
}

impl Grid {
    /// Returns how many entities were looked at.
    fn move_viewpoints(
        &mut self,
        slot: ClientSlot,
        view_positions: &[Position],
        leave: f64,
        keys: &mut Vec<CellKey>,
        on_crossed: &mut impl FnMut(u32),
    ) -> u64 {
        self.view_positions.resize_with(self.view_positions.len().max(slot.index() + 1), SmallVec::new);
        let old = &mut self.view_positions[slot.index()];
        let led = if let (&[was], &[now]) = (&old[..], view_positions) {
            Some([ahead(was, now, self.shortest_range)])
        } else {
            None
        };
        let view_positions = led.as_ref().map_or(view_positions, |led| led);
        for place in 0..old.len().max(view_positions.len()) {
            self.cells.move_viewpoint(slot, old.get(place).copied(), view_positions.get(place).copied());
        }
        keys.clear();
        for &position in old.iter().chain(view_positions) {
            self.cells.each_key_around(position, self.longest_range * leave, |key| keys.push(key));
        }
        keys.sort_unstable();
        keys.dedup();

        let cells = keys.iter().filter_map(|&key| Some((self.cells.space(key), &self.cells.get(key)?.occupants)));
        cells.clone().for_each(|(_, occupants)| occupants.prefetch());
        let mut looked_at = 0;
        for (space, occupants) in cells {
            let [was, now] = [&old[..], view_positions].map(|positions| {
                positions.iter().map(|&one| space.point(one)).collect::<SmallVec<[Vec3; MAX_VIEWPOINTS]>>()
            });
            let sweep = Sweep { was: &was, now: &now, reaches: [ENTER, leave], tolerance: space.tolerance() };
            occupants.for_each_crossed(&sweep, &mut *on_crossed);
            looked_at += occupants.len() as u64;
        }
        old.clear();
        old.extend_from_slice(view_positions);
        looked_at
    }
}

#[inline(always)]
fn nearest_squared(view_positions: &[Position], position: Position) -> f64 {
    match view_positions {
        [view_position] => view_position.distance_squared(position),
        _ => view_positions
            .iter()
            .map(|view_position| view_position.distance_squared(position))
            .fold(f64::INFINITY, f64::min),
    }
}
