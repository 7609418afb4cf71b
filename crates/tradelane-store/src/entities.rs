//! Saving a Bevy world's entities.

use std::any::TypeId;
use std::collections::BTreeMap;

use bevy_ecs::archetype::Archetype;
use bevy_ecs::entity::EntityMapper;
use bevy_ecs::entity_disabling::{DefaultQueryFilters, Disabled};
use bevy_ecs::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::StoreError;
use crate::records::{Key, Records};
use crate::snapshot::Snapshot;

/// A component's record kind is this prefix and then its registered name. Each record is named after its entity.
const PREFIX: &str = "entity.";
/// The kind of the records of Bevy's `Disabled`.
const DISABLED_KIND: &str = "entity.tradelane:disabled";
/// The kind of the record that stands for an entity with no saved component.
const EMPTY_ENTITY_KIND: &str = "entity.tradelane:bare";

/// Marks an entity to be saved, with those of its components that are registered with a [`Persistence`].
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Persistent;

/// Queries leave out disabled entities, and archetypes do not.
fn archetypes_with<T: Component>(world: &World) -> impl Iterator<Item = &Archetype> {
    let id = world.component_id::<T>();
    world.archetypes().iter().filter(move |archetype| id.is_some_and(|id| archetype.contains(id)))
}

/// Each entity that has a `T`. Use this in place of a query to fill a snapshot, as a query leaves out disabled
/// entities.
pub fn including_disabled<T: Component>(world: &World) -> impl Iterator<Item = (Entity, &T)> {
    let entities = archetypes_with::<T>(world).flat_map(Archetype::entities);
    entities.filter_map(|entity| Some((entity.id(), world.get(entity.id())?)))
}

fn record_name(entity: Entity) -> String {
    entity.to_bits().to_string()
}

struct RestoredEntities {
    /// The entity that each saved one has become.
    entities: BTreeMap<String, Entity>,
    /// Whether a reference has led to an entity that was not saved.
    has_dangling_reference: bool,
}

impl EntityMapper for RestoredEntities {
    fn get_mapped(&mut self, saved: Entity) -> Entity {
        let new = self.entities.get(&record_name(saved)).copied();
        self.has_dangling_reference |= new.is_none();
        new.unwrap_or(Entity::PLACEHOLDER)
    }

    fn set_mapped(&mut self, saved: Entity, new: Entity) {
        self.entities.insert(record_name(saved), new);
    }
}

/// How one type of component is saved and restored.
struct Registration {
    type_id: TypeId,
    capture: fn(&str, EntityRef, &mut Snapshot),
    restore: fn(&Key, &[u8], EntityWorldMut, &mut RestoredEntities) -> Result<(), StoreError>,
}

impl Registration {
    fn of_value<T: Component + Clone + Serialize + DeserializeOwned>() -> Self {
        Self {
            type_id: TypeId::of::<T>(),
            capture: |kind, entity, snapshot| {
                entity.get::<T>().inspect(|&value| snapshot.put(kind, record_name(entity.id()), value.clone()));
            },
            restore: |key, bytes, mut entity, restored| {
                let mut value = key.decode(bytes)?;
                restored.has_dangling_reference = false;
                T::map_entities(&mut value, restored);
                // Bevy panics at a relationship with the placeholder.
                if !(restored.has_dangling_reference && T::relationship_accessor().is_some()) {
                    entity.insert(value);
                }
                Ok(())
            },
        }
    }

    fn of_marker<T: Component + Default>() -> Self {
        Self {
            type_id: TypeId::of::<T>(),
            capture: |kind, entity, snapshot| snapshot.put(kind, record_name(entity.id()), ()),
            restore: |_, _, mut entity, _| {
                entity.insert(T::default());
                Ok(())
            },
        }
    }
}

/// The components that are saved, each under a name of its own.
///
/// A field that is marked `#[entities]` points at the same entity after a restore, or at `Entity::PLACEHOLDER` if its
/// target was not [`Persistent`]. A relationship with an unsaved entity, such as `ChildOf`, is left off.
///
/// A disabled entity is saved, and comes back disabled. Bevy's `Disabled` is registered already. Register a game's own
/// disabling components like any other: a snapshot with an entity that has an unregistered one is not written.
#[doc(alias = "save world", alias = "load world")]
pub struct Persistence(BTreeMap<String, Registration>);

