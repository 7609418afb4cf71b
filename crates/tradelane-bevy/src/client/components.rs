//! Copying one component from the engine into a client's world.

use std::any::type_name;

use bevy_ecs::prelude::*;
use tradelane::{Client, ComponentKind, NetId};

use crate::base::bundle::DynamicBundle;
use crate::base::entities::entity_in_client;
use crate::base::mapping::{AnyMutability, Mapping};
use crate::endpoint::client::NetClient;

/// The engine's value of a component, or why it cannot be decoded.
pub(crate) fn read<M: Mapping>(world: &World, id: NetId) -> Result<Option<M::Component>, String> {
    let wire = world.get_resource::<NetClient>().and_then(|client| client.build::<M::Wire>(id));
    wire.map(M::build)
        .transpose()
        .map_err(|cause| format!("`{}` cannot be decoded: {cause}", type_name::<M::Component>()))
}

/// A client that went on would show a state that the server never had.
pub(crate) fn end_for_bad_data(world: &mut World, cause: String) {
    tracing::error!("{cause}");
    if let Some(mut client) = world.get_resource_mut::<NetClient>() {
        client.end_for_bad_data(cause);
    }
}

pub(crate) fn push<M: Mapping>(bundle: &mut DynamicBundle, id: NetId) -> Result<(), String> {
    read::<M>(bundle.world(), id).map(|value| value.into_iter().for_each(|value| bundle.push(value)))
}

/// Makes the entity's component equal to the engine's where that can be done in place, and returns whether it was. Runs
/// no observers.
#[inline]
fn overwrite<M: Mapping>(world: &mut World, client: &Client, id: NetId, entity: Entity) -> bool {
    let Some(mut value) = AnyMutability::get_mut::<M::Component>(world, entity) else { return false };
    M::change(&mut value, |wire| client.get_into(id, wire)).unwrap_or(false)
}

/// Overwrites the component of `first`, and of the entities of the changes to it that come next. Returns the entity of a change
/// that needs more than that.
pub(crate) fn overwrite_run<M: Mapping>(world: &mut World, client: &mut Client, first: NetId) -> Option<NetId> {
    let mut id = first;
    while entity_in_client(client, id).is_some_and(|copy| overwrite::<M>(world, client, id, copy)) {
        id = client.poll_change(ComponentKind::of::<M::Wire>())?;
    }
    Some(id)
}

/// Makes the entity's component equal to the engine's, inserting or removing it if need be.
pub(crate) fn mirror<M: Mapping>(world: &mut World, id: NetId, entity: Entity) {
    let has_one = world.get::<M::Component>(entity).is_some();
    if has_one && world.resource_scope(|world, client: Mut<NetClient>| overwrite::<M>(world, &client, id, entity)) {
        return;
    }
    // The client is back in the world by now, for the game's observers.
    match read::<M>(world, id) {
        Ok(Some(value)) => _ = world.entity_mut(entity).insert(value),
        Ok(None) => _ = world.entity_mut(entity).remove::<M::Component>(),
        Err(cause) => end_for_bad_data(world, cause),
    }
}
