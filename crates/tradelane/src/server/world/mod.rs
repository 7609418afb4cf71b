//! The server's quantised copy of the game's entities.
//!
//! A write goes into an entity's *draft*. A send publishes each draft as an immutable *version*, which clients share.

mod attachment;
mod audience;
mod chain;
mod changes;
mod components;
mod entity;
mod versions;
mod write_order;

use std::any::TypeId;

pub(crate) use audience::OwnerLink;
pub use audience::{Owner, Visibility};
pub(crate) use chain::Chain;
pub(crate) use changes::Changes;
pub(crate) use entity::{Entity, Lifecycle, Repeats, Watcher};
pub(crate) use versions::{LastWrite, Released, Version, VersionId, Versions};
use write_order::WriteOrder;

use crate::base::{BitSet, ClientSlot, MAX_ENTITIES, NetId, Position, Tick, prefetch};
use crate::codec::{Digester, TypeIndex};
use crate::error::EntityError;
use crate::schema::{Role, Schema};
use crate::value::{ComponentReader, Restore, View};

/// Every entity, their versions, and the lists of what has changed.
#[derive(Default)]
pub(crate) struct World {
    /// By [`NetId::index`].
    pub entities: Vec<Entity>,
    pub versions: Versions,
    pub changes: Changes,
    write_order: WriteOrder,
    /// By interpolated type, the entities that have it.
    interpolated: Vec<BitSet>,
    /// By slot, a superset of the entities that were given to the client directly.
    given: Vec<Vec<u32>>,
    /// The indices that a spawn may take.
    vacant: Vec<u32>,
    live_count: usize,
}

#[inline]
pub(super) fn live(entities: &mut [Entity], id: NetId) -> Result<&mut Entity, EntityError> {
    match entities.get_mut(id.index as usize) {
        Some(entity) if entity.life == Lifecycle::Live && entity.id == id => Ok(entity),
        _ => Err(EntityError::NoSuchEntity(id)),
    }
}

impl World {
    /// Prefetches all of an entity's record.
    #[inline]
    pub fn prefetch_entity(&self, index: u32) {
        prefetch::whole::<Entity>(&self.entities[index as usize].marked_at.0, std::mem::offset_of!(Entity, marked_at));
    }

    pub fn spawn(&mut self, tick: Tick) -> Result<NetId, EntityError> {
        if self.vacant.is_empty() && self.entities.len() < MAX_ENTITIES {
            self.vacant.push(self.entities.len() as u32);
            self.entities.push(Entity::vacant(NetId { index: self.entities.len() as u32, generation: 0 }));
        }
        let entity = &mut self.entities[self.vacant.pop().ok_or(EntityError::TooManyEntities)? as usize];
        entity.begin(tick, &mut self.versions);
        self.live_count += 1;
        self.changes.drafted.insert(entity.id.index);
        self.changes.note_moved(entity);
        self.changes.note_audience(entity);
        Ok(entity.id)
    }

    /// The entity stays [present](Self::present) until it is [freed](Self::free).
    pub fn despawn(&mut self, id: NetId, tears_away: bool) -> Result<(), EntityError> {
        self.live_mut(id)?.life = if tears_away { Lifecycle::TornAway } else { Lifecycle::Despawned };
        self.changes.despawned.push(id.index);
        self.live_count -= 1;
        Ok(())
    }

    /// Frees a despawned entity that has no watchers left.
    pub fn free(&mut self, index: u32) {
        let entity = &mut self.entities[index as usize];
        if entity.is_interpolated {
            self.interpolated.iter_mut().for_each(|entities| entities.remove(index));
        }
        entity.end(&mut self.versions);
        entity.listed.departed = false;
        // An index whose generations are used up is retired, so that no id comes twice.
        if let Some(next) = entity.id.generation.checked_add(1) {
            entity.id.generation = next;
            self.vacant.push(index);
        }
    }

    /// An entity that is live, or is despawned and not yet freed.
    #[inline]
    pub fn present(&self, id: NetId) -> Option<&Entity> {
        self.entities.get(id.index as usize).filter(|entity| entity.is_present() && entity.id == id)
    }

