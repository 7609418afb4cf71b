//! Change detection on the server, at almost no cost for unchanged components.

use bevy_ecs::change_detection::{ContiguousRef, Tick};
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;

use crate::base::entities::NetEntity;
use crate::base::markers::Replicated;

/// How many rows' change ticks are tested at once.
const ROWS_PER_STRIDE: usize = 64;

/// The entities that got their ids this frame. All their components are new to the engine, changed or not.
#[derive(Resource, Default)]
pub(crate) struct NewlyReplicated(pub Vec<Entity>);

pub(crate) type Lacking<T> = (Without<T>, With<Replicated>);
type Row<T> = (Entity, &'static NetEntity, Ref<'static, T>);

/// What has happened to the `T`s of replicated entities since the system last ran.
#[derive(SystemParam)]
pub(crate) struct Changes<'w, 's, T: Component> {
    rows: Query<'w, 's, Row<T>, With<Replicated>>,
    replicated: Query<'w, 's, (Entity, &'static NetEntity), With<Replicated>>,
    removed: RemovedComponents<'w, 's, T>,
    newly_replicated: Res<'w, NewlyReplicated>,
}

impl<T: Component> Changes<'_, '_, T> {
    pub fn newly_replicated(&self) -> &[Entity] {
        &self.newly_replicated.0
    }

    pub fn get(&self, entity: Entity) -> Option<(&NetEntity, &T)> {
        self.rows.get(entity).ok().map(|(_, id, value)| (id, value.into_inner()))
    }

    /// Calls `each` with `None` for every removed `T`, and then with every written `T`. A `T` that was removed and
    /// inserted again gets both calls.
    #[inline]
    pub fn for_each(&mut self, mut each: impl FnMut(Entity, &NetEntity, Option<&T>)) {
        let removed = self.removed.read().filter_map(|entity| self.replicated.get(entity).ok());
        removed.for_each(|(entity, id)| each(entity, id, None));
        let new = self.newly_replicated.0.iter().filter_map(|&entity| self.rows.get(entity).ok());
        for (entity, id, value) in new.filter(|row| !row.2.is_changed()) {
            each(entity, id, Some(&value));
        }
        match self.rows.contiguous_iter() {
            Ok(tables) => tables.for_each(|(entities, ids, values)| {
                for_each_changed(&values, |row| each(entities[row], &ids[row], Some(&values[row])));
            }),
            // A sparse component has no column to scan.
            Err(_) => {
                let changed = self.rows.iter().filter(|row| row.2.is_changed());
                changed.for_each(|(entity, id, value)| each(entity, id, Some(&value)));
            }
        }
    }
}

/// Calls `each` with every changed row. Several times quicker than a `Changed` filter, as the test of a stride is
/// vectorised.
#[inline]
fn for_each_changed<T>(column: &ContiguousRef<T>, mut each: impl FnMut(usize)) {
    let (last_run, this_run) = (column.last_run_tick(), column.this_run_tick());
    let age = |tick: Tick| this_run.get().wrapping_sub(tick.get());
    for (stride, ticks) in column.changed_ticks_slice().chunks(ROWS_PER_STRIDE).enumerate() {
        if ticks.iter().fold(0, |any, &tick| any | u32::from(age(tick) < age(last_run)).wrapping_neg()) != 0 {
            let changed = ticks.iter().enumerate().filter(|(_, tick)| tick.is_newer_than(last_run, this_run));
            changed.for_each(|(row, _)| each(stride * ROWS_PER_STRIDE + row));
        }
    }
}
