//! Finding the entities whose audiences may have changed.

use std::collections::BTreeSet;

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use bevy_ecs::world::DeferredWorld;

use super::chain::{Ancestors, Node};
use super::placing::Locators;
use super::sync::Audiences;
use crate::changes::Changes;
use crate::ending::Ended;

/// On any entity, the replicated entities below it. Plain entities are watched only while they have this.
#[derive(Component, Default)]
#[component(on_despawn = keep_for_last_events, on_remove = mark_descendants)]
pub(crate) struct Descendants {
    pub(super) all: BTreeSet<Entity>,
    /// Those that the binding places by this entity's position, or would if it had one.
    pub(super) placed: BTreeSet<Entity>,
}

fn keep_for_last_events(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let Some(locators) = world.get_resource::<Locators>() else { return };
    let node = Node::read(world.entity(entity), locators);
    // An entity that was replicated in this frame is kept as it was then.
    world.resource_mut::<Ended>().nodes.entry(entity).or_insert(node);
}

fn mark_descendants(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let below = world.get_mut::<Descendants>(entity).map(|mut below| std::mem::take(&mut below.all));
    if let Some(mut audiences) = world.get_resource_mut::<Audiences>() {
        audiences.stale.extend(below.into_iter().flatten());
    }
}

/// Moves an entity from the [`Descendants`] of its old ancestors to those of its new ones.
pub(super) fn relist(world: &mut World, entity: Entity, old: &Ancestors, new: &Ancestors) {
    for &above in &old.all {
        if let Some(mut below) = world.get_mut::<Descendants>(above) {
            below.all.remove(&entity);
            below.placed.remove(&entity);
        }
    }
    for (level, &above) in new.all.iter().enumerate() {
        let Ok(mut above) = world.get_entity_mut(above) else { continue };
        let mut entry = above.entry::<Descendants>().or_default();
        let mut below = entry.get_mut();
        below.all.insert(entity);
        below.placed.extend((level < new.asked_for_position).then_some(entity));
    }
    for &above in &old.all {
        if world.get::<Descendants>(above).is_some_and(|below| below.all.is_empty()) {
            world.entity_mut(above).remove::<Descendants>();
        }
    }
}

/// Stands in for a `ChildOf` that named a despawned entity. Bevy removes that, which would leave a public root.
#[derive(Component)]
pub(crate) struct LostParent(pub Entity);

pub(crate) fn note_lost_parent(inserted: On<Insert, ChildOf>, mut world: DeferredWorld) {
    let child = world.entity(inserted.entity);
    let (parent, had_lost_one) = (child.get().map(ChildOf::parent), child.contains::<LostParent>());
    match parent.filter(|&parent| !world.entities().contains(parent)) {
        Some(gone) => _ = world.commands().entity(inserted.entity).try_insert(LostParent(gone)),
        None if had_lost_one => _ = world.commands().entity(inserted.entity).try_remove::<LostParent>(),
        None => {}
    }
}

/// What has happened to the `T`s of entities that have [`Descendants`], since the system last ran.
#[derive(SystemParam)]
pub(crate) struct AncestorChanges<'w, 's, T: Component> {
    written: Query<'w, 's, &'static Descendants, Changed<T>>,
    ancestors: Query<'w, 's, &'static Descendants>,
    removed: RemovedComponents<'w, 's, T>,
}

impl<T: Component> AncestorChanges<'_, '_, T> {
    /// For each ancestor whose `T` was written or removed, what is below it.
    pub(super) fn for_each(&mut self, each: impl FnMut(&Descendants)) {
        self.written.iter().chain(self.ancestors.iter_many(self.removed.read())).for_each(each);
    }
}

/// Marks the entities whose `S` has changed, and all that are below one.
pub(crate) fn watch<S: Component>(
    mut audiences: ResMut<Audiences>,
    mut own: Changes<S>,
    mut above: AncestorChanges<S>,
) {
    own.for_each(|entity, _, _| audiences.stale.push(entity));
    above.for_each(|below| audiences.stale.extend(&below.all));
}
