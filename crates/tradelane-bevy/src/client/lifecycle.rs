//! Spawning and despawning a client's copies of the server's entities.

use bevy_ecs::prelude::*;
use tradelane::NetId;
use tradelane::binding::Globals;

use super::{components, globals, hierarchy};
use crate::base::bundle::DynamicBundle;
use crate::base::disabled::including_disabled;
use crate::base::entities::{NetEntities, NetEntity, entity_in_client, handle};
use crate::base::markers::{Appeared, Departed, Owned, Provisional, Replica};
use crate::base::parent::Parent;
use crate::endpoint::client::NetClient;
use crate::registry::{ComponentFns, Registry};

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

/// Despawns every entity that came from a server.
pub(crate) fn despawn_replicas(world: &mut World) {
    let mut replicas = including_disabled(world, World::query_filtered::<Entity, With<Replica>>);
    for entity in replicas.iter(world).collect::<Vec<_>>() {
        world.try_despawn(entity).ok();
    }
    world.resource_mut::<NetEntities>().unlinked.clear();
}

/// Gives each entity that is about to be spawned its Bevy entity, so that those that are spawned before it can point at it.
fn reserve_coming(world: &mut World, first: NetId) {
    let coming = world.resource::<NetClient>().coming_spawns();
    for id in std::iter::once(first).chain(coming) {
        if entity_of(world, id).is_none() && world.resource::<NetClient>().get::<Globals>(id).is_none() {
            let entity = world.spawn_empty().id();
            let mut client = world.resource_mut::<NetClient>();
            client.handles().bind(id, handle(entity));
            client.state.reserved.insert(entity, id);
        }
    }
}

/// Gives a reserved entity all its components at once, after doing so for its parent.
fn spawn_reserved(world: &mut World, entity: Entity) {
    let Some(mut client) = world.get_resource_mut::<NetClient>() else { return };
    let Some(id) = client.state.reserved.remove(&entity) else { return };
    client.state.just_spawned.insert(id);
    client.state.provisional_spawns += u64::from(id.is_provisional());
    let (is_owned, parent) = (client.owns(id), client.get::<Parent>(id).and_then(|parent| parent.0));
    parent.inspect(|&parent| spawn_reserved(world, parent));
    insert_missing(world, id, entity, |bundle| {
        bundle.push(NetEntity(id));
        bundle.push(Replica);
        if is_owned {
            bundle.push(Owned);
        }
        if id.is_provisional() {
            bundle.push(Provisional);
            bundle.push(Appeared(id));
        }
        parent
            .filter(|&parent| bundle.world().get_entity(parent).is_ok())
            .inspect(|&parent| bundle.push(ChildOf(parent)));
    });
    hierarchy::mark_unsorted(world, entity);
}

/// Inserts, in one step, what `more` pushes and each component that the engine has for an entity and the world lacks.
pub(crate) fn insert_missing(world: &mut World, id: NetId, entity: Entity, more: impl FnOnce(&mut DynamicBundle)) {
    let mut outcome = Ok(());
    DynamicBundle::insert(world, entity, |bundle| {
        more(bundle);
        for place in 0..bundle.world().resource::<Registry>().in_order.len() {
            let fns = bundle.world().resource::<Registry>().in_order[place];
            if outcome.is_ok() && !bundle.world().entity(entity).contains_id(fns.id) {
                outcome = (fns.push)(bundle, id);
            }
        }
    });
    outcome.unwrap_or_else(|cause| components::end_for_bad_data(world, cause));
}

/// Spawns or finds the entity for an id. A listen server's host shares the server's entities, so its world has no
/// provisional ones.
pub(crate) fn on_spawned(world: &mut World, id: NetId, is_remote: bool) {
    let mut client = world.resource_mut::<NetClient>();
    if client.get::<Globals>(id).is_some() {
        client.state.globals = Some(id);
        if is_remote {
            globals::mirror_all(world, id);
        }
        return;
    }
    // The entity has come back into view while its despawn was pending.
    if let Some(index) = client.state.pending_despawns.iter().position(|&pending| pending == id) {
        client.state.pending_despawns.remove(index);
        finish_despawn(world, id, is_remote);
    }
    if !is_remote {
        let shared = world.resource::<NetEntities>().get(id);
        shared.inspect(|&entity| with_client(world, |client| client.handles().bind(id, handle(entity))));
        return;
    }
    if entity_of(world, id).is_none() && world.contains_resource::<NetClient>() {
        reserve_coming(world, id);
    }
    entity_of(world, id).inspect(|&entity| spawn_reserved(world, entity));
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
    mirror_all(world, real, &world.resource::<Registry>().in_order.clone());
}

/// Mirrors each component for as long as the game's observers leave the copy and the client in the world.
pub(crate) fn mirror_all(world: &mut World, id: NetId, components: &[ComponentFns]) {
    for fns in components {
        entity_mut_of(world, id).map(|copy| copy.id()).inspect(|&copy| (fns.mirror)(world, id, copy));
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
    with_client(world, |client| _ = client.state.just_spawned.remove(&id));
    entity_mut_of(world, id).map(|mut copy| _ = copy.remove::<Owned>()).unwrap_or_default();
    if world.resource::<Registry>().features.drawing {
        with_client(world, |client| client.state.pending_despawns.push(id));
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
    let Some(client) = world.get_resource_mut::<NetClient>().filter(|client| !client.state.pending_despawns.is_empty())
    else {
        return;
    };
    let client = client.into_inner();
    let (drawn, gone): (Vec<_>, Vec<_>) =
        client.state.pending_despawns.iter().partition(|&&id| client.drawn_time_of(id).is_some());
    client.state.pending_despawns.clone_from(&drawn);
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
