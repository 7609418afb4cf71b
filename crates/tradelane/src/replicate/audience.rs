//! Who may see an entity: reasons, any one of which will do, and vetoes, any one of which forbids.

use super::entity::{Entity, Seat};
use super::grid::{Anchor, Leeway, Near};
use super::space::{Position, Room};
use crate::ids::{ClientId, NetId};
use crate::value::View;

/// Who is sent an entity. Its owner always is, unless a room or the filter forbids it.
///
/// *Viewers* are the clients named with [`Server::add_viewer`](crate::Server::add_viewer), for this
/// entity or for any above it in its chain of ownership.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Visibility {
    /// Its viewers, and whoever sees the entity that owns it. If no entity does, everyone.
    #[default]
    Inherited,
    /// Every client.
    Everyone,
    /// Its viewers, and clients with a [`Viewpoint`](crate::Viewpoint) within this distance of where it is
    /// [placed](crate::Server::place). They go on seeing it a little further out.
    Within {
        /// In the unit of positions.
        range: f64,
    },
    /// Its viewers.
    Viewers,
    /// Nobody else.
    Owner,
}

/// What an entity belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Owner {
    /// Nothing.
    #[default]
    Nobody,
    /// A player.
    Client(ClientId),
    /// Another entity, and so whichever player owns that.
    Entity(NetId),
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

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Holder {
    #[default]
    Nobody,
    Client(Seat),
    Entity(NetId),
    /// An entity that was despawned. It may have been hiding this one, so this is a veto.
    Gone,
}

#[derive(Default)]
#[repr(C)]
pub(super) struct Audience {
    pub position: Option<Position>,
    /// Within this, a move changes nothing in the spatial index. It is empty while the entity holds others.
    pub leeway: Leeway,
    pub holder: Holder,
    /// The entities that this one holds.
    pub held: Vec<u32>,
    pub visibility: Visibility,
    pub room: Option<Room>,
    pub viewers: Vec<Seat>,
    /// While it is in the spatial index.
    pub anchor: Option<Anchor>,
    /// The clients that it is in range of.
    pub near: Near,
}

/// An entity, and those above it.
#[derive(Clone, Copy)]
pub(super) struct Chain<'a> {
    entities: &'a [Entity],
    first: &'a Entity,
}

impl<'a> Chain<'a> {
    #[inline]
    pub fn from(entities: &'a [Entity], index: u32) -> Self {
        Self { entities, first: &entities[index as usize] }
    }

    #[inline]
    fn above(self) -> Option<Self> {
        let Holder::Entity(holder) = self.first.audience.holder else { return None };
        Some(Self::from(self.entities, holder.index))
    }

    #[inline]
    pub fn links(self) -> impl Iterator<Item = &'a Entity> {
        std::iter::successors(Some(self), |chain| chain.above()).map(|chain| chain.first)
    }

    #[inline]
    pub fn owner(self) -> Option<Seat> {
        self.links().find_map(|link| if let Holder::Client(seat) = link.audience.holder { Some(seat) } else { None })
    }

    pub fn room(self) -> Option<Room> {
        self.links().find_map(|link| link.audience.room)
    }

    #[inline]
    pub fn position(self) -> Option<Position> {
        self.links().find_map(|link| link.audience.position)
    }

    /// The link whose own visibility this entity has.
    fn source(self) -> &'a Audience {
        match self.above() {
            Some(above) if self.first.audience.visibility == Visibility::Inherited => above.source(),
            _ => &self.first.audience,
        }
    }

    pub fn is_public(self) -> bool {
        matches!(self.source().visibility, Visibility::Everyone | Visibility::Inherited)
    }

    pub fn range(self) -> Option<f64> {
        if let Visibility::Within { range } = self.source().visibility { Some(range) } else { None }
    }

    /// Apart from its being public, all who may have a reason to see the entity.
    pub fn candidates(self) -> impl Iterator<Item = Seat> {
        let listed = self.links().flat_map(|link| &link.audience.viewers).chain(&self.source().near);
        self.owner().into_iter().chain(listed.copied())
    }

    fn has_reason(self, seat: Seat) -> bool {
        let is_viewer = || self.links().any(|link| link.audience.viewers.contains(&seat));
        let own = &self.first.audience;
        match own.visibility {
            Visibility::Everyone => true,
            Visibility::Inherited => {
                own.viewers.contains(&seat) || self.above().is_none_or(|above| above.has_reason(seat))
            }
            Visibility::Within { .. } => own.near.binary_search(&seat).is_ok() || is_viewer(),
            Visibility::Viewers => is_viewer(),
            Visibility::Owner => false,
        }
    }

    /// The view that a client is due, if it may see the entity. `passes` is the game's filter.
    pub fn view_for(self, seat: Seat, rooms: &[Room], passes: impl Fn(NetId) -> bool) -> Option<View> {
        let is_owner = self.owner() == Some(seat);
        let is_seen = (is_owner || self.has_reason(seat))
            && self.room().is_none_or(|room| rooms.contains(&room))
            && self.links().all(|link| link.audience.holder != Holder::Gone && passes(link.id));
        is_seen.then_some(if is_owner { View::Owner } else { View::Others })
    }
}
