//! Inserting components that are chosen at run time all at once, so that observers see them together.

#![expect(unsafe_code, reason = "Bevy has no safe way to build a bundle at run time")]

use bevy_ecs::bundle::{BundleScratch, BundleWriter};
use bevy_ecs::prelude::*;

/// Invariant: every component is pushed with, and written to, the one world that this borrows.
pub(crate) struct DynamicBundle<'a> {
    world: &'a mut World,
    writer: BundleWriter<'a>,
}

impl DynamicBundle<'_> {
    /// Inserts what `fill` pushes, unless the entity is gone. `fill` must push each type at most once.
    pub fn insert(world: &mut World, entity: Entity, fill: impl FnOnce(&mut DynamicBundle)) {
        if world.get_entity(entity).is_err() {
            return;
        }
        let mut scratch = BundleScratch::default();
        let mut bundle = DynamicBundle { world, writer: scratch.writer() };
        fill(&mut bundle);
        // SAFETY: the entity is in the world that the components were pushed with.
        unsafe { bundle.writer.write(&mut bundle.world.entity_mut(entity)) };
    }

    pub fn world(&self) -> &World {
        self.world
    }

    pub fn push(&mut self, component: impl Component) {
        // SAFETY: the registrator is that of the one world.
        unsafe { self.writer.push_component(&mut self.world.components_registrator(), component) };
    }
}
