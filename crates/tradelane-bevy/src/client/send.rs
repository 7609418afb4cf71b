//! The end of a client's frame: passes inputs and owner writes to the engine, and sends.

use std::collections::BTreeSet;

use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use tradelane::{Replicate, SendError, SetError};

use crate::base::entities::NetEntity;
use crate::base::markers::Owned;
use crate::base::phase::Phase;
use crate::endpoint::client::NetClient;
use crate::endpoint::mode::NetMode;

pub(crate) fn send(world: &mut World) {
    // A frame with no tick has not submitted its presses yet, and the next frame might overwrite them.
    Phase::ClientInput.run(world);
    if NetMode::of(world) == NetMode::Client {
        Phase::OwnerWrites.run(world);
    }
    world.resource_mut::<NetClient>().send();
}

/// Gives the client the game's changes to `from = owner` fields. A change that meets a full backlog is tried again in
/// the next frame, and a change that can never be sent is undone.
pub(crate) fn submit_owner_writes<T: Component<Mutability = Mutable> + Replicate>(
    mut client: ResMut<NetClient>,
    mut owned: Query<(Entity, &NetEntity, &mut T), With<Owned>>,
    mut waiting: Local<BTreeSet<Entity>>,
) {
    if !client.can_write::<T>() {
        return;
    }
    let waited = std::mem::take(&mut *waiting);
    for (entity, &NetEntity(id), mut value) in &mut owned {
        match (value.is_changed() || waited.contains(&entity)).then(|| client.set(id, &*value)) {
            // The game may add a component to its own copy, and a connection may end.
            None | Some(Ok(()) | Err(SetError::NotOwned(_) | SetError::Send(SendError::NotJoined))) => {}
            Some(Err(SetError::Send(SendError::Backlog))) => _ = waiting.insert(entity),
            Some(Err(cause)) => {
                tracing::error!("a write to entity {id} is undone: {cause}");
                client.get_into(id, &mut *value);
            }
        }
    }
}
