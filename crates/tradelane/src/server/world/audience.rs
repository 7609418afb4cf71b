//! The game's choices of who owns and sees each entity. They are only recorded here, and `interest` applies them as a tick ends.

use super::changes::Changes;
use super::entity::{Entity, Lifecycle};
use super::{World, live};
use crate::base::{ClientId, ClientSlot, MAX_CHAIN, NetId, Position, Room};
use crate::error::EntityError;
use crate::server::spatial_index::{Anchor, AnchorBall, ClientsInRange};

/// Who is sent an entity. Its owner always is, unless a room or the filter forbids it.
///
/// *Viewers* are the clients named with [`Server::add_viewer`](crate::Server::add_viewer), for this
/// entity or for any above it in its chain of ownership.
///
/// An entity that is [attached](crate::AttachedTo) is seen by its viewers and by whoever sees its parent, unless this
/// is `Viewers` or `Owner`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
#[doc(alias("interest management", "relevancy", "area of interest"))]
pub enum Visibility {
    /// Its viewers, and whoever sees the entity that owns it. If no entity does, everyone.
    #[default]
    Inherited,
    /// Every client.
    Everyone,
    /// Its viewers, and clients with a [`Viewpoint`](crate::Viewpoint) within this distance of where it is
    /// [placed](crate::Server::place). They go on seeing it a little further out.
    Within {
        /// In the unit of positions, from 1e-6 to 1e15.
        range: f64,
    },
    /// Its viewers.
    Viewers,
    /// Only its owner.
    Owner,
}

/// What an entity belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias("authority", "ownership"))]
pub enum Owner {
    /// Nothing.
    #[default]
    Nobody,
    /// A player.
    Client(ClientId),
    /// Another entity, and so whichever player owns that.
    Entity(NetId),
    /// Another entity for its audience, but with its own owning player, as with one player's bag in a shared chest. It
    /// takes viewers, visibility, room, place and vetoes from that entity, but never that entity's owner.
    Within {
        /// The entity that it takes its audience from.
        entity: NetId,
        /// Who owns it, if anyone does.
        client: Option<ClientId>,
    },
}

impl From<ClientId> for Owner {
    fn from(client: ClientId) -> Self {
        Self::Client(client)
    }
}

impl From<Option<ClientId>> for Owner {
    fn from(client: Option<ClientId>) -> Self {
        client.map_or(Self::Nobody, Self::Client)
    }
}

impl From<NetId> for Owner {
    fn from(entity: NetId) -> Self {
        Self::Entity(entity)
    }
}

/// An [`Owner`] as the world stores it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum OwnerLink {
    #[default]
    Nobody,
    Client(ClientSlot),
    Entity(NetId),
    /// The audience comes from the entity, and the owner is the client.
    Within(NetId, Option<ClientSlot>),
    /// The owning entity was despawned. It may have been hiding this entity, so nobody sees this one.
    Gone,
}

impl OwnerLink {
    /// The client that the link itself names.
    fn client(self) -> Option<ClientSlot> {
        if let Self::Client(slot) | Self::Within(_, Some(slot)) = self { Some(slot) } else { None }
    }

    #[inline]
    pub fn entity(self) -> Option<NetId> {
        if let Self::Entity(entity) | Self::Within(entity, _) = self { Some(entity) } else { None }
    }

    pub fn without_client(self, slot: ClientSlot) -> Self {
        match self {
            Self::Client(own) if own == slot => Self::Nobody,
            Self::Within(entity, own) => Self::Within(entity, own.filter(|&own| own != slot)),
            other => other,
        }
    }
}

/// An entity's parent and children.
#[derive(Default)]
pub(crate) struct Attachment {
    /// The parent may have been despawned.
    pub parent: Option<NetId>,
    pub children: Vec<u32>,
}

/// The settings that decide who sees an entity, and its place in the spatial index.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Audience {
    pub position: Option<Position>,
    /// A move within this ball changes nothing in the spatial index. It is empty while the entity owns or carries others.
    pub anchor_ball: AnchorBall,
    pub owner_link: OwnerLink,
    pub attachment: Option<Box<Attachment>>,
    /// The entities that this one owns.
    pub owned: Vec<u32>,
    pub visibility: Visibility,
    pub room: Option<Room>,
    pub viewers: Vec<ClientSlot>,
    /// `Some` while the entity is in the spatial index.
    pub anchor: Option<Anchor>,
    /// The clients that it is in range of.
    pub near: ClientsInRange,
}

impl Audience {
    #[inline]
    pub fn parent(&self) -> Option<NetId> {
        self.attachment.as_ref()?.parent
    }

    #[inline]
    pub fn children(&self) -> &[u32] {
        self.attachment.as_ref().map_or(&[], |attachment| &attachment.children)
    }
}

impl World {
    /// Returns an entity's audience to change, and lists it to be recomputed.
    fn change_audience(&mut self, id: NetId) -> Result<&mut Audience, EntityError> {
        let entity = live(&mut self.entities, id)?;
        self.changes.note_moved(entity);
        self.changes.note_audience(entity);
        Ok(&mut entity.audience)
    }

