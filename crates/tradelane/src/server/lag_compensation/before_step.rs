//! The world as it was before this tick's steps, which is what each step collides with.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::position_cache::PositionCache;
use crate::base::{LOST_PARENT_TICKS, NetId};
use crate::codec::TypeIndex;
use crate::schema::Pose;
use crate::server::world::World;
use crate::value::View;

/// The old values of the components stepped in this tick, so that the order of steps does not affect what they see.
#[derive(Default)]
pub(crate) struct BeforeStep {
    places: FxHashMap<(NetId, TypeIndex), Range<usize>>,
    words: Vec<i64>,
    pub positions: PositionCache,
    /// Where despawned parents last were in the world, and for how many more ticks that is known.
    lost_parents: FxHashMap<NetId, (Pose, u32)>,
}

impl BeforeStep {
    pub fn clear(&mut self) {
        self.places.clear();
        self.words.clear();
        self.positions.invalidate(|_| true);
        self.lost_parents.retain(|_, (_, left)| left.checked_sub(1).map(|fewer| *left = fewer).is_some());
    }

    /// Invalidates the cached positions, unless the component has been stepped: its old value then stands, whatever is written.
    #[inline]
    pub fn note_write(&mut self, id: NetId, component: TypeIndex) {
        self.positions.invalidate(|listed| listed == component && !self.places.contains_key(&(id, component)));
    }

    pub fn lose_parent(&mut self, parent: NetId, pose: Pose) {
        self.lost_parents.insert(parent, (pose, LOST_PARENT_TICKS));
    }

    pub fn lost_parent(&self, parent: NetId) -> Option<Pose> {
        self.lost_parents.get(&parent).map(|&(pose, _)| pose)
    }

    /// A component as it was, if it has been stepped in this tick.
    pub fn get(&self, id: NetId, component: TypeIndex) -> Option<&[i64]> {
        self.places.get(&(id, component)).map(|place| &self.words[place.clone()])
    }

    /// Keeps a component that is about to be stepped.
    pub fn keep(&mut self, id: NetId, component: TypeIndex, world: &World) {
        if let Some(words) = world.written(id, component, View::Others) {
            self.places.entry((id, component)).or_insert_with(|| {
                self.words.extend_from_slice(words);
                self.words.len() - words.len()..self.words.len()
            });
        }
    }
}
