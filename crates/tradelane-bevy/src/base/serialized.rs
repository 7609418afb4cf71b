//! Components that travel as serde writes them. The format is CBOR, which describes itself and so takes any serde type.

use std::marker::PhantomData;

use bevy_ecs::entity::EntityMapper;
use bevy_ecs::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tradelane::Replicate;

use super::mapped::Mapped;
use super::mapping::{AnyComponent, Mapping};

/// A `T` as bytes, in which each entity is an index into `entities`. It is its own [`Mapping`].
#[derive(Replicate)]
pub(crate) struct Serde<T> {
    bytes: Vec<u8>,
    #[replicate(with = Mapped)]
    entities: Vec<Entity>,
    #[replicate(skip)]
    component: PhantomData<fn(T)>,
}

struct MapWith<F>(F);

impl<F: FnMut(Entity) -> Entity> EntityMapper for MapWith<F> {
    fn get_mapped(&mut self, source: Entity) -> Entity {
        self.0(source)
    }

    fn set_mapped(&mut self, _: Entity, _: Entity) {}
}

fn encode(value: &impl Serialize) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    ciborium::into_writer(value, &mut bytes).map(|()| bytes).map_err(|cause| cause.to_string())
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    ciborium::from_reader(bytes).map_err(|cause| cause.to_string())
}

impl<T: AnyComponent + Serialize + DeserializeOwned> Serde<T> {
    /// Bevy maps entities in place, so this works on a copy. A value that would not read back fails here, on the sender.
    fn of(value: &T) -> Result<Self, String> {
        let (bytes, mut entities) = (encode(value)?, Vec::new());
        let mut copy: T = decode(&bytes)?;
        let to_index = |entity| {
            entities.push(entity);
            Entity::from_raw_u32(entities.len() as u32 - 1).unwrap_or(Entity::PLACEHOLDER)
        };
        T::map_entities(&mut copy, &mut MapWith(to_index));
        let bytes = if entities.is_empty() { bytes } else { encode(&copy)? };
        Ok(Self { bytes, entities, component: PhantomData })
    }
}

impl<T: AnyComponent + Serialize + DeserializeOwned> Mapping for Serde<T> {
    type Component = T;
    type Wire = Self;
    type Error = String;

    fn read<R>(value: &T, read: impl FnOnce(&Self) -> R) -> Result<R, String> {
        Ok(read(&Self::of(value)?))
    }

    fn change<R>(value: &mut T, change: impl FnOnce(&mut Self) -> R) -> Result<R, String> {
        let mut wire = Self { bytes: Vec::new(), entities: Vec::new(), component: PhantomData };
        let result = change(&mut wire);
        // No value is empty in CBOR, so `change` has written nothing.
        if !wire.bytes.is_empty() {
            *value = Self::build(wire)?;
        }
        Ok(result)
    }

    fn build(wire: Self) -> Result<T, String> {
        let mut value = decode(&wire.bytes)?;
        let from_index =
            |index: Entity| wire.entities.get(index.index_u32() as usize).copied().unwrap_or(Entity::PLACEHOLDER);
        T::map_entities(&mut value, &mut MapWith(from_index));
        Ok(value)
    }
}
