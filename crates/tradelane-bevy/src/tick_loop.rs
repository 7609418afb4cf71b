//! Running a frame's ticks and replays, and then updating what is drawn.

use bevy_ecs::prelude::*;

use crate::base::phase::Phase;
use crate::base::schedules::NetTick;
use crate::client;
use crate::endpoint::client::NetClient;
use crate::endpoint::mode::NetMode;
use crate::endpoint::server::NetServer;
use crate::prediction::simulate;
use crate::registry::Registry;
use crate::server;

/// Runs the server's due ticks, then a client's replays and due ticks, and then updates what is drawn.
pub(crate) fn run(world: &mut World) {
    let features = world.resource::<Registry>().features;
    while world.get_resource_mut::<NetServer>().and_then(|mut server| server.next_tick()).is_some() {
        if features.actions {
            server::actions::deliver(world);
        }
        world.run_schedule(NetTick);
        if features.steps {
            server::receive::handle_notices(world, true);
        }
    }
    if features.simulation && NetMode::of(world) == NetMode::Client {
        Phase::SelectSimulated.run(world);
        while world.get_resource_mut::<NetClient>().and_then(|mut client| client.next_replay()).is_some() {
            simulate::tick(world);
        }
    }
    while world.get_resource_mut::<NetClient>().and_then(|mut client| client.next_tick()).is_some() {
        if NetMode::of(world) == NetMode::Client {
            world.run_schedule(NetTick);
        } else if features.steps {
            Phase::ClientInput.run(world);
            Phase::HostTick.run(world);
        }
    }
    if features.drawing {
        // The events that steps have emitted are triggered in the frame that draws those steps.
        client::receive::handle_notices(world);
        if NetMode::of(world) != NetMode::Headless {
            Phase::MoveOrigin.run(world);
            Phase::Draw.run(world);
        }
    }
}

/// The one system in [`NetSystems::Step`](crate::NetSystems::Step).
pub(crate) fn step(world: &mut World) {
    let is_remote = NetMode::of(world) == NetMode::Client;
    if is_remote { Phase::ClientInput } else { Phase::ServerInput }.run(world);
    Phase::Step.run(world);
    if world.resource::<Registry>().features.simulation {
        if !is_remote {
            Phase::SelectSimulated.run(world);
        }
        simulate::tick(world);
    }
}
