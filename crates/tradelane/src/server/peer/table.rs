//! The server's peers, by slot, by route and by client id.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::outbox::Outbox;
use super::{Endpoint, Peer, Route};
use crate::base::{ClientId, ClientSlot, Hertz, Tick, Time};
use crate::codec::BitWriter;
use crate::link::{PacketNumber, TrafficCounters};
use crate::server::world::{Released, Watcher};

/// Few enough that their memory stays in the cache between two passes, and that a slow thread holds little up.
/// The engine's own tests have few clients.
const PEERS_PER_BATCH: usize = if cfg!(test) { 2 } else { 24 };

/// Every connection, whether it is joining, playing or closing.
#[derive(Default)]
pub(crate) struct Peers {
    slots: Vec<Option<Peer>>,
    by_route: FxHashMap<Route, ClientSlot>,
    /// The peers that are in the game.
    pub players: BTreeMap<ClientId, ClientSlot>,
    opened: u64,
    /// The traffic sent to, and received from, closed connections.
    gone: [TrafficCounters; 2],
}

fn add_traffic([sent, received]: &mut [TrafficCounters; 2], peer: &Peer) {
    sent.add_all(&peer.link.counted_out);
    received.add_all(&peer.link.counted_in);
}

impl Peers {
    pub fn open(&mut self, endpoint: Endpoint, send_rate: Hertz, now: Time) {
        let vacant = self.slots.iter().position(Option::is_none).unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() - 1
        });
        let slot = ClientSlot(vacant as u32);
        self.opened += 1;
        self.by_route.insert(endpoint.route, slot);
        self.slots[vacant] = Some(Peer::new(ClientId(self.opened), slot, endpoint, send_rate, now));
    }

    pub fn remove(&mut self, slot: ClientSlot) -> Option<Peer> {
        self.slots[slot.index()].take().inspect(|peer| {
            self.by_route.remove(&peer.endpoint.route);
            add_traffic(&mut self.gone, peer);
        })
    }

    pub fn len(&self) -> usize {
        self.by_route.len()
    }

    /// Every slot, whether taken or vacant. The iterator does not borrow the table.
    pub fn slots(&self) -> impl Iterator<Item = ClientSlot> + use<> {
        (0..self.slots.len() as u32).map(ClientSlot)
    }

    /// The traffic sent and received, over every connection that there has been.
    pub fn traffic(&self) -> [TrafficCounters; 2] {
        let mut total = self.gone.clone();
        self.iter().for_each(|peer| add_traffic(&mut total, peer));
        total
    }

    pub fn slot_at(&self, route: Route) -> Option<ClientSlot> {
        self.by_route.get(&route).copied()
    }

    #[inline]
    pub fn get(&self, slot: ClientSlot) -> Option<&Peer> {
        self.slots[slot.index()].as_ref()
    }

    pub fn get_mut(&mut self, slot: ClientSlot) -> Option<&mut Peer> {
        self.slots[slot.index()].as_mut()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Peer> {
        self.slots.iter().flatten()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Peer> {
        self.slots.iter_mut().flatten()
    }

    pub fn player(&self, client: ClientId) -> Option<&Peer> {
        self.get(*self.players.get(&client)?)
    }

    /// The slots in order, in batches that are each worth handing to a thread.
    pub fn batches(&mut self) -> impl DoubleEndedIterator<Item = PeerBatch<'_>> {
        let batch = |(number, slots)| PeerBatch { slots, first: number * PEERS_PER_BATCH };
        self.slots.chunks_mut(PEERS_PER_BATCH).enumerate().map(batch)
    }

    /// Prefetches what the sends to the next slots will touch.
    pub fn prefetch_after(&mut self, slot: ClientSlot) {
        PeerBatch { slots: &mut self.slots, first: 0 }.prefetch_after(slot.index());
    }

    pub fn player_mut(&mut self, client: ClientId) -> Option<&mut Peer> {
        self.get_mut(*self.players.get(&client)?)
    }

    /// In the order of their slots.
    pub fn players_mut(&mut self) -> impl Iterator<Item = &mut Peer> {
        self.iter_mut().filter(|peer| peer.is_playing())
    }

    pub fn slot_count(&self) -> usize {
        self.slots.len()
    }

    /// Marks an entity dirty for each of some watchers.
    #[inline(always)]
    pub fn mark_each(&mut self, watchers: impl Iterator<Item = Watcher>) {
        // With a slice, the pointer and length are not loaded again for each watcher.
        let slots = self.slots.as_mut_slice();
        for watcher in watchers {
            slots[watcher.slot().index()].as_mut().expect("only players watch entities").outbox.mark(watcher.alias);
        }
    }

    /// Tells each client of the entities that have left its view. `message` is scratch space.
    pub fn queue_departures(&mut self, tick: Tick, message: &mut BitWriter) {
        for peer in self.iter_mut().filter(|peer| peer.outbox.has_departures_to_queue()) {
            peer.outbox.queue_departures(tick, &mut peer.link.ordered_out, message);
        }
    }
}

