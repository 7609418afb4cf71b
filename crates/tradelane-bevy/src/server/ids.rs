//! Assigning network ids to a server's entities.

use bevy_ecs::prelude::*;
use tradelane::NetId;

use super::changes::{Lacking, Newcomers};
use super::init;
use super::interest::{self, Ended, OwnedBy};
use crate::base::disabled::unfiltered;
use crate::base::entities::{NetEntity, WasReplicated, handle};
use crate::base::markers::Replicated;
use crate::endpoint::server::NetServer;

/// Makes the entities with ids those that are [`Replicated`].
pub(crate) fn assign(
    world: &mut World,
    unmarked: &mut QueryState<Entity, (With<NetEntity>, Without<Replicated>)>,
    unnamed: &mut QueryState<Entity, Lacking<NetEntity>>,
) {
    for entity in unmarked.iter(world).collect::<Vec<_>>() {
        world.get_entity_mut(entity).map(|mut entity| _ = entity.remove::<NetEntity>()).ok();
    }
    let unnamed: Vec<_> = unnamed.iter(world).collect();
    unnamed.iter().try_for_each(|&entity| name(world, entity));
    let mut newcomers = std::mem::take(&mut world.resource_mut::<NetServer>().named_early);
    newcomers.extend(unnamed);
    world.resource_mut::<Newcomers>().0 = newcomers;
}

/// Gives an id to a replicated entity that lacks one. Returns `None` if there is no room for any more.
fn name(world: &mut World, entity: Entity) -> Option<()> {
    // The game's observers run between one entity and the next.
    if world.get::<Replicated>(entity).is_none() || world.get::<NetEntity>(entity).is_some() {
        return Some(());
    }
    let earlier = world.resource::<Ended>().id(entity);
    let mut server = world.get_resource_mut::<NetServer>()?;
    let spawned = earlier.map_or_else(|| server.spawn(), Ok);
    let id = spawned.inspect_err(|cause| tracing::error!("{entity} is not replicated: {cause}")).ok()?;
    server.handles().bind(id, handle(entity));
    world.entity_mut(entity).insert((NetEntity(id), WasReplicated));
    Some(())
}

/// A replicated entity's id, for what cannot wait for the end of the frame. The engine gets its audience too, as the
/// owner is who is sent its commands and events.
pub(crate) fn name_now(world: &mut World, entity: Entity) -> Option<NetId> {
    world.get_resource::<NetServer>()?;
    init::adopt(world);
    let (mut chain, mut next) = (Vec::new(), Some(entity));
    while let Some(found) = next.filter(|next| !chain.contains(next)).and_then(|next| world.get_entity(next).ok()) {
        chain.push(found.id());
        next = found.get().map(|&OwnedBy(holder)| holder).or(found.get().map(ChildOf::parent));
    }
    for &link in &chain {
        if world.get::<Replicated>(link).is_some() && world.get::<NetEntity>(link).is_none() {
            name(world, link)?;
            world.get_resource_mut::<NetServer>()?.named_early.push(link);
        }
    }
    interest::sync_now(world, &chain);
    world.get::<Replicated>(entity).and(world.get(entity)).map(NetEntity::id)
}

/// Gives ids to all replicated entities that lack them, ahead of the end of the frame.
pub(crate) fn name_all_now(world: &mut World) {
    let mut unnamed = unfiltered(world, World::query_filtered::<Entity, Lacking<NetEntity>>);
    for entity in unnamed.iter(world).collect::<Vec<_>>() {
        name_now(world, entity);
    }
}
