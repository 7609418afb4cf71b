//! The tie between a Bevy entity and a network id.

use std::collections::BTreeMap;

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use tradelane::{Adapter, Handle, HandleRef, NetId};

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
    pub(crate) unlinked: Vec<(NetId, Entity)>,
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
        entities.unlinked.push((id, entity));
    }
}

pub(crate) fn handle(entity: Entity) -> Handle {
    Handle(entity.to_bits())
}

/// Maps an `Entity` field to the same entity on each machine: `#[replicate(with = Mapped)]`.
///
/// Where its target is not replicated, an `Option<Entity>` is `None`, and an `Entity` is
/// `Entity::PLACEHOLDER`, also within a `Vec`. The field changes by itself as the target comes and goes.
pub struct Mapped;

impl Adapter<Option<Entity>> for Mapped {
    type Wire = HandleRef;

    fn to_wire(entity: &Option<Entity>) -> HandleRef {
        HandleRef(entity.filter(|&entity| entity != Entity::PLACEHOLDER).map(handle))
    }

    fn from_wire(HandleRef(handle): HandleRef) -> Option<Entity> {
        handle.and_then(|Handle(bits)| Entity::try_from_bits(bits))
    }
}

impl Adapter<Entity> for Mapped {
    type Wire = HandleRef;

    fn to_wire(entity: &Entity) -> HandleRef {
        Self::to_wire(&Some(*entity))
    }

    fn from_wire(handle: HandleRef) -> Entity {
        <Self as Adapter<Option<Entity>>>::from_wire(handle).unwrap_or(Entity::PLACEHOLDER)
    }
}

impl Adapter<Vec<Entity>> for Mapped {
    type Wire = Vec<HandleRef>;

    fn to_wire(entities: &Vec<Entity>) -> Vec<HandleRef> {
        entities.iter().map(<Self as Adapter<Entity>>::to_wire).collect()
    }

    fn from_wire(handles: Vec<HandleRef>) -> Vec<Entity> {
        handles.into_iter().map(<Self as Adapter<Entity>>::from_wire).collect()
    }
}
