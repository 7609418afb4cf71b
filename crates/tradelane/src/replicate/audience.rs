//! Who may see an entity: reasons, any one of which will do, and vetoes, any one of which forbids.

use super::entity::{Entity, Life, Seat};
use super::grid::{Anchor, Leeway, Near};
use super::space::{Position, Room};
use crate::ids::{ClientId, NetId};
use crate::limits::MAX_CHAIN;
use crate::value::View;

/// Who is sent an entity. Its owner always is, unless a room or the filter forbids it.
///
/// *Viewers* are the clients named with [`Server::add_viewer`](crate::Server::add_viewer), for this
/// entity or for any above it in its chain of ownership.
///
/// An entity that is [attached](crate::AttachedTo) is seen by its viewers and by whoever sees its parent, unless this
/// is `Viewers` or `Owner`.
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
#[non_exhaustive]
pub enum Owner {
    /// Nothing.
    #[default]
    Nobody,
    /// A player.
    Client(ClientId),
    /// Another entity, and so whichever player owns that.
    Entity(NetId),
    /// An entity for its audience, but a player of its own, as with one player's bag in a shared chest. It takes viewers,
    /// visibility, room, place and vetoes from the entity, and is never that entity's owner's.
    Within {
        /// What it takes its audience from.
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

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Holder {
    #[default]
    Nobody,
    Client(Seat),
    Entity(NetId),
    /// An entity, whose owner is not this one's.
    Within(NetId, Option<Seat>),
    /// An entity that was despawned. It may have been hiding this one, so this is a veto.
    Gone,
}

impl Holder {
    #[inline]
    pub fn entity(self) -> Option<NetId> {
        if let Self::Entity(entity) | Self::Within(entity, _) = self { Some(entity) } else { None }
    }

    pub fn without_client(self, seat: Seat) -> Self {
        match self {
            Self::Client(own) if own == seat => Self::Nobody,
            Self::Within(entity, own) => Self::Within(entity, own.filter(|&own| own != seat)),
            other => other,
        }
    }
}

/// An entity's part in attachments.
#[derive(Default)]
pub(super) struct Ties {
    /// It may be gone.
    pub parent: Option<NetId>,
    pub riders: Vec<u32>,
}

#[derive(Default)]
#[repr(C)]
pub(super) struct Audience {
    pub position: Option<Position>,
    /// Within this, a move changes nothing in the spatial index. It is empty while the entity holds or carries others.
    pub leeway: Leeway,
    pub holder: Holder,
    pub ties: Option<Box<Ties>>,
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

impl Audience {
    #[inline]
    pub fn parent(&self) -> Option<NetId> {
        self.ties.as_ref()?.parent
    }

    #[inline]
    pub fn riders(&self) -> &[u32] {
        self.ties.as_ref().map_or(&[], |ties| &ties.riders)
    }
}

/// A client, and what it is forbidden.
#[derive(Clone, Copy)]
pub(super) struct Seer<'a> {
    pub seat: Seat,
    pub rooms: &'a [Room],
    /// The game's filter.
    pub passes: &'a dyn Fn(NetId) -> bool,
}

/// An entity, and those above it.
///
/// Neither owners nor parents form a cycle, but the two together can: a ship may belong to its pilot. So a walk over
/// both counts down the parents that it may still go to.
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
        Some(Self::from(self.entities, self.first.audience.holder.entity()?.index))
    }

    pub fn id(self) -> NetId {
        self.first.id
    }

    /// What dies along with its parent keeps it, so that its last events go to the same audience.
    pub fn parent(self) -> Option<Self> {
        let id = self.first.audience.parent()?;
        let parent = self.entities.get(id.index as usize).filter(|parent| parent.id == id && parent.is_present())?;
        (parent.life == Life::Live || self.first.life != Life::Live).then_some(Self { first: parent, ..self })
    }

    #[inline]
    pub fn links(self) -> impl Iterator<Item = &'a Entity> {
        std::iter::successors(Some(self), |chain| chain.above()).map(|chain| chain.first)
    }

    #[inline]
    pub fn owner(self) -> Option<Seat> {
        let owner = |link: &Entity| match link.audience.holder {
            Holder::Client(seat) => Some(Some(seat)),
            Holder::Within(_, seat) => Some(seat),
            _ => None,
        };
        self.links().find_map(owner).flatten()
    }

    pub fn room(self) -> Option<Room> {
        self.links().find_map(|link| link.audience.room)
    }

    #[inline]
    pub fn position(self) -> Option<Position> {
        let mut chain = self;
        for _ in 0..MAX_CHAIN {
            let is_located = |link: &&Entity| link.audience.position.is_some() || link.audience.parent().is_some();
            let first = chain.links().find(is_located)?;
            if first.audience.parent().is_none() {
                return first.audience.position;
            }
            chain = Self { first, ..self }.parent()?;
        }
        None
    }

    /// The link whose own visibility this entity has.
    fn source(self) -> &'a Audience {
        match self.above() {
            Some(above) if self.first.audience.visibility == Visibility::Inherited => above.source(),
            _ => &self.first.audience,
        }
    }

    /// Whether clients beyond its [`candidates`](Self::candidates) may have a reason to see it.
    pub fn may_be_public(self) -> bool {
        matches!(self.source().visibility, Visibility::Everyone | Visibility::Inherited)
            || self.links().any(|link| link.audience.ties.is_some())
    }

    pub fn range(self) -> Option<f64> {
        if let Visibility::Within { range } = self.source().visibility { Some(range) } else { None }
    }

    /// Apart from its being public or having ties, all who may have a reason to see the entity.
    pub fn candidates(self) -> impl Iterator<Item = Seat> {
        let listed = self.links().flat_map(|link| &link.audience.viewers).chain(&self.source().near);
        self.owner().into_iter().chain(listed.copied())
    }

    fn has_reason(self, seer: Seer, parents_left: usize) -> bool {
        let is_viewer = || self.links().any(|link| link.audience.viewers.contains(&seer.seat));
        let own = &self.first.audience;
        match own.visibility {
            Visibility::Owner => false,
            Visibility::Viewers => is_viewer(),
            _ if own.parent().is_some() => {
                let parent = self.parent().filter(|_| parents_left > 0);
                is_viewer() || parent.is_some_and(|parent| parent.view_within(seer, parents_left - 1).is_some())
            }
            Visibility::Everyone => true,
            Visibility::Inherited => {
                own.viewers.contains(&seer.seat)
                    || self.above().is_none_or(|above| above.has_reason(seer, parents_left))
            }
            Visibility::Within { .. } => own.near.binary_search(&seer.seat).is_ok() || is_viewer(),
        }
    }

    /// Whether the client owns something that is attached to it, which is nowhere without it.
    fn carries_for(self, seat: Seat) -> bool {
        let mut riders = self.first.audience.riders().iter().map(|&rider| Self::from(self.entities, rider));
        riders.any(|rider| rider.owner() == Some(seat) || rider.carries_for(seat))
    }

    /// The view that a client is due, if it may see the entity.
    pub fn view_for(self, seer: Seer) -> Option<View> {
        self.view_within(seer, MAX_CHAIN)
    }

    fn view_within(self, seer: Seer, parents_left: usize) -> Option<View> {
        let is_owner = self.owner() == Some(seer.seat);
        let is_seen = (is_owner || self.has_reason(seer, parents_left) || self.carries_for(seer.seat))
            && self.room().is_none_or(|room| seer.rooms.contains(&room))
            && self.links().all(|link| link.audience.holder != Holder::Gone && (seer.passes)(link.id));
        is_seen.then_some(if is_owner { View::Owner } else { View::Others })
    }
}
