//! The systems that detect changes to settings and positions, and mark the affected entities for the next sync.

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use tradelane::Position;

use super::descendants::Descendants;
use super::state::InterestState;
use crate::endpoint::server::NetServer;
use crate::server::changes::Changes;
use crate::server::errors::log_entity_error;

/// What has happened to the `T`s of entities that have [`Descendants`], since the system last ran.
#[derive(SystemParam)]
pub(crate) struct AncestorChanges<'w, 's, T: Component> {
    written: Query<'w, 's, &'static Descendants, Changed<T>>,
    ancestors: Query<'w, 's, &'static Descendants>,
    removed: RemovedComponents<'w, 's, T>,
}

impl<T: Component> AncestorChanges<'_, '_, T> {
    /// Calls `each` with the descendants of every ancestor whose `T` was written or removed.
    fn for_each(&mut self, each: impl FnMut(&Descendants)) {
        let removed = self.removed.read().filter_map(|entity| self.ancestors.get(entity).ok());
        self.written.iter().chain(removed).for_each(each);
    }
}

/// Marks as dirty the entities whose `S` has changed, and their descendants.
pub(crate) fn mark_dirty<S: Component>(
    mut interest: ResMut<InterestState>,
    mut own: Changes<S>,
    mut above: AncestorChanges<S>,
) {
    own.for_each(|entity, _, _| interest.dirty.push(entity));
    above.for_each(|below| interest.dirty.extend(&below.all));
}

/// The system that places entities by their `T`. An entity that loses its position is marked as dirty, so that the next
/// sync looks for another position.
pub(crate) fn place<T: Component>(
    position: impl Fn(&T) -> Position,
) -> impl FnMut(ResMut<NetServer>, ResMut<InterestState>, Changes<T>, AncestorChanges<T>) {
    move |server, mut interest, mut changes, mut above| {
        let server = server.into_inner();
        changes.for_each(|entity, id, value| match value.map(|value| server.place(id.0, position(value))) {
            Some(Ok(())) => {}
            outcome => {
                log_entity_error(id, server.unplace(id.0).and(outcome.unwrap_or(Ok(()))));
                interest.dirty.push(entity);
            }
        });
        above.for_each(|below| interest.dirty.extend(&below.placed));
    }
}
