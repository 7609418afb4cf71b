//! Spawning and despawning a client's copies of the server's entities.

use bevy_ecs::prelude::*;
use tradelane::binding::Handle;
use tradelane::{Client, NetId};

use super::hierarchy;
use crate::base::entities::{NetEntities, NetEntity, handle};
use crate::base::markers::{Appeared, Departed, Owned, Provisional};
use crate::endpoint::client::NetClient;
use crate::registry::Registry;

pub(crate) fn entity_in_client(client: &mut Client, id: NetId) -> Option<Entity> {
    client.handles().get(id).and_then(|Handle(bits)| Entity::try_from_bits(bits))
}

/// Runs `change` on the client, unless an observer has taken the client out of the world.
fn with_client(world: &mut World, change: impl FnOnce(&mut NetClient)) {
    world.get_resource_mut::<NetClient>().map(|client| change(client.into_inner())).unwrap_or_default();
}

pub(crate) fn entity_of(world: &mut World, id: NetId) -> Option<Entity> {
    entity_in_client(world.get_resource_mut::<NetClient>()?.into_inner(), id)
}

/// The client's copy of an entity, or `None` if the game has despawned the copy.
pub(crate) fn entity_mut_of(world: &mut World, id: NetId) -> Option<EntityWorldMut<'_>> {
    entity_of(world, id).and_then(|entity| world.get_entity_mut(entity).ok())
}

/// Clears away what an earlier client left.
pub(crate) fn reset(world: &mut World, is_remote: bool) {
    for entity in world.resource::<NetEntities>().all() {
        match world.get_entity_mut(entity) {
            Ok(copy) if is_remote => copy.despawn(),
            Ok(mut shared) => _ = shared.remove::<(Owned, Appeared)>(),
            Err(_) => {}
        }
    }
}

/// Spawns or finds the entity for an id. A listen server's host shares the server's entities, so its world has no
/// provisional ones.
pub(crate) fn on_spawned(world: &mut World, id: NetId, is_remote: bool) {
    if entity_of(world, id).is_some() {
        let pending_despawns = &mut world.resource_mut::<NetClient>().into_inner().pending_despawns;
        // A known id has either replaced a provisional entity, or come back into view while its despawn was pending.
        let Some(index) = pending_despawns.iter().position(|&pending| pending == id) else { return };
        pending_despawns.remove(index);
        finish_despawn(world, id, is_remote);
    }
    let entity = match (is_remote, id.is_provisional()) {
        (false, true) => {
            with_client(world, |client| _ = client.host_provisionals.insert(id, Vec::new()));
            None
        }
        (false, false) => world.resource::<NetEntities>().get(id),
        (true, false) => Some(world.spawn(NetEntity(id)).id()),
        (true, true) => {
            with_client(world, |client| client.provisional_spawns += 1);
            Some(world.spawn((NetEntity(id), Provisional, Appeared(id))).id())
        }
    };
    entity.inspect(|&entity| with_client(world, |client| client.handles().bind(id, handle(entity))));
}

pub(crate) fn on_replaced(world: &mut World, provisional: NetId, real: NetId) {
    let Some(entity) = entity_mut_of(world, provisional).map(|copy| copy.id()) else { return };
    // The server may have answered with an entity that was here all along.
    if entity_of(world, real).is_some() {
        return;
    }
    let mut client = world.resource_mut::<NetClient>();
    client.handles().unbind(provisional);
    client.handles().bind(real, handle(entity));
    world.entity_mut(entity).remove::<(NetEntity, Provisional)>();
    world.get_entity_mut(entity).map(|mut copy| _ = copy.insert((NetEntity(real), Appeared(real)))).unwrap_or_default();
    // No notice tells of a component that only the forecast had.
    mirror_all(world, real, &world.resource::<Registry>().mirrors.clone());
}

/// Runs each of `mirrors` for as long as the game's observers leave the copy and the client in the world.
pub(crate) fn mirror_all(world: &mut World, id: NetId, mirrors: &[fn(&mut World, NetId, Entity)]) {
    for mirror in mirrors {
        entity_mut_of(world, id).map(|copy| copy.id()).inspect(|&copy| mirror(world, id, copy));
    }
}

pub(crate) fn on_appeared(world: &mut World, id: NetId) {
    entity_mut_of(world, id).map(|mut copy| _ = copy.insert(Appeared(id))).unwrap_or_default();
}

pub(crate) fn on_vanished(world: &mut World, id: NetId) {
    let copy = entity_mut_of(world, id).filter(|copy| copy.get() == Some(&Appeared(id)));
    copy.map(|mut copy| _ = copy.remove::<Appeared>()).unwrap_or_default();
}

pub(crate) fn on_despawned(world: &mut World, id: NetId, is_remote: bool) {
    world.resource_mut::<NetClient>().host_provisionals.remove(&id);
    entity_mut_of(world, id).map(|mut copy| _ = copy.remove::<Owned>()).unwrap_or_default();
    if world.resource::<Registry>().features.drawing {
        with_client(world, |client| client.pending_despawns.push(id));
    } else {
        finish_despawn(world, id, is_remote);
    }
}

pub(crate) fn on_torn_away(world: &mut World, id: NetId) {
    entity_mut_of(world, id).map(|mut copy| _ = copy.remove::<(NetEntity, Owned, Appeared)>()).unwrap_or_default();
    with_client(world, |client| {
        client.handles().unbind(id);
        client.despawn_local(id);
    });
}

/// Finishes the pending despawns of entities that are no longer drawn. Call this after all notices, which may still
/// name those entities.
pub(crate) fn flush_despawns(world: &mut World, is_remote: bool) {
    let Some(client) = world.get_resource_mut::<NetClient>().filter(|client| !client.pending_despawns.is_empty())
    else {
        return;
    };
    let client = client.into_inner();
    let (drawn, gone): (Vec<_>, Vec<_>) =
        client.pending_despawns.iter().partition(|&&id| client.drawn_time_of(id).is_some());
    client.pending_despawns.clone_from(&drawn);
    gone.into_iter().for_each(|id| finish_despawn(world, id, is_remote));
    for id in drawn.into_iter().filter(|_| is_remote) {
        entity_mut_of(world, id).map(|mut copy| _ = copy.insert_if_new(Departed)).unwrap_or_default();
    }
}

fn finish_despawn(world: &mut World, id: NetId, is_remote: bool) {
    let Some(entity) = entity_of(world, id) else { return };
    world.resource_mut::<NetClient>().handles().unbind(id);
    if is_remote {
        hierarchy::despawn_keeping_replicated_children(world, entity);
    }
}
