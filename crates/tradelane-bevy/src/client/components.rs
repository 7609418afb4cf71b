//! Copying one component from the engine into a client's world.

use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use tradelane::{Client, NetId, Replicate};

use crate::endpoint::client::NetClient;

/// Makes the entity's `T` equal to the engine's, if both have one, and returns whether they do. Runs no observers.
pub(crate) fn overwrite<T: Component<Mutability = Mutable> + Replicate>(
    world: &mut World,
    client: &Client,
    id: NetId,
    entity: Entity,
) -> bool {
    world.get_mut::<T>(entity).is_some_and(|mut value| client.get_into(id, &mut *value))
}

/// Makes the entity's `T` equal to the engine's, inserting or removing the component if need be.
pub(crate) fn mirror<T: Component<Mutability = Mutable> + Replicate + Default>(
    world: &mut World,
    id: NetId,
    entity: Entity,
) {
    let has_one = world.get::<T>(entity).is_some();
    if has_one && world.resource_scope(|world, client: Mut<NetClient>| overwrite::<T>(world, &client, id, entity)) {
        return;
    }
    // The client is back in the world by now, for the game's observers.
    match world.resource::<NetClient>().get::<T>(id) {
        Some(value) => world.entity_mut(entity).insert(value),
        None => world.entity_mut(entity).remove::<T>(),
    };
}
