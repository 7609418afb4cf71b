//! The tie between a Bevy entity and a network id.

use std::collections::BTreeMap;

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use tradelane::NetId;

/// An entity's network id, which the binding inserts on the server and on clients.
#[derive(Component, Debug, PartialEq, Eq)]
#[component(immutable, on_add = link, on_remove = unlink)]
pub struct NetEntity(pub(crate) NetId);

impl NetEntity {
    /// The id, which is the same on every machine.
    pub fn id(&self) -> NetId {
        self.0
    }
}

/// Finds the Bevy entity for a network id.
#[derive(Resource, Default)]
pub struct NetEntities {
    by_id: BTreeMap<NetId, Entity>,
    /// Ids whose entities have gone since the last frame.
    pub(crate) unlinked: Vec<NetId>,
}

impl NetEntities {
    /// The entity, if it is in this world.
    pub fn get(&self, id: NetId) -> Option<Entity> {
        self.by_id.get(&id).copied()
    }

    pub(crate) fn all(&self) -> Vec<Entity> {
        self.by_id.values().copied().collect()
    }
}

fn link(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if let Some(&NetEntity(id)) = world.get(entity) {
        world.resource_mut::<NetEntities>().by_id.insert(id, entity);
    }
}

fn unlink(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if let Some(&NetEntity(id)) = world.get(entity)
        && let Some(mut entities) = world.get_resource_mut::<NetEntities>()
    {
        entities.by_id.remove(&id);
        entities.unlinked.push(id);
    }
}
