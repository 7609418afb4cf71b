//! The functions that read an entity's position from its components, for ranges and priorities.

use std::any::{Any, TypeId, type_name};

use bevy_ecs::prelude::*;
use tradelane::Position;

type Locate = Box<dyn Fn(EntityRef) -> Option<Position> + Send + Sync>;

struct Locator {
    component: TypeId,
    /// The game's function, kept to detect a second, different function for the same component.
    function: Box<dyn Any + Send + Sync>,
    locate: Locate,
}

/// For each component that gives its entity a position, the function that reads the position.
#[derive(Resource, Default)]
pub(crate) struct Locators(Vec<Locator>);

impl Locators {
    /// Returns false if `T` is placed by this very function already. Panics if `T` is placed by another function.
    pub fn add<T: Component, F>(&mut self, position: F) -> bool
    where
        F: Fn(&T) -> Position + Copy + Send + Sync + 'static,
    {
        let Some(known) = self.0.iter().find(|known| known.component == TypeId::of::<T>()) else {
            let locate = Box::new(move |entity: EntityRef| entity.get().map(position));
            self.0.push(Locator { component: TypeId::of::<T>(), function: Box::new(position), locate });
            return true;
        };
        // A function, or a closure that captures nothing, is the only value of its type.
        let pointer = |function: &dyn Any| function.downcast_ref::<fn(&T) -> Position>().map(|&one| one as usize);
        let is_same_pointer = pointer(&position).is_some_and(|new| pointer(&*known.function) == Some(new));
        assert!(
            known.function.is::<F>() && (size_of::<F>() == 0 || is_same_pointer),
            "`{}` is placed in two ways: keep one `place_by`, or none if it is `posed`",
            type_name::<T>()
        );
        false
    }

    /// The first of the entity's positions that is finite.
    pub fn locate(&self, entity: EntityRef) -> Option<Position> {
        let is_finite = |position: &Position| position.0.iter().all(|axis| axis.is_finite());
        self.0.iter().find_map(|locator| (locator.locate)(entity).filter(is_finite))
    }
}
