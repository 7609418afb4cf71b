//! Adding the systems that predict a component, and that carry an input.

use std::any::type_name;

use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane::{Predicted, Protocol, Replicate};

use super::components::interpolate;
use crate::base::mapping::{Blended, Direct, Drawable};
use crate::base::phase::Phase;
use crate::base::schedules::{NetSystems, NetTick};
use crate::client::host::{self, BeforeTick};
use crate::endpoint::mode::{is_host, is_remote};
use crate::endpoint::server::NetServer;
use crate::prediction::stray_writes::{self, Reported};
use crate::prediction::{controls, drive, simulate, step};
use crate::registry::{Registry, Role, add_role, add_to_phase, declare};
use crate::server::committed::Committed;
use crate::tick_loop;

/// Registers what stepped and simulated components both need. Returns false if the component has this role already.
fn declare_predicted<M: Blended>(app: &mut App, role: Role) -> bool {
    if !add_role::<M::Component>(interpolate::<M>(app), role) {
        return false;
    }
    let name = type_name::<M::Component>();
    assert!(add_role::<M::Component>(app, Role::Predicted), "`{name}` is both predicted and simulated: choose one");
    app.init_resource::<BeforeTick<M::Component>>().init_resource::<Reported>();
    app.init_resource::<Committed<M::Component>>();
    add_to_phase(app, Phase::ShowPredicted, step::show_predicted::<M>);
    add_to_phase(
        app,
        Phase::BeforeStep,
        (stray_writes::check::<M>, host::note_before_tick::<M>.run_if(is_host)).chain(),
    );
    add_to_phase(app, Phase::BeforeSend, stray_writes::check::<M>);
    add_to_phase(app, Phase::HostDraw, host::override_drawn::<M>);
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
        add_to_phase(app, Phase::HostInput, controls::submit_host_input::<I>);
        add_to_phase(app, Phase::ServerInput, drive::submit_input::<I>.run_if(resource_exists::<NetServer>));
        app.add_observer(drive::release::<I>);
    }
}

pub(super) fn add_step<T>(app: &mut App) -> &mut App
where
    T: Drawable + Predicted<Input: Send + Sync, Context: Sized + Send + Sync>,
{
    if declare_predicted::<Direct<T>>(app, Role::Stepped) {
        enable_controls::<T::Input>(app);
        let on_server = step::step_on_server::<T>.run_if(resource_exists::<NetServer>);
        add_to_phase(app, Phase::Step, (on_server, step::step_on_client::<T>.run_if(is_remote)).chain());
    }
    app
}

pub(super) fn simulate<M: Blended>(app: &mut App) -> &mut App {
    if declare_predicted::<M>(app, Role::Simulated) {
        enable_simulation(app);
        declare(app, Protocol::tracked::<M::Wire>);
        let select = (simulate::mark::<M::Component>, simulate::track::<M>.run_if(is_remote));
        add_to_phase(app, Phase::SelectSimulated, select.chain());
        add_to_phase(app, Phase::BeforeSimulate, simulate::restore::<M>.run_if(is_remote));
        add_to_phase(app, Phase::AfterSimulate, simulate::commit::<M>);
    }
    app
}

pub(super) fn add_input<I: Replicate + Default + Send + Sync>(app: &mut App) -> &mut App {
    declare(app, Protocol::input::<I>);
    if add_role::<I>(app, Role::TickInput) {
        enable_controls::<I>(app);
        enable_simulation(app);
        let on_server = controls::load_on_server::<I>.run_if(resource_exists::<NetServer>);
        add_to_phase(app, Phase::BeforeSimulate, (on_server, controls::load_on_client::<I>.run_if(is_remote)).chain());
    }
    app
}
