//! Building queries that match disabled entities.

use bevy_ecs::entity_disabling::DefaultQueryFilters;
use bevy_ecs::prelude::*;

/// Queries that `make` builds match disabled entities too. Bevy applies its default filters only as a query is built,
/// so the queries also ignore disabling components that are registered later.
pub(crate) fn including_disabled<R>(world: &mut World, make: impl FnOnce(&mut World) -> R) -> R {
    // The game's own commands may build queries too.
    world.flush();
    let filters = world.remove_resource::<DefaultQueryFilters>();
    let made = make(world);
    filters.map(|filters| world.insert_resource(filters)).unwrap_or_default();
    made
}
