//! Working out an entity's audience from the chain of `OwnedBy` and `ChildOf` links above the entity.
//!
//! The engine knows only replicated entities, and passes an audience down from one to the next by itself. So each
//! replicated entity is given to its nearest replicated ancestor, and takes on the settings of the unreplicated
//! entities in between. An entity with an `Owner` belongs to that player, within the ancestor.

use std::collections::BTreeSet;

use bevy_ecs::prelude::*;
use tradelane::limits::MAX_CHAIN;
use tradelane::{ClientId, NetId, Position, Room, Visibility};

use super::components::{InRoom, NetVisibility, OwnedBy, Owner, Viewers};
use super::locators::Locators;
use super::lost_parent::LostParent;
use crate::base::entities::{NetEntity, WasReplicated};
use crate::base::markers::{Replicated, TearAway};

#[derive(Clone, Copy)]
pub(crate) enum ReplicationState {
    /// The entity has never been replicated.
    Never,
    Replicated(NetId),
    /// This frame is the entity's last in the engine.
    Removing(NetId),
    /// The entity has stopped replicating, or the engine had no room for it. The engine can no longer say whether a
    /// filter or an attachment hides the entity.
    Stopped,
}

/// One entity's own settings and links, before inheritance.
#[derive(Clone)]
pub(crate) struct Node {
    pub state: ReplicationState,
    owner: Option<ClientId>,
    owned_by: Option<Entity>,
    parent: Option<Entity>,
    visibility: Visibility,
    viewers: BTreeSet<ClientId>,
    room: Option<Room>,
    position: Option<Position>,
}

impl Node {
    pub fn read(entity: EntityRef, locators: &Locators) -> Self {
        let state = match (entity.get::<NetEntity>(), entity.contains::<Replicated>()) {
            (Some(id), true) if entity.contains::<TearAway>() => ReplicationState::Removing(id.0),
            (Some(id), true) => ReplicationState::Replicated(id.0),
            (None, false) if !entity.contains::<WasReplicated>() => ReplicationState::Never,
            _ => ReplicationState::Stopped,
        };
        Self {
            state,
            owner: entity.get().map(|&Owner(client)| client),
            owned_by: entity.get().map(|&OwnedBy(holder)| holder),
            parent: entity.get().map(ChildOf::parent).or_else(|| entity.get().map(|&LostParent(parent)| parent)),
            visibility: entity.get().map(|&NetVisibility(visibility)| visibility).unwrap_or_default(),
            viewers: entity.get::<Viewers>().map(|viewers| viewers.0.clone()).unwrap_or_default(),
            room: entity.get().map(|&InRoom(room)| room),
            position: locators.locate(entity),
        }
    }

    /// The node of an entity that is about to be despawned or to stop replicating.
    pub fn into_removing(self, id: NetId) -> Self {
        Self { state: ReplicationState::Removing(id), ..self }
    }

    pub fn id(&self) -> Option<NetId> {
        match self.state {
            ReplicationState::Replicated(id) | ReplicationState::Removing(id) => Some(id),
            ReplicationState::Never | ReplicationState::Stopped => None,
        }
    }
}

/// A replicated entity's settings in the engine. The default is a new entity's.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Settings {
    pub owner: tradelane::Owner,
    pub visibility: Visibility,
    pub viewers: BTreeSet<ClientId>,
    pub room: Option<Room>,
    pub position: Option<Position>,
}

impl Settings {
    fn inherit(&mut self, mut node: Node) {
        if self.owner == tradelane::Owner::Nobody {
            self.owner = node.owner.into();
        }
        if self.visibility == Visibility::Inherited {
            self.visibility = node.visibility;
        }
        self.viewers.append(&mut node.viewers);
        (self.room, self.position) = (self.room.or(node.room), self.position.or(node.position));
    }
}

/// Why an entity has no audience.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ChainError {
    /// An ancestor is despawned, or has stopped replicating.
    MissingAncestor,
    Cycle,
    TooLong,
}

/// The entities that an audience was worked out from.
#[derive(Default, PartialEq)]
pub(super) struct Ancestors {
    /// Nearest first.
    pub all: Vec<Entity>,
    /// How many of the nearest ancestors were asked for a position.
    pub asked_for_position: usize,
}

/// Walks up from `first`, and records the path in `ancestors`. `find` gives `None` for an entity that is despawned.
pub(super) fn resolve(
    first: Node,
    find: impl Fn(Entity) -> Option<Node>,
    ancestors: &mut Ancestors,
) -> Result<Settings, ChainError> {
    // An entity that is removed along with its ancestors keeps its audience, for its last events.
    let is_removing = matches!(first.state, ReplicationState::Removing(_));
    let (mut settings, mut replicated, mut links) = (Settings::default(), 1, (first.owned_by, first.parent));
    settings.inherit(first);
    while let Some(above) = links.0.or(links.1) {
        // Floyd's cycle detection: a walk that loops comes to where it was after half as many steps.
        if ancestors.all.get(ancestors.all.len() / 2) == Some(&above) {
            return Err(ChainError::Cycle);
        }
        ancestors.all.push(above);
        let mut node = find(above).ok_or(ChainError::MissingAncestor)?;
        match node.state {
            ReplicationState::Stopped => return Err(ChainError::MissingAncestor),
            ReplicationState::Removing(_) if !is_removing => return Err(ChainError::MissingAncestor),
            ReplicationState::Never if links.0.is_some() && node.visibility != Visibility::Viewers => {
                node.visibility = Visibility::Owner;
            }
            _ => replicated += usize::from(node.id().is_some()),
        }
        links = (node.owned_by, node.parent);
        match (settings.owner, node.id()) {
            (tradelane::Owner::Entity(_) | tradelane::Owner::Within { .. }, _) => {}
            (tradelane::Owner::Client(client), Some(entity)) => {
                settings.owner = tradelane::Owner::Within { entity, client: Some(client) }
            }
            (tradelane::Owner::Nobody, Some(id)) => settings.owner = id.into(),
            _ => {
                ancestors.asked_for_position += usize::from(settings.position.is_none());
                settings.inherit(node);
            }
        }
    }
    if replicated <= MAX_CHAIN { Ok(settings) } else { Err(ChainError::TooLong) }
}
