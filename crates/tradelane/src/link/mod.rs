//! One connection's packets: numbers, acks, reliable channels, congestion control and clock synchronisation.
//!
//! Messages are opaque bytes here. `crate::messages` says what they mean.

mod bulk;
mod clock_sync;
mod congestion;
mod header;
mod loss_bursts;
mod ordered;
mod packet_log;
mod rates;
mod received;
mod round_trip;
mod sent;
mod traffic;
mod unreliable;

use std::time::Duration;

pub use bulk::{BulkId, BulkProgress, BulkTag, Priority};
pub(crate) use bulk::{BulkReceiver, BulkSender};
pub(crate) use clock_sync::ClockSync;
use congestion::{KEEPALIVE_BYTES, Rounds};
pub(crate) use header::{
    ClientClock, InputReport, REPORT_EVERY, ServerHeader, read_report, read_tick, write_report, write_tick,
};
use loss_bursts::Loss;
use ordered::{BULK_WINDOW, FRAGMENT_WINDOW, OrderedReceiver};
pub(crate) use ordered::{Delivery, Message, OrderedSender, Receipt};
pub(crate) use packet_log::PacketLog;
pub(crate) use rates::{PerSecond, Rates};
use received::ReceivedPackets;
pub(crate) use sent::Fate;
use sent::{AckSample, SentPackets};
pub(crate) use traffic::TrafficCounters;
pub use traffic::{Bits, Flow, Lane, LinkStats, Traffic, TypeFlow};
pub(crate) use unreliable::UnreliableMessages;
use unreliable::UnreliableQueue;

use crate::base::{Bandwidth, MAX_FLUSH, PathKind, PathProperties, Time, prefetch};
use crate::codec::{BitReader, BitWriter, Malformed};
use crate::schema::Schema;

/// How much of its small messages each channel may repeat in a round, before any is known to be lost.
fn repeated_bytes_per_round(kind: PathKind) -> usize {
    match kind {
        PathKind::Plain => 256,
        // At 50% loss a browser lets 60 B packets through at once, and holds 150 B ones for some hundreds of milliseconds.
        PathKind::CongestionControlled => 32,
        PathKind::Reliable => 0,
    }
}

const NOTABLE_LOSS: f32 = 0.02;

/// Counts a sender's packets from zero. Only the low [`COUNTER_BITS`] travel.
pub(crate) type PacketNumber = u64;

/// The width on the wire of packet numbers, fragment numbers and ticks.
const COUNTER_BITS: u32 = 16;

/// The number nearest to `near` that ends in the 16 bits `low`, if it is not negative.
fn expand(low: u64, near: u64) -> Option<u64> {
    near.checked_add_signed(i64::from((low as u16).wrapping_sub(near as u16) as i16))
}

/// A stream of messages that arrive once and in order. No channel waits for another's messages.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Channel {
    Ordered = 0,
    /// A client's actions, and early copies of their verdicts.
    Actions = 1,
    Bulk = 2,
}

impl Channel {
    fn lane(self) -> Lane {
        if self == Self::Bulk { Lane::Bulk } else { Lane::Ordered }
    }
}

/// The start of a packet that has not been seen before.
pub(crate) struct Arrival {
    pub number: PacketNumber,
    ack: Option<AckSample>,
}

/// One side of a connection: its packet numbers, acks and channels.
///
/// To write a packet, call `start_packet`, write the sender's own header and the lanes, and call `finish_packet`.
/// Reading goes in the same order, and ends with `accept` if everything was decoded and kept.
pub(crate) struct Link {
    pub path: PathProperties,
    sent: SentPackets,
    received: ReceivedPackets,
    pub ordered_out: OrderedSender,
    pub actions_out: OrderedSender,
    pub bulk_out: OrderedSender,
    /// By channel.
    incoming: [OrderedReceiver; 3],
    pub unreliable: UnreliableQueue,
    /// The bytes sent so far, including the transport's overhead.
    pub wire_bytes: u64,
    /// The bulk channel's bits in the packet that is being written.
    bulk_bits: usize,
    /// The acks and losses of sent packets, for the sender of records or inputs to drain.
    pub fates: Vec<(PacketNumber, Fate)>,
    pub counted_out: TrafficCounters,
    pub counted_in: TrafficCounters,
    /// When the peer last showed that packets cross both ways.
    last_ack_at: Time,
    /// When the peer first said that it is about to close.
    peer_flushing_since: Option<Time>,
}

impl Link {
    pub fn new(now: Time, path: PathProperties, max_incoming_message_bytes: usize) -> Self {
        Self {
            path,
            sent: SentPackets::new(now),
            received: ReceivedPackets::default(),
            ordered_out: OrderedSender::new(FRAGMENT_WINDOW),
            actions_out: OrderedSender::new(FRAGMENT_WINDOW),
            bulk_out: OrderedSender::new(BULK_WINDOW),
            incoming: [
                OrderedReceiver::new(max_incoming_message_bytes, FRAGMENT_WINDOW),
                OrderedReceiver::new(max_incoming_message_bytes, FRAGMENT_WINDOW),
                OrderedReceiver::new(BulkReceiver::MAX_MESSAGE_BYTES, BULK_WINDOW),
            ],

            unreliable: Default::default(),

            wire_bytes: 0,
            bulk_bits: 0,
            fates: Vec::new(),
            counted_out: TrafficCounters::default(),
            counted_in: TrafficCounters::default(),
            last_ack_at: now,
            peer_flushing_since: None,
        }
    }

