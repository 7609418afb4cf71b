//! What `Commands` can do to a predicted body.

use std::error::Error;

use bevy_ecs::prelude::*;
use tradelane::{NetId, Replicate, SendError, Simulation, Tick};

use super::simulate::{RunningSimulation, Simulated, TeleportedOutside};
use crate::base::entities::NetEntity;
use crate::endpoint::client::NetClient;
use crate::endpoint::server::NetServer;
use crate::server::ids;

/// Commands, events and teleports of predicted bodies. A failure is logged as an error.
pub trait BodyCommands {
    /// On the server, has the body's next tick apply `command`; see [`Server::command`](tradelane::Server::command).
    /// The body may just have been spawned.
    fn command_body<M: Replicate + Send + Sync>(&mut self, body: Entity, command: M);

    /// Like [`command_body`](Self::command_body), for a later tick; see
    /// [`Server::command_at`](tradelane::Server::command_at).
    fn command_body_at<M: Replicate + Send + Sync>(&mut self, body: Entity, tick: Tick, command: M);

    /// In [`Simulate`](crate::Simulate), causes a server event that is aimed at the body. Each player gets the event
    /// once, as a [`FromServer`](crate::FromServer): from the player's own prediction if that emits the event, however
    /// often the tick is replayed, and otherwise from the server.
    #[doc(alias = "predicted event")]
    fn emit<E: Replicate + Send + Sync>(&mut self, body: Entity, event: E);

    /// Says that the entity jumps to its new place, so that nobody draws or hits the entity on the way. Call this in
    /// [`Simulate`](crate::Simulate), or on the server beside any write to an interpolated component.
    #[doc(alias = "snap", alias = "warp")]
    fn mark_teleport(&mut self, entity: Entity);
}

type Outcome = Result<(), Box<dyn Error>>;

fn queue(commands: &mut Commands, what: &'static str, run: impl FnOnce(&mut World) -> Outcome + Send + 'static) {
    commands.queue(move |world: &mut World| run(world).unwrap_or_else(|cause| tracing::error!("{what}: {cause}")));
}

fn command(
    world: &mut World,
    body: Entity,
    send: impl FnOnce(&mut NetServer, NetId) -> Result<(), SendError>,
) -> Outcome {
    world.get_resource::<NetServer>().ok_or("only a server commands bodies")?;
    let id = ids::assign_now(world, body).ok_or("its body is not replicated")?;
    // The command may point at any entity that was spawned in this frame.
    ids::assign_all_now(world);
    Ok(send(&mut world.resource_mut::<NetServer>(), id)?)
}

fn emit<E: Replicate + Send + Sync>(world: &mut World, body: Entity, event: E) -> Outcome {
    world.get_resource::<RunningSimulation>().ok_or("emit only in `Simulate`, and elsewhere use `send_to_clients`")?;
    let id = world.get::<NetEntity>(body).ok_or("its body is not replicated")?.0;
    match world.get_resource_mut::<NetServer>() {
        Some(mut server) => Ok(server.emit(id, &event)?),
        None => Ok(world.get_resource_mut::<NetClient>().ok_or(SendError::NotJoined)?.emit(id, &event)?),
    }
}

fn mark_teleport(world: &mut World, entity: Entity) -> Outcome {
    // An entity with no id has been drawn nowhere yet.
    let Some(&NetEntity(id)) = world.get(entity) else { return Ok(()) };
    if let Some(mut running) = world.get_resource_mut::<RunningSimulation>() {
        running.teleports.push(id);
        return Ok(());
    }
    world.get_resource_mut::<NetServer>().ok_or("a client marks one only in `Simulate`")?.mark_teleport(id);
    if world.entity(entity).contains::<Simulated>() {
        world.get_resource_or_init::<TeleportedOutside>().0.push(id);
    }
    Ok(())
}

impl BodyCommands for Commands<'_, '_> {
    fn command_body<M: Replicate + Send + Sync>(&mut self, body: Entity, order: M) {
        queue(self, "a command was not given", move |world| {
            command(world, body, |server, id| server.command(id, &order))
        });
    }

    fn command_body_at<M: Replicate + Send + Sync>(&mut self, body: Entity, tick: Tick, order: M) {
        queue(self, "a command was not given", move |world| {
            command(world, body, |server, id| server.command_at(id, tick, &order))
        });
    }

    fn emit<E: Replicate + Send + Sync>(&mut self, body: Entity, event: E) {
        queue(self, "an event was not emitted", move |world| emit(world, body, event));
    }

    fn mark_teleport(&mut self, entity: Entity) {
        queue(self, "a teleport was not marked", move |world| mark_teleport(world, entity));
    }
}
