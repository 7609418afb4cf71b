//! Walking from an entity up through its owners and parents.

use super::audience::{Audience, OwnerLink, Visibility};
use super::entity::{Entity, Lifecycle};
use crate::base::{ClientSlot, MAX_CHAIN, NetId, Position, Room};

/// An entity, and its chain of owning entities.
///
/// Neither owners nor parents form a cycle, but the two together can: a ship may belong to its pilot. So a walk over
/// both limits the number of parents that it visits.
#[derive(Clone, Copy)]
pub(crate) struct Chain<'a> {
    pub entities: &'a [Entity],
    pub first: &'a Entity,
}

impl<'a> Chain<'a> {
    #[inline]
    pub fn from(entities: &'a [Entity], index: u32) -> Self {
        Self { entities, first: &entities[index as usize] }
    }

    #[inline]
    pub fn above(self) -> Option<Self> {
        Some(Self::from(self.entities, self.first.audience.owner_link.entity()?.index))
    }

    pub fn id(self) -> NetId {
        self.first.id
    }

    /// An entity that is despawned along with its parent keeps that parent, so that its last events go to the same audience.
    pub fn parent(self) -> Option<Self> {
        let id = self.first.audience.parent()?;
        let parent = self.entities.get(id.index as usize).filter(|parent| parent.id == id && parent.is_present())?;
        (parent.life == Lifecycle::Live || self.first.life != Lifecycle::Live).then_some(Self { first: parent, ..self })
    }

    #[inline]
    pub fn links(self) -> impl Iterator<Item = &'a Entity> {
        std::iter::successors(Some(self), |chain| chain.above()).map(|chain| chain.first)
    }

    #[inline]
    pub fn owner(self) -> Option<ClientSlot> {
        let owner = |link: &Entity| match link.audience.owner_link {
            OwnerLink::Client(slot) => Some(Some(slot)),
            OwnerLink::Within(_, slot) => Some(slot),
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

    /// The audience that this entity inherits its visibility from, which may be its own.
    pub fn source(self) -> &'a Audience {
        match self.above() {
            Some(above) if self.first.audience.visibility == Visibility::Inherited => above.source(),
            _ => &self.first.audience,
        }
    }

    pub fn range(self) -> Option<f64> {
        if let Visibility::Within { range } = self.source().visibility { Some(range) } else { None }
    }
}
