//! Running a frame's ticks and replays as Bevy's fixed step, and then updating what is drawn.

mod fixed_time;

use bevy_app::FixedMain;
use bevy_ecs::message::signal_message_update_system;
use bevy_ecs::prelude::*;
pub(crate) use fixed_time::{FixedStep, follow_pause, is_offline};

use crate::base::phase::Phase;
use crate::base::schedules::NetTick;
use crate::client;
use crate::endpoint::client::NetClient;
use crate::endpoint::mode::NetMode;
use crate::endpoint::server::NetServer;
use crate::prediction::simulate;
use crate::registry::Registry;
use crate::server;

/// Runs the server's due ticks, or else a client's replays and due ticks, and then updates what is drawn.
pub(crate) fn run(world: &mut World) {
    let features = world.resource::<Registry>().features;
    while world.get_resource_mut::<NetServer>().and_then(|mut server| server.next_tick()).is_some() {
        fixed_time::start_tick(world);
        if features.actions {
            server::actions::deliver(world);
        }
        world.try_run_schedule(FixedMain).ok();
        if features.steps {
            server::receive::handle_notices(world, true);
        }
    }
    if features.simulation && NetMode::of(world) == NetMode::Client {
        replay(world);
    }
    while world.get_resource_mut::<NetClient>().and_then(|mut client| client.next_tick()).is_some() {
        if NetMode::of(world) == NetMode::Client {
            fixed_time::start_tick(world);
            world.try_run_schedule(FixedMain).ok();
        }
    }
    fixed_time::end_ticks(world);
    // Bevy keeps messages until a fixed step has seen them, which during a pause would be without end.
    if world.get_resource::<NetClient>().is_some_and(|client| client.is_paused())
        || world.get_resource::<NetServer>().is_some_and(|server| server.is_paused())
    {
        world.run_system_cached(signal_message_update_system).ok();
    }
    if features.drawing {
        draw(world);
    }
}

fn replay(world: &mut World) {
    Phase::SelectSimulated.run(world);
    let mut has_replayed = false;
    while world.get_resource_mut::<NetClient>().and_then(|mut client| client.next_replay()).is_some() {
        fixed_time::start_tick(world);
        simulate::tick(world);
        has_replayed = true;
    }
    if has_replayed {
        Phase::AfterReplay.run(world);
    }
}

fn draw(world: &mut World) {
    // The events that steps have emitted are triggered in the frame that draws those steps.
    client::receive::handle_notices(world);
    if NetMode::of(world) == NetMode::Listen {
        Phase::HostDraw.run(world);
        world.resource_mut::<NetClient>().end_drawn_overrides();
    }
    if NetMode::of(world) != NetMode::Headless {
        Phase::BeforeDraw.run(world);
        Phase::Draw.run(world);
        Phase::Smooth.run(world);
    }
}

/// The one system in [`Phase::Tick`]. Bevy's own loop runs the fixed step too, while the app is offline.
pub(crate) fn run_net_tick(world: &mut World) {
    if world.resource::<FixedStep>().is_in_tick {
        world.run_schedule(NetTick);
    }
}

/// The one system in [`NetSystems::Step`](crate::NetSystems::Step).
pub(crate) fn step(world: &mut World) {
    let mode = NetMode::of(world);
    if mode == NetMode::Listen {
        Phase::HostInput.run(world);
    }
    if mode == NetMode::Client { Phase::ClientInput } else { Phase::ServerInput }.run(world);
    Phase::BeforeStep.run(world);
    Phase::Step.run(world);
    if world.resource::<Registry>().features.simulation {
        if mode != NetMode::Client {
            Phase::SelectSimulated.run(world);
        }
        simulate::tick(world);
    }
}
