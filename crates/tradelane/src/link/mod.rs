//! One connection's packets: numbers, acks, the ordered lane, timing and byte counts.

mod clock;
mod control;
mod farewell;
mod header;
mod message;
mod ordered;
mod packet_log;
mod reason;
mod received;
mod sent;
mod traffic;

use std::time::Duration;

pub(crate) use clock::Clock;
pub(crate) use control::Control;
pub use control::PROTOCOL_VERSION;
pub(crate) use farewell::{Farewell, FarewellStep};
pub(crate) use header::{REPORT_EVERY, ServerHeader, read_report, read_tick, write_report, write_tick};
pub(crate) use message::{Handshake, MessageKind, Rates, ReceivedValue, ValueMessage};
use ordered::OrderedReceiver;
pub(crate) use ordered::{Delivery, OrderedSender, Receipt};
pub(crate) use packet_log::PacketLog;
pub(crate) use reason::Ending;
pub use reason::{Disconnect, Mismatch, Refusal};
use received::ReceivedPackets;
use sent::SentPackets;
pub(crate) use sent::{AckSample, Fate};
pub(crate) use traffic::Counters;
pub use traffic::{Bits, Flow, Lane, LinkStats, Traffic, TypeFlow};

use crate::limits::MAX_DATAGRAM_BYTES;
use crate::schema::Schema;
use crate::time::Time;
use crate::wire::{BitReader, BitWriter, Malformed};

pub(crate) const MAX_DATAGRAM_BITS: usize = MAX_DATAGRAM_BYTES * 8;

/// Counts a sender's packets from zero. Only the low [`COUNTER_BITS`] travel.
pub(crate) type PacketNumber = u64;

/// The width on the wire of packet numbers, fragment numbers and ticks.
const COUNTER_BITS: u32 = 16;

/// The number nearest to `near` that ends in the 16 bits `low`, if it is not negative.
fn expand(low: u64, near: u64) -> Option<u64> {
    near.checked_add_signed(i64::from((low as u16).wrapping_sub(near as u16) as i16))
}

/// The start of a packet that has not been seen before.
pub(crate) struct Arrival {
    pub number: PacketNumber,
    pub ack: Option<AckSample>,
}

/// Writing a packet is `start_packet`, the sender's own header, `write_ordered`, the latest lane
/// and `finish_packet`. Reading mirrors that, and ends with `accept` if all was decoded and kept.
pub(crate) struct Link {
    sent: SentPackets,
    received: ReceivedPackets,
    pub outgoing: OrderedSender,
    incoming: OrderedReceiver,
    /// What became of sent packets, for the latest lane to drain.
    pub fates: Vec<(PacketNumber, Fate)>,
    pub counted_out: Counters,
    pub counted_in: Counters,
    /// When the peer last showed that packets cross both ways.
    last_ack_at: Time,
}

impl Link {
    pub fn new(now: Time, max_incoming_message_bytes: usize) -> Self {
        Self {
            sent: SentPackets::default(),
            received: ReceivedPackets::default(),
            outgoing: OrderedSender::default(),
            incoming: OrderedReceiver::new(max_incoming_message_bytes),
            fates: Vec::new(),
            counted_out: Counters::default(),
            counted_in: Counters::default(),
            last_ack_at: now,
        }
    }

    pub fn silence(&self, now: Time) -> Duration {
        now.since(self.last_ack_at)
    }

    pub fn restart_silence(&mut self, now: Time) {
        self.last_ack_at = now;
    }

    /// The share of recent packets from this side that were not acked.
    pub fn loss(&self) -> f32 {
        self.sent.loss()
    }

    /// Judges which packets are lost, ahead of the packets of one send.
    pub fn start_round(&mut self, now: Time) {
        let known = self.fates.len();
        self.sent.expire(now, &mut self.fates);
        self.fates[known..].iter().for_each(|&(number, fate)| self.outgoing.on_fate(number, fate));
        self.outgoing.start_round(now);
    }

    /// Whether a round may have more than one packet.
    pub fn may_burst(&self) -> bool {
        self.sent.may_burst()
    }

    pub fn start_packet(&mut self, now: Time, out: &mut BitWriter) -> PacketNumber {
        let number = self.sent.push(now);
        out.clear();
        out.write_flag(false);
        out.write(number, COUNTER_BITS);
        self.received.write_acks(now, number, out);
        number
    }

    /// Writes fragments for as long as the packet stays within `until_bits`.
    pub fn write_ordered(&mut self, number: PacketNumber, until_bits: usize, out: &mut BitWriter) {
        let start = out.len_bits();
        self.outgoing.write(number, until_bits, out);
        self.counted_out.add_lane(Lane::Ordered, out.len_bits() - start);
        out.write_flag(false);
    }

    pub fn finish_packet<'a>(&mut self, out: &'a mut BitWriter) -> &'a [u8] {
        let datagram = out.finish();
        self.counted_out.add_datagram(datagram);
        datagram
    }

    /// Reads a packet's number and acks. `None` for a duplicate, or one that is far too late.
    pub fn read_start(&mut self, arrived: Time, input: &mut BitReader) -> Result<Option<Arrival>, Malformed> {
        input.read_flag()?;
        let Some(number) = self.received.fresh_number(input.read(COUNTER_BITS)?) else { return Ok(None) };
        let known = self.fates.len();
        let ack = self.sent.read_acks(arrived, input, &mut self.fates)?;
        self.fates[known..].iter().for_each(|&(number, fate)| self.outgoing.on_fate(number, fate));
        if let Some(newest) = self.fates[known..].iter().map(|&(number, _)| number).max() {
            self.received.on_acks_delivered(newest);
            self.last_ack_at = self.last_ack_at.max(arrived);
        }
        Ok(Some(Arrival { number, ack }))
    }

    pub fn read_ordered(&mut self, input: &mut BitReader) -> Result<(), Malformed> {
        let start = input.position_bits();
        self.incoming.read(input)?;
        self.counted_in.add_lane(Lane::Ordered, input.position_bits() - start - 1);
        Ok(())
    }

    pub fn next_message(&mut self) -> Result<Option<Vec<u8>>, Malformed> {
        self.incoming.next_message()
    }

    /// Promises the peer that everything in the packet was decoded and kept.
    pub fn accept(&mut self, number: PacketNumber, arrived: Time) {
        self.received.insert(number, arrived);
    }

    pub fn stats(&self) -> LinkStats {
        LinkStats {
            round_trip: self.sent.round_trip(),
            loss_out: self.sent.loss(),
            loss_in: self.received.loss(),
            bytes_out: self.counted_out.bytes,
            bytes_in: self.counted_in.bytes,
        }
    }

    pub fn traffic(&self, schema: &Schema) -> Traffic {
        Traffic { sent: self.counted_out.flow(schema), received: self.counted_in.flow(schema) }
    }
}
