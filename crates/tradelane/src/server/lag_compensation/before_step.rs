//! The world as it was before this tick's steps, which is what each step collides with.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::position_index::PositionIndex;
use crate::base::{LOST_PARENT_TICKS, NetId};
use crate::codec::TypeIndex;
use crate::schema::Pose;
use crate::server::world::World;
use crate::value::View;

/// A component as it was before its step.
struct Kept {
    id: NetId,
    component: TypeIndex,
    words: Range<usize>,
    /// The place of what was kept before for the same entity, if that is lower than this one's.
    earlier: u32,
}

/// The old values of the components stepped in this tick, so that the order of steps does not affect what they see.
#[derive(Default)]
pub(crate) struct BeforeStep {
    kept: Vec<Kept>,
    /// By entity index, the last place in `kept`. A lookup checks the entity, so the table is never cleared.
    last_kept: Vec<u32>,
    words: Vec<i64>,
    pub positions: PositionIndex,
    /// Where despawned parents last were in the world, and for how many more ticks that is known.
    lost_parents: FxHashMap<NetId, (Pose, u32)>,
}

impl BeforeStep {
    pub fn clear(&mut self) {
        self.kept.drain(..).for_each(|kept| self.positions.note_write(kept.id.index));
        self.words.clear();
        self.lost_parents.retain(|_, (_, left)| left.checked_sub(1).map(|fewer| *left = fewer).is_some());
    }

    pub fn lose_parent(&mut self, parent: NetId, pose: Pose) {
        self.lost_parents.insert(parent, (pose, LOST_PARENT_TICKS));
    }

    pub fn lost_parent(&self, parent: NetId) -> Option<Pose> {
        self.lost_parents.get(&parent).map(|&(pose, _)| pose)
    }

    /// A component as it was, if it has been stepped in this tick.
    #[inline]
    pub fn get(&self, id: NetId, component: TypeIndex) -> Option<&[i64]> {
        let mut place = *self.last_kept.get(id.index as usize)?;
        loop {
            let kept = self.kept.get(place as usize).filter(|kept| kept.id == id)?;
            if kept.component == component {
                return Some(&self.words[kept.words.clone()]);
            }
            place = Some(kept.earlier).filter(|&earlier| earlier < place)?;
        }
    }

    /// Keeps a component that is about to be stepped.
    #[inline]
    pub fn keep(&mut self, id: NetId, component: TypeIndex, world: &World) {
        let Some(words) = world.written(id, component, View::Others).filter(|_| self.get(id, component).is_none())
        else {
            return;
        };
        if self.last_kept.len() <= id.index as usize {
            self.last_kept.resize(id.index as usize + 1, u32::MAX);
        }
        let earlier = std::mem::replace(&mut self.last_kept[id.index as usize], self.kept.len() as u32);
        self.kept.push(Kept { id, component, words: self.words.len()..self.words.len() + words.len(), earlier });
        self.words.extend_from_slice(words);
    }
}
