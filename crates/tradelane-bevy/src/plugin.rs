//! Setting an app up.

use bevy_app::{App, Last, Plugin, PreUpdate, RunFixedMainLoop};
use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;
use tradelane::{ComponentKind, Predicted, Protocol, Replicate};

use crate::client::{self, ClientMessage, Mirrors, NetClient};
use crate::entities::NetEntities;
use crate::predict::{self, StepContext};
use crate::server::{self, NetServer, ServerMessage};

/// Runs once for each of the server's or the client's ticks, between `PreUpdate` and `Update`.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub struct NetTick;

/// The binding's systems, for a game to order its own against.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NetSystems {
    /// In `PreUpdate`: reads the network, updates a client's entities and writes the messages.
    Receive,
    /// In [`NetTick`]: steps predicted bodies. Set their [`Controls`](crate::Controls) before it.
    Step,
    /// In `Last`: gives the server this frame's changes, and sends.
    Send,
}

#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
struct Capture;

/// Gives each type's systems a fixed turn, so that one run sends the same bytes as the next.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
struct Turn(usize);

#[derive(Resource)]
struct Registry {
    protocol: Protocol,
    predicted: Vec<ComponentKind>,
}

/// Adds the binding. The app needs Bevy's `TimePlugin` too.
#[derive(Default)]
pub struct TradelanePlugin {
    /// What [`ReplicateApp`] adds to: modules, events, settings, or all that a program without Bevy
    /// shares with this one.
    pub protocol: Protocol,
}

impl Plugin for TradelanePlugin {
    fn build(&self, app: &mut App) {
        let (is_server, is_client) = (resource_exists::<NetServer>, resource_exists::<NetClient>);
        let capture_and_send = (server::adopt, server::sync_entities, server::sync_owners).chain().before(Capture);
        app.insert_resource(Registry { protocol: self.protocol.clone(), predicted: Vec::new() })
            .init_resource::<NetEntities>()
            .init_resource::<Mirrors>()
            .add_message::<ServerMessage>()
            .add_message::<ClientMessage>()
            .init_schedule(NetTick)
            .add_systems(
                PreUpdate,
                ((server::adopt, server::receive).chain().run_if(is_server), client::receive.run_if(is_client))
                    .in_set(NetSystems::Receive),
            )
            .add_systems(RunFixedMainLoop, run_ticks)
            .configure_sets(Last, Capture.in_set(NetSystems::Send).run_if(is_server))
            .add_systems(
                Last,
                ((capture_and_send, server::send.after(Capture)).run_if(is_server), client::send.run_if(is_client))
                    .in_set(NetSystems::Send),
            );
    }
}

fn run_ticks(world: &mut World) {
    let next_tick = |world: &mut World| match world.get_resource_mut::<NetServer>() {
        Some(mut server) => server.next_tick(),
        None => world.get_resource_mut::<NetClient>()?.next_tick(),
    };
    while next_tick(world).is_some() {
        world.run_schedule(NetTick);
    }
}

/// Registers types with an app.
///
/// # Panics
/// Each method panics if [`TradelanePlugin`] was not added first.
pub trait ReplicateApp {
    /// Mirrors `T` from the server's [`Replicated`](crate::Replicated) entities to clients.
    fn replicate<T: Component<Mutability = Mutable> + Replicate + Default>(&mut self) -> &mut Self;

    /// Replicates `T`, and steps it on every tick: on the server with its owner's input, and on that
    /// client with its [`Controls`](crate::Controls). `context` becomes a [`StepContext`] resource.
    fn predict<T>(&mut self, context: T::Context) -> &mut Self
    where
        T: Component<Mutability = Mutable> + Predicted<Input: Send + Sync, Context: Sized + Send + Sync> + Clone;

    /// All that has been registered, to make the server or the client with.
    fn protocol(&self) -> Protocol;
}

const NO_PLUGIN: &str = "add `TradelanePlugin` to the app before registering types with it";

fn registry(app: &mut App) -> &mut Registry {
    app.world_mut().get_resource_mut::<Registry>().expect(NO_PLUGIN).into_inner()
}

impl ReplicateApp for App {
    fn replicate<T: Component<Mutability = Mutable> + Replicate + Default>(&mut self) -> &mut Self {
        let protocol = &mut registry(self).protocol;
        *protocol = std::mem::take(protocol).component::<T>();
        let Some(turn) = self.world_mut().resource_mut::<Mirrors>().add::<T>() else { return self };
        self.add_systems(Last, server::capture::<T>.in_set(Capture).in_set(Turn(turn + 1)).after(Turn(turn)))
    }

    fn predict<T>(&mut self, context: T::Context) -> &mut Self
    where
        T: Component<Mutability = Mutable> + Predicted<Input: Send + Sync, Context: Sized + Send + Sync> + Clone,
    {
        let Registry { protocol, predicted } = registry(self.replicate::<T>().insert_resource(StepContext(context)));
        if predicted.contains(&ComponentKind::of::<T>()) {
            return self;
        }
        *protocol = std::mem::take(protocol).predicted::<T>();
        let turn = predicted.len();
        predicted.push(ComponentKind::of::<T>());

        let (is_server, is_client) = (resource_exists::<NetServer>, resource_exists::<NetClient>);
        let steps = (predict::step_on_server::<T>.run_if(is_server), predict::step_on_client::<T>.run_if(is_client));
        self.add_systems(NetTick, steps.in_set(NetSystems::Step).in_set(Turn(turn + 1)).after(Turn(turn))).add_systems(
            PreUpdate,
            predict::show_predicted::<T>.run_if(is_client).in_set(NetSystems::Receive).after(client::receive),
        )
    }

    fn protocol(&self) -> Protocol {
        self.world().get_resource::<Registry>().expect(NO_PLUGIN).protocol.clone()
    }
}
