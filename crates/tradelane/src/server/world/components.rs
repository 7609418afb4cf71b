//! Writing an entity's components into its drafts.

use super::{World, live};
use crate::base::{BitSet, MAX_NUMBERS, NetId, Tick, prefetch};
use crate::codec::TypeIndex;
use crate::error::EntityError;
use crate::schema::Registered;
use crate::value::{ValueError, View};

impl World {
    /// The fast path for writing a component that has no conditional fields and keeps its parent. Returns false, with
    /// nothing done, if the general path is needed. The views are two arguments because copying an array of them stalls the processor.
    #[inline(never)]
    fn overwrite(
        &mut self,
        for_others: &[i64],
        for_owner: &[i64],
        id: NetId,
        component: TypeIndex,
        tick: Tick,
    ) -> bool {
        let (entity, by_view) = (live(&mut self.entities, id).ok(), [for_others, for_owner]);
        let has_changed = entity.and_then(|entity| entity.overwrite(component, by_view, tick, &mut self.versions));
        if has_changed == Some(true) && !self.changes.drafted.contains(id.index) {
            self.write_order.add(id.index, &mut self.entities, &self.versions);
            self.changes.drafted.insert(id.index);
        }
        has_changed.is_some()
    }

    /// Prefetches what writes to a few entities will read. Each stage has the addresses for the next.
    pub fn prefetch_for_writes(&self, ids: &[NetId]) {
        ids.iter().for_each(|id| prefetch::item(&self.entities, id.index as usize));
        let entities = ids.iter().filter_map(|&id| self.present(id));
        let states = entities.flat_map(|entity| [entity.others_versions().next(), entity.owners_latest()]).flatten();
        states.clone().for_each(|version| self.versions.prefetch(version));
        states.for_each(|version| self.versions[version].state.prefetch());
    }

    /// Writes a component's words, by view.
    #[inline(always)]
    pub fn set(
        &mut self,
        id: NetId,
        (component, registered): (TypeIndex, &Registered),
        [for_others, for_owner]: [&[i64]; 2],
        tick: Tick,
    ) -> Result<(), EntityError> {
        if registered.can_attach() {
            let parent = registered.shape(View::Others).parent(for_others);
            let parent_changes = self.check_parent(id, parent)?;
            if parent_changes {
                self.write_views(id, (component, registered), for_others, for_owner, tick)?;
                self.set_parent(id, parent);
                return Ok(());
            }
        }
        if !registered.is_gated() && self.overwrite(for_others, for_owner, id, component, tick) {
            return Ok(());
        }
        self.write_views(id, (component, registered), for_others, for_owner, tick)
    }

    fn write_views(
        &mut self,
        id: NetId,
        (component, registered): (TypeIndex, &Registered),
        for_others: &[i64],
        for_owner: &[i64],
        tick: Tick,
    ) -> Result<(), EntityError> {
        let (entity, by_view) = (live(&mut self.entities, id)?, [for_others, for_owner]);
        if registered.has_two_views {
            entity.split_views(&mut self.versions);
        }
        let mut differs = [false; 2];
        for &view in entity.distinct_views() {
            let (old, words) = (entity.written(component, view, &self.versions), by_view[view as usize]);
            differs[view as usize] = old != Some(words);
            // A component takes one more word for its header, and is stored twice if it has conditional fields.
            let growth = (1 + words.len()).saturating_sub(old.map_or(0, |old| 1 + old.len()));
            if growth > 0
                && entity.size(view, &self.versions) + growth * (1 + usize::from(registered.is_gated())) > MAX_NUMBERS
            {
                return Err(ValueError::TooLarge.into());
            }
        }
        if differs == [false; 2] {
            return Ok(());
        }
        self.changes.drafted.insert(id.index);
        if registered.declared.flags.is_ordered {
            self.changes.ordered.insert(id.index);
        }
        if registered.is_interpolated() {
            entity.is_interpolated = true;
            entities_with(&mut self.interpolated, component).insert(id.index);
        }
        match entity.side_store_for(registered) {
            Some(stores) => stores.iter_mut().zip(by_view).for_each(|(store, words)| store.set(component, words)),
            None => {
                for view in View::BOTH.into_iter().filter(|&view| differs[view as usize]) {
                    entity.draft(view, tick, &mut self.versions).set(component, by_view[view as usize]);
                }
            }
        }
        Ok(())
    }

    pub fn remove(
        &mut self,
        id: NetId,
        (component, registered): (TypeIndex, &Registered),
        tick: Tick,
    ) -> Result<(), EntityError> {
        let entity = live(&mut self.entities, id)?;
        if entity.written(component, View::Others, &self.versions).is_none() {
            return Ok(());
        }
        self.changes.drafted.insert(id.index);
        if registered.declared.flags.is_ordered {
            self.changes.ordered.insert(id.index);
        }
        if registered.is_interpolated() {
            entities_with(&mut self.interpolated, component).remove(id.index);
        }
        entity.side_store_for(registered).into_iter().flatten().for_each(|store| store.remove(component));
        if let Some(side) = entity.side.as_mut().filter(|_| registered.is_gated()) {
            let removals = side.removals.entry(component).or_default();
            *removals = removals.wrapping_add(1);
        }
        if entity.latest(View::Others, &self.versions).get(component).is_some() {
            for &view in entity.distinct_views() {
                entity.draft(view, tick, &mut self.versions).remove(component);
            }
        }
        if registered.can_attach() {
            self.set_parent(id, None);
        }
        Ok(())
    }

    /// Marks a jump, so that clients snap to the entity's next state and do not interpolate to it.
    pub fn mark_teleport(&mut self, id: NetId) -> Result<(), EntityError> {
        live(&mut self.entities, id)?.has_teleported = true;
        self.changes.drafted.insert(id.index);
        Ok(())
    }
}

fn entities_with(by_component: &mut Vec<BitSet>, component: TypeIndex) -> &mut BitSet {
    by_component.resize_with(by_component.len().max(usize::from(component.0) + 1), BitSet::default);
    &mut by_component[usize::from(component.0)]
}
