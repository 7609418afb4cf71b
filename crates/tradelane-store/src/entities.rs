//! Saving a Bevy world's entities.

use std::collections::BTreeMap;

use bevy_ecs::entity::EntityMapper;
use bevy_ecs::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::StoreError;
use crate::records::{Key, Records};
use crate::snapshot::Snapshot;

/// A component's records are of this kind and then its name, and are named by their entities.
const PREFIX: &str = "entity.";

/// Has an entity saved, with those of its components that are registered with a [`Persistence`].
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Persistent;

/// The entity that each saved one has become.
struct Restored(BTreeMap<String, Entity>);

impl EntityMapper for Restored {
    fn get_mapped(&mut self, saved: Entity) -> Entity {
        self.0.get(&saved.to_bits().to_string()).copied().unwrap_or(Entity::PLACEHOLDER)
    }

    fn set_mapped(&mut self, saved: Entity, new: Entity) {
        self.0.insert(saved.to_bits().to_string(), new);
    }
}

type Capture = fn(&str, &mut World, &mut Snapshot);
type Restore = fn(&Key, &[u8], &mut World, &mut Restored) -> Result<(), StoreError>;

/// The components that are saved, each under a name of its own.
///
/// A field that is marked `#[entities]` points at the same entity once it is restored, or at `Entity::PLACEHOLDER` if that
/// one was not saved.
#[derive(Default)]
pub struct Persistence(BTreeMap<String, (Capture, Restore)>);

fn capture<T: Component + Clone + Serialize>(kind: &str, world: &mut World, snapshot: &mut Snapshot) {
    snapshot.replace_all_of(kind);
    for (entity, value) in world.query_filtered::<(Entity, &T), With<Persistent>>().iter(world) {
        snapshot.put(kind, entity.to_bits().to_string(), value.clone());
    }
}

fn restore<T: Component + DeserializeOwned>(
    key: &Key,
    bytes: &[u8],
    world: &mut World,
    restored: &mut Restored,
) -> Result<(), StoreError> {
    let mut value = key.decode(bytes)?;
    T::map_entities(&mut value, restored);
    world.entity_mut(restored.0[&key.name]).insert(value);
    Ok(())
}

impl Persistence {
    /// Adds a component. Its name is in every save from then on, so the type's own can change.
    #[must_use]
    pub fn with<T: Component + Clone + Serialize + DeserializeOwned>(mut self, name: &str) -> Self {
        self.0.insert(format!("{PREFIX}{name}"), (capture::<T>, restore::<T>));
        self
    }

    /// Puts every [`Persistent`] entity in a snapshot, in place of those that were saved before.
    pub fn capture(&self, world: &mut World, snapshot: &mut Snapshot) {
        self.0.iter().for_each(|(kind, (capture, _))| capture(kind, world, snapshot));
    }

    /// Spawns a save's entities. A component that is not registered is an error, as the next save would lose it: have a
    /// migration remove it.
    pub fn restore(&self, records: &Records, world: &mut World) -> Result<(), StoreError> {
        let saved = || records.0.iter().filter(|(key, _)| key.kind.starts_with(PREFIX));
        let mut restored = Restored(BTreeMap::new());
        for (key, _) in saved() {
            self.0.get(&key.kind).ok_or_else(|| key.unfit("the game has no such component"))?;
            restored.0.entry(key.name.clone()).or_insert_with(|| world.spawn(Persistent).id());
        }
        saved().try_for_each(|(key, bytes)| (self.0[&key.kind].1)(key, bytes, world, &mut restored))
    }
}
