//! Registering a game's types with an app.

mod components;
mod prediction;

use std::any::type_name;

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_state::state::FreelyMutableState;
use bevy_transform::components::Transform;
pub(crate) use components::replicate_hierarchy;
use components::{interpolate, replicate, replicate_state, smooth_transform};
use prediction::{add_input, add_step, simulate};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tradelane::{Action, Posed, Position, Predicted, Protocol, Replicate, Tuning};

use crate::base::mapping::{AnyComponent, Comparable, Direct, Drawable, StandIn, Via};
use crate::base::phase::Phase;
use crate::base::serialized::Serde;
use crate::client::poses::{self, DrawOrigin};
use crate::events::triggers::Triggers;
use crate::prediction::step::StepContext;
use crate::registry::{NO_PLUGIN, Registry, Role, add_role, add_to_phase, declare};
use crate::rpc::{self, Rpc, RpcCall, RpcReply};
use crate::server::actions::ActionTriggers;
use crate::server::interest::{self, Locators};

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
    /// `from = owner` fields back from the owner. `T` may be immutable, and needs no `Default`. If it is a resource, every
    /// client is sent the server's.
    #[doc(alias = "replication", alias = "sync")]
    fn replicate<T: AnyComponent + Replicate>(&mut self) -> &mut Self;

    /// Like [`replicate`](Self::replicate), as an [ordered component](Protocol::ordered_component).
    fn replicate_ordered<T: AnyComponent + Replicate>(&mut self) -> &mut Self;

    /// Like [`replicate`](Self::replicate), for a type that travels as the stand-in `S`.
    ///
    /// # Panics
    /// If `T` travels as another type too, or `S` stands in for another.
    fn replicate_as<T: AnyComponent, S: StandIn<T>>(&mut self) -> &mut Self;

    /// Like [`replicate`](Self::replicate), for a type that has only serde's traits. Its `#[entities]` fields are mapped. It is
    /// not rounded, and takes more bytes and time. A client that cannot decode a value ends its connection, with an error
    /// that names the type.
    #[doc(alias = "serialize")]
    fn replicate_serde<T: AnyComponent + Serialize + DeserializeOwned>(&mut self) -> &mut Self;

    /// Sends the server's `R` to every client. This is [`replicate`](Self::replicate), by a name that says so.
    fn replicate_resource<R: Resource + AnyComponent + Replicate>(&mut self) -> &mut Self {
        self.replicate::<R>()
    }

    /// Has each client's state `S` follow the server's, in order with the server's events.
    ///
    /// # Panics
    /// If the app has no such state yet.
    fn replicate_state<S: FreelyMutableState + Replicate>(&mut self) -> &mut Self;

    /// Replicates `T`, and gives its entities a smooth [`Drawn<T>`](crate::Drawn). The server can rewind `T`. A `Transform` is
    /// [smoothed](Self::smooth_transform) in place too.
    #[doc(alias = "interpolation", alias = "lag compensation")]
    fn interpolate<T: Drawable>(&mut self) -> &mut Self;

    /// Like [`interpolate`](Self::interpolate), through a [stand-in](Self::replicate_as).
    fn interpolate_as<T: Comparable, S: StandIn<T> + Default>(&mut self) -> &mut Self;

    /// Has `place` put each [`Drawn<T>`](crate::Drawn) in its entity's `Transform`. The ticks, and what is sent, still have the
    /// `Transform` as the last tick left it. A field that the game writes outside the ticks is left as the game wrote it.
    ///
    /// # Panics
    /// If `T` is smoothed already.
    #[doc(alias = "frame interpolation", alias = "visual interpolation")]
    fn smooth_transform<T: Comparable>(&mut self, place: fn(&T, &mut Transform)) -> &mut Self;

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

    /// Like [`simulate`](Self::simulate), through a [stand-in](Self::replicate_as).
    fn simulate_as<T: Comparable, S: StandIn<T> + Default>(&mut self) -> &mut Self;

    /// Adds the message `M`, for systems of [`Simulate`](crate::Simulate) to write. Those that a replay writes are read only
    /// within the replay, so other systems read each live tick's once.
    fn simulate_message<M: Message>(&mut self) -> &mut Self;

    /// Carries an owner's [`Controls<I>`](crate::Controls) to the entity's [`TickInput<I>`](crate::TickInput).
    fn input<I: Replicate + Default + Send + Sync>(&mut self) -> &mut Self;

    /// Like [`input`](Self::input), and gives each client the [latest input](Protocol::relayed_input) of the other players'
    /// bodies too. Mark those with [`Predict`](crate::Predict), and what they push is corrected less.
    #[doc(alias = "input rebroadcasting", alias = "remote player prediction")]
    fn relay_input<I: Replicate + Default + Send + Sync>(&mut self) -> &mut Self;

    /// Interpolates `T`, and sets how its prediction is corrected.
    #[doc(alias = "error correction", alias = "smoothing")]
    fn tune<T: Drawable>(&mut self, tuning: Tuning) -> &mut Self;

    /// Like [`tune`](Self::tune), through a [stand-in](Self::replicate_as).
    fn tune_as<T: Comparable, S: StandIn<T> + Default>(&mut self, tuning: Tuning) -> &mut Self;

    /// Rolls `T` back for [any error](Protocol::replay_any_error), as bodies that collide need.
    fn replay_any_error<T: Drawable>(&mut self) -> &mut Self;

    /// Lets players [call](crate::RpcCommands::call) the server with an `R`, and get its reply.
    #[doc(alias = "request", alias = "response")]
    fn rpc<R: Rpc>(&mut self) -> &mut Self;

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

    /// Whether a component or a resource has been registered in any way.
    fn is_replicated<T: Component>(&self) -> bool;
}

