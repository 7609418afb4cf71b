//! Triggering a game's observers for the engine's events.

use std::any::TypeId;
use std::collections::HashMap;

use bevy_ecs::prelude::*;
use tradelane::{ClientId, Replicate};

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
    Local,
}

type Trigger = fn(&mut World, tradelane::Event, Source, Option<Entity>);

/// For each registered event, how to trigger its observers.
#[derive(Resource, Default)]
pub(crate) struct Triggers(HashMap<TypeId, Trigger>);

impl Triggers {
    pub fn add<E: Replicate + Send + Sync>(&mut self) {
        self.0.insert(TypeId::of::<E>(), |world, event, source, target| match (event.take::<E>(), source) {
            (Ok(event), Source::Client(client)) => world.trigger(FromClient { client, event, target }),
            (Ok(event), Source::Server) => world.trigger(FromServer { event, target }),
            (Ok(event), Source::Local) => world.trigger(Sent { event, target }),
            (Err(_), _) => {}
        });
    }

    pub fn find(world: &World, event: &tradelane::Event) -> Option<Trigger> {
        world.resource::<Self>().0.get(&event.kind()).copied()
    }
}
