//! Keeping a client's `ChildOf` links equal to the server's.

use bevy_ecs::prelude::*;

use crate::base::entities::NetEntity;
use crate::base::parent::Parent;

/// Makes a client's `ChildOf` what the server says.
pub(crate) fn mirror(entity: &mut EntityWorldMut) {
    match entity.get::<Parent>().and_then(|parent| parent.0).filter(|&parent| entity.world().get_entity(parent).is_ok())
    {
        Some(parent) if entity.get::<ChildOf>() == Some(&ChildOf(parent)) => {}
        Some(parent) => _ = entity.insert(ChildOf(parent)),
        None => _ = entity.remove::<ChildOf>(),
    }
}

/// Despawns an entity, but first detaches its replicated children: only the server says when those are despawned.
pub(crate) fn despawn_keeping_replicated_children(world: &mut World, entity: Entity) {
    for child in world.get::<Children>(entity).map(|children| children.to_vec()).unwrap_or_default() {
        if world.get::<NetEntity>(child).is_some() {
            world.entity_mut(child).remove::<ChildOf>();
        }
    }
    world.try_despawn(entity).ok();
}
