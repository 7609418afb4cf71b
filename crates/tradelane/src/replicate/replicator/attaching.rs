//! Following which entity each is attached to, as its component says.

use super::{Replicator, live};
use crate::error::EntityError;
use crate::ids::NetId;
use crate::limits::MAX_CHAIN;
use crate::replicate::audience::{Chain, Ties};
use crate::replicate::grid::Leeway;

impl Replicator {
    /// The entity that carries this one and is carried by none, or else itself.
    pub fn topmost(&self, id: NetId) -> NetId {
        self.carriers(id).last().unwrap_or(id)
    }

    pub fn has_riders(&self, id: NetId) -> bool {
        self.present(id).is_some_and(|entity| !entity.audience.riders().is_empty())
    }

    /// The entity if it is live, and then its parents.
    fn carriers(&self, id: NetId) -> impl Iterator<Item = NetId> {
        let first = self.contains(id).then(|| Chain::from(&self.entities, id.index));
        std::iter::successors(first, |chain| chain.parent()).map(Chain::id)
    }

    /// Returns whether it is a change.
    pub(super) fn check_parent(&mut self, id: NetId, parent: Option<NetId>) -> Result<bool, EntityError> {
        let is_new = live(&mut self.entities, id)?.audience.parent() != parent;
        let Some(parent) = parent.filter(|_| is_new) else { return Ok(is_new) };
        if self.carriers(parent).any(|carrier| carrier == id) {
            return Err(EntityError::AttachmentCycle { entity: id, parent });
        }
        let is_short = self.carriers(parent).count() + self.load_height(id.index) <= MAX_CHAIN;
        if is_short { Ok(true) } else { Err(EntityError::ChainTooLong) }
    }

    fn load_height(&self, index: u32) -> usize {
        let riders = self.entities[index as usize].audience.riders();
        1 + riders.iter().map(|&rider| self.load_height(rider)).max().unwrap_or(0)
    }

    /// A parent that is gone hides the entity, so that a write of a stale value does no harm.
    pub(super) fn set_parent(&mut self, id: NetId, parent: Option<NetId>) {
        let Some(old) = self.change_ties(id, |ties| std::mem::replace(&mut ties.parent, parent)) else { return };
        old.inspect(|&old| self.drop_rider(old, id));
        parent.inspect(|&parent| _ = self.change_ties(parent, |ties| ties.riders.push(id.index)));
    }

    pub(super) fn drop_rider(&mut self, parent: NetId, rider: NetId) {
        self.change_ties(parent, |ties| ties.riders.retain(|&other| other != rider.index));
    }

    /// `None` if the entity is gone.
    fn change_ties<R>(&mut self, id: NetId, change: impl FnOnce(&mut Ties) -> R) -> Option<R> {
        self.present(id)?;
        self.recheck(id).ok();
        let audience = &mut self.entities[id.index as usize].audience;
        let outcome = change(audience.ties.get_or_insert_default());
        audience.ties.take_if(|ties| ties.parent.is_none() && ties.riders.is_empty());
        audience.leeway = Leeway::default();
        Some(outcome)
    }
}
