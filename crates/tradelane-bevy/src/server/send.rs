//! The end of a server's frame: passes events and despawns to the engine, and sends.

use bevy_ecs::prelude::*;

use super::errors::report;
use super::init;
use super::interest::Ended;
use crate::base::entities::{NetEntities, NetEntity};
use crate::base::markers::{Replicated, TearAway};
use crate::base::phase::Phase;
use crate::endpoint::server::NetServer;
use crate::events::send::{Outgoing, id_of};

/// Gives the engine the frame's changes, and sends. It is one system, so that none of the game's can run between a value
/// and its audience.
pub(crate) fn send(world: &mut World) {
    init::adopt(world);
    Phase::Capture.run(world);
    Phase::Audience.run(world);
}

pub(crate) fn send_outgoing(
    mut commands: Commands,
    mut server: ResMut<NetServer>,
    mut outgoing: ResMut<Outgoing>,
    (entities, ended): (Res<NetEntities>, Res<Ended>),
) {
    for (target, send) in outgoing.0.drain(..) {
        send(&mut server, id_of(target, |target| entities.id(target).or_else(|| ended.id(target))), &mut commands);
    }
}

/// Ends the engine's entities that were torn away, were despawned or have stopped replicating in this frame, and
/// sends.
pub(crate) fn release_and_send(world: &mut World, torn: &mut QueryState<(Entity, &NetEntity), With<TearAway>>) {
    let torn: Vec<_> = torn.iter(world).map(|(entity, id)| (id.0, entity)).collect();
    let mut ended = std::mem::take(&mut *world.resource_mut::<Ended>()).ids;
    let mut entities = world.resource_mut::<NetEntities>();
    ended.append(&mut entities.unlinked);
    // An entity keeps its id if `Replicated` is back by the end of the frame.
    ended.retain(|&(id, _)| entities.get(id).is_none());

    let mut server = world.resource_mut::<NetServer>();
    torn.iter().for_each(|&(id, _)| report(&NetEntity(id), server.tear_away(id)));
    for (id, _) in ended {
        // It may have been torn away, or despawned through the server already.
        server.despawn(id).ok();
        server.handles().unbind(id);
    }
    server.send();
    // This runs the game's observers, so it comes after the send.
    for (_, entity) in torn {
        world.get_entity_mut(entity).map(|mut torn| _ = torn.remove::<(TearAway, Replicated, NetEntity)>()).ok();
    }
}
