//! Interleaving a round's packets, so that clients behind one bottleneck share it as under fair queueing.
//!
//! A round leaves as one burst, and a policer or a full queue drops the end of it. So packets are sorted by how many bytes
//! their client has had in the round (Demers, Keshav and Shenker, 1989). What is dropped is then what each client was sent
//! beyond an equal share. A client that slows down to that share loses nothing, whatever the others are sent.

use std::ops::Range;

use crate::base::{ClientSlot, Transport, USUAL_OVERHEAD_BYTES};
use crate::server::peer::Route;

/// The fractional parts of the golden ratio and of √2, in 32 bits. The multiples of each spread evenly over that range.
const ROUND_STRIDE: u32 = 0x9E37_79B9;
const SLOT_STRIDE: u32 = 0x6A09_E667;

struct QueuedPacket {
    /// A point within the packet, in wire bytes from the start of its client's round.
    tag: usize,
    slot: ClientSlot,
    route: Route,
    bytes: Range<usize>,
}

#[derive(Default)]
pub(crate) struct FairQueue {
    /// While no client is congested, the order does not matter, and packets are sent with no copy.
    is_contended: bool,
    packets: Vec<QueuedPacket>,
    bytes: Vec<u8>,
    /// The wire bytes that the client of the last packet has had in this round.
    client_bytes: usize,
    round: u32,
}

impl FairQueue {
    /// Sends a packet by the end of the round. All of a client's packets of one round must be given in a row.
    #[inline]
    pub fn send(&mut self, slot: ClientSlot, route: Route, datagram: &[u8], transports: &mut [Box<dyn Transport>]) {
        match self.is_contended {
            true => self.push(slot, route, datagram),
            false => transports[route.transport].send(route.peer, datagram),
        }
    }

    fn push(&mut self, slot: ClientSlot, route: Route, datagram: &[u8]) {
        let start = if self.packets.last().is_some_and(|last| last.slot == slot) { self.client_bytes } else { 0 };
        let wire_bytes = datagram.len() + USUAL_OVERHEAD_BYTES;
        self.client_bytes = start + wire_bytes;
        // A share can be less than a packet. If the tag were the packet's end, the client with the longest packet would lose
        // it in every round. So the point moves from round to round, which spreads the loss.
        let phase = self.round.wrapping_mul(ROUND_STRIDE).wrapping_add(slot.0.wrapping_mul(SLOT_STRIDE));
        let tag = start + ((wire_bytes as u64 * u64::from(phase)) >> u32::BITS) as usize;
        let bytes = self.bytes.len()..self.bytes.len() + datagram.len();
        self.bytes.extend_from_slice(datagram);
        self.packets.push(QueuedPacket { tag, slot, route, bytes });
    }

    /// Sends what is queued. Each client's packets keep their order. `is_contended` is for the next round.
    pub fn end_round(&mut self, is_contended: bool, transports: &mut [Box<dyn Transport>]) {
        self.packets.sort_unstable_by_key(|packet| (packet.tag, packet.slot));
        for QueuedPacket { route, bytes, .. } in self.packets.drain(..) {
            transports[route.transport].send(route.peer, &self.bytes[bytes]);
        }
        self.bytes.clear();
        (self.is_contended, self.round) = (is_contended, self.round.wrapping_add(1));
    }
}
