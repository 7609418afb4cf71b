//! Registering a game's types with an app.

use std::any::type_name;

use bevy_app::App;
use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use tradelane::{Action, ComponentKind, Posed, Position, Predicted, Protocol, Replicate, Tuning};

use crate::base::parent::Parent;
use crate::base::phase::Phase;
use crate::base::schedules::{NetSystems, NetTick};
use crate::client;
use crate::client::drawn::{self, Drawable};
use crate::client::poses::{self, DrawOrigin};
use crate::endpoint::mode::is_remote;
use crate::endpoint::server::NetServer;
use crate::events::triggers::Triggers;
use crate::prediction::step::{self, StepContext};
use crate::prediction::{controls, drive, simulate};
use crate::registry::{ComponentFns, NO_PLUGIN, Registry, Role, add_role, add_to_phase, declare};
use crate::server::actions::ActionTriggers;
use crate::server::interest::{self, Locators};
use crate::server::{self, capture};
use crate::tick_loop;

/// Registers types with an app. The methods named like those of [`Protocol`] mean the same, and make
/// the events arrive as [`FromServer`](crate::FromServer) and [`FromClient`](crate::FromClient).
///
/// Registering a type again in the same way does nothing, and ways that combine do so in any order. Ways that conflict
/// are an error from [`Server::new`](tradelane::Server::new) and [`Client::new`](tradelane::Client::new).
///
/// # Panics
/// Each method panics if [`TradelanePlugin`](crate::TradelanePlugin) was not added first.
///
/// A server or a client that was made before a registration gets the registration in the next frame, through its
/// `extend_protocol`. The frame panics if the protocol cannot be extended.
pub trait ReplicateApp {
    /// Mirrors `T` from the server's [`Replicated`](crate::Replicated) entities to clients, and its
    /// `from = owner` fields back from the owner.
    #[doc(alias = "replication", alias = "sync")]
    fn replicate<T: Component<Mutability = Mutable> + Replicate + Default>(&mut self) -> &mut Self;

    /// Like [`replicate`](Self::replicate), as an [ordered component](Protocol::ordered_component).
    fn replicate_ordered<T: Component<Mutability = Mutable> + Replicate + Default>(&mut self) -> &mut Self;

    /// Replicates `T`, and gives its entities a smooth [`Drawn<T>`](crate::Drawn). The server can rewind `T`.
    #[doc(alias = "interpolation", alias = "lag compensation")]
    fn interpolate<T: Drawable>(&mut self) -> &mut Self;

    /// Interpolates `T`, places entities by their `T`, and gives them a [`DrawnPose`](crate::DrawnPose). `T` may be
    /// predicted or simulated too.
    fn posed<T: Drawable + Posed>(&mut self) -> &mut Self;

    /// Interpolates `T`, and steps it on every tick, on the server and on its owner's client. On the client the entity
    /// needs [`Controls`](crate::Controls), unless the input is `()` or the entity is
    /// [`Provisional`](crate::Provisional), and `T` is then the predicted value. `context` becomes a [`StepContext`]
    /// resource.
    ///
    /// To observe an event that the step emits, register the event with the app too.
    ///
    /// # Panics
    /// If `T` is simulated, or if `context` would replace a [`StepContext`] that the app has.
    #[doc(alias = "prediction", alias = "rollback", alias = "reconciliation")]
    fn predict<T>(&mut self, context: T::Context) -> &mut Self
    where
        T: Drawable + Predicted<Input: Send + Sync, Context: Sized + Send + Sync>;

    /// Like [`predict`](Self::predict), with the [`StepContext`] that another registration or the game inserts.
    fn predict_in_shared_context<T>(&mut self) -> &mut Self
    where
        T: Drawable + Predicted<Input: Send + Sync, Context: Sized + Send + Sync>;

    /// Interpolates `T`, and predicts it by the [`Simulate`](crate::Simulate) schedule. A client restores `T` before
    /// each tick, and both sides round and commit `T` afterwards.
    ///
    /// # Panics
    /// If `T` is predicted by its own step. If `T` has a `from = owner` field, the app panics as its client joins.
    #[doc(alias = "prediction", alias = "rollback", alias = "resimulation")]
    fn simulate<T: Drawable>(&mut self) -> &mut Self;

    /// Carries an owner's [`Controls<I>`](crate::Controls) to the entity's [`TickInput<I>`](crate::TickInput).
    fn input<I: Replicate + Default + Send + Sync>(&mut self) -> &mut Self;

    /// Interpolates `T`, and sets how its prediction is corrected.
    #[doc(alias = "error correction", alias = "smoothing")]
    fn tune<T: Drawable>(&mut self, tuning: Tuning) -> &mut Self;

    /// Lets players [act](crate::Act) with an `A`, which the server observes as [`Requested<A>`](crate::Requested).
    #[doc(alias = "RPC", alias = "ability")]
    fn action<A: Action>(&mut self) -> &mut Self;

