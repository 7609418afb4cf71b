//! Fields that point at entities, and finding the values that point at a given one.

use std::cell::RefCell;
use std::collections::BTreeSet;

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use tradelane::{Adapter, Handle, HandleRef};

use crate::entities::handle;

/// Maps an `Entity` field to the same entity on each machine: `#[replicate(with = Mapped)]`.
///
/// Where its target is not replicated, an `Option<Entity>` is `None`, and an `Entity` is
/// `Entity::PLACEHOLDER`, also within a `Vec`. The field changes by itself as the target comes and goes.
pub struct Mapped;

impl Adapter<Option<Entity>> for Mapped {
    type Wire = HandleRef;

    fn to_wire(entity: &Option<Entity>) -> HandleRef {
        let target = entity.filter(|&entity| entity != Entity::PLACEHOLDER);
        TARGETS.with_borrow_mut(|targets| targets.iter_mut().for_each(|targets| targets.extend(target)));
        HandleRef(target.map(handle))
    }

    fn from_wire(HandleRef(handle): HandleRef) -> Option<Entity> {
        handle.and_then(|Handle(bits)| Entity::try_from_bits(bits))
    }
}

impl Adapter<Entity> for Mapped {
    type Wire = HandleRef;

    fn to_wire(entity: &Entity) -> HandleRef {
        Self::to_wire(&Some(*entity))
    }

    fn from_wire(handle: HandleRef) -> Entity {
        <Self as Adapter<Option<Entity>>>::from_wire(handle).unwrap_or(Entity::PLACEHOLDER)
    }
}

impl Adapter<Vec<Entity>> for Mapped {
    type Wire = Vec<HandleRef>;

    fn to_wire(entities: &Vec<Entity>) -> Vec<HandleRef> {
        entities.iter().map(<Self as Adapter<Entity>>::to_wire).collect()
    }

    fn from_wire(handles: Vec<HandleRef>) -> Vec<Entity> {
        handles.into_iter().map(<Self as Adapter<Entity>>::from_wire).collect()
    }
}

thread_local! {
    /// While a [`Recorder`] lives, the targets that [`Mapped`] has been given. An adapter is passed no context.
    static TARGETS: RefCell<Option<Vec<Entity>>> = const { RefCell::new(None) };
}

/// For one type of component on a server, which entities' values point at which entities.
#[derive(Default)]
pub(crate) struct References {
    targets: EntityHashMap<Vec<Entity>>,
    sources: EntityHashMap<BTreeSet<Entity>>,
}

impl References {
    pub fn pointing_at(&self, targets: &[Entity]) -> Vec<Entity> {
        targets.iter().filter_map(|target| self.sources.get(target)).flatten().copied().collect()
    }

    pub fn forget(&mut self, source: Entity) {
        for target in self.targets.remove(&source).into_iter().flatten() {
            if self.sources.get_mut(&target).is_some_and(|sources| sources.remove(&source) && sources.is_empty()) {
                self.sources.remove(&target);
            }
        }
    }

    pub fn record(&mut self) -> Recorder<'_> {
        TARGETS.set(Some(Vec::new()));
        Recorder(self)
    }

    #[inline(never)]
    fn replace(&mut self, source: Entity, targets: &mut Vec<Entity>) {
        if self.targets.get(&source) != Some(targets) {
            self.forget(source);
            targets.iter().for_each(|&target| _ = self.sources.entry(target).or_default().insert(source));
            self.targets.extend((!targets.is_empty()).then(|| (source, targets.clone())));
        }
        targets.clear();
    }
}

/// Learns each value's targets as the engine reads that value.
pub(crate) struct Recorder<'a>(&'a mut References);

impl Recorder<'_> {
    /// Says whose value the engine has read since the last call.
    #[inline]
    pub fn written(&mut self, source: Entity) {
        TARGETS.with_borrow_mut(|targets| {
            if let Some(targets) = targets.as_mut().filter(|new| !(new.is_empty() && self.0.targets.is_empty())) {
                self.0.replace(source, targets);
            }
        });
    }
}

impl Drop for Recorder<'_> {
    fn drop(&mut self) {
        TARGETS.set(None);
    }
}
