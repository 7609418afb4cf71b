//! Sending events through `Commands`, and reporting the events that cannot be sent.

use bevy_ecs::prelude::*;
use tradelane::{NetId, Replicate, SendError, Server, To};

use super::triggers::Sent;
use crate::base::entities::NetEntity;
use crate::endpoint::client::NetClient;
use crate::endpoint::server::NetServer;

/// Triggered for the sender of an event that could not be sent. On a server it is triggered at the end of the frame.
#[derive(Event, Debug)]
#[non_exhaustive]
pub struct NotSent<E: Send + Sync + 'static> {
    /// What was to be sent.
    pub event: E,
    /// The entity that the event was aimed at.
    pub target: Option<Entity>,
    /// Why the event was not sent.
    pub cause: NotSentCause,
}

impl<E: Replicate + Send + Sync> NotSent<E> {
    fn report(self) -> impl FnOnce(&mut World) {
        tracing::error!("the event `{}` was not sent: {}", E::name(), self.cause);
        |world| world.trigger(self)
    }
}

/// Why an event was [`NotSent`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NotSentCause {
    /// The target is not replicated, or was despawned before this frame.
    #[error("its target is not replicated")]
    TargetNotReplicated,
    /// The server or the client refused the event.
    #[error(transparent)]
    Refused(#[from] SendError),
}

/// Sends one event, given its target's id, or else queues the event's [`NotSent`].
pub(crate) type SendFn = Box<dyn FnOnce(&mut Server, Result<Option<NetId>, NotSentCause>, &mut Commands) + Send + Sync>;

/// The server's events wait for the end of the frame, when their targets have ids and audiences.
#[derive(Resource, Default)]
pub(crate) struct Outgoing(pub Vec<(Option<Entity>, SendFn)>);

/// Sends events. An event that cannot be sent is logged as an error, and comes back as [`NotSent`].
#[doc(alias = "RPC", alias = "message")]
pub trait SendEvents {
    /// Sends an event from the server to players, aimed at an entity or at `None`. An event with a target goes to the
    /// players who see the target at the end of the event's tick or, if the target is despawned by then, who saw it
    /// last. A tick ends with the frame that runs it.
    #[doc(alias = "broadcast", alias = "multicast")]
    fn send_to_clients<E: Replicate + Clone + Send + Sync>(
        &mut self,
        to: impl Into<To>,
        target: impl Into<Option<Entity>>,
        event: E,
    );

    /// Sends an event from this app's player to the server, aimed at an entity or at `None`.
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
                let send: SendFn = Box::new(move |server, id, commands| {
                    let outcome = id.and_then(|id| match id {
                        Some(id) => Ok(server.send_event_at(id, to, &event)?),
                        None => Ok(server.send_event(to, &event)?),
                    });
                    outcome.unwrap_or_else(|cause| commands.queue(NotSent { event, target, cause }.report()));
                });
                world.resource_mut::<Outgoing>().0.push((target, send));
            }
            world.trigger(echo);
        });
    }

    fn send_to_server<E: Replicate + Clone + Send + Sync>(&mut self, target: impl Into<Option<Entity>>, event: E) {
        let target = target.into();
        self.queue(move |world: &mut World| {
            let id = target_id(target, |target| world.get(target).map(NetEntity::id));
            let outcome = world.get_resource_mut::<NetClient>().map(|mut client| match id? {
                Some(id) => Ok(client.send_event_at(id, &event)?),
                None => Ok(client.send_event(&event)?),
            });
            match outcome {
                Some(Err(cause)) => NotSent { event, target, cause }.report()(world),
                _ => world.trigger(Sent { event, target }),
            }
        });
    }
}

pub(crate) fn target_id(
    target: Option<Entity>,
    find: impl FnOnce(Entity) -> Option<NetId>,
) -> Result<Option<NetId>, NotSentCause> {
    target.map(|target| find(target).ok_or(NotSentCause::TargetNotReplicated)).transpose()
}
