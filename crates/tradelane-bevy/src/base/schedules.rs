//! The schedules and system sets that a game adds its systems to, or orders them against.

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;

/// The binding's systems, for a game to order its own against.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NetSystems {
    /// In `PreUpdate`: reads the network, updates entities, triggers events and writes the messages.
    Receive,
    /// In [`NetTick`]: steps predicted bodies, and then runs [`Simulate`].
    Step,
    /// In `Last`: gives the engine this frame's changes, and sends.
    Send,
}

/// Runs once for each network tick, just before `FixedUpdate`: the server's ticks if the app has a server, and otherwise the
/// client's. Neither schedule is replayed. Unlike `FixedUpdate`, this one does not run while the app is offline.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "fixed timestep", alias = "FixedUpdate")]
pub struct NetTick;

/// The game's own predicted tick. It runs once for each of a server's ticks, and on a client once for each live tick
/// and each replayed one. A listen server runs only the server's.
///
/// Its systems move the [simulated](crate::ReplicateApp::simulate) components of [`Simulated`](crate::Simulated)
/// entities. They read [`TickInput`](crate::TickInput), [`ThisTick`](crate::ThisTick) and `Time`, which is the tick's in a
/// replay too. Whatever else they write is not rolled back for a replay.
///
/// ```
/// use bevy_ecs::prelude::*;
/// use tradelane::Replicate;
/// use tradelane_bevy::*;
///
/// #[derive(Component, Replicate, Clone, Default, PartialEq)]
/// #[require(TickInput<i8>)]
/// struct Walker(#[replicate(step = 0.001)] f32);
///
/// fn walk(tick: ThisTick, mut walkers: Query<(&mut Walker, &TickInput<i8>), With<Simulated>>) {
///     for (mut walker, stick) in &mut walkers {
///         walker.0 += f32::from(stick.0.signum()) * tick.delta().as_secs_f32();
///     }
/// }
///
/// let mut app = bevy_app::App::new();
/// app.add_plugins(TradelanePlugin::default()).simulate::<Walker>().input::<i8>().add_systems(Simulate, walk);
/// ```
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "rollback", alias = "prediction", alias = "resimulation")]
pub struct Simulate;

/// Runs before each run of [`Simulate`], replays included.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub struct PreSimulate;

/// Runs after each run of [`Simulate`], replays included. A physics engine steps here.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub struct PostSimulate;
