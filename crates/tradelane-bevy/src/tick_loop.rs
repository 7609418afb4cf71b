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

pub(crate) fn run(world: &mut World) {
    let uses = world.resource::<Registry>().uses;
    while world.get_resource_mut::<NetServer>().and_then(|mut server| server.next_tick()).is_some() {
        if uses.actions {
            server::actions::deliver(world);
        }
        world.run_schedule(NetTick);
        if uses.steps {
            server::receive::drain(world, true);
        }
    }
    if uses.simulation && NetMode::of(world) == NetMode::Client {
        Phase::Choose.run(world);
        while world.get_resource_mut::<NetClient>().and_then(|mut client| client.next_replay()).is_some() {
            simulate::tick(world);
        }
    }
    while world.get_resource_mut::<NetClient>().and_then(|mut client| client.next_tick()).is_some() {
        if NetMode::of(world) == NetMode::Client {
            world.run_schedule(NetTick);
        } else if uses.steps {
            Phase::Hand.run(world);
            Phase::Host.run(world);
        }
    }
    if uses.drawing {
        // The events that steps have emitted go with this frame's picture.
        client::receive::drain(world);
        if NetMode::of(world) != NetMode::Headless {
            Phase::Centre.run(world);
            Phase::Draw.run(world);
        }
    }
}

/// All of [`NetSystems::Step`](crate::NetSystems::Step).
pub(crate) fn step(world: &mut World) {
    let is_remote = NetMode::of(world) == NetMode::Client;
    if is_remote { Phase::Hand } else { Phase::Drive }.run(world);
    Phase::Step.run(world);
    if world.resource::<Registry>().uses.simulation {
        if !is_remote {
            Phase::Choose.run(world);
        }
        simulate::tick(world);
    }
}
