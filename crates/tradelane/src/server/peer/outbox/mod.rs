//! What one client has been sent of each entity that it sees, and what it still needs.
//!
//! `planning` picks a round's records, `writing` sends them, and `acks` moves the baselines.

mod acks;
mod planning;
mod prefetching;
mod record_packer;
mod replication_state;
mod writing;

use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use planning::Plan;
use replication_state::{Hold, Known, ReplicationState};

use crate::base::{BitSet, NetId, Tick};
use crate::codec::BitWriter;
use crate::link::{Channel, Delivery, Link, OrderedSender, PacketLog, PacketNumber, Receipt};
use crate::messages::{Alias, MAX_ALIASES, MessageKind, RecordHeads};
use crate::server::delta_cache::DeltaRequest;
use crate::server::world::{Released, VersionId, Versions, World};
use crate::value::View;

const DEPARTURES_PER_MESSAGE: usize = 4096;

struct PastRound {
    first_packet: PacketNumber,
    /// Whether the round's versions may become baselines.
    is_keyframe: bool,
}

/// One client's replication state: its aliases, baselines, dirty entities and records in flight.
#[derive(Default)]
pub(crate) struct Outbox {
    /// By alias.
    states: Vec<ReplicationState>,
    ids: Vec<NetId>,
    free: BitSet,
    /// The entities that the client sees as their owner, sorted.
    owned: SmallVec<[(NetId, Alias); 4]>,
    /// The entities that changed, or whose last record seems lost.
    dirty: BitSet,
    /// The entities that are dirty in every round until they are acked.
    repeating: BitSet,
    /// Whether the last round left records waiting, or had no room for any.
    pub is_behind: bool,
    /// Where writing stopped, so that rounds which are cut short do not always leave out the same entities.
    cursor: Alias,
    ranking: Vec<(f32, Alias)>,
    /// The tick of the last round.
    planned_at: Tick,
    /// The smoothed size of a record.
    usual_bits: Option<usize>,
    /// The records in each packet. Each holds a reference to its version.
    in_flight: PacketLog<(Alias, VersionId)>,
    large_in_flight: VecDeque<(Receipt, Alias, VersionId)>,
    large_waiting: VecDeque<Alias>,
    /// One more than the last packet that had records.
    next_packet: PacketNumber,
    /// The recent rounds, oldest first.
    rounds: VecDeque<PastRound>,
    /// Despawns that are not queued yet, each with whether the client keeps the entity. An alias goes from here to
    /// `tombstones`, and from there to `free` once the despawn is acked.
    departures: Vec<(Alias, bool)>,
    tombstones: VecDeque<(Receipt, Alias)>,
    /// How often each entity is in `departures` and `tombstones`. Until it is in neither, no packet may spawn it again.
    departing: FxHashMap<NetId, u32>,
    /// Whether the client has changed rooms in this round.
    pub defers_entries: bool,
    /// The message with the despawns from the client's previous rooms, until it is delivered.
    rooms_left_by: Option<Receipt>,
    /// This round's spawns that must wait for despawns. They move to `deferred` once those are queued.
    newly_deferred: Vec<Alias>,
    /// Spawns with the message that each waits for: on the ordered channel, and on the actions channel.
    deferred: [VecDeque<(Receipt, Alias)>; 2],
    pub is_out_of_aliases: bool,
    /// Replication states processed since the client joined.
    pub visits: u64,
}

