//! Interest management: making each entity's watchers the clients that should see it.
//!
//! `rules` says who that is, and `ranges` finds who is near. Only the entities that have changed are visited, except when a
//! client joins, changes rooms or is filtered again.

mod filter;
mod ranges;
mod rules;

pub(crate) use filter::Filter;
pub use filter::Sighting;
use ranges::Ranges;
use rules::Observer;

use crate::base::{BitSet, ClientSlot};
use crate::schema::Schema;
use crate::server::delta_cache::Round;
use crate::server::lag_compensation::RewindHistory;
use crate::server::peer::{Peer, Peers};
use crate::server::world::{Chain, Changes, Entity, Watcher, World, WorldReader};
use crate::value::View;

/// The parts of the server that the end of a tick changes.
pub(crate) struct TickContext<'a> {
    pub world: &'a mut World,
    pub peers: &'a mut Peers,
    pub history: &'a mut RewindHistory,
    pub round: Round<'a>,
}

/// Decides which clients watch each entity.
pub(crate) struct Interest {
    ranges: Ranges,
    pub filters: Vec<Filter>,
    /// Entities with a draft that have gained a watcher. That watcher must not be sent the version from before it could
    /// see them.
    pub revealed: BitSet,
    /// New watchers that need an entity's ordered components whole, sorted.
    pub newcomers: Vec<(u32, ClientSlot)>,
    /// Scratch space: the clients being checked against an entity, and by slot whether each is among them.
    checked: Vec<ClientSlot>,
    is_checked: Vec<bool>,
    /// Pairs of an entity and a client that have been checked since the server began.
    visits: u64,
}

impl Interest {
    pub fn new(hysteresis: f64) -> Self {
        let (filters, revealed, newcomers, checked, is_checked) = Default::default();
        Self { ranges: Ranges::new(hysteresis), filters, revealed, newcomers, checked, is_checked, visits: 0 }
    }

    /// Applies the game's changes of owners, visibility, rooms and positions since the last call.
    pub fn update(&mut self, context: &mut TickContext) {
        context.world.orphan_what_the_despawned_own();
        context.world.detach_the_despawned();
        self.ranges.update(context.world, context.peers);
        self.is_checked.resize(context.peers.slot_count(), false);
        self.check_clients(context);
        self.check_entities(context);
        let World { entities, changes, .. } = context.world;
        changes.despawned.iter().for_each(|&index| entities[index as usize].listed.departed = true);
        self.newcomers.sort_unstable();
        self.newcomers.dedup();
    }

    /// The view in which a client should be sent an entity, if it may see it.
    pub fn view_due(&self, index: u32, peer: &Peer, world: &World, schema: &Schema) -> Option<View> {
        let components = &WorldReader { world, schema };
        let passes =
            |entity| self.filters.iter().all(|filter| filter(&Sighting { client: peer.id, entity, components }));
        world.chain(index).view_for(Observer { slot: peer.slot, rooms: &peer.interest.rooms, passes: &passes })
    }

    pub fn forget_entity(&mut self, entity: &Entity) {
        entity.audience.anchor.inspect(|&anchor| self.ranges.index.remove(entity.id.index, anchor));
    }

    pub fn forget_client(&mut self, slot: ClientSlot) {
        self.ranges.index.update_viewpoints(slot, &[], &[], true, drop);
        self.newcomers.retain(|&(_, newcomer)| newcomer != slot);
    }

    /// A measure of work: the entities, clients and distances processed since the server began.
    pub fn work(&self) -> u64 {
        self.visits + self.ranges.visits + self.ranges.index.distances_checked
    }

    /// One pass over the entities serves all the clients that need a full check, however many join at once.
    fn check_clients(&mut self, context: &mut TickContext) {
        let take_due = |peer: &mut Peer| std::mem::take(&mut peer.interest.needs_full_check).then_some(peer.slot);
        let due: Vec<_> = context.peers.players_mut().filter_map(take_due).collect();
        for index in 0..if due.is_empty() { 0 } else { context.world.entities.len() as u32 } {
            self.check_entity(index, due.iter().copied(), |slot| due.binary_search(slot).is_ok(), context);
        }
    }