    /// Lets the server [command](crate::BodyCommands::command_body) bodies with a `C`.
    fn command<C: Replicate + Send + Sync>(&mut self) -> &mut Self;

    /// Places each replicated entity that has a `T`, for ranges and priorities. `T` need not replicate.
    ///
    /// # Panics
    /// If `T` is placed by another function, or is [posed](Self::posed).
    #[doc(alias = "interest management", alias = "relevance")]
    fn place_by<T: Component>(&mut self, position: impl Fn(&T) -> Position + Copy + Send + Sync + 'static)
    -> &mut Self;

    /// See [`Protocol::server_event`].
    #[doc(alias = "RPC", alias = "message")]
    fn server_event<E: Replicate + Send + Sync>(&mut self) -> &mut Self;

    /// See [`Protocol::unreliable_server_event`].
    fn unreliable_server_event<E: Replicate + Send + Sync>(&mut self) -> &mut Self;

    /// See [`Protocol::delayed_server_event`].
    fn delayed_server_event<E: Replicate + Send + Sync>(&mut self) -> &mut Self;

    /// See [`Protocol::client_event`].
    #[doc(alias = "RPC", alias = "message")]
    fn client_event<E: Replicate + Send + Sync>(&mut self) -> &mut Self;

    /// See [`Protocol::client_event_at_any`].
    fn client_event_at_any<E: Replicate + Send + Sync>(&mut self) -> &mut Self;

    /// See [`Protocol::unreliable_client_event`].
    fn unreliable_client_event<E: Replicate + Send + Sync>(&mut self) -> &mut Self;

    /// Everything that has been registered, to make the server or the client with.
    fn protocol(&self) -> Protocol;
}

/// Has clients copy `T` into their worlds. Returns false if they do already.
fn mirror<T: Component<Mutability = Mutable> + Replicate + Default>(app: &mut App) -> bool {
    let Registry { components, mirrors, .. } = declare(app, Protocol::component::<T>);
    let fns = ComponentFns {
        overwrite: client::components::overwrite::<T>,
        mirror: client::components::mirror::<T>,
        apply_write: server::receive::apply_write::<T>,
    };
    let is_new = components.insert(ComponentKind::of::<T>(), fns).is_none();
    mirrors.extend(is_new.then_some(fns.mirror));
    is_new
}

pub(crate) fn replicate_hierarchy(app: &mut App) {
    mirror::<Parent>(app);
    Registry::of(app).writers.push(|entity, server, id| _ = capture::write_parent(server, id, entity.get()));
    add_to_phase(app, Phase::Capture, capture::system(capture::write_parent));
}

fn declare_event<E: Replicate + Send + Sync>(app: &mut App, add: fn(Protocol) -> Protocol) -> &mut App {
    declare(app, add);
    app.world_mut().resource_mut::<Triggers>().add::<E>();
    app
}

/// Registers what stepped and simulated components both need. Returns false if `T` has this role already.
fn declare_predicted<T: Drawable>(app: &mut App, role: Role) -> bool {
    if !add_role::<T>(app.interpolate::<T>(), role) {
        return false;
    }
    assert!(add_role::<T>(app, Role::Predicted), "`{}` is both predicted and simulated: choose one", type_name::<T>());
    add_to_phase(app, Phase::ShowPredicted, step::show_predicted::<T>);
    true
}

fn enable_steps(app: &mut App) {
    if !std::mem::replace(&mut Registry::of(app).features.steps, true) {
        app.add_systems(NetTick, tick_loop::step.in_set(NetSystems::Step));
    }
}

fn enable_simulation(app: &mut App) {
    enable_steps(app);
    if !std::mem::replace(&mut Registry::of(app).features.simulation, true) {
        add_to_phase(app, Phase::SelectSimulated, simulate::unmark);
    }
}

fn enable_controls<I: Replicate + Default + Send + Sync>(app: &mut App) {
    enable_steps(app);
    if add_role::<I>(app, Role::Controls) {
        add_to_phase(app, Phase::ClientInput, controls::submit_input::<I>);
        add_to_phase(app, Phase::ServerInput, drive::submit_input::<I>.run_if(resource_exists::<NetServer>));
        app.add_observer(drive::release::<I>);
    }
}

impl ReplicateApp for App {
    fn replicate<T: Component<Mutability = Mutable> + Replicate + Default>(&mut self) -> &mut Self {
        if mirror::<T>(self) {
            let writers = &mut Registry::of(self).writers;
            writers.push(|entity, server, id| _ = capture::write::<T>(server, id, entity.get()));
            add_to_phase(self, Phase::Capture, capture::system(capture::write::<T>));
            add_to_phase(self, Phase::OwnerWrites, client::send::submit_owner_writes::<T>);
        }
        self
    }

