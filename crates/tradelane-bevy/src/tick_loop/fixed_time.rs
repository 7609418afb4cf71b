//! Making Bevy's `Time<Fixed>` the network tick's.

use std::time::Duration;

use bevy_ecs::prelude::*;
use bevy_time::{Fixed, Time, Virtual};
use tradelane::Status;

use crate::endpoint::client::NetClient;
use crate::endpoint::server::NetServer;

#[derive(Resource, Default)]
pub(crate) struct FixedStep {
    pub is_in_tick: bool,
    /// The game's own timestep, while the network's has its place.
    pub own_timestep: Option<Duration>,
    network_timestep: Duration,
    /// Whether `Time<Virtual>` had another speed than 1 in the last frame.
    is_scaled: bool,
}

/// Whether there are no network ticks, so that Bevy's own loop runs the fixed step.
pub(crate) fn is_offline(server: Option<Res<NetServer>>, client: Option<Res<NetClient>>) -> bool {
    server.is_none() && !client.is_some_and(|client| matches!(client.status(), Status::Joined(_)))
}

struct TickTime {
    timestep: Duration,
    /// The game time, which is the same for a tick on both sides and in replays.
    elapsed: Duration,
    overstep_fraction: f64,
}

fn tick_time(world: &World) -> Option<TickTime> {
    let (rate, clocks, overstep_fraction) = match (world.get_resource::<NetServer>(), world.get_resource::<NetClient>())
    {
        (Some(server), _) => (server.tick_rate(), server.clocks(), server.tick_fraction()),
        (None, Some(client)) if matches!(client.status(), Status::Joined(_)) => {
            (client.tick_rate()?, client.tick_clocks().or(client.clocks())?, client.tick_fraction())
        }
        _ => return None,
    };
    Some(TickTime { timestep: rate.interval(), elapsed: clocks.game, overstep_fraction })
}

/// Makes `Time<Fixed>`, and `Time` with it, that of the tick that is about to run.
pub(super) fn start_tick(world: &mut World) {
    let Some(TickTime { timestep, elapsed, .. }) = tick_time(world) else { return };
    let mut fixed = world.resource_mut::<Time<Fixed>>();
    // A clock cannot go back, as it must for a replay, so this is a new one.
    let mut time = Time::<Fixed>::from_duration(timestep);
    time.set_wrap_period(fixed.wrap_period());
    time.advance_to(elapsed.saturating_sub(timestep));
    time.advance_by(timestep);
    let replaced = std::mem::replace(&mut *fixed, time).timestep();
    *world.resource_mut::<Time>() = time.as_generic();
    let mut step = world.resource_mut::<FixedStep>();
    step.is_in_tick = true;
    let has_been_set = std::mem::replace(&mut step.network_timestep, timestep) != replaced;
    if step.own_timestep.is_none() || has_been_set {
        let earlier = step.own_timestep.replace(replaced);
        if earlier.is_some_and(|earlier| earlier != replaced) {
            tracing::error!("a game keeps its server's tick rate: set `Time<Fixed>` on the server, before it starts");
        }
    }
}

/// Pauses and resumes the server as the game does `Time<Virtual>`, which is what stops Bevy's own fixed step.
pub(crate) fn follow_pause(world: &mut World) {
    let time = world.resource::<Time<Virtual>>();
    let (is_paused, is_scaled) = (time.is_paused(), time.relative_speed_f64() != 1.0);
    let mut server = world.resource_mut::<NetServer>();
    if std::mem::replace(&mut server.is_virtual_time_paused, is_paused) != is_paused {
        server.set_paused(is_paused);
    }
    if !std::mem::replace(&mut world.resource_mut::<FixedStep>().is_scaled, is_scaled) && is_scaled {
        tracing::error!(
            "the speed of `Time<Virtual>` does not change the network's ticks: for slow motion, scale each tick's delta by a \
             replicated resource"
        );
    }
}

/// Makes `Time` the frame's again, and the overstep the time since the last tick.
pub(super) fn end_ticks(world: &mut World) {
    if std::mem::take(&mut world.resource_mut::<FixedStep>().is_in_tick) {
        *world.resource_mut::<Time>() = world.resource::<Time<Virtual>>().as_generic();
    }
    if let Some(TickTime { timestep, overstep_fraction, .. }) = tick_time(world) {
        let mut fixed = world.resource_mut::<Time<Fixed>>();
        fixed.discard_overstep(Duration::MAX);
        fixed.accumulate_overstep(timestep.mul_f64(overstep_fraction));
    } else if let Some(own_timestep) = world.resource_mut::<FixedStep>().own_timestep.take() {
        world.resource_mut::<Time<Fixed>>().set_timestep(own_timestep);
    }
}
