//! Replicating `ChildOf`, by way of a component that can travel.

use bevy_ecs::prelude::*;
use tradelane::Replicate;

use crate::changes::Changes;
use crate::entities::{Mapped, NetEntity};

/// On the wire it is the engine's `Parent`.
#[derive(Component, Replicate, Default)]
pub(crate) struct Parent(#[replicate(with = Mapped)] Option<Entity>);

pub(crate) fn capture(mut commands: Commands, mut changes: Changes<ChildOf>) {
    changes.for_each(|entity, _, child_of| match child_of {
        Some(child_of) => _ = commands.entity(entity).insert(Parent(Some(child_of.parent()))),
        None => _ = commands.entity(entity).remove::<Parent>(),
    });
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
