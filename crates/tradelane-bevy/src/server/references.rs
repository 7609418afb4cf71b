//! A reverse index of [`Mapped`](crate::Mapped) fields: which values point at a given entity.

use std::collections::BTreeSet;

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;

use crate::base::mapped::TARGETS;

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

/// Records each value's targets while the engine reads the value.
pub(crate) struct Recorder<'a>(&'a mut References);

impl Recorder<'_> {
    /// Attributes to `source` the targets that the engine has read since the last call.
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