impl Outbox {
    pub fn enter(&mut self, entity: NetId, view: View) -> Option<Alias> {
        let alias = self.free.first_from(0).unwrap_or(self.states.len() as Alias);
        self.is_out_of_aliases |= alias as usize == MAX_ALIASES;
        if self.is_out_of_aliases {
            return None;
        }
        let is_deferred = self.defers_entries || self.rooms_left_by.is_some() || self.departing.contains_key(&entity);
        let state = ReplicationState {
            view,
            known: Known::No,
            must_send: false,
            hold: if is_deferred { Hold::Messages } else { Hold::Nothing },
            baseline: None,
            first_valid_packet: self.next_packet.into(),
            last_sent_in: self.next_packet.into(),
        };
        match self.states.get_mut(alias as usize) {
            Some(vacant) => (*vacant, self.ids[alias as usize]) = (state, entity),
            None => {
                self.states.push(state);
                self.ids.push(entity);
            }
        }
        self.newly_deferred.extend(is_deferred.then_some(alias));
        self.free.remove(alias);
        if view == View::Owner {
            self.set_owned(alias, true);
        }
        self.dirty.insert(alias);
        Some(alias)
    }

    pub fn change_view(&mut self, alias: Alias, view: View, versions: &mut Versions) {
        self.drop_baseline(alias, versions).view = view;
        self.set_owned(alias, view == View::Owner);
        self.dirty.insert(alias);
    }

    fn set_owned(&mut self, alias: Alias, is_owned: bool) {
        let entry = (self.ids[alias as usize], alias);
        match (self.owned.binary_search(&entry), is_owned) {
            (Err(place), true) => self.owned.insert(place, entry),
            (Ok(place), false) => _ = self.owned.remove(place),
            _ => {}
        }
    }

    pub fn depart(&mut self, alias: Alias, is_kept: bool, versions: &mut Versions) {
        self.dirty.remove(alias);
        self.repeating.remove(alias);
        self.set_owned(alias, false);
        let state = self.drop_baseline(alias, versions);
        state.hold = Hold::Nothing;
        if state.known != Known::No {
            self.departures.push((alias, is_kept));
            *self.departing.entry(self.ids[alias as usize]).or_default() += 1;
        } else {
            self.free.insert(alias);
        }
    }

    fn drop_baseline(&mut self, alias: Alias, versions: &mut Versions) -> &mut ReplicationState {
        let state = &mut self.states[alias as usize];
        versions.release(state.baseline.take());
        state.first_valid_packet = self.next_packet.into();
        if state.hold == Hold::LargeRecord {
            state.hold = Hold::Nothing;
            self.large_waiting.retain(|&waiting| waiting != alias);
            let place = self.large_in_flight.iter().position(|&(_, other, _)| other == alias);
            versions.release(place.and_then(|place| self.large_in_flight.remove(place)).map(|(_, _, version)| version));
        }
        state
    }

    pub fn release_all(self, versions: &mut Versions) {
        self.states.iter().for_each(|state| versions.release(state.baseline));
        self.large_in_flight.iter().for_each(|&(_, _, version)| versions.release(version));
        self.in_flight.into_items().for_each(|(_, version)| versions.release(version));
    }

    #[inline]
    pub fn mark(&mut self, alias: Alias) {
        self.dirty.insert(alias);
    }

    pub fn mark_all(&mut self, aliases: Range<Alias>) {
        self.dirty.insert_all(aliases);
    }

    pub fn set_repeating(&mut self, alias: Alias, is_repeating: bool) {
        if is_repeating { self.repeating.insert(alias) } else { self.repeating.remove(alias) }
    }

    #[inline]
    pub fn baseline(&self, alias: Alias) -> Option<VersionId> {
        self.states[alias as usize].baseline
    }

    /// The entities that the client sees, and some that it no longer does.
    pub fn entities(&self) -> impl Iterator<Item = NetId> {
        self.ids.iter().copied()
    }

    /// Whether the client has the entity, or will have by the ordered lane's next message.
    pub fn is_known(&self, alias: Alias) -> bool {
        self.states[alias as usize].known == Known::Yes
    }

    /// Whether a record that is due is likely to go in this round.
    #[inline]
    pub fn is_likely_to_send(&self, alias: Alias) -> bool {
        !self.is_behind && self.states[alias as usize].hold == Hold::Nothing
    }

