//! The server's entities, and the work of a round: publishing changes to those who watch them.
//!
//! Nothing here visits an entity that did not change, except when a client joins or leaves.

use super::cache::RecordCache;
use super::entity::{Entity, Seat, Visibility, Watcher};
use super::outbox::{Outbox, Round, Source};
use super::versions::Versions;
use crate::error::EntityError;
use crate::ids::NetId;
use crate::limits::{MAX_ENTITIES, MAX_NUMBERS};
use crate::link::{Link, PacketNumber};
use crate::schema::TypeIndex;
use crate::time::Tick;
use crate::value::{ValueError, View};
use crate::wire::BitWriter;

#[derive(Default)]
pub(crate) struct Replicator {
    versions: Versions,
    /// By [`NetId::index`].
    entities: Vec<Entity>,
    vacant: Vec<u32>,
    live: usize,
    /// Entities with drafts.
    drafted: Vec<u32>,
    /// Entities whose watchers may not be those who should see them.
    unchecked: Vec<u32>,
    /// By seat, for clients that have joined.
    outboxes: Vec<Option<Outbox>>,
    /// By seat: scratch space, all false between uses.
    is_watching: Vec<bool>,
    cache: RecordCache,
}

fn outbox(outboxes: &mut [Option<Outbox>], seat: Seat) -> &mut Outbox {
    outboxes[seat.index()].as_mut().expect("only clients that have joined watch entities")
}

#[inline]
fn enlist(list: &mut Vec<u32>, is_listed: &mut bool, id: NetId) {
    if !std::mem::replace(is_listed, true) {
        list.push(id.index);
    }
}

#[inline]
fn live(entities: &mut [Entity], id: NetId) -> Result<&mut Entity, EntityError> {
    let entity = entities.get_mut(id.index as usize).filter(|entity| entity.is_live && entity.id == id);
    entity.ok_or(EntityError::NoSuchEntity(id))
}

impl Replicator {
    pub fn spawn(&mut self, tick: Tick) -> Result<NetId, EntityError> {
        if self.vacant.is_empty() && self.entities.len() < MAX_ENTITIES {
            self.vacant.push(self.entities.len() as u32);
            self.entities.push(Entity::vacant(self.entities.len() as u32));
        }
        let entity = &mut self.entities[self.vacant.pop().ok_or(EntityError::TooManyEntities)? as usize];
        entity.begin(tick, &mut self.versions);
        self.live += 1;
        enlist(&mut self.drafted, &mut entity.is_drafted, entity.id);
        enlist(&mut self.unchecked, &mut entity.is_unchecked, entity.id);
        Ok(entity.id)
    }

    pub fn despawn(&mut self, id: NetId) -> Result<(), EntityError> {
        let entity = live(&mut self.entities, id)?;
        for watcher in entity.watchers.drain(..) {
            outbox(&mut self.outboxes, watcher.seat).depart(watcher.alias, &mut self.versions);
        }
        entity.end(&mut self.versions);
        self.live -= 1;
        // An index whose generations are used up is retired, so that no id comes twice.
        if let Some(next) = id.generation.checked_add(1) {
            entity.id.generation = next;
            self.vacant.push(id.index);
        }
        Ok(())
    }

    fn entity(&self, id: NetId) -> Option<&Entity> {
        self.entities.get(id.index as usize).filter(|entity| entity.is_live && entity.id == id)
    }

    pub fn contains(&self, id: NetId) -> bool {
        self.entity(id).is_some()
    }

    pub fn owner(&self, id: NetId) -> Option<Seat> {
        self.entity(id)?.owner
    }

    /// Writes a component's words. `for_owner` is `None` if the type's views are alike.
    #[inline]
    pub fn set(
        &mut self,
        id: NetId,
        component: TypeIndex,
        for_others: &[i64],
        for_owner: Option<&[i64]>,
        tick: Tick,
    ) -> Result<(), EntityError> {
        let entity = live(&mut self.entities, id)?;
        if for_owner.is_some() {
            entity.split_views(&mut self.versions);
        }
        let by_view = [for_others, for_owner.unwrap_or(for_others)];
        let mut differs = [false; 2];
        for &view in entity.distinct_views() {
            let (latest, words) = (entity.latest(view, &self.versions), by_view[view as usize]);
            let old = latest.get(component);
            differs[view as usize] = old != Some(words);
            let old_size = old.map_or(0, |old| 1 + old.len());
            if 1 + words.len() > old_size && latest.size() - old_size + 1 + words.len() > MAX_NUMBERS {
                return Err(ValueError::TooLarge.into());
            }
        }
        for view in View::BOTH.into_iter().filter(|&view| differs[view as usize]) {
            entity.draft(view, tick, &mut self.versions).set(component, by_view[view as usize]);
            enlist(&mut self.drafted, &mut entity.is_drafted, id);
        }
        Ok(())
    }

    pub fn remove(&mut self, id: NetId, component: TypeIndex, tick: Tick) -> Result<(), EntityError> {
        let entity = live(&mut self.entities, id)?;
        if entity.latest(View::Others, &self.versions).get(component).is_some() {
            for &view in entity.distinct_views() {
                entity.draft(view, tick, &mut self.versions).remove(component);
            }
            enlist(&mut self.drafted, &mut entity.is_drafted, id);
        }
        Ok(())
    }

    /// The entity, listed to have its watchers checked.
    fn for_audience_change(&mut self, id: NetId) -> Result<&mut Entity, EntityError> {
        let entity = live(&mut self.entities, id)?;
        enlist(&mut self.unchecked, &mut entity.is_unchecked, id);
        Ok(entity)
    }

    pub fn set_owner(&mut self, id: NetId, owner: Option<Seat>) -> Result<(), EntityError> {
        self.for_audience_change(id).map(|entity| entity.owner = owner)
    }

