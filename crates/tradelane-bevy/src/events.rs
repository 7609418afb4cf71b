//! Events, which are sent through `Commands` and arrive as observers.

use std::any::TypeId;
use std::collections::HashMap;

use bevy_ecs::prelude::*;
use tradelane::{ClientId, NetId, Replicate, SendError, Server, To};

use crate::client::NetClient;
use crate::entities::{NetEntities, NetEntity};
use crate::server::NetServer;

/// Triggered where a player gets an event from the server: on a client, and for a listen server's host.
#[derive(Event, Debug)]
#[non_exhaustive]
pub struct FromServer<E: Send + Sync + 'static> {
    /// What was sent.
    pub event: E,
    /// What it is aimed at.
    pub target: Option<Entity>,
}

/// Triggered on the server for an event from a player.
#[derive(Event, Debug)]
#[non_exhaustive]
pub struct FromClient<E: Send + Sync + 'static> {
    /// The sender.
    pub client: ClientId,
    /// What it sent.
    pub event: E,
    /// What it is aimed at.
    pub target: Option<Entity>,
}

/// Triggered at once where an event is sent, so that the sender can predict it. The server also gets it for an
/// event that a body emits, just after that tick.
#[derive(Event, Debug)]
#[non_exhaustive]
pub struct Sent<E: Send + Sync + 'static> {
    /// What is being sent.
    pub event: E,
    /// What it is aimed at.
    pub target: Option<Entity>,
}

/// Where an event comes from.
pub(crate) enum Source {
    Server,
    Client(ClientId),
    Here,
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
            (Ok(event), Source::Here) => world.trigger(Sent { event, target }),
            (Err(_), _) => {}
        });
    }

    pub fn find(world: &World, event: &tradelane::Event) -> Option<Trigger> {
        world.resource::<Self>().0.get(&event.kind()).copied()
    }
}

type Sending = Box<dyn FnOnce(&mut Server, Option<NetId>) -> Result<(), SendError> + Send + Sync>;

/// The server's events wait for the end of the frame, when their targets have ids and owners.
#[derive(Resource, Default)]
pub(crate) struct Outgoing(Vec<(Option<Entity>, Sending)>);

/// Sends events. One that cannot be sent is logged as an error; call the [`NetServer`] or the
/// [`NetClient`] itself to handle that.
pub trait SendEvents {
    /// From the server to players, aimed at an entity or at `None`.
    fn send_to_clients<E: Replicate + Clone + Send + Sync>(
        &mut self,
        to: impl Into<To>,
        target: impl Into<Option<Entity>>,
        event: E,
    );

    /// From this app's player to the server, aimed at an entity or at `None`.
    fn send_to_server<E: Replicate + Clone + Send + Sync>(&mut self, target: impl Into<Option<Entity>>, event: E);
}

impl SendEvents for Commands<'_, '_> {
    fn send_to_clients<E: Replicate + Clone + Send + Sync>(
        &mut self,
        to: impl Into<To>,
        target: impl Into<Option<Entity>>,
        event: E,
    ) {
        let (to, target) = (to.into(), target.into());
        self.queue(move |world: &mut World| {
            let echo = Sent { event: event.clone(), target };
            if world.contains_resource::<NetServer>() {
                let send = move |server: &mut Server, target| match target {
                    Some(target) => server.send_event_at(target, to, &event),
                    None => server.send_event(to, &event),
                };
                world.resource_mut::<Outgoing>().0.push((target, Box::new(send)));
            }
            world.trigger(echo);
        });
    }

    fn send_to_server<E: Replicate + Clone + Send + Sync>(&mut self, target: impl Into<Option<Entity>>, event: E) {
        let target = target.into();
        self.queue(move |world: &mut World| {
            let id = target.map(|target| world.get::<NetEntity>(target).map(NetEntity::id));
            let outcome = world.get_resource_mut::<NetClient>().map(|mut client| match id {
                Some(Some(id)) => client.send_event_at(id, &event).map_err(|cause| cause.to_string()),
                Some(None) => Err("its target is not replicated".into()),
                None => client.send_event(&event).map_err(|cause| cause.to_string()),
            });
            match outcome {
                Some(Err(cause)) => tracing::error!("an event was not sent: {cause}"),
                _ => world.trigger(Sent { event, target }),
            }
        });
    }
}

pub(crate) fn send_outgoing(
    mut server: ResMut<NetServer>,
    mut outgoing: ResMut<Outgoing>,
    entities: Res<NetEntities>,
    ids: Query<&NetEntity>,
) {
    for (target, send) in outgoing.0.drain(..) {
        let just_despawned =
            |target| entities.unlinked.iter().rfind(|(_, entity)| *entity == target).map(|(id, _)| *id);
        match target.map(|target| ids.get(target).ok().map(NetEntity::id).or_else(|| just_despawned(target))) {
            Some(None) => tracing::error!("an event was not sent: its target is not replicated"),
            id => send(&mut server, id.flatten())
                .unwrap_or_else(|cause| tracing::error!("an event was not sent: {cause}")),
        }
    }
}
