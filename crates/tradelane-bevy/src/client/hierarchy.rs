//! Keeping a client's `ChildOf` links, and the order of its children, equal to the server's.

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use tradelane::binding::SiblingRank;

use crate::base::entities::NetEntity;
use crate::base::parent::Parent;
use crate::endpoint::client::NetClient;

/// Makes a client's `ChildOf` what the server says.
pub(crate) fn mirror(entity: &mut EntityWorldMut) {
    match entity.get::<Parent>().and_then(|parent| parent.0).filter(|&parent| entity.world().get_entity(parent).is_ok())
    {
        Some(parent) if entity.get::<ChildOf>() == Some(&ChildOf(parent)) => {}
        Some(parent) => _ = entity.insert(ChildOf(parent)),
        None => _ = entity.remove::<ChildOf>(),
    }
}

/// Has an entity's siblings sorted once the notices have been handled.
pub(crate) fn mark_unsorted(world: &mut World, child: Entity) {
    let parent = world.get(child).map(ChildOf::parent);
    if let Some(mut client) = world.get_resource_mut::<NetClient>() {
        client.state.unsorted_parents.extend(parent);
    }
}

/// Puts replicated children in the server's order. The game's own children keep their places.
pub(crate) fn sort_children(world: &mut World) {
    let Some(mut client) = world.get_resource_mut::<NetClient>() else { return };
    for parent in std::mem::take(&mut client.state.unsorted_parents) {
        let Some(children) = world.get::<Children>(parent) else { continue };
        let replicated = children.iter().enumerate().filter(|&(_, child)| world.get::<NetEntity>(child).is_some());
        let (places, mut sorted): (Vec<usize>, Vec<Entity>) = replicated.unzip();
        sorted.sort_by_key(|&child| world.get::<SiblingRank>(child).copied().unwrap_or_default());
        let mut wanted: EntityHashMap<usize> = children.iter().zip(0..).collect();
        wanted.extend(sorted.into_iter().zip(places));
        if !children.is_sorted_by_key(|child| wanted[child]) {
            world
                .get_mut::<Children>(parent)
                .iter_mut()
                .for_each(|children| children.sort_by_key(|child| wanted[child]));
        }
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