impl Default for Persistence {
    fn default() -> Self {
        Self([(DISABLED_KIND.into(), Registration::of_marker::<Disabled>())].into())
    }
}

impl Persistence {
    /// Registers a component. Saves refer to the component by `name`, so the Rust type can be renamed.
    ///
    /// # Panics
    /// If another component has the name.
    #[must_use]
    pub fn with<T: Component + Clone + Serialize + DeserializeOwned>(self, name: &str) -> Self {
        self.register(name, Registration::of_value::<T>())
    }

    /// Registers a component that holds no data, and so needs no serde. It is restored as its default.
    ///
    /// # Panics
    /// If another component has the name.
    #[must_use]
    pub fn with_marker<T: Component + Default>(self, name: &str) -> Self {
        const { assert!(size_of::<T>() == 0, "this component holds data: register it with `Persistence::with`") };
        self.register(name, Registration::of_marker::<T>())
    }

    fn register(mut self, name: &str, registration: Registration) -> Self {
        let type_id = registration.type_id;
        let earlier = self.0.insert(format!("{PREFIX}{name}"), registration);
        assert!(earlier.is_none_or(|one| one.type_id == type_id), "two components are saved under the name `{name}`");
        self
    }

    /// Puts every [`Persistent`] entity in a snapshot, in place of those that were saved before.
    pub fn capture(&self, world: &mut World, snapshot: &mut Snapshot) {
        self.0.keys().map(String::as_str).chain([EMPTY_ENTITY_KIND]).for_each(|kind| snapshot.replace_all_of(kind));
        let id_of = |registration: &Registration| world.components().get_id(registration.type_id);
        let disabling = world.get_resource::<DefaultQueryFilters>().into_iter().flat_map(|all| all.disabling_ids());
        let unregistered: Vec<_> = disabling.filter(|&id| self.0.values().all(|one| id_of(one) != Some(id))).collect();

        for archetype in archetypes_with::<Persistent>(world) {
            let saved = self.0.iter().filter(|(_, one)| id_of(one).is_some_and(|id| archetype.contains(id)));
            let saved: Vec<_> = saved.collect();
            let would_come_back_enabled = unregistered.iter().any(|&id| archetype.contains(id));
            for entity in archetype.entities().iter().map(|entity| world.entity(entity.id())) {
                saved.iter().for_each(|(kind, one)| (one.capture)(kind, entity, snapshot));
                if saved.is_empty() {
                    snapshot.put(EMPTY_ENTITY_KIND, record_name(entity.id()), ());
                }
                if would_come_back_enabled {
                    let cause = "the entity has a disabling component that is not saved. Register that with \
                                 `Persistence::with` or `Persistence::with_marker`";
                    snapshot.put_error(Key::new(DISABLED_KIND, record_name(entity.id())), cause);
                }
            }
        }
    }

    /// Spawns a save's entities. A component that is not registered is an error, as the next save would lose it: have a
    /// migration remove it.
    pub fn restore(&self, records: &Records, world: &mut World) -> Result<(), StoreError> {
        let (mut restored, mut components) =
            (RestoredEntities { entities: BTreeMap::new(), has_dangling_reference: false }, Vec::new());
        for (key, bytes) in records.0.iter().filter(|(key, _)| key.kind.starts_with(PREFIX)) {
            if key.kind != EMPTY_ENTITY_KIND {
                let registration = self.0.get(&key.kind).ok_or_else(|| key.unfit("the game has no such component"))?;
                components.push((key, bytes, registration));
            }
            restored.entities.entry(key.name.clone()).or_insert_with(|| world.spawn(Persistent).id());
        }
        components.into_iter().try_for_each(|(key, bytes, registration)| {
            (registration.restore)(key, bytes, world.entity_mut(restored.entities[&key.name]), &mut restored)
        })
    }
}
