//! Change detection on the server, at almost no cost for unchanged components.

use bevy_ecs::archetype::Archetypes;
use bevy_ecs::change_detection::{ContiguousRef, Tick};
use bevy_ecs::component::ComponentIdFor;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use tradelane::NetId;

use crate::base::entities::NetEntity;
use crate::base::markers::Replicated;

/// How many rows' change ticks are tested at once.
const ROWS_PER_STRIDE: usize = 64;
/// How many scattered rows are gathered, so that their waits for memory overlap.
const ROWS_PER_BATCH: usize = 32;

/// The entities that got their ids this frame. All their components are new to the engine, changed or not.
#[derive(Resource, Default)]
pub(crate) struct NewlyReplicated(pub Vec<Entity>);

pub(crate) type Lacking<T> = (Without<T>, With<Replicated>);
type Row<T> = (Entity, &'static NetEntity, Ref<'static, T>);

/// A run condition that spares a game the systems for a component that none of its entities has ever had.
pub(crate) fn is_in_use<T: Component>(
    archetypes: &Archetypes,
    id: ComponentIdFor<T>,
    mut is_in_use: Local<bool>,
) -> bool {
    *is_in_use = *is_in_use || archetypes.component_index().contains_key(&id.get());
    *is_in_use
}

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
        self.for_each_with(&mut (), |_, _| false, |(), _| {}, |(), entity, id, value| each(entity, id, value));
    }

    /// As [`for_each`](Self::for_each), but passes over the writes that `is_known` names by their change ticks, and calls
    /// `ahead` with each batch of scattered entities before their turns.
    #[inline]
    pub fn for_each_with<C>(
        &mut self,
        context: &mut C,
        is_known: impl Fn(Entity, Tick) -> bool,
        ahead: impl Fn(&C, &[NetId]),
        mut each: impl FnMut(&mut C, Entity, &NetEntity, Option<&T>),
    ) {
        let removed = self.removed.read().filter_map(|entity| self.replicated.get(entity).ok());
        removed.for_each(|(entity, id)| each(context, entity, id, None));
        let new = self.newly_replicated.0.iter().filter_map(|&entity| self.rows.get(entity).ok());
        for (entity, id, value) in new.filter(|row| !row.2.is_changed()) {
            each(context, entity, id, Some(&value));
        }
        match self.rows.contiguous_iter() {
            Ok(tables) => tables.for_each(|(entities, ids, values)| {
                for_each_changed(
                    &values,
                    |row, tick| is_known(entities[row], tick),
                    |rows| {
                        if rows[rows.len() - 1] - rows[0] >= 2 * rows.len() {
                            let scattered: [_; ROWS_PER_BATCH] =
                                std::array::from_fn(|place| ids[rows[place.min(rows.len() - 1)]].0);
                            ahead(context, &scattered[..rows.len()]);
                        }
                        rows.iter().for_each(|&row| each(context, entities[row], &ids[row], Some(&values[row])));
                    },
                );
            }),
            // A sparse component has no column to scan.
            Err(_) => {
                let changed =
                    self.rows.iter().filter(|row| row.2.is_changed() && !is_known(row.0, row.2.last_changed()));
                changed.for_each(|(entity, id, value)| each(context, entity, id, Some(&value)));
            }
        }
    }
}

/// Calls `each` with the changed rows, in batches. Several times quicker than a `Changed` filter, as the test of a stride is
/// vectorised.
#[inline]
fn for_each_changed<T>(
    column: &ContiguousRef<T>,
    is_known: impl Fn(usize, Tick) -> bool,
    mut each: impl FnMut(&[usize]),
) {
    let (last_run, this_run) = (column.last_run_tick(), column.this_run_tick());
    let age = |tick: Tick| this_run.get().wrapping_sub(tick.get());
    let (mut batch, mut len) = ([0; ROWS_PER_BATCH + ROWS_PER_STRIDE], 0);
    for (stride, ticks) in column.changed_ticks_slice().chunks(ROWS_PER_STRIDE).enumerate() {
        if ticks.iter().fold(0, |any, &tick| any | u32::from(age(tick) < age(last_run)).wrapping_neg()) == 0 {
            continue;
        }
        for (row, tick) in (stride * ROWS_PER_STRIDE..).zip(ticks) {
            batch[len] = row;
            len += usize::from(tick.is_newer_than(last_run, this_run) & !is_known(row, *tick));
        }
        if len >= ROWS_PER_BATCH {
            batch[..std::mem::take(&mut len)].chunks(ROWS_PER_BATCH).for_each(&mut each);
        }
    }
    batch[..len].chunks(ROWS_PER_BATCH).for_each(each);
}
