//! Who may see an entity: any one reason will do, unless a room or a filter forbids it.

use crate::base::{ClientSlot, MAX_CHAIN, NetId, Room};
use crate::server::world::{Chain, OwnerLink, Visibility};
use crate::value::View;

/// A client, with the rooms and filters that limit what it sees.
#[derive(Clone, Copy)]
pub(crate) struct Observer<'a> {
    pub slot: ClientSlot,
    pub rooms: &'a [Room],
    /// The game's filter.
    pub passes: &'a dyn Fn(NetId) -> bool,
}

impl Chain<'_> {
    /// Whether clients other than the [`candidates`](Self::candidates) may have a reason to see the entity.
    pub fn may_be_public(self) -> bool {
        matches!(self.source().visibility, Visibility::Everyone | Visibility::Inherited)
            || self.links().any(|link| link.audience.attachment.is_some())
    }

    /// Every client that may have a reason to see the entity, unless it [may be public](Self::may_be_public).
    pub fn candidates(self) -> impl Iterator<Item = ClientSlot> {
        let listed = self.links().flat_map(|link| &link.audience.viewers).chain(&self.source().near);
        self.owner().into_iter().chain(listed.copied())
    }

    fn has_reason(self, observer: Observer, parents_left: usize) -> bool {
        let is_viewer = || self.links().any(|link| link.audience.viewers.contains(&observer.slot));
        let own = &self.first.audience;
        match own.visibility {
            Visibility::Owner => false,
            Visibility::Viewers => is_viewer(),
            _ if own.parent().is_some() => {
                let parent = self.parent().filter(|_| parents_left > 0);
                is_viewer() || parent.is_some_and(|parent| parent.view_within(observer, parents_left - 1).is_some())
            }
            Visibility::Everyone => true,
            Visibility::Inherited => {
                own.viewers.contains(&observer.slot)
                    || self.above().is_none_or(|above| above.has_reason(observer, parents_left))
            }
            Visibility::Within { .. } => own.near.binary_search(&observer.slot).is_ok() || is_viewer(),
        }
    }

    /// Whether the client owns something that is attached to this entity. A child has no position without its parent.
    fn carries_for(self, slot: ClientSlot) -> bool {
        let mut children = self.first.audience.children().iter().map(|&child| Self::from(self.entities, child));
        children.any(|child| child.owner() == Some(slot) || child.carries_for(slot))
    }

    /// The view in which to send the entity to a client, if the client may see it.
    pub fn view_for(self, observer: Observer) -> Option<View> {
        self.view_within(observer, MAX_CHAIN)
    }

    fn view_within(self, observer: Observer, parents_left: usize) -> Option<View> {
        let is_owner = self.owner() == Some(observer.slot);
        let is_seen = (is_owner || self.has_reason(observer, parents_left) || self.carries_for(observer.slot))
            && self.room().is_none_or(|room| observer.rooms.contains(&room))
            && self.links().all(|link| link.audience.owner_link != OwnerLink::Gone && (observer.passes)(link.id));
        is_seen.then_some(if is_owner { View::Owner } else { View::Others })
    }
}
