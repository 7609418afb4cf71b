//! The end of a client's frame: passes inputs and owner writes to the engine, and sends.

use std::collections::BTreeSet;

use bevy_ecs::prelude::*;
use tradelane::{SendError, SetError};

use super::components;
use crate::base::entities::NetEntity;
use crate::base::mapping::Mapping;
use crate::base::markers::Owned;
use crate::base::phase::Phase;
use crate::endpoint::client::NetClient;
use crate::endpoint::mode::NetMode;

pub(crate) fn send(world: &mut World) {
    // A frame with no tick has not submitted its presses yet, and the next frame might overwrite them.
    if NetMode::of(world) == NetMode::Client {
        Phase::ClientInput.run(world);
        Phase::OwnerWrites.run(world);
    } else {
        Phase::HostInput.run(world);
    }
    if let Some(mut client) = world.get_resource_mut::<NetClient>() {
        client.send();
    }
}

type Written<'a, T> = (Entity, &'a NetEntity, Ref<'a, T>);

/// Gives the client the game's changes to `from = owner` fields. A change that meets a full backlog is tried again in
/// the next frame, and a change that can never be sent is undone.
pub(crate) fn submit_owner_writes<M: Mapping>(
    mut commands: Commands,
    mut client: ResMut<NetClient>,
    owned: Query<Written<M::Component>, With<Owned>>,
    mut waiting: Local<BTreeSet<Entity>>,
) {
    if !client.can_write::<M::Wire>() {
        return;
    }
    let waited = std::mem::take(&mut *waiting);
    for (entity, &NetEntity(id), value) in &owned {
        let is_due = value.is_changed() || waited.contains(&entity);
        match is_due.then(|| M::read(&value, |wire| client.set(id, wire)).ok()).flatten() {
            // The game may add a component to its own copy, and a connection may end.
            None | Some(Ok(()) | Err(SetError::NotOwned(_) | SetError::Send(SendError::NotJoined))) => {}
            Some(Err(SetError::Send(SendError::Backlog))) => _ = waiting.insert(entity),
            Some(Err(cause)) => {
                tracing::error!("a write to entity {id} is undone: {cause}");
                commands.queue(move |world: &mut World| components::mirror::<M>(world, id, entity));
            }
        }
    }
}
