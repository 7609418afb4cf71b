//! Where posed entities were before this tick's steps. Every step may ask what is near, so they are indexed once for all.

use std::sync::{Mutex, PoisonError};

use super::loose_grid::{Aabb, LooseGrid};
use crate::base::BitSet;

#[derive(Default)]
struct Positions {
    grid: LooseGrid,
    /// By entity index, what is in the grid.
    boxes: Vec<Aabb>,
    /// The entities that have been written since they were filed.
    stale: BitSet,
}

/// Brought up to date only when it is asked. It has a mutex because a scene is read through a shared reference.
#[derive(Default)]
pub(crate) struct PositionIndex(Mutex<Positions>);

impl PositionIndex {
    /// Must be called for each write to a posed component.
    #[inline]
    pub fn note_write(&mut self, index: u32) {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner).stale.insert(index);
    }

    /// Calls `each` for the entities whose boxes overlap `bounds`. `locate` gives the box of one that has been written.
    pub fn query(&self, bounds: Aabb, locate: impl Fn(u32) -> Option<Aabb>, mut each: impl FnMut(u32, Aabb)) {
        let Positions { grid, boxes, stale } = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        stale.take_all(|index| {
            let located = locate(index);
            boxes.resize(boxes.len().max(index as usize + 1), Aabb::EVERYWHERE);
            boxes[index as usize] = located.unwrap_or(Aabb::EVERYWHERE);
            grid.set(index, located);
        });
        grid.query(bounds, |index| {
            if boxes[index as usize].overlaps(bounds) {
                each(index, boxes[index as usize]);
            }
        });
    }
}
