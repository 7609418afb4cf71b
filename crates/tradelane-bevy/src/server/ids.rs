//! Assigning network ids to a server's entities.

use bevy_ecs::prelude::*;
use tradelane::NetId;

use super::changes::{Lacking, NewlyReplicated};
use super::init;
use super::interest::{self, OwnedBy, RemovedEntities};
use crate::base::disabled::including_disabled;
use crate::base::entities::{NetEntity, WasReplicated, handle};
use crate::base::markers::Replicated;
use crate::endpoint::server::NetServer;

/// Gives an id to each [`Replicated`] entity that lacks one, and removes the id of each that is no longer replicated.
pub(crate) fn assign(
    world: &mut World,
    unmarked: &mut QueryState<Entity, (With<NetEntity>, Without<Replicated>)>,
    unassigned: &mut QueryState<Entity, Lacking<NetEntity>>,
) {
    for entity in unmarked.iter(world).collect::<Vec<_>>() {
        if let Ok(mut entity) = world.get_entity_mut(entity) {
            entity.remove::<NetEntity>();
        }
    }
    let is_ending = world.resource::<NetServer>().is_ending;
    let unassigned: Vec<_> = if is_ending { Vec::new() } else { unassigned.iter(world).collect() };
    // This stops once the engine is full, which `assign_one` logs.
    unassigned.iter().try_for_each(|&entity| assign_one(world, entity));
    let mut newly_replicated = std::mem::take(&mut world.resource_mut::<NetServer>().assigned_early);
    newly_replicated.extend(unassigned);
    world.resource_mut::<NewlyReplicated>().0 = newly_replicated;
}

/// Gives an id to a replicated entity that lacks one. Returns `None` if the engine has no room for more entities.
fn assign_one(world: &mut World, entity: Entity) -> Option<()> {
    // An observer of an earlier insert may have changed this entity.
    if world.get::<Replicated>(entity).is_none() || world.get::<NetEntity>(entity).is_some() {
        return Some(());
    }
    let id_removed_this_frame = world.resource::<RemovedEntities>().id(entity);
    let mut server = world.get_resource_mut::<NetServer>()?;
    let spawned = id_removed_this_frame.map_or_else(|| server.spawn(), Ok);
    let id = spawned.inspect_err(|cause| tracing::error!("{entity} is not replicated: {cause}")).ok()?;
    server.handles().bind(id, handle(entity));
    world.entity_mut(entity).insert((NetEntity(id), WasReplicated));
    Some(())
}

/// A replicated entity's id, assigned at once for a caller that cannot wait for the end of the frame. The entity's
/// audience is synced too, because its commands and events are sent to its owner.
pub(crate) fn assign_now(world: &mut World, entity: Entity) -> Option<NetId> {
    world.get_resource::<NetServer>()?;
    init::ensure_initialized(world);
    let (mut chain, mut next) = (Vec::new(), Some(entity));
    while let Some(found) = next.filter(|next| !chain.contains(next)).and_then(|next| world.get_entity(next).ok()) {
        chain.push(found.id());
        next = found.get().map(|&OwnedBy(holder)| holder).or(found.get().map(ChildOf::parent));
    }
    for &ancestor in &chain {
        if world.get::<Replicated>(ancestor).is_some() && world.get::<NetEntity>(ancestor).is_none() {
            assign_one(world, ancestor)?;
            world.get_resource_mut::<NetServer>()?.assigned_early.push(ancestor);
        }
    }
    interest::sync_now(world, &chain);
    world.get::<Replicated>(entity).and(world.get(entity)).map(NetEntity::id)
}

/// Gives ids to all replicated entities that lack them, ahead of the end of the frame.
pub(crate) fn assign_all_now(world: &mut World) {
    if world.get_resource::<NetServer>().is_some_and(|server| !server.is_ending) {
        unassigned(world).into_iter().for_each(|entity| _ = assign_now(world, entity));
    }
}

/// The replicated entities that have no ids yet.
pub(crate) fn unassigned(world: &mut World) -> Vec<Entity> {
    including_disabled(world, World::query_filtered::<Entity, Lacking<NetEntity>>).iter(world).collect()
}

/// Gives the server the entities that exist now. With `is_ending`, later ones are left for the next server.
pub(crate) fn set_ending(world: &mut World, is_ending: bool) {
    let Some(mut server) = world.get_resource_mut::<NetServer>() else { return };
    server.is_ending = false;
    assign_all_now(world);
    if let Some(mut server) = world.get_resource_mut::<NetServer>() {
        server.is_ending = is_ending;
    }
}