    fn replicate_ordered<T: Component<Mutability = Mutable> + Replicate + Default>(&mut self) -> &mut Self {
        declare(self, Protocol::ordered_component::<T>);
        self.replicate::<T>()
    }

    fn interpolate<T: Drawable>(&mut self) -> &mut Self {
        declare(self, Protocol::interpolated::<T>).features.drawing = true;
        if add_role::<T>(self, Role::Drawn) {
            add_to_phase(self, Phase::Draw, drawn::draw::<T>);
        }
        self.replicate::<T>()
    }

    fn posed<T: Drawable + Posed>(&mut self) -> &mut Self {
        declare(self.interpolate::<T>(), Protocol::posed::<T>);
        if add_role::<DrawOrigin>(self, Role::Posed) {
            add_to_phase(self.init_resource::<DrawOrigin>(), Phase::MoveOrigin, poses::move_origin);
        }
        if add_role::<T>(self, Role::Posed) {
            add_to_phase(self, Phase::Draw, poses::draw::<T>);
            self.place_by::<T>(|body| body.pose().position.into());
        }
        self
    }

    fn predict<T>(&mut self, context: T::Context) -> &mut Self
    where
        T: Drawable + Predicted<Input: Send + Sync, Context: Sized + Send + Sync>,
    {
        assert!(
            size_of::<T::Context>() == 0 || !self.world().contains_resource::<StepContext<T::Context>>(),
            "the app has a `StepContext<{}>` already: use `predict_in_shared_context::<{}>()`",
            type_name::<T::Context>(),
            type_name::<T>()
        );
        self.insert_resource(StepContext(context)).predict_in_shared_context::<T>()
    }

    fn predict_in_shared_context<T>(&mut self) -> &mut Self
    where
        T: Drawable + Predicted<Input: Send + Sync, Context: Sized + Send + Sync>,
    {
        declare(self, Protocol::predicted::<T>);
        if declare_predicted::<T>(self, Role::Stepped) {
            enable_controls::<T::Input>(self);
            let steps = (
                step::step_on_server::<T>.run_if(resource_exists::<NetServer>),
                step::step_on_client::<T>.run_if(is_remote),
            );
            add_to_phase(self, Phase::Step, steps.chain());
            add_to_phase(self, Phase::HostTick, step::step_on_client::<T>);
        }
        self
    }

    fn simulate<T: Drawable>(&mut self) -> &mut Self {
        if declare_predicted::<T>(self, Role::Simulated) {
            enable_simulation(self);
            declare(self, Protocol::tracked::<T>);
            add_to_phase(
                self,
                Phase::SelectSimulated,
                (simulate::mark::<T>, simulate::track::<T>.run_if(is_remote)).chain(),
            );
            add_to_phase(self, Phase::BeforeSimulate, simulate::restore::<T>.run_if(is_remote));
            add_to_phase(self, Phase::AfterSimulate, simulate::commit::<T>);
        }
        self
    }

    fn input<I: Replicate + Default + Send + Sync>(&mut self) -> &mut Self {
        declare(self, Protocol::input::<I>);
        if add_role::<I>(self, Role::TickInput) {
            enable_controls::<I>(self);
            enable_simulation(self);
            let loads = (
                controls::load_on_server::<I>.run_if(resource_exists::<NetServer>),
                controls::load_on_client::<I>.run_if(is_remote),
            );
            add_to_phase(self, Phase::BeforeSimulate, loads.chain());
            add_to_phase(self, Phase::HostTick, controls::send_from_host::<I>);
        }
        self
    }

    fn tune<T: Drawable>(&mut self, tuning: Tuning) -> &mut Self {
        declare(self, |protocol| protocol.tuned::<T>(tuning));
        self.interpolate::<T>()
    }

    fn action<A: Action>(&mut self) -> &mut Self {
        declare(self, Protocol::action::<A>).features.actions = true;
        self.world_mut().get_resource_or_init::<ActionTriggers>().add::<A>();
        self
    }

    fn command<C: Replicate + Send + Sync>(&mut self) -> &mut Self {
        declare(self, Protocol::command::<C>);
        self
    }

    fn place_by<T: Component>(
        &mut self,
        position: impl Fn(&T) -> Position + Copy + Send + Sync + 'static,
    ) -> &mut Self {
        if self.world_mut().get_resource_mut::<Locators>().expect(NO_PLUGIN).add(position) {
            add_to_phase(self, Phase::Capture, interest::place(position));
        }
        self
    }

    fn server_event<E: Replicate + Send + Sync>(&mut self) -> &mut Self {
        declare_event::<E>(self, Protocol::server_event::<E>)
    }

    fn unreliable_server_event<E: Replicate + Send + Sync>(&mut self) -> &mut Self {
        declare_event::<E>(self, Protocol::unreliable_server_event::<E>)
    }

    fn delayed_server_event<E: Replicate + Send + Sync>(&mut self) -> &mut Self {
        declare_event::<E>(self, Protocol::delayed_server_event::<E>)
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
