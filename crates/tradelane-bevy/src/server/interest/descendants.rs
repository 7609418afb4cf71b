//! An index from each entity to the replicated entities that inherit settings from it.

use std::collections::BTreeSet;

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;

use super::chain::{Ancestors, Node};
use super::locators::Locators;
use super::removed::RemovedEntities;
use super::state::InterestState;

/// An entity's replicated descendants. Changes to an unreplicated entity are detected only while it has this component.
#[derive(Component, Default)]
#[component(on_despawn = save_last_node, on_remove = mark_descendants)]
pub(crate) struct Descendants {
    pub(super) all: BTreeSet<Entity>,
    /// The descendants that inherit this entity's position, or would if the entity had one.
    pub(super) placed: BTreeSet<Entity>,
}

fn save_last_node(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let Some(locators) = world.get_resource::<Locators>() else { return };
    let node = Node::read(world.entity(entity), locators);
    // An entity that stopped replicating in this frame keeps the node that was saved then.
    world.resource_mut::<RemovedEntities>().nodes.entry(entity).or_insert(node);
}

fn mark_descendants(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let below = world.get_mut::<Descendants>(entity).map(|mut below| std::mem::take(&mut below.all));
    if let Some(mut interest) = world.get_resource_mut::<InterestState>() {
        interest.dirty.extend(below.into_iter().flatten());
    }
}

/// Moves an entity from the [`Descendants`] of its old ancestors to those of its new ones.
pub(super) fn update_descendants(world: &mut World, entity: Entity, old: &Ancestors, new: &Ancestors) {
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