/// Consecutive slots, which one thread works through.
pub(crate) struct PeerBatch<'a> {
    slots: &'a mut [Option<Peer>],
    /// The number of the first slot.
    first: usize,
}

impl PeerBatch<'_> {
    #[inline]
    fn after(&self, place: usize, ahead: usize) -> Option<&Peer> {
        self.slots.get(place + ahead)?.as_ref()
    }

    /// Prefetches what the sends to the next slots will touch. Each stage has the addresses for the next.
    fn prefetch_after(&self, place: usize) {
        self.after(place, 3).inspect(|peer| peer.prefetch_fields());
        if let Some(peer) = self.after(place, 2) {
            peer.link.prefetch();
            peer.link.counted_out.prefetch();
            peer.outbox.prefetch_for_writing();
        }
        self.after(place, 1).inspect(|peer| peer.outbox.prefetch_blank_record_list());
    }

    pub fn write_each(self, mut write: impl FnMut(&mut Peer)) {
        (0..3).for_each(|place| _ = self.after(place, 0).inspect(|peer| peer.prefetch_fields()));
        for place in 0..self.slots.len() {
            self.prefetch_after(place);
            self.slots[place].iter_mut().for_each(&mut write);
        }
    }

    /// Calls `read` for each peer that `has_packets`, and then applies the acks that it has read.
    pub fn read_each(
        self,
        released: &mut Released,
        has_packets: impl Fn(ClientSlot) -> bool,
        mut read: impl FnMut(&mut Peer),
    ) {
        let places = (0..self.slots.len()).filter(|place| has_packets(ClientSlot((self.first + place) as u32)));
        let places: SmallVec<[usize; PEERS_PER_BATCH]> = places.collect();
        // The stages of a pipeline, each of which prefetches the addresses for the next. A peer enters one on each step.
        for step in 0..places.len() + 6 {
            let at = |stage: usize| places.get(step.checked_sub(stage)?).copied();
            let peer_at = |stage| self.slots[at(stage)?].as_ref();
            peer_at(0).inspect(|peer| peer.prefetch_fields());
            if let Some(peer) = peer_at(2) {
                peer.link.prefetch();
                peer.link.counted_in.prefetch();
                peer.inputs.prefetch();
                peer.outbox.prefetch_for_acks();
            }
            first_fate(peer_at(4)).inspect(|&(outbox, packet)| outbox.prefetch_carried(packet));
            first_fate(peer_at(5)).inspect(|&(outbox, packet)| outbox.prefetch_states(packet));
            at(3).and_then(|place| self.slots[place].as_mut()).map(&mut read);
            at(6).and_then(|place| self.slots[place].as_mut()).into_iter().for_each(|peer| peer.apply_fates(released));
        }
    }
}

#[inline]
fn first_fate(peer: Option<&Peer>) -> Option<(&Outbox, PacketNumber)> {
    Some((&peer?.outbox, peer?.link.fates.first()?.0))
}

impl std::ops::Index<ClientSlot> for Peers {
    type Output = Peer;

    #[inline]
    fn index(&self, slot: ClientSlot) -> &Peer {
        self.get(slot).expect("a client's slot is used only while it holds a peer")
    }
}

impl std::ops::IndexMut<ClientSlot> for Peers {
    #[inline]
    fn index_mut(&mut self, slot: ClientSlot) -> &mut Peer {
        self.slots[slot.index()].as_mut().expect("a client's slot is used only while it holds a peer")
    }
}
