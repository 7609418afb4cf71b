//! Tracking each entity's parent, which is a field of one of its components.

use super::audience::Attachment;
use super::chain::Chain;
use super::{World, live};
use crate::base::{MAX_CHAIN, NetId};
use crate::error::EntityError;
use crate::server::spatial_index::AnchorBall;

impl World {
    /// The root of the entity's chain of parents, which may be the entity itself.
    pub fn topmost(&self, id: NetId) -> NetId {
        self.ancestors(id).last().unwrap_or(id)
    }

    pub fn has_children(&self, id: NetId) -> bool {
        self.present(id).is_some_and(|entity| !entity.audience.children().is_empty())
    }

    /// The entity if it is live, and then its parents.
    fn ancestors(&self, id: NetId) -> impl Iterator<Item = NetId> {
        let first = self.contains(id).then(|| Chain::from(&self.entities, id.index));
        std::iter::successors(first, |chain| chain.parent()).map(Chain::id)
    }

    /// Fails if `parent` would make a cycle or too long a chain. Returns whether it differs from the present parent.
    pub(super) fn check_parent(&mut self, id: NetId, parent: Option<NetId>) -> Result<bool, EntityError> {
        let is_new = live(&mut self.entities, id)?.audience.parent() != parent;
        let Some(parent) = parent.filter(|_| is_new) else { return Ok(is_new) };
        if self.ancestors(parent).any(|ancestor| ancestor == id) {
            return Err(EntityError::AttachmentCycle { entity: id, parent });
        }
        let is_short = self.ancestors(parent).count() + self.attachment_depth(id.index) <= MAX_CHAIN;
        if is_short { Ok(true) } else { Err(EntityError::ChainTooLong) }
    }

    fn attachment_depth(&self, index: u32) -> usize {
        let children = self.entities[index as usize].audience.children();
        1 + children.iter().map(|&child| self.attachment_depth(child)).max().unwrap_or(0)
    }

    /// A parent that is gone hides the entity, so that a write of a stale value does no harm.
    pub(super) fn set_parent(&mut self, id: NetId, parent: Option<NetId>) {
        let Some(old) = self.change_attachment(id, |attachment| std::mem::replace(&mut attachment.parent, parent))
        else {
            return;
        };
        old.inspect(|&old| self.drop_child(old, id));
        parent.inspect(|&parent| _ = self.change_attachment(parent, |attachment| attachment.children.push(id.index)));
    }

    pub(super) fn drop_child(&mut self, parent: NetId, child: NetId) {
        self.change_attachment(parent, |attachment| attachment.children.retain(|&other| other != child.index));
    }

    /// Detaches the despawned entities from their parents, and has their children's audiences worked out again.
    pub fn detach_the_despawned(&mut self) {
        for place in 0..self.changes.despawned.len() {
            let entity = &self.entities[self.changes.despawned[place] as usize];
            let (id, parent, children) = (entity.id, entity.audience.parent(), entity.audience.children().to_vec());
            children.into_iter().for_each(|child| _ = self.recheck(self.entities[child as usize].id));
            parent.inspect(|&parent| self.drop_child(parent, id));
        }
    }

    /// `None` if the entity is gone.
    fn change_attachment<R>(&mut self, id: NetId, change: impl FnOnce(&mut Attachment) -> R) -> Option<R> {
        self.present(id)?;
        self.recheck(id).ok();
        let audience = &mut self.entities[id.index as usize].audience;
        let outcome = change(audience.attachment.get_or_insert_default());
        audience.attachment.take_if(|attachment| attachment.parent.is_none() && attachment.children.is_empty());
        audience.anchor_ball = AnchorBall::default();
        Some(outcome)
    }
}
