//! Where posed entities were before this tick's steps. Every step may ask what is near, so they are indexed once for all.

use std::sync::{Mutex, PoisonError};

use super::loose_grid::{Aabb, LooseGrid};
use crate::base::BitSet;
use crate::server::world::World;
use crate::sim::Reach;

#[derive(Default)]
struct Positions {
    grid: LooseGrid,
    /// By entity index, what is in the grid.
    boxes: Vec<Aabb>,
    /// The entities that have been written since they were filed.
    stale: BitSet,
    /// Scratch space.
    refiled: Vec<u32>,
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

    /// Calls `each` for the wanted entities that may be within `reach`. `locate` gives the box of one that has been written, or
    /// that is attached to one which has.
    pub fn query(
        &self,
        (reach, is_wanted): (Reach, impl Fn(u32) -> bool),
        (world, locate): (&World, impl Fn(u32) -> Option<Aabb>),
        mut each: impl FnMut(u32),
    ) {
        let Positions { grid, boxes, stale, refiled } = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        stale.take_into(refiled, |index| index);
        while let Some(index) = refiled.pop() {
            refiled.extend(world.entities[index as usize].audience.children());
            let located = locate(index);
            if let Some(located) = located {
                boxes.resize(boxes.len().max(index as usize + 1), Aabb::EVERYWHERE);
                boxes[index as usize] = located;
            }
            grid.set(index, located);
        }
        let bounds = Aabb::of(reach);
        grid.query(bounds, |index| {
            if is_wanted(index) && boxes[index as usize].may_meet(reach, bounds) {
                each(index);
            }
        });
    }
}
