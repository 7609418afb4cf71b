//! Marking what is the local player's.

use bevy_ecs::prelude::*;
use tradelane::Status;

use super::client::NetClient;
use super::server::NetServer;
use crate::base::entities::NetEntity;
use crate::base::markers::Owned;

pub(crate) fn set_owned(world: &mut World, entity: Entity, is_owned: bool) {
    let Ok(mut entity) = world.get_entity_mut(entity) else { return };
    if !is_owned {
        entity.remove::<Owned>();
    } else if !entity.contains::<Owned>() {
        entity.insert(Owned);
    }
}

pub(crate) fn is_hosts(id: &NetEntity, server: &NetServer) -> bool {
    server.owner(id.0).is_some_and(|owner| server.is_host(owner))
}

/// The server, once its host's client has joined. Until then the host could send nothing for what it owns.
pub(crate) fn server_of_host(world: &World) -> Option<&NetServer> {
    let has_joined =
        world.get_resource::<NetClient>().is_some_and(|client| matches!(client.status(), Status::Joined(_)));
    world.get_resource().filter(|_| has_joined)
}

/// Marks a host's entity by what its server says now, which its client hears only after the next send.
pub(crate) fn follow_server(world: &mut World, entity: Entity) {
    if let Some((id, server)) = world.get(entity).zip(server_of_host(world)) {
        set_owned(world, entity, is_hosts(id, server));
    }
}
