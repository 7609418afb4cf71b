//! Keeping an entity hidden when Bevy removes its `ChildOf` because the parent is gone.

use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;

use crate::base::compat::OnInsert;

/// Stands in for a `ChildOf` that named a despawned entity. Bevy removes such a `ChildOf`, which would make the child a
/// public root.
#[derive(Component)]
pub(crate) struct LostParent(pub Entity);

pub(crate) fn track_lost_parent(inserted: OnInsert<ChildOf>, mut world: DeferredWorld) {
    let child = world.entity(inserted.entity);
    let (parent, had_lost_one) = (child.get().map(ChildOf::parent), child.contains::<LostParent>());
    match parent.filter(|&parent| !world.entities().contains(parent)) {
        Some(gone) => _ = world.commands().entity(inserted.entity).try_insert(LostParent(gone)),
        None if had_lost_one => _ = world.commands().entity(inserted.entity).try_remove::<LostParent>(),
        None => {}
    }
}

/// `clear` and `retain` take `Children` off along with `Replicated`, and Bevy then makes the children public roots.
pub(super) fn hide_orphans(world: &mut World, children: &[Entity]) {
    for &child in children {
        if let Some(mut orphan) = world.get_entity_mut(child).ok().filter(|child| !child.contains::<ChildOf>()) {
            orphan.insert(LostParent(Entity::PLACEHOLDER));
        }
    }
}