    /// The delta from the client's baseline to the entity's published version.
    #[inline]
    fn request(&self, alias: Alias, world: &World) -> DeltaRequest {
        let ReplicationState { view, baseline, .. } = self.states[alias as usize];
        DeltaRequest::of(&world.entities[self.ids[alias as usize].index as usize], view, baseline)
    }

    pub fn confirm(&mut self, owned: NetId) {
        let Ok(place) = self.owned.binary_search_by_key(&owned, |&(entity, _)| entity) else { return };
        let (_, alias) = self.owned[place];
        self.states[alias as usize].must_send = true;
        self.dirty.insert(alias);
    }

    pub fn hold_until(&mut self, (channel, receipt): (Channel, Receipt), alias: Alias) {
        let hold = &mut self.states[alias as usize].hold;
        if *hold == Hold::Nothing {
            *hold = Hold::Messages;
            self.deferred[channel as usize].push_back((receipt, alias));
        }
    }

    /// Makes baselines of the large records that the ordered lane has delivered.
    pub fn apply_large_record_acks(&mut self, lane: &OrderedSender, released: &mut Released) {
        while let Some((_, alias, version)) =
            self.large_in_flight.pop_front_if(|(receipt, ..)| lane.is_delivered(*receipt))
        {
            let state = &mut self.states[alias as usize];
            state.hold = Hold::Nothing;
            released.push(state.baseline.replace(version));
            self.dirty.insert(alias);
        }
    }

    /// Frees the aliases, and releases the spawns, that waited for messages which are now delivered.
    pub fn release_waiting(&mut self, link: &Link) {
        let lane = &link.ordered_out;
        while let Some((_, alias)) = self.tombstones.pop_front_if(|(receipt, _)| lane.is_delivered(*receipt)) {
            let entity = self.ids[alias as usize];
            if let Some(count @ 2..) = self.departing.remove(&entity) {
                self.departing.insert(entity, count - 1);
            }
            self.free.insert(alias);
        }
        self.rooms_left_by.take_if(|receipt| lane.is_delivered(*receipt));
        while let Some((_, alias)) = self
            .deferred
            .iter_mut()
            .zip([lane, &link.actions_out])
            .find_map(|(deferred, lane)| deferred.pop_front_if(|(receipt, _)| lane.is_delivered(*receipt)))
        {
            // The alias may belong to another entity by now, or the client may have changed rooms again.
            let (hold, entity) = (&mut self.states[alias as usize].hold, &self.ids[alias as usize]);
            if *hold == Hold::Messages && self.rooms_left_by.is_none() && !self.departing.contains_key(entity) {
                *hold = Hold::Nothing;
                self.dirty.insert(alias);
            } else if *hold == Hold::Messages {
                self.newly_deferred.push(alias);
            }
        }
    }

    #[inline]
    pub fn has_departures_to_queue(&self) -> bool {
        !self.departures.is_empty() || !self.newly_deferred.is_empty() || self.defers_entries
    }

    /// `message` is scratch space.
    pub fn queue_departures(&mut self, tick: Tick, lane: &mut OrderedSender, message: &mut BitWriter) {
        self.departures.sort_unstable();
        for departures in self.departures.chunks(DEPARTURES_PER_MESSAGE) {
            let mut heads = RecordHeads::default();
            MessageKind::Departures.restart_at(tick, message);
            for &(alias, is_kept) in departures {
                heads.write_alias(alias, message);
                message.write_flag(is_kept);
            }
            let receipt = lane.push(message.finish(), Delivery::Prompt);
            self.tombstones.extend(departures.iter().map(|&(alias, _)| (receipt, alias)));
        }
        self.departures.clear();
        let last = self.tombstones.back().map_or(Receipt::default(), |&(receipt, _)| receipt);
        if std::mem::take(&mut self.defers_entries) {
            self.rooms_left_by = Some(last);
        }
        self.newly_deferred.sort_unstable();
        self.newly_deferred.dedup();
        self.deferred[Channel::Ordered as usize].extend(self.newly_deferred.drain(..).map(|alias| (last, alias)));
    }
}
