//! Registering a game's types with an app.

use std::collections::HashMap;

use bevy_app::{App, Last, PreUpdate};
use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use tradelane::{Client, ComponentKind, FieldWrite, NetId, Position, Predicted, Protocol, Replicate};

use crate::audience::{self, Locator};
use crate::events::Triggers;
use crate::mode::is_remote;
use crate::plugin::{Capture, HostTick, NetSystems, NetTick};
use crate::predict::{self, StepContext};
use crate::server::NetServer;
use crate::{client, server};

/// Gives each type's systems a fixed turn, so that one run sends the same bytes as the next.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
struct Turn(usize);

/// What is done with a component whose type is known only by its kind.
#[derive(Clone, Copy)]
pub(crate) struct Handlers {
    pub overwrite: fn(&mut World, &Client, NetId, Entity) -> bool,
    pub mirror: fn(&mut World, NetId, Entity),
    pub apply_write: fn(&mut World, &FieldWrite),
}

#[derive(Resource)]
pub(crate) struct Registry {
    protocol: Protocol,
    pub components: HashMap<ComponentKind, Handlers>,
    predicted: Vec<ComponentKind>,
    locators: usize,
}

impl Registry {
    pub fn new(protocol: Protocol) -> Self {
        Self { protocol, components: HashMap::new(), predicted: Vec::new(), locators: 0 }
    }
}

/// Registers types with an app. The methods named like those of [`Protocol`] mean the same, and make
/// the events arrive as [`FromServer`](crate::FromServer) and [`FromClient`](crate::FromClient).
///
/// # Panics
/// Each method panics if [`TradelanePlugin`](crate::TradelanePlugin) was not added first.
pub trait ReplicateApp {
    /// Mirrors `T` from the server's [`Replicated`](crate::Replicated) entities to clients, and its
    /// `from = owner` fields back from the owner.
    fn replicate<T: Component<Mutability = Mutable> + Replicate + Default>(&mut self) -> &mut Self;

    /// Like [`replicate`](Self::replicate), as an [ordered component](Protocol::ordered_component).
    fn replicate_ordered<T: Component<Mutability = Mutable> + Replicate + Default>(&mut self) -> &mut Self;

    /// Replicates `T`, and steps it on every tick: on the server with its owner's input, and on that
    /// client with its [`Controls`](crate::Controls). `context` becomes a [`StepContext`] resource.
    fn predict<T>(&mut self, context: T::Context) -> &mut Self
    where
        T: Component<Mutability = Mutable> + Predicted<Input: Send + Sync, Context: Sized + Send + Sync> + Clone;

    /// Places each replicated entity that has a `T`, for ranges and priorities. `T` need not replicate.
    fn place_by<T: Component>(&mut self, position: fn(&T) -> Position) -> &mut Self;

    /// See [`Protocol::server_event`].
    fn server_event<E: Replicate + Send + Sync>(&mut self) -> &mut Self;

    /// See [`Protocol::unreliable_server_event`].
    fn unreliable_server_event<E: Replicate + Send + Sync>(&mut self) -> &mut Self;

    /// See [`Protocol::client_event`].
    fn client_event<E: Replicate + Send + Sync>(&mut self) -> &mut Self;

    /// See [`Protocol::client_event_at_any`].
    fn client_event_at_any<E: Replicate + Send + Sync>(&mut self) -> &mut Self;

    /// See [`Protocol::unreliable_client_event`].
    fn unreliable_client_event<E: Replicate + Send + Sync>(&mut self) -> &mut Self;

    /// All that has been registered, to make the server or the client with.
    fn protocol(&self) -> Protocol;
}

const NO_PLUGIN: &str = "add `TradelanePlugin` to the app before registering types with it";

fn declare(app: &mut App, add: fn(Protocol) -> Protocol) -> &mut Registry {
    let registry = app.world_mut().get_resource_mut::<Registry>().expect(NO_PLUGIN).into_inner();
    registry.protocol = add(std::mem::take(&mut registry.protocol));
    registry
}