    pub fn set_owner(&mut self, id: NetId, owner_link: OwnerLink) -> Result<(), EntityError> {
        live(&mut self.entities, id)?;
        if let Some(above) = owner_link.entity() {
            live(&mut self.entities, above)?;
            let chain = self.chain(above.index);
            if chain.links().any(|link| link.id == id) {
                return Err(EntityError::OwnershipCycle { entity: id, owner: above });
            }
            if chain.links().count() + self.ownership_depth(id.index) > MAX_CHAIN {
                return Err(EntityError::ChainTooLong);
            }
        }
        self.leave_owner(id.index);
        if let Some(above) = owner_link.entity() {
            let audience = &mut self.entities[above.index as usize].audience;
            audience.owned.push(id.index);
            audience.anchor_ball = AnchorBall::default();
        }
        self.change_audience(id)?.owner_link = owner_link;
        owner_link.client().inspect(|&slot| self.list_as_given_to(slot, id.index));
        Ok(())
    }

    fn list_as_given_to(&mut self, slot: ClientSlot, index: u32) {
        self.given.resize_with(self.given.len().max(slot.index() + 1), Vec::new);
        let given = &mut self.given[slot.index()];
        // Entities that the client no longer has are dropped before the list would grow.
        if given.len() == given.capacity() {
            given.retain(|&index| self.entities[index as usize].audience.owner_link.client() == Some(slot));
            given.sort_unstable();
            given.dedup();
            given.reserve(given.len());
        }
        given.push(index);
    }

    /// Calls `each` for every entity that a client owns, and perhaps for a few more.
    pub fn for_each_owned_by(&self, slot: ClientSlot, each: &mut impl FnMut(u32)) {
        fn with_what_it_owns(world: &World, index: u32, each: &mut impl FnMut(u32)) {
            each(index);
            world.entities[index as usize]
                .audience
                .owned
                .iter()
                .for_each(|&below| with_what_it_owns(world, below, each));
        }
        self.given.get(slot.index()).into_iter().flatten().for_each(|&index| with_what_it_owns(self, index, each));
    }

    /// The longest chain of ownership from an entity down, with the entity itself.
    fn ownership_depth(&self, index: u32) -> usize {
        let owned = &self.entities[index as usize].audience.owned;
        1 + owned.iter().map(|&owned| self.ownership_depth(owned)).max().unwrap_or(0)
    }

    /// Takes an entity off the list of the entity that owns it.
    pub fn leave_owner(&mut self, index: u32) {
        if let Some(above) = self.entities[index as usize].audience.owner_link.entity() {
            let owned = &mut self.entities[above.index as usize].audience.owned;
            owned.iter().rposition(|&other| other == index).map(|place| owned.swap_remove(place));
        }
    }

    /// Hides the live entities whose owners were despawned. An entity that is despawned along with its owner keeps that
    /// owner, so that its last events go to the same audience.
    pub fn orphan_what_the_despawned_own(&mut self) {
        for place in 0..self.changes.despawned.len() {
            let index = self.changes.despawned[place] as usize;
            let mut owned = std::mem::take(&mut self.entities[index].audience.owned);
            owned.retain(|&owned| {
                let entity = &mut self.entities[owned as usize];
                if entity.life == Lifecycle::Live {
                    entity.audience.owner_link = OwnerLink::Gone;
                    self.changes.note_moved(entity);
                    self.changes.note_audience(entity);
                }
                entity.life != Lifecycle::Live
            });
            self.entities[index].audience.owned = owned;
        }
    }

    pub fn set_visibility(&mut self, id: NetId, visibility: Visibility) -> Result<(), EntityError> {
        self.change_audience(id).map(|audience| audience.visibility = visibility)
    }

    pub fn set_viewer(&mut self, id: NetId, slot: ClientSlot, is_viewer: bool) -> Result<(), EntityError> {
        let viewers = &mut self.change_audience(id)?.viewers;
        viewers.retain(|&viewer| viewer != slot);
        viewers.extend(is_viewer.then_some(slot));
        Ok(())
    }

    pub fn clear_viewers(&mut self, id: NetId) -> Result<(), EntityError> {
        self.change_audience(id).map(|audience| audience.viewers.clear())
    }

    pub fn set_room(&mut self, id: NetId, room: Option<Room>) -> Result<(), EntityError> {
        self.change_audience(id).map(|audience| audience.room = room)
    }

    /// Lists an entity for its audience to be recomputed.
    pub fn recheck(&mut self, id: NetId) -> Result<(), EntityError> {
        self.change_audience(id).map(drop)
    }

    #[inline]
    pub fn place(&mut self, id: NetId, position: Option<Position>) -> Result<(), EntityError> {
        let entity = live(&mut self.entities, id)?;
        let Audience { anchor_ball, position: placed, .. } = &mut entity.audience;
        let is_anchored = position.is_some_and(|position| anchor_ball.holds(position));
        let was = std::mem::replace(placed, position);
        if !is_anchored && was != position {
            self.changes.note_moved(entity);
        }
        Ok(())
    }

    /// Puts all that an entity owns or carries on one of the lists of changes.
    #[inline]
    pub fn note_below(&mut self, index: u32, note: impl Fn(&mut Changes, &mut Entity)) {
        for place in 0.. {
            let audience = &self.entities[index as usize].audience;
            let Some(&below) = audience.owned.iter().chain(audience.children()).nth(place) else { break };
            note(&mut self.changes, &mut self.entities[below as usize]);
        }
    }

    /// Removes every mention of a client that has left. This visits every entity.
    pub fn forget_client(&mut self, slot: ClientSlot) {
        for entity in &mut self.entities {
            let Audience { owner_link, viewers, near, .. } = &mut entity.audience;
            *owner_link = owner_link.without_client(slot);
            viewers.retain(|other| *other != slot);
            near.retain(|other| *other != slot);
            entity.watchers.retain(|watcher| watcher.slot() != slot);
        }
    }
}
