//! The map between Bevy entities and network ids.

use std::collections::BTreeMap;

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use tradelane::binding::Handle;
use tradelane::{Client, NetId};

/// An entity's network id, which the binding inserts on the server and on clients.
#[derive(Component, Debug, PartialEq, Eq)]
#[component(immutable, on_add = link, on_remove = unlink)]
#[doc(alias = "network id")]
pub struct NetEntity(pub(crate) NetId);

impl NetEntity {
    /// The id, which is the same on every machine.
    pub fn id(&self) -> NetId {
        self.0
    }
}

/// On a server, marks each entity that has ever had a [`NetEntity`].
#[derive(Component)]
pub(crate) struct WasReplicated;

/// Finds the Bevy entity for a network id.
#[derive(Resource, Default)]
#[doc(alias = "entity map")]
pub struct NetEntities {
    by_id: BTreeMap<NetId, Entity>,
    ids: EntityHashMap<NetId>,
    /// The entities that have lost their `NetEntity` since the last frame, with their old ids.
    pub(crate) unlinked: Vec<(NetId, Entity)>,
}

impl NetEntities {
    /// The entity, if it is in this world.
    pub fn get(&self, id: NetId) -> Option<Entity> {
        self.by_id.get(&id).copied()
    }

    /// An entity's id. Unlike a query in one of the game's systems, this finds disabled entities too.
    pub(crate) fn id(&self, entity: Entity) -> Option<NetId> {
        self.ids.get(&entity).copied()
    }

    pub(crate) fn all(&self) -> Vec<Entity> {
        self.by_id.values().copied().collect()
    }
}

fn link(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if let Some(&NetEntity(id)) = world.get(entity) {
        let mut entities = world.resource_mut::<NetEntities>();
        entities.by_id.insert(id, entity);
        entities.ids.insert(entity, id);
    }
}

fn unlink(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if let Some(&NetEntity(id)) = world.get(entity)
        && let Some(mut entities) = world.get_resource_mut::<NetEntities>()
    {
        entities.by_id.remove(&id);
        entities.ids.remove(&entity);
        entities.unlinked.push((id, entity));
    }
}

pub(crate) fn handle(entity: Entity) -> Handle {
    Handle(entity.to_bits())
}

#[inline]
pub(crate) fn entity_in_client(client: &mut Client, id: NetId) -> Option<Entity> {
    client.handles().get(id).and_then(|Handle(bits)| Entity::try_from_bits(bits))
}
