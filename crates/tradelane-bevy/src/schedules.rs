//! The binding's private schedules. Every query of the binding's is in one, and so sees disabled entities.

use bevy_app::App;
use bevy_ecs::entity_disabling::DefaultQueryFilters;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{ScheduleLabel, SingleThreadedExecutor};
use bevy_ecs::system::ScheduleSystem;

use crate::registry::Registry;

/// One exists only once it has a system.
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Phase {
    /// Puts predicted values back over those that have just arrived.
    Show,
    /// Gives the client its controls.
    Hand,
    /// Gives the server its own inputs.
    Drive,
    /// Steps predicted components.
    Step,
    /// A tick of a listen server's own client, which leaves the world alone.
    Host,
    /// Says what is simulated.
    Choose,
    /// Before the game's simulation.
    Load,
    /// After it.
    Commit,
    /// Moves the origin, once a frame.
    Centre,
    /// Updates what is drawn.
    Draw,
    /// Gives the server a frame's changes to components and positions.
    Capture,
    /// Gives it the changes to audiences, and the events, and sends.
    Audience,
    /// Gives a client the changes to `from = owner` fields.
    Propose,
}

impl Phase {
    pub fn run(self, world: &mut World) {
        world.try_run_schedule(self).ok();
    }
}

/// Queries that `make` builds match disabled entities too. Bevy applies its default filters only as a query is built,
/// so this holds for disabling components that are registered later as well.
pub(crate) fn unfiltered<R>(world: &mut World, make: impl FnOnce(&mut World) -> R) -> R {
    // The game's own commands may build queries too.
    world.flush();
    let filters = world.remove_resource::<DefaultQueryFilters>();
    let made = make(world);
    filters.map(|filters| world.insert_resource(filters)).unwrap_or_default();
    made
}

#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
struct Turn(usize);

/// Adds systems after those that the phase has, so that one run sends the same bytes as the next.
pub(crate) fn add_in_turn<M>(app: &mut App, phase: Phase, systems: impl IntoScheduleConfigs<ScheduleSystem, M>) {
    let turns = Registry::of(app).turns.entry(phase).or_default();
    let last = std::mem::replace(turns, *turns + 1);
    app.init_schedule(phase).world_mut().schedule_scope(phase, |world, schedule| {
        schedule.set_executor(SingleThreadedExecutor::new());
        schedule.add_systems(systems.in_set(Turn(last + 1)).after(Turn(last)));
        unfiltered(world, |world| schedule.graph_mut().initialize(world));
    });
}
