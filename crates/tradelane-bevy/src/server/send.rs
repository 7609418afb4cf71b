//! The end of a server's frame: passes events and despawns to the engine, and sends.

use bevy_ecs::prelude::*;

use super::errors::log_entity_error;
use super::init;
use super::interest::RemovedEntities;
use crate::base::entities::{NetEntities, NetEntity};
use crate::base::markers::{Replicated, TearAway};
use crate::base::phase::Phase;
use crate::endpoint::server::NetServer;
use crate::events::send::Outgoing;

/// Gives the engine the frame's changes, and sends. This is one system, so that none of the game's systems can run
/// between the capture of a value and the sync of its audience.
pub(crate) fn send(world: &mut World) {
    init::ensure_initialized(world);
    Phase::Capture.run(world);
    Phase::SyncAndSend.run(world);
}

pub(crate) fn send_outgoing(
    mut commands: Commands,
    mut server: ResMut<NetServer>,
    mut outgoing: ResMut<Outgoing>,
    (entities, removed): (Res<NetEntities>, Res<RemovedEntities>),
) {
    outgoing.send_all(&mut server, |target| entities.id(target).or_else(|| removed.id(target)), &mut commands);
}

/// Removes from the engine the entities that were torn away, were despawned or stopped replicating in this frame, and
/// sends.
pub(crate) fn despawn_and_send(world: &mut World, torn: &mut QueryState<(Entity, &NetEntity), With<TearAway>>) {
    let torn: Vec<_> = torn.iter(world).map(|(entity, id)| (id.0, entity)).collect();
    let mut removed = std::mem::take(&mut *world.resource_mut::<RemovedEntities>()).ids;
    let mut entities = world.resource_mut::<NetEntities>();
    removed.append(&mut entities.unlinked);
    // An entity keeps its id if `Replicated` is back by the end of the frame.
    removed.retain(|&(id, _)| entities.get(id).is_none());

    let mut server = world.resource_mut::<NetServer>();
    torn.iter().for_each(|&(id, _)| log_entity_error(&NetEntity(id), server.tear_away(id)));
    for (id, _) in removed {
        // The entity may already have been torn away, or despawned through the server.
        server.despawn(id).ok();
        server.handles().unbind(id);
    }
    server.send();
    // Removing the markers runs the game's observers, so it comes after the send.
    for (_, entity) in torn {
        world.get_entity_mut(entity).map(|mut torn| _ = torn.remove::<(TearAway, Replicated, NetEntity)>()).ok();
    }
}