    /// Prefetches the buffers that every packet touches, so that their cache misses overlap.
    pub fn prefetch(&self) {
        self.sent.prefetch();
        self.received.prefetch();
        self.ordered_out.prefetch();
        prefetch::end(&self.fates);
    }

    pub fn silence(&self, now: Time) -> Duration {
        now.since(self.last_ack_at)
    }

    pub fn restart_silence(&mut self, now: Time) {
        self.last_ack_at = now;
    }

    /// A peer that is delivering its last messages acks nothing, and must not time out for that.
    pub fn on_peer_flushing(&mut self, now: Time) {
        if now.since(*self.peer_flushing_since.get_or_insert(now)) <= MAX_FLUSH {
            self.last_ack_at = self.last_ack_at.max(now);
        }
    }

    /// The loss of outgoing packets, and of incoming ones.
    pub fn losses(&self) -> [Loss; 2] {
        [self.sent.loss_bursts.with_share(self.sent.loss()), self.received.loss_bursts.with_share(self.received.loss())]
    }

    /// A round trip that hardly any packet exceeds.
    pub fn worst_round_trip(&self) -> Duration {
        self.sent.round_trip.worst()
    }

    /// Judges which packets are lost, ahead of the packets of one send. `interval` is the time between sends.
    pub fn start_round(&mut self, now: Time, interval: Duration, most_packets: usize) {
        let packet_bytes = self.path.max_datagram_bytes + self.path.overhead_bytes.unwrap_or(0);
        let (known, most_bytes) = (self.fates.len(), (most_packets * packet_bytes) as f64);
        self.sent.start_round(now, Rounds { interval, most_bytes }, &mut self.fates);
        self.report_fates_to_channels(known);
        let repeated_bytes = if self.is_jammed() { 0 } else { repeated_bytes_per_round(self.path.kind) };
        for sender in [&mut self.ordered_out, &mut self.actions_out, &mut self.bulk_out] {
            sender.start_round(now, repeated_bytes);
        }
    }

    /// Whether packets are queueing for so long that any redundant send would add to the congestion.
    pub fn is_jammed(&self) -> bool {
        self.sent.congestion.is_jammed()
    }

    /// Whether the path is a stream that has stopped, behind which anything sent now would wait and grow stale.
    pub fn is_stalled(&self) -> bool {
        self.path.kind == PathKind::Reliable && self.sent.congestion.are_acks_overdue()
    }

    /// Whether many packets are lost. A link that loses them all brings no acks to say so.
    pub fn is_losing_packets(&self) -> bool {
        self.sent.loss() > NOTABLE_LOSS || self.sent.congestion.are_acks_overdue()
    }

    pub fn max_datagram_bits(&self) -> usize {
        self.path.max_datagram_bytes * 8
    }

    fn report_fates_to_channels(&mut self, from: usize) {
        for &(number, fate) in &self.fates[from..] {
            self.ordered_out.on_fate(number, fate);
            self.actions_out.on_fate(number, fate);
            self.bulk_out.on_fate(number, fate);
        }
    }

    /// The congestion controller's estimate of the link's rate, in wire bytes a second.
    pub fn bytes_per_s(&self) -> f64 {
        self.sent.congestion.rate()
    }

    /// The wire bytes that congestion control allows in this round.
    pub fn allowance(&self) -> f64 {
        // A peer that is delivering its last messages sends no acks, but needs them in every round.
        self.sent.congestion.allowance().max(self.peer_flushing_since.map_or(0.0, |_| KEEPALIVE_BYTES))
    }

    /// Says that a round has left states unsent.
    pub fn note_states_left(&mut self) {
        self.sent.congestion.on_states_left();
    }

    /// Says that more would have been sent with a larger allowance.
    pub fn note_limited(&mut self) {
        self.sent.congestion.on_limited();
    }