    #[inline]
    pub fn get(&self, id: NetId) -> Option<&Entity> {
        self.entities.get(id.index as usize).filter(|entity| entity.life == Lifecycle::Live && entity.id == id)
    }

    pub fn live_mut(&mut self, id: NetId) -> Result<&mut Entity, EntityError> {
        live(&mut self.entities, id)
    }

    #[inline]
    pub fn contains(&self, id: NetId) -> bool {
        self.get(id).is_some()
    }

    pub fn live_count(&self) -> usize {
        self.live_count
    }

    pub fn iter(&self) -> impl Iterator<Item = &Entity> {
        self.entities.iter().filter(|entity| entity.life == Lifecycle::Live)
    }

    /// The present entities that have an interpolated component, in order.
    pub fn with_interpolated(&self, component: TypeIndex) -> impl Iterator<Item = NetId> {
        let indices = self.interpolated.get(usize::from(component.0)).into_iter().flat_map(BitSet::iter);
        indices.map(|index| self.entities[index as usize].id)
    }

    /// Whether the entity at an index has an interpolated component.
    #[inline]
    pub fn has_interpolated(&self, index: u32, component: TypeIndex) -> bool {
        self.interpolated.get(usize::from(component.0)).is_some_and(|entities| entities.contains(index))
    }

    #[inline]
    pub fn chain(&self, index: u32) -> Chain<'_> {
        Chain::from(&self.entities, index)
    }

    pub fn owner(&self, id: NetId) -> Option<ClientSlot> {
        self.get(id).and_then(|_| self.chain(id.index).owner())
    }

    pub fn position(&self, id: NetId) -> Option<Position> {
        self.get(id).and_then(|_| self.chain(id.index).position())
    }

    /// The clients that saw the entity at the end of the last tick.
    pub fn watchers(&self, id: NetId) -> impl Iterator<Item = ClientSlot> {
        self.present(id).into_iter().flat_map(|entity| &entity.watchers).map(|watcher| watcher.slot())
    }

    #[inline]
    pub fn prefetch_watchers(&self, id: NetId) {
        if let Some(entity) = self.entities.get(id.index as usize) {
            prefetch::one(&entity.id);
            prefetch::one(&entity.watchers);
        }
    }

    pub fn watcher(&self, id: NetId, slot: ClientSlot) -> Option<Watcher> {
        self.present(id)?.watcher(slot)
    }

    pub fn is_seen_by(&self, id: NetId, slot: ClientSlot) -> bool {
        self.get(id).is_some_and(|entity| entity.watcher(slot).is_some())
    }

    /// A component as the game last wrote it.
    pub fn written(&self, id: NetId, component: TypeIndex, view: View) -> Option<&[i64]> {
        self.present(id)?.written(component, view, &self.versions)
    }

    /// The types of an entity's components. One that has conditional fields comes twice.
    pub fn components(&self, id: NetId) -> impl Iterator<Item = TypeIndex> {
        let stores = self.present(id).into_iter().flat_map(|entity| entity.stores(View::Owner, &self.versions));
        stores.flat_map(|store| store.components().map(|(component, _)| component))
    }

    pub fn digest(&self, digester: &mut Digester) {
        for entity in self.iter() {
            digester.add_entity(entity.id);
            digester.add(self.owner(entity.id).map_or(u64::MAX, |slot| slot.0.into()));
            let stores = entity.distinct_views().iter().flat_map(|&view| entity.stores(view, &self.versions));
            stores.flat_map(|store| store.components()).for_each(|component| digester.add_component(component));
        }
    }
}

/// The world as a game's predicates and filters read it.
pub(crate) struct WorldReader<'a> {
    pub world: &'a World,
    pub schema: &'a Schema,
}

impl ComponentReader for WorldReader<'_> {
    fn read(&self, entity: NetId, component: TypeId) -> Option<[Restore<'_>; 2]> {
        let component = self.schema.find_type(Role::Component, component)?;
        let by_view = self.world.present(entity)?.written_by_view(component, &self.world.versions)?;
        Some(View::BOTH.map(|view| self.schema.restore(by_view[view as usize], view)))
    }
}
