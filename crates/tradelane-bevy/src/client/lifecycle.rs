//! Spawning and despawning a client's copies of the server's entities.

use bevy_ecs::prelude::*;
use tradelane::{Client, Handle, NetId};

use super::hierarchy;
use crate::base::entities::{NetEntities, NetEntity, handle};
use crate::base::markers::{Departed, OnStage, Owned, Provisional};
use crate::endpoint::client::NetClient;
use crate::registry::Registry;

pub(crate) fn bound_in(client: &mut Client, id: NetId) -> Option<Entity> {
    client.handles().get(id).and_then(|Handle(bits)| Entity::try_from_bits(bits))
}

/// Any observer may have taken the client out of the world.
fn with_client(world: &mut World, change: impl FnOnce(&mut NetClient)) {
    world.get_resource_mut::<NetClient>().map(|client| change(client.into_inner())).unwrap_or_default();
}

pub(crate) fn bound(world: &mut World, id: NetId) -> Option<Entity> {
    bound_in(world.get_resource_mut::<NetClient>()?.into_inner(), id)
}

/// `None` if the game has despawned its copy.
pub(crate) fn find(world: &mut World, id: NetId) -> Option<EntityWorldMut<'_>> {
    bound(world, id).and_then(|entity| world.get_entity_mut(entity).ok())
}

/// Clears away what an earlier client left.
pub(crate) fn reset(world: &mut World, is_remote: bool) {
    for entity in world.resource::<NetEntities>().all() {
        match world.get_entity_mut(entity) {
            Ok(copy) if is_remote => copy.despawn(),
            Ok(mut shared) => _ = shared.remove::<(Owned, OnStage)>(),
            Err(_) => {}
        }
    }
}

/// A listen server's host shares the server's entities, so its world has no provisional ones.
pub(crate) fn on_spawned(world: &mut World, id: NetId, is_remote: bool) {
    if bound(world, id).is_some() {
        let leaving = &mut world.resource_mut::<NetClient>().into_inner().leaving;
        // It has taken a provisional entity's place, unless it is back in view.
        let Some(place) = leaving.iter().position(|&left| left == id) else { return };
        leaving.remove(place);
        let_go(world, id, is_remote);
    }
    let entity = match (is_remote, id.is_provisional()) {
        (false, true) => {
            with_client(world, |client| _ = client.unshown.insert(id, Vec::new()));
            None
        }
        (false, false) => world.resource::<NetEntities>().get(id),
        (true, false) => Some(world.spawn(NetEntity(id)).id()),
        (true, true) => {
            with_client(world, |client| client.provisional_spawns += 1);
            Some(world.spawn((NetEntity(id), Provisional, OnStage(id))).id())
        }
    };
    entity.inspect(|&entity| with_client(world, |client| client.handles().bind(id, handle(entity))));
}

pub(crate) fn on_replaced(world: &mut World, provisional: NetId, real: NetId) {
    let Some(entity) = find(world, provisional).map(|copy| copy.id()) else { return };
    // The server may have answered with an entity that was here all along.
    if bound(world, real).is_some() {
        return;
    }
    let mut client = world.resource_mut::<NetClient>();
    client.handles().unbind(provisional);
    client.handles().bind(real, handle(entity));
    world.entity_mut(entity).remove::<(NetEntity, Provisional)>();
    world.get_entity_mut(entity).map(|mut copy| _ = copy.insert((NetEntity(real), OnStage(real)))).unwrap_or_default();
    // No notice tells of a component that only the forecast had.
    mirror_all(world, real, &world.resource::<Registry>().mirrors.clone());
}

/// Runs each of `mirrors` for as long as the game's observers leave the copy and the client in the world.
pub(crate) fn mirror_all(world: &mut World, id: NetId, mirrors: &[fn(&mut World, NetId, Entity)]) {
    for mirror in mirrors {
        find(world, id).map(|copy| copy.id()).inspect(|&copy| mirror(world, id, copy));
    }
}

pub(crate) fn on_appeared(world: &mut World, id: NetId) {
    find(world, id).map(|mut copy| _ = copy.insert(OnStage(id))).unwrap_or_default();
}

pub(crate) fn on_vanished(world: &mut World, id: NetId) {
    let copy = find(world, id).filter(|copy| copy.get() == Some(&OnStage(id)));
    copy.map(|mut copy| _ = copy.remove::<OnStage>()).unwrap_or_default();
}

pub(crate) fn on_despawned(world: &mut World, id: NetId, is_remote: bool) {
    world.resource_mut::<NetClient>().unshown.remove(&id);
    find(world, id).map(|mut copy| _ = copy.remove::<Owned>()).unwrap_or_default();
    if world.resource::<Registry>().uses.drawing {
        with_client(world, |client| client.leaving.push(id));
    } else {
        let_go(world, id, is_remote);
    }
}

pub(crate) fn on_torn_away(world: &mut World, id: NetId) {
    find(world, id).map(|mut copy| _ = copy.remove::<(NetEntity, Owned, OnStage)>()).unwrap_or_default();
    with_client(world, |client| {
        client.handles().unbind(id);
        client.despawn_local(id);
    });
}

/// Ends the despawned entities that are not drawn any more. It comes after all notices, which may still name them.
pub(crate) fn sweep(world: &mut World, is_remote: bool) {
    let Some(client) = world.get_resource_mut::<NetClient>().filter(|client| !client.leaving.is_empty()) else {
        return;
    };
    let client = client.into_inner();
    let (drawn, gone): (Vec<_>, Vec<_>) = client.leaving.iter().partition(|&&id| client.drawn_time_of(id).is_some());
    client.leaving.clone_from(&drawn);
    gone.into_iter().for_each(|id| let_go(world, id, is_remote));
    for id in drawn.into_iter().filter(|_| is_remote) {
        find(world, id).map(|mut copy| _ = copy.insert_if_new(Departed)).unwrap_or_default();
    }
}

fn let_go(world: &mut World, id: NetId, is_remote: bool) {
    let Some(entity) = bound(world, id) else { return };
    world.resource_mut::<NetClient>().handles().unbind(id);
    if is_remote {
        hierarchy::despawn_alone(world, entity);
    }
}
