//! Triggering a game's observers for the engine's events.

use std::any::TypeId;

use bevy_ecs::prelude::*;
use bevy_platform::collections::HashMap;
use bevy_platform::hash::NoOpHash;
use tradelane::{ClientId, Replicate};

use crate::endpoint::client::NetClient;
use crate::endpoint::server::NetServer;

/// Triggered where a player gets an event from the server: on a client, and for a listen server's host.
#[derive(Event, Debug)]
#[non_exhaustive]
#[doc(alias = "RPC", alias = "message")]
pub struct FromServer<E: Send + Sync + 'static> {
    /// What was sent.
    pub event: E,
    /// The entity that the event is aimed at.
    pub target: Option<Entity>,
}

/// Triggered on the server for an event from a player.
#[derive(Event, Debug)]
#[non_exhaustive]
#[doc(alias = "RPC", alias = "message")]
pub struct FromClient<E: Send + Sync + 'static> {
    /// The sender.
    pub client: ClientId,
    /// What was sent.
    pub event: E,
    /// The entity that the event is aimed at.
    pub target: Option<Entity>,
}

/// Triggered at once where an event is sent, so that the sender can predict the event. The server also gets a `Sent`
/// for each event that a body emits, just after the body's tick.
#[derive(Event, Debug)]
#[non_exhaustive]
pub struct Sent<E: Send + Sync + 'static> {
    /// What is being sent.
    pub event: E,
    /// The entity that the event is aimed at.
    pub target: Option<Entity>,
}

/// Where an event comes from.
pub(crate) enum Source {
    Server,
    Client(ClientId),
    /// By a tick of this app's server.
    Emitted,
}

type Trigger = fn(&mut World, tradelane::Event, Source, Option<Entity>);

/// For each registered event, how to trigger its observers.
#[derive(Resource, Default)]
pub(crate) struct Triggers(HashMap<TypeId, Trigger, NoOpHash>);

impl Triggers {
    pub fn add<E: Replicate + Send + Sync>(&mut self) {
        self.0.insert(TypeId::of::<E>(), trigger::<E>);
    }

    pub fn find(world: &World, event: &tradelane::Event) -> Option<Trigger> {
        world.resource::<Self>().0.get(&event.kind()).copied()
    }
}

fn trigger<E: Replicate + Send + Sync>(
    world: &mut World,
    event: tradelane::Event,
    source: Source,
    target: Option<Entity>,
) {
    let (id, Ok(event)) = (event.target(), event.take::<E>()) else { return };
    match source {
        Source::Client(client) => world.trigger(FromClient { client, event, target }),
        Source::Server => world.trigger(FromServer { event, target }),
        Source::Emitted => {
            let tick = world.get_resource::<NetServer>().map(|server| server.tick());
            if let (Some(mut host), Some(body), Some(tick)) = (world.get_resource_mut::<NetClient>(), id, tick) {
                host.emit_as_host(body, tick, &event);
            }
            world.trigger(Sent { event, target });
        }
    }
}