    /// Checks the entities whose audiences may have changed, along with what they own or carry, and their parents.
    fn check_entities(&mut self, context: &mut TickContext) {
        let (world, mut next) = (&mut *context.world, 0);
        while let Some(&index) = world.changes.audiences.get(next) {
            world.note_below(index, Changes::note_audience);
            // An entity's owner must also see the entity's parent.
            if let Some(parent) = world.chain(index).parent().map(Chain::id) {
                world.changes.note_audience(&mut world.entities[parent.index as usize]);
            }
            next += 1;
        }
        // Sorted, as the order of changes would show in a client's aliases, and would leak what other clients do.
        world.changes.audiences.sort_unstable_by(|a, b| b.cmp(a));
        while let Some(index) = context.world.changes.audiences.pop() {
            context.world.entities[index as usize].listed.audience_changed = false;
            self.check_entity(index, context.peers.slots(), |_| true, context);
        }
    }

    /// Checks an entity against some clients. `clients` lists them, and `is_included` tests for membership of that list.
    fn check_entity(
        &mut self,
        index: u32,
        clients: impl Iterator<Item = ClientSlot>,
        is_included: impl Fn(&ClientSlot) -> bool,
        context: &mut TickContext,
    ) {
        let entity = &context.world.entities[index as usize];
        if !entity.is_present() || entity.listed.departed {
            return;
        }
        let mut checked = std::mem::take(&mut self.checked);
        for place in (0..entity.watchers.len()).rev() {
            let slot = context.world.entities[index as usize].watchers[place].slot();
            if is_included(&slot) {
                self.update_watcher(index, slot, Some(place), context);
                self.is_checked[slot.index()] = true;
                checked.push(slot);
            }
        }
        let (chain, watchers) = (context.world.chain(index), checked.len());
        let candidates = chain
            .may_be_public()
            .then_some(clients)
            .into_iter()
            .flatten()
            .chain(chain.candidates().filter(is_included));
        checked.extend(candidates.filter(|slot| !std::mem::replace(&mut self.is_checked[slot.index()], true)));
        checked[watchers..].iter().for_each(|&slot| self.update_watcher(index, slot, None, context));
        checked.drain(..).for_each(|slot| self.is_checked[slot.index()] = false);
        self.checked = checked;
    }

    /// Starts, changes or ends one client's watch of an entity. `place` is where the client is among its watchers.
    fn update_watcher(&mut self, index: u32, slot: ClientSlot, place: Option<usize>, context: &mut TickContext) {
        self.visits += 1;
        let Some(peer) = context.peers.get_mut(slot).filter(|peer| peer.is_playing()) else { return };
        let due = self.view_due(index, peer, context.world, context.round.schema);
        let World { entities, versions, changes, .. } = context.world;
        let entity = &mut entities[index as usize];
        if entity.is_interpolated && place.is_some() != due.is_some() {
            context.history.on_visibility_change(entity.id, slot, place.is_some());
        }
        let starts_afresh = match (place, due) {
            (Some(place), None) => {
                peer.outbox.depart(entity.watchers.remove(place).alias, false, versions);
                false
            }
            (Some(place), Some(view)) if entity.watchers[place].view() != view => {
                entity.watchers[place] = Watcher::new(slot, view, entity.watchers[place].alias);
                peer.outbox.change_view(entity.watchers[place].alias, view, versions);
                true
            }
            (None, Some(view)) => {
                let alias = peer.outbox.enter(entity.id, view);
                alias.inspect(|&alias| entity.add_watcher(Watcher::new(slot, view, alias))).is_some()
            }
            _ => false,
        };
        if due == Some(View::Owner) && !std::mem::replace(&mut entity.has_had_owner, true) && entity.has_split_views() {
            changes.drafted.insert(index);
        }
        if starts_afresh && changes.drafted.contains(index) {
            self.revealed.insert(index);
        }
        if starts_afresh && entity.side.is_some() {
            self.newcomers.push((index, slot));
        }
    }
}