    /// The game's events, writes and actions that are not known to have arrived.
    pub fn undelivered_game_messages(&self) -> usize {
        self.ordered_out.undelivered_game_messages() + self.actions_out.undelivered_game_messages()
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

    /// Writes a channel's part of a packet, and returns the bits that it took.
    pub fn write_fragments(
        &mut self,
        channel: Channel,
        number: PacketNumber,
        allowed_bits: usize,
        until_bits: usize,
        out: &mut BitWriter,
    ) -> usize {
        let sender = match channel {
            Channel::Ordered => &mut self.ordered_out,
            Channel::Actions => &mut self.actions_out,
            Channel::Bulk => &mut self.bulk_out,
        };
        let start = out.len_bits();
        sender.write(number, allowed_bits, until_bits, out);
        let bits = out.len_bits() - start;
        self.counted_out.add_lane(channel.lane(), bits);
        self.bulk_bits += if channel == Channel::Bulk { bits } else { 0 };
        out.write_flag(false);
        bits
    }

    /// Most packets have neither actions nor bulk, and one flag says so. Returns whether this packet has those two channels.
    pub fn write_side_channels_flag(&mut self, out: &mut BitWriter) -> bool {
        out.write_flag(self.actions_out.has_due() || self.bulk_out.has_due())
    }

    pub fn write_unreliable(&mut self, until_bits: usize, out: &mut BitWriter) {
        let start = out.len_bits();
        self.unreliable.write(until_bits, out);
        self.counted_out.add_lane(Lane::Latest, out.len_bits() - start);
        out.write_flag(false);
    }

    pub fn finish_packet<'a>(&mut self, out: &'a mut BitWriter) -> &'a [u8] {
        let (datagram, overhead_bytes) = (out.finish(), self.path.overhead_bytes.unwrap_or(0));
        self.counted_out.add_datagram(datagram);
        let bulk_share = std::mem::take(&mut self.bulk_bits) as f64 / (datagram.len() * 8) as f64;
        self.sent.set_last_size(datagram.len() + overhead_bytes, bulk_share);
        self.wire_bytes += (datagram.len() + overhead_bytes) as u64;
        datagram
    }

    /// Reads a packet's number and acks. `None` for a duplicate, or one that is far too late.
    pub fn read_start(&mut self, arrived: Time, input: &mut BitReader) -> Result<Option<Arrival>, Malformed> {
        input.read_flag()?;
        let Some(number) = self.received.fresh_number(input.read(COUNTER_BITS)?) else { return Ok(None) };
        self.received.mark_seen(number);
        let (known, acked_end) = (self.fates.len(), self.sent.acked_end());
        let ack = self.sent.read_acks(arrived, input, &mut self.fates)?;
        self.report_fates_to_channels(known);
        let highest = (self.sent.acked_end() > acked_end).then(|| self.sent.acked_end() - 1);
        if let Some(newest) = highest.or_else(|| self.fates[known..].iter().map(|&(number, _)| number).max()) {
            self.received.on_acks_delivered(newest);
            self.last_ack_at = self.last_ack_at.max(arrived);
        }
        Ok(Some(Arrival { number, ack }))
    }

    /// Says when a packet was sent, by the peer's clock. Congestion control then tells the two directions' queues apart.
    pub fn date_arrival(&mut self, arrival: &Arrival, sent_at: Time) {
        if arrival.ack.is_some() {
            self.sent.date_acks(sent_at);
        }
    }

    /// Reads everything between the sender's header and its records or inputs, and returns the unreliable events.
    pub fn read_channels(
        &mut self,
        input: &mut BitReader,
        unreliable: &mut UnreliableMessages,
    ) -> Result<(), Malformed> {
        let has_side_channels = input.read_flag()?;
        if has_side_channels {
            self.read_fragments(Channel::Actions, input)?;
        }
        self.read_fragments(Channel::Ordered, input)?;
        let start = input.position_bits();
        unreliable.read(input)?;
        self.counted_in.add_lane(Lane::Latest, input.position_bits() - start - 1);
        if has_side_channels {
            self.read_fragments(Channel::Bulk, input)?;
        }
        Ok(())
    }

    fn read_fragments(&mut self, channel: Channel, input: &mut BitReader) -> Result<(), Malformed> {
        let start = input.position_bits();
        self.incoming[channel as usize].read(input)?;
        self.counted_in.add_lane(channel.lane(), input.position_bits() - start - 1);
        Ok(())
    }

    /// Whether [`next_message`](Self::next_message) has anything to work on, on any channel.
    pub fn has_incoming_fragments(&self) -> bool {
        self.incoming.iter().any(OrderedReceiver::has_next_fragment)
    }

    pub fn next_message(&mut self, channel: Channel) -> Result<Option<Vec<u8>>, Malformed> {
        self.incoming[channel as usize].next_message()
    }

    /// Acks a packet, which promises the peer that everything in it was decoded and kept.
    pub fn accept(&mut self, number: PacketNumber, arrived: Time) {
        self.received.acknowledge(number, arrived);
    }

    pub fn stats(&self) -> LinkStats {
        LinkStats {
            round_trip: self.sent.round_trip.usual(),
            loss_out: self.sent.loss(),
            loss_in: self.received.loss(),
            bytes_out: self.counted_out.bytes,
            bytes_in: self.counted_in.bytes,
            allowed_out: Bandwidth::from_bytes_per_s(self.bytes_per_s() as u64),
            events_dropped: self.unreliable.dropped,
        }
    }

    pub fn traffic(&self, schema: &Schema) -> Traffic {
        Traffic { sent: self.counted_out.flow(schema), received: self.counted_in.flow(schema) }
    }
}