fn declare_event<E: Replicate + Send + Sync>(app: &mut App, add: fn(Protocol) -> Protocol) -> &mut App {
    declare(app, add);
    app.world_mut().resource_mut::<Triggers>().add::<E>();
    app
}

impl ReplicateApp for App {
    fn replicate<T: Component<Mutability = Mutable> + Replicate + Default>(&mut self) -> &mut Self {
        let Registry { components, locators, .. } = declare(self, Protocol::component::<T>);
        let (turn, handlers) = (
            components.len() + *locators,
            Handlers {
                overwrite: client::overwrite::<T>,
                mirror: client::mirror::<T>,
                apply_write: server::apply_write::<T>,
            },
        );
        if components.insert(ComponentKind::of::<T>(), handlers).is_some() {
            return self;
        }
        let captures =
            (server::capture::<T>.run_if(resource_exists::<NetServer>), client::capture::<T>.run_if(is_remote));
        self.add_systems(Last, captures.chain().in_set(Capture).in_set(Turn(turn + 1)).after(Turn(turn)))
    }

    fn replicate_ordered<T: Component<Mutability = Mutable> + Replicate + Default>(&mut self) -> &mut Self {
        declare(self, Protocol::ordered_component::<T>);
        self.replicate::<T>()
    }

    fn predict<T>(&mut self, context: T::Context) -> &mut Self
    where
        T: Component<Mutability = Mutable> + Predicted<Input: Send + Sync, Context: Sized + Send + Sync> + Clone,
    {
        let predicted =
            &mut declare(self.replicate::<T>().insert_resource(StepContext(context)), Protocol::predicted::<T>)
                .predicted;
        if predicted.contains(&ComponentKind::of::<T>()) {
            return self;
        }
        let turn = predicted.len();
        predicted.push(ComponentKind::of::<T>());

        let steps = (
            predict::step_on_server::<T>.run_if(resource_exists::<NetServer>),
            predict::step_on_client::<T>.run_if(is_remote),
        );
        self.add_systems(NetTick, steps.chain().in_set(NetSystems::Step).in_set(Turn(turn + 1)).after(Turn(turn)))
            .add_systems(HostTick, predict::step_on_client::<T>.in_set(Turn(turn + 1)).after(Turn(turn)))
            .add_systems(
                PreUpdate,
                predict::show_predicted::<T>.run_if(is_remote).in_set(NetSystems::Receive).after(client::receive),
            )
    }

    fn place_by<T: Component>(&mut self, position: fn(&T) -> Position) -> &mut Self {
        let Registry { components, locators, .. } = declare(self, std::convert::identity);
        let turn = components.len() + *locators;
        *locators += 1;
        let place = audience::place::<T>.run_if(resource_exists::<NetServer>);
        self.insert_resource(Locator(position))
            .add_systems(Last, place.in_set(Capture).in_set(Turn(turn + 1)).after(Turn(turn)))
    }

    fn server_event<E: Replicate + Send + Sync>(&mut self) -> &mut Self {
        declare_event::<E>(self, Protocol::server_event::<E>)
    }

    fn unreliable_server_event<E: Replicate + Send + Sync>(&mut self) -> &mut Self {
        declare_event::<E>(self, Protocol::unreliable_server_event::<E>)
    }

    fn client_event<E: Replicate + Send + Sync>(&mut self) -> &mut Self {
        declare_event::<E>(self, Protocol::client_event::<E>)
    }

    fn client_event_at_any<E: Replicate + Send + Sync>(&mut self) -> &mut Self {
        declare_event::<E>(self, Protocol::client_event_at_any::<E>)
    }

    fn unreliable_client_event<E: Replicate + Send + Sync>(&mut self) -> &mut Self {
        declare_event::<E>(self, Protocol::unreliable_client_event::<E>)
    }

    fn protocol(&self) -> Protocol {
        self.world().get_resource::<Registry>().expect(NO_PLUGIN).protocol.clone()
    }
}
