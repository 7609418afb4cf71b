//! A frame's packets, gathered so that they can be read client by client, and on several threads.

use std::ops::Range;

use super::peer::{PacketOutcome, PacketReader, PeerBatch};
use super::world::Released;
use crate::base::{ClientSlot, Time};
use crate::messages::Ending;

/// Beyond this many packets the inbox is read at once, which bounds its memory.
const MAX_PACKETS: usize = 8192;

struct Packet {
    slot: ClientSlot,
    arrived: Time,
    bytes: Range<usize>,
    /// The place of the same client's next packet.
    next: Option<u32>,
}

/// Packets in the order that they arrived.
#[derive(Default)]
pub(crate) struct Inbox {
    packets: Vec<Packet>,
    bytes: Vec<u8>,
    /// By slot, the places of the client's first and last packets.
    ends: Vec<Option<[u32; 2]>>,
}

/// A packet that the calling thread must finish: its place, and its outcome unless it is still to be read.
pub(crate) type Unfinished = (u32, Option<Result<PacketOutcome, Ending>>);

/// What each thread that reads packets works with. It is aligned so that no two threads share a cache line.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct ReadState {
    pub scratch: [Vec<i64>; 3],
    pub unfinished: Vec<Unfinished>,
    /// The versions that acks have released, whose reference counts are still to be lowered.
    pub released: Released,
}

impl Inbox {
    pub fn add(&mut self, slot: ClientSlot, packet: &[u8], arrived: Time) {
        let (place, start) = (self.packets.len() as u32, self.bytes.len());
        self.bytes.extend_from_slice(packet);
        self.packets.push(Packet { slot, arrived, bytes: start..self.bytes.len(), next: None });
        self.ends.resize(self.ends.len().max(slot.index() + 1), None);
        let [_, last] = self.ends[slot.index()].get_or_insert([place; 2]);
        if *last != place {
            self.packets[std::mem::replace(last, place) as usize].next = Some(place);
        }
    }

    pub fn len(&self) -> usize {
        self.packets.len()
    }

    pub fn is_full(&self) -> bool {
        self.packets.len() >= MAX_PACKETS
    }

    pub fn has_packets_of(&self, slot: ClientSlot) -> bool {
        self.places_of(slot).next().is_some()
    }

    fn places_of(&self, slot: ClientSlot) -> impl Iterator<Item = u32> {
        let first = self.ends.get(slot.index()).copied().flatten().map(|[first, _]| first);
        std::iter::successors(first, |&place| self.packets[place as usize].next)
    }

    /// A packet's sender, its bytes and when it arrived.
    pub fn get(&self, place: u32) -> (ClientSlot, &[u8], Time) {
        let Packet { slot, arrived, bytes, .. } = &self.packets[place as usize];
        (*slot, &self.bytes[bytes.clone()], *arrived)
    }

    /// Reads each client's packets up to the first that needs the whole server, and applies their acks.
    pub fn read(
        &self,
        batch: PeerBatch,
        reader: &mut PacketReader,
        (unfinished, released): (&mut Vec<Unfinished>, &mut Released),
    ) {
        batch.read_each(
            released,
            |slot| self.has_packets_of(slot),
            |peer| {
                let mut places = self.places_of(peer.slot);
                let stopped = places.by_ref().find_map(|place| {
                    let (_, packet, arrived) = self.get(place);
                    let outcome = reader.read(peer, packet, arrived);
                    (!matches!(outcome, Ok(PacketOutcome::Nothing))).then_some((place, Some(outcome)))
                });
                unfinished.extend(stopped.into_iter().chain(places.map(|place| (place, None))));
            },
        );
    }

    pub fn clear(&mut self) {
        self.packets.drain(..).for_each(|packet| self.ends[packet.slot.index()] = None);
        self.bytes.clear();
    }
}