fn declare_event<E: Replicate + Send + Sync>(app: &mut App, add: fn(Protocol) -> Protocol) -> &mut App {
    declare(app, add);
    app.world_mut().resource_mut::<Triggers>().add::<E>();
    app
}

impl ReplicateApp for App {
    fn replicate<T: AnyComponent + Replicate>(&mut self) -> &mut Self {
        replicate::<Direct<T>>(self, false)
    }

    fn replicate_ordered<T: AnyComponent + Replicate>(&mut self) -> &mut Self {
        replicate::<Direct<T>>(self, true)
    }

    fn replicate_as<T: AnyComponent, S: StandIn<T>>(&mut self) -> &mut Self {
        replicate::<Via<T, S>>(self, false)
    }

    fn replicate_serde<T: AnyComponent + Serialize + DeserializeOwned>(&mut self) -> &mut Self {
        replicate::<Serde<T>>(self, false)
    }

    fn replicate_state<S: FreelyMutableState + Replicate>(&mut self) -> &mut Self {
        replicate_state::<S>(self)
    }

    fn interpolate<T: Drawable>(&mut self) -> &mut Self {
        interpolate::<Direct<T>>(self)
    }

    fn interpolate_as<T: Comparable, S: StandIn<T> + Default>(&mut self) -> &mut Self {
        interpolate::<Via<T, S>>(self)
    }

    fn smooth_transform<T: Comparable>(&mut self, place: fn(&T, &mut Transform)) -> &mut Self {
        smooth_transform(self, place)
    }

    fn posed<T: Drawable + Posed>(&mut self) -> &mut Self {
        declare(self.interpolate::<T>(), Protocol::posed::<T>);
        if add_role::<DrawOrigin>(self, Role::Posed) {
            add_to_phase(self.init_resource::<DrawOrigin>(), Phase::BeforeDraw, poses::move_origin);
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
        add_step::<T>(self)
    }

    fn simulate<T: Drawable>(&mut self) -> &mut Self {
        simulate::<Direct<T>>(self)
    }

    fn simulate_as<T: Comparable, S: StandIn<T> + Default>(&mut self) -> &mut Self {
        simulate::<Via<T, S>>(self)
    }

    fn simulate_message<M: Message>(&mut self) -> &mut Self {
        if add_role::<M>(self, Role::Message) {
            add_to_phase(self.add_message::<M>(), Phase::AfterReplay, |mut all: ResMut<Messages<M>>| all.clear());
        }
        self
    }

    fn input<I: Replicate + Default + Send + Sync>(&mut self) -> &mut Self {
        add_input::<I>(self)
    }

    fn relay_input<I: Replicate + Default + Send + Sync>(&mut self) -> &mut Self {
        declare(self, Protocol::relayed_input::<I>);
        self.input::<I>()
    }

    fn replay_any_error<T: Drawable>(&mut self) -> &mut Self {
        declare(self, Protocol::replay_any_error::<T>);
        self.interpolate::<T>()
    }

    fn tune<T: Drawable>(&mut self, tuning: Tuning) -> &mut Self {
        declare(self, |protocol| protocol.tuned::<T>(tuning));
        self.interpolate::<T>()
    }

    fn tune_as<T: Comparable, S: StandIn<T> + Default>(&mut self, tuning: Tuning) -> &mut Self {
        declare(self, |protocol| protocol.tuned::<S>(tuning));
        self.interpolate_as::<T, S>()
    }

    fn rpc<R: Rpc>(&mut self) -> &mut Self {
        if add_role::<R>(self, Role::Rpc) {
            rpc::add::<R>(self.client_event::<RpcCall<R>>().server_event::<RpcReply<R>>());
        }
        self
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

    fn is_replicated<T: Component>(&self) -> bool {
        self.world().get_resource::<Registry>().expect(NO_PLUGIN).is_replicated::<T>()
    }
}
