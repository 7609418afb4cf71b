//! Serving a Bevy app. A [`Game`](crate::Game) that holds the app calls these from its methods of the same names.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_time::TimeUpdateStrategy;
use tradelane::Server;
use tradelane_bevy::{Connections, Leaving, NetServer, Owner, PlayerCharacter, make_server};
use tradelane_kit::{Gate, Identity};

use crate::server::{Handle, Start};

/// On a player's character: who the player is from one visit to the next. Save the player under it.
#[derive(Component, Clone, Debug, PartialEq, Eq)]
pub struct Account(pub Identity);

/// The instant that stands for time zero, as Bevy takes the time as an `Instant`.
#[derive(Resource)]
struct TimeZero(Instant);

/// Makes a server of an app that has all its plugins, and has not run. The app gets the resources [`Handle`] and [`Gate`]. A player gets its
/// character back whenever it logs in, and holds a seat for as long as that is in the world.
pub fn start<S>(app: &mut App, start: &Start<S>) -> Result<()> {
    app.finish();
    app.cleanup();
    let mut server = make_server(app.world_mut(), start.config.clone()).map_err(|cause| anyhow!(cause))?;
    crate::server::threads::lend_cores(&mut server);
    app.insert_resource(server).insert_resource(TimeZero(Instant::now()));
    app.insert_resource(start.host.clone()).insert_resource(start.host.gate().clone());
    app.add_observer(hold_seat).add_observer(free_seat);
    Ok(())
}

fn hold_seat(added: On<Add, PlayerCharacter>, mut commands: Commands, gate: Res<Gate>, owners: Query<&Owner>) {
    if let Some(identity) = owners.get(added.entity).ok().and_then(|&Owner(player)| gate.identity(player)) {
        gate.hold_seat(identity.clone());
        commands.entity(added.entity).try_insert(Account(identity));
    }
}

fn free_seat(leaving: On<Leaving>, gate: Res<Gate>, accounts: Query<&Account>) {
    accounts.get(leaving.entity).into_iter().for_each(|Account(identity)| gate.free_seat(identity));
}

/// The app's server.
pub fn server(app: &mut App) -> &mut Server {
    app.world_mut().resource_mut::<NetServer>().into_inner()
}

/// Updates the app. An `AppExit` message stops the server.
pub fn frame(app: &mut App, now: Duration) -> Result<()> {
    let world = app.world_mut();
    world.insert_resource(TimeUpdateStrategy::ManualInstant(world.resource::<TimeZero>().0 + now));
    for Identity(account) in world.resource::<Gate>().take_dismissed() {
        world.resource_mut::<Connections>().dismiss(&account);
    }
    app.update();
    match app.should_exit() {
        Some(exit) if exit.is_error() => Err(anyhow!("the app has exited with an error")),
        exit => {
            exit.inspect(|_| app.world().resource::<Handle>().stop());
            Ok(())
        }
    }
}
