//! Running a frame's ticks and replays.

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;

use crate::client::{self, NetClient};
use crate::mode::NetMode;
use crate::registry::Registry;
use crate::schedules::Phase;
use crate::server::{self, NetServer};
use crate::{requests, simulate};

/// Runs once for each tick, between `PreUpdate` and `Update`: the server's ticks if the app has one, and
/// otherwise the client's. It is never replayed, and does not run while the game is paused.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub struct NetTick;

pub(crate) fn run(world: &mut World) {
    let uses = world.resource::<Registry>().uses;
    while world.get_resource_mut::<NetServer>().and_then(|mut server| server.next_tick()).is_some() {
        if uses.actions {
            requests::deliver(world);
        }
        world.run_schedule(NetTick);
        if uses.steps {
            server::drain(world, true);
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
        client::drain(world);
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
