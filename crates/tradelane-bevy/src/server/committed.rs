//! Remembering the values that a tick has given the engine, so that the end of the frame need not give them again.

use std::marker::PhantomData;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use tradelane::{Replicate, Server};

/// By entity index, the change tick of the `T` that was stepped or simulated last.
#[derive(Resource)]
pub(crate) struct Committed<T: Component>(Vec<Option<Tick>>, PhantomData<T>);

impl<T: Component> Default for Committed<T> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<T: Component> Committed<T> {
    /// Gives a function that notes a value as committed. It notes none that refers to entities, since the capture of
    /// such a value also records whom it refers to.
    pub fn recorder<W: Replicate>(&mut self, server: &Server) -> impl FnMut(Entity, Tick) + use<'_, T, W> {
        let has_references = server.has_references::<W>();
        move |entity, changed| {
            let index = entity.index_u32() as usize;
            if self.0.len() <= index {
                self.0.resize(index + 1, None);
            }
            self.0[index] = Some(changed).filter(|_| !has_references);
        }
    }

    /// Whether the engine has an entity's value that was last changed at `changed`.
    #[inline]
    pub fn contains(&self, entity: Entity, changed: Tick) -> bool {
        self.0.get(entity.index_u32() as usize) == Some(&Some(changed))
    }

    pub fn forget(&mut self, entity: Entity) {
        self.0.get_mut(entity.index_u32() as usize).map(Option::take);
    }
}
