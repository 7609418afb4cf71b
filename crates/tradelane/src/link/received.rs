//! The packets that arrived, and the acks that say so.

use std::collections::VecDeque;

use super::header::write_delay;
use super::loss_bursts::LossBursts;
use super::{COUNTER_BITS, PacketNumber, expand};
use crate::base::{Time, prefetch};
use crate::codec::BitWriter;

/// Packets this far behind the newest are dropped, since duplicates could no longer be detected.
pub(super) const PACKET_WINDOW: u64 = 4096;
/// Acks past this many bits are left out, oldest first, and their packets count as lost.
const MAX_ACK_BITS: usize = 720;
/// An acked number is never ahead of the last one sent, so it needs one bit less than a number that may be ahead or behind.
pub(super) const ACK_BITS: u32 = COUNTER_BITS - 1;
pub(super) const RUN_ORDER: u32 = 1;
pub(super) const GAP_ORDER: u32 = 0;

/// Loss is measured over this many packets, leaving out the newest, which may yet be overtaken.
const LOSS_SAMPLE: u64 = 256;
const LOSS_LAG: u64 = 16;

/// A packet whose ack the peer is not known to have.
struct Unconfirmed {
    number: PacketNumber,
    /// The first outgoing packet that acked this one. Every later packet did too.
    first_acked_in: Option<PacketNumber>,
}

pub(super) struct ReceivedPackets {
    /// One more than the newest number.
    end: PacketNumber,
    /// A ring of bits for the [`PACKET_WINDOW`] numbers before `end`.
    seen: [u64; PACKET_WINDOW as usize / 64],
    /// Sorted by number.
    unconfirmed: VecDeque<Unconfirmed>,
    /// The packet that arrived last, and when. Timing the highest number instead would sample only packets that overtake.
    latest: (PacketNumber, Time),
    pub loss_bursts: LossBursts,
}

impl Default for ReceivedPackets {
    fn default() -> Self {
        Self {
            end: 0,
            seen: [0; _],
            unconfirmed: VecDeque::new(),
            latest: Default::default(),
            loss_bursts: LossBursts::default(),
        }
    }
}

fn ring_place(number: PacketNumber) -> (usize, u64) {
    ((number % PACKET_WINDOW / 64) as usize, 1 << (number % 64))
}

impl ReceivedPackets {
    pub fn prefetch(&self) {
        prefetch::ends(&self.unconfirmed);
        prefetch::item(&self.seen, ring_place(self.end).0);
    }

    fn has(&self, number: PacketNumber) -> bool {
        let (word, bit) = ring_place(number);
        number < self.end && self.seen[word] & bit != 0
    }

    pub fn fresh_number(&self, low: u64) -> Option<PacketNumber> {
        expand(low, self.end).filter(|&number| number + PACKET_WINDOW >= self.end && !self.has(number))
    }

    pub fn mark_seen(&mut self, number: PacketNumber) {
        for (word, bit) in (self.end.max(number.saturating_sub(PACKET_WINDOW))..number).map(ring_place) {
            self.seen[word] &= !bit;
        }
        let (word, bit) = ring_place(number);
        self.seen[word] |= bit;
        let judged = self.end.max(number.saturating_sub(LOSS_SAMPLE)).saturating_sub(LOSS_LAG);
        self.end = self.end.max(number + 1);
        (judged..self.end.saturating_sub(LOSS_LAG)).for_each(|passed| self.loss_bursts.add(!self.has(passed)));
    }

    pub fn acknowledge(&mut self, number: PacketNumber, arrived: Time) {
        let place = self.unconfirmed.partition_point(|packet| packet.number < number);
        self.unconfirmed.insert(place, Unconfirmed { number, first_acked_in: None });
        self.latest = (number, arrived);
        while self.unconfirmed.front().is_some_and(|oldest| oldest.number + PACKET_WINDOW < self.end) {
            self.unconfirmed.pop_front();
        }
    }

    /// Writes runs of packet numbers, newest first.
    pub fn write_acks(&mut self, now: Time, carrier: PacketNumber, out: &mut BitWriter) {
        out.write_flag(!self.unconfirmed.is_empty());
        let Some(newest) = self.unconfirmed.back() else { return };
        let until_bits = out.len_bits() + MAX_ACK_BITS;
        out.write(newest.number, ACK_BITS);
        out.write_varint(newest.number.saturating_sub(self.latest.0), 0);
        write_delay(now.since(self.latest.1), out);

        let packets = self.unconfirmed.make_contiguous();
        let mut left = packets.len();
        for run in packets.chunk_by(|older, newer| older.number + 1 == newer.number).rev() {
            if let Some(newer) = packets.get(left) {
                if out.len_bits() > until_bits {
                    break;
                }
                out.write_flag(true);
                out.write_varint(newer.number - run[run.len() - 1].number - 2, GAP_ORDER);
            }
            out.write_varint(run.len() as u64 - 1, RUN_ORDER);
            left -= run.len();
        }
        out.write_flag(false);
        self.unconfirmed.drain(..left);
        for packet in &mut self.unconfirmed {
            packet.first_acked_in.get_or_insert(carrier);
        }
    }

    /// Stops repeating the acks that were in our packet `carrier`, which the peer has received.
    pub fn on_acks_delivered(&mut self, carrier: PacketNumber) {
        self.unconfirmed.retain(|packet| packet.first_acked_in.is_none_or(|first| first > carrier));
    }

    pub fn loss(&self) -> f32 {
        let end = self.end.saturating_sub(LOSS_LAG);
        let sample = end.saturating_sub(LOSS_SAMPLE)..end;
        sample.clone().filter(|&number| !self.has(number)).count() as f32 / sample.count().max(1) as f32
    }
}
