//! Preparing a newly inserted server, and passing later registrations on to the server.

use bevy_ecs::prelude::*;

use super::interest::{self, RemovedEntities};
use super::players;
use super::threads::ComputeThreads;
use crate::base::entities::{NetEntities, NetEntity};
use crate::endpoint::server::NetServer;
use crate::registry::{Registry, assert_extended};

/// Present once the app has had a server, whose players the world's components may still name.
#[derive(Resource)]
struct HadServer;

/// Brings the server up to date with the app's types. For a new server, also drops the previous server's ids and
/// players.
pub(crate) fn ensure_initialized(world: &mut World) {
    let known = world.resource::<NetServer>().revision;
    if let Some((revision, protocol)) = world.resource::<Registry>().protocol_if_changed(known) {
        let mut server = world.resource_mut::<NetServer>();
        server.revision = revision;
        assert_extended(server.extend_protocol(protocol));
    }
    if world.resource::<NetServer>().is_initialized {
        return;
    }
    if world.contains_resource::<HadServer>() {
        players::drop_all(world);
        interest::forget_players(world);
    }
    world.insert_resource(HadServer);
    drop_ids(world);
    let mut server = world.resource_mut::<NetServer>();
    if !server.has_threads() {
        server.lend_threads(ComputeThreads);
    }
    server.is_initialized = true;
}

/// Drops the ids of an earlier server or client.
fn drop_ids(world: &mut World) {
    for entity in world.resource::<NetEntities>().all() {
        world.get_entity_mut(entity).map(|mut entity| _ = entity.remove::<NetEntity>()).ok();
    }
    world.resource_mut::<NetEntities>().unlinked.clear();
    *world.resource_mut() = RemovedEntities::default();
}
