//! Which entities the game has changed, so that a tick's work grows with its changes and not with the world.

use super::entity::Entity;
use crate::base::BitSet;

/// The sets of changed entities, by index.
#[derive(Default)]
pub(crate) struct Changes {
    /// Entities with components that are written and not yet published.
    pub drafted: BitSet,
    /// Drafted entities whose ordered components were written.
    pub ordered: BitSet,
    /// Entities whose place in the spatial index may be out of date, along with all that they own or carry.
    pub moved: Vec<u32>,
    /// Entities whose watchers may not be the clients that should see them.
    pub audiences: Vec<u32>,
    /// Entities that were despawned or torn away since the last send.
    pub despawned: Vec<u32>,
}

impl Changes {
    #[inline]
    pub fn note_moved(&mut self, entity: &mut Entity) {
        if !std::mem::replace(&mut entity.listed.moved, true) {
            self.moved.push(entity.id.index);
        }
    }

    #[inline]
    pub fn note_audience(&mut self, entity: &mut Entity) {
        if !std::mem::replace(&mut entity.listed.audience_changed, true) {
            self.audiences.push(entity.id.index);
        }
    }
}
