//! Receiving on the server: applies the engine's notices to the world.

use bevy_ecs::prelude::*;
use bevy_time::{Real, Time};
use tradelane::{FieldWrite, ServerNotice, Status};

use super::errors::log_entity_error;
use super::{init, players};
use crate::base::entities::{NetEntities, NetEntity};
use crate::base::mapping::{AnyMutability, Mapping};
use crate::endpoint::client::NetClient;
use crate::endpoint::server::NetServer;
use crate::events::triggers::{Source, Triggers};
use crate::registry::Registry;

/// A notice from the server that the binding does not handle itself, or a notice that a player joined or left.
#[derive(Message, Debug)]
pub struct ServerMessage(pub ServerNotice);

pub(crate) fn receive(world: &mut World) {
    init::ensure_initialized(world);
    let now = world.resource::<Time<Real>>().elapsed();
    if let Some(&Status::Joined(host)) = world.get_resource::<NetClient>().map(|client| client.status()) {
        world.resource_mut::<NetServer>().set_host(host);
    }
    world.resource_mut::<NetServer>().receive(now);
    handle_notices(world, false);
    players::end_lingering(world);
}

/// Handles all of the server's notices. `Sent` is triggered only after a tick, for the events that the tick emitted:
/// every other event had its `Sent` when the game sent it.
pub(crate) fn handle_notices(world: &mut World, is_after_tick: bool) {
    while let Some(notice) = world.get_resource_mut::<NetServer>().and_then(|mut server| server.poll()) {
        match &notice {
            ServerNotice::Joined(client) => players::on_joined(world, *client),
            ServerNotice::Left { client, reason } => players::on_left(world, *client, reason),
            _ => {}
        }
        match notice {
            ServerNotice::Event { client, event } if let Some(trigger) = Triggers::find(world, &event) => {
                match event.target().map(|target| world.resource::<NetEntities>().get(target)) {
                    Some(None) => tracing::debug!("an event's target was despawned just before it"),
                    target => trigger(world, event, Source::Client(client), target.flatten()),
                }
            }
            ServerNotice::Write(write)
                if let Some(&fns) = world.resource::<Registry>().components.get(&write.component) =>
            {
                (fns.apply_write)(world, &write);
            }
            ServerNotice::Sent(event) if is_after_tick && let Some(trigger) = Triggers::find(world, &event) => {
                let target = event.target().and_then(|target| world.resource::<NetEntities>().get(target));
                trigger(world, event, Source::Emitted, target);
            }
            ServerNotice::Sent(_) => {}
            other => _ = world.write_message(ServerMessage(other)),
        }
        world.flush();
    }
}

pub(crate) fn apply_write<M: Mapping>(world: &mut World, write: &FieldWrite) {
    let Some(entity) = world.resource::<NetEntities>().get(write.entity) else { return };
    world.resource_scope(|world, mut server: Mut<NetServer>| {
        let mut apply = |value: &mut M::Component| {
            let applied = M::change(value, |wire| server.apply(write, wire).map(drop));
            log_entity_error(&NetEntity(write.entity), applied.unwrap_or(Ok(())));
        };
        match AnyMutability::get_mut::<M::Component>(world, entity) {
            Some(mut value) => apply(&mut value),
            None => _ = world.modify_component(entity, apply),
        }
    });
}