    pub fn set_visibility(&mut self, id: NetId, visibility: Visibility) -> Result<(), EntityError> {
        self.for_audience_change(id).map(|entity| entity.visibility = visibility)
    }

    pub fn set_viewer(&mut self, id: NetId, seat: Seat, is_viewer: bool) -> Result<(), EntityError> {
        let viewers = &mut self.for_audience_change(id)?.viewers;
        viewers.retain(|&viewer| viewer != seat);
        viewers.extend(is_viewer.then_some(seat));
        Ok(())
    }

    pub fn add_client(&mut self, seat: Seat) {
        let seats = self.outboxes.len().max(seat.index() + 1);
        self.outboxes.resize_with(seats, || None);
        self.is_watching.resize(seats, false);
        let outbox = self.outboxes[seat.index()].insert(Outbox::default());
        for entity in self.entities.iter_mut().filter(|entity| entity.is_live) {
            let watcher = entity.view_for(seat).and_then(|view| outbox.enter(entity.id, seat, view));
            entity.watchers.extend(watcher);
        }
    }

    pub fn remove_client(&mut self, seat: Seat) {
        let Some(outbox) = self.outboxes.get_mut(seat.index()).and_then(Option::take) else { return };
        outbox.release_all(&mut self.versions);
        for entity in &mut self.entities {
            entity.owner.take_if(|owner| *owner == seat);
            entity.viewers.retain(|&viewer| viewer != seat);
            entity.watchers.retain(|watcher| watcher.seat != seat);
        }
    }

    /// Takes in what became of a client's packets and ordered messages.
    pub fn settle(&mut self, seat: Seat, link: &mut Link) {
        let Some(Some(outbox)) = self.outboxes.get_mut(seat.index()) else { return link.fates.clear() };
        link.fates.drain(..).for_each(|(packet, fate)| outbox.on_fate(packet, fate, &mut self.versions));
        outbox.on_deliveries(&link.outgoing, &mut self.versions, |departed| {
            // It may have come back into view while it waited for this.
            if let Ok(entity) = live(&mut self.entities, departed) {
                enlist(&mut self.unchecked, &mut entity.is_unchecked, departed);
            }
        });
    }

    /// Makes the writes since the last round what clients are sent.
    pub fn publish(&mut self) {
        self.cache.clear();
        while let Some(index) = self.unchecked.pop() {
            self.check_watchers(index);
        }
        for index in self.drafted.drain(..) {
            let entity = &mut self.entities[index as usize];
            entity.is_drafted = false;
            let changed = entity.publish(&mut self.versions);
            for watcher in entity.watchers.iter().filter(|watcher| changed[watcher.view as usize]) {
                outbox(&mut self.outboxes, watcher.seat).mark(watcher.alias);
            }
        }
    }

    fn check_watchers(&mut self, index: u32) {
        let entity = &mut self.entities[index as usize];
        entity.is_unchecked = false;
        if !entity.is_live {
            return;
        }
        let mut watchers = std::mem::take(&mut entity.watchers);
        watchers.retain_mut(|Watcher { seat, view, alias }| {
            let (outbox, due) = (outbox(&mut self.outboxes, *seat), entity.view_for(*seat));
            match due {
                Some(due) if due != *view => outbox.change_view(*alias, due, &mut self.versions),
                Some(_) => {}
                None => outbox.depart(*alias, &mut self.versions),
            }
            *view = due.unwrap_or(*view);
            self.is_watching[seat.index()] = due.is_some();
            due.is_some()
        });
        let all_seats = if entity.visibility == Visibility::Everyone { self.outboxes.len() as u32 } else { 0 };
        for seat in (0..all_seats).map(Seat).chain(entity.owner).chain(entity.viewers.iter().copied()) {
            if !self.is_watching[seat.index()]
                && let (Some(view), Some(outbox)) = (entity.view_for(seat), &mut self.outboxes[seat.index()])
                && let Some(watcher) = outbox.enter(entity.id, seat, view)
            {
                self.is_watching[seat.index()] = true;
                watchers.push(watcher);
            }
        }
        watchers.iter().for_each(|watcher| self.is_watching[watcher.seat.index()] = false);
        entity.watchers = watchers;
    }

    /// Has a record of the entity sent this round even if it has not changed, because to a client
    /// that predicts it, silence would be ambiguous.
    pub fn confirm(&mut self, seat: Seat, id: NetId) {
        let watcher = self.entity(id).and_then(|entity| entity.watchers.iter().find(|watcher| watcher.seat == seat));
        if let Some(&Watcher { alias, .. }) = watcher {
            outbox(&mut self.outboxes, seat).confirm(alias);
        }
    }

    /// Returns false if the client has run out of aliases, by not acking departures.
    pub fn start_round(&mut self, seat: Seat, tick: Tick, link: &mut Link) -> bool {
        outbox(&mut self.outboxes, seat).start_round(tick, &mut link.outgoing)
    }

    pub fn has_records(&mut self, seat: Seat) -> bool {
        outbox(&mut self.outboxes, seat).has_records()
    }

    /// Fills the rest of a packet with records.
    pub fn write_records(
        &mut self,
        seat: Seat,
        round: Round,
        packet: PacketNumber,
        link: &mut Link,
        out: &mut BitWriter,
    ) {
        let source = Source { entities: &self.entities, versions: &mut self.versions, cache: &mut self.cache };
        outbox(&mut self.outboxes, seat).write_records(source, round, packet, link, out);
    }

    pub fn live_entities(&self) -> usize {
        self.live
    }

    pub fn live_versions(&self) -> usize {
        self.versions.live()
    }

    pub fn records_encoded(&self) -> u64 {
        self.cache.encoded
    }
}
