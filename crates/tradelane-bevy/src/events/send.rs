//! Sending events through `Commands`, and reporting the events that cannot be sent.

use std::any::{Any, TypeId};
use std::collections::VecDeque;

use bevy_ecs::prelude::*;
use bevy_platform::hash::NoOpHash;
use indexmap::IndexMap;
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

/// The outgoing events of one type, oldest first.
trait Queue: Any + Send + Sync {
    /// Sends the oldest, given its target's id, or else queues its [`NotSent`].
    fn send_next(&mut self, server: &mut Server, target: Target, commands: &mut Commands);
}

type Target = (Option<Entity>, Result<Option<NetId>, NotSentCause>);

impl<E: Replicate + Send + Sync> Queue for VecDeque<(To, E)> {
    fn send_next(&mut self, server: &mut Server, (target, id): Target, commands: &mut Commands) {
        let (to, event) = self.pop_front().expect("each event is listed once");
        let outcome = id.and_then(|id| match id {
            Some(id) => Ok(server.send_event_at(id, to, &event)?),
            None => Ok(server.send_event(to, &event)?),
        });
        outcome.unwrap_or_else(|cause| commands.queue(NotSent { event, target, cause }.report()));
    }
}

/// The server's events wait for the end of the frame, when their targets have ids and audiences.
#[derive(Resource, Default)]
pub(crate) struct Outgoing {
    /// Each event's target, and the place of its type's queue.
    order: Vec<(Option<Entity>, usize)>,
    queues: IndexMap<TypeId, Box<dyn Queue>, NoOpHash>,
}

impl Outgoing {
    fn push<E: Replicate + Send + Sync>(&mut self, to: To, target: Option<Entity>, event: E) {
        let entry = self.queues.entry(TypeId::of::<E>());
        self.order.push((target, entry.index()));
        let queue: &mut dyn Any = &mut **entry.or_insert_with(|| Box::new(VecDeque::<(To, E)>::new()));
        queue.downcast_mut::<VecDeque<(To, E)>>().expect("queues are filed by type").push_back((to, event));
    }

    /// `find` gives a target's id.
    pub fn send_all(&mut self, server: &mut Server, find: impl Fn(Entity) -> Option<NetId>, commands: &mut Commands) {
        for (target, queue) in self.order.drain(..) {
            self.queues[queue].send_next(server, (target, target_id(target, &find)), commands);
        }
    }
}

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
                world.resource_mut::<Outgoing>().push(to, target, event);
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

fn target_id(
    target: Option<Entity>,
    find: impl FnOnce(Entity) -> Option<NetId>,
) -> Result<Option<NetId>, NotSentCause> {
    target.map(|target| find(target).ok_or(NotSentCause::TargetNotReplicated)).transpose()
}
