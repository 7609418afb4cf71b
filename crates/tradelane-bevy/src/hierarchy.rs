//! Replicating `ChildOf`, by way of a component that can travel.

use bevy_ecs::prelude::*;
use tradelane::{EntityError, NetId, Replicate, Server};

use crate::capture;
use crate::entities::NetEntity;
use crate::references::Mapped;

/// On the wire it is the engine's `Parent`.
#[derive(Component, Replicate, Default)]
pub(crate) struct Parent(#[replicate(with = Mapped)] Option<Entity>);

/// A server's world has no `Parent`: the engine's is written from `ChildOf`.
pub(crate) fn write(server: &mut Server, id: NetId, child_of: Option<&ChildOf>) -> Result<(), EntityError> {
    capture::write(server, id, child_of.map(|child_of| Parent(Some(child_of.parent()))).as_ref())
}

/// Makes a client's `ChildOf` what the server says.
pub(crate) fn mirror(entity: &mut EntityWorldMut) {
    match entity.get::<Parent>().and_then(|parent| parent.0).filter(|&parent| entity.world().get_entity(parent).is_ok())
    {
        Some(parent) if entity.get::<ChildOf>() == Some(&ChildOf(parent)) => {}
        Some(parent) => _ = entity.insert(ChildOf(parent)),
        None => _ = entity.remove::<ChildOf>(),
    }
}

/// Bevy would take the children along, but it is the server that says when replicated ones go.
pub(crate) fn despawn_alone(world: &mut World, entity: Entity) {
    for child in world.get::<Children>(entity).map(|children| children.to_vec()).unwrap_or_default() {
        if world.get::<NetEntity>(child).is_some() {
            world.entity_mut(child).remove::<ChildOf>();
        }
    }
    world.try_despawn(entity).ok();
}
