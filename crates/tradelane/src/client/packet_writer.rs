//! Writing a client's packets.

use std::time::Duration;

use super::connection::{Connection, Phase};
use super::prediction::InputHistory;
use super::timing::Timing;
use crate::base::{Bandwidth, MAX_DATAGRAMS_PER_SEND, PathKind, PathProperties, Tick, Time, Transport};
use crate::codec::BitWriter;
use crate::link::{Channel, ClientClock, Delivery, Fate, Lane, Link, REPORT_EVERY, write_report};
use crate::messages::{Control, Handshake, PROTOCOL_VERSION};
use crate::schema::Schema;

/// How often to send until the server's clock is known.
const JOINING_INTERVAL: Duration = Duration::from_millis(30);
const USUAL_HEADER_BYTES: usize = 8;
/// The least credit for a round, so that events trickle on however slow the link is.
const LEAST_EARNED_BYTES: f64 = 16.0;
/// This much of a packet may be actions, whatever the credit.
const ACTION_BITS: usize = 128 * 8;
const MAX_PACKETS_PER_ROUND: usize = MAX_DATAGRAMS_PER_SEND / 2;

/// Paces and writes a client's packets.
#[derive(Default)]
pub(crate) struct ClientPacketWriter {
    /// The limit that the server was last asked for.
    downstream_asked: Option<Bandwidth>,
    /// The wire bytes that events and bulk may take now. It goes below zero after a large message.
    credit: f64,
    has_skipped_round: bool,
    /// When the last round was, and on which beat of the send rate.
    last_round: Option<(Time, Option<u64>)>,
    last_report_at: Time,
    packet: BitWriter,
}

/// What a client's packets have in them besides the connection's messages.
pub(crate) struct InputSource<'a> {
    pub inputs: &'a mut InputHistory,
    pub schema: &'a Schema,
    /// How often the prediction has been corrected, which is reported now and then.
    pub corrections: u64,
}

impl ClientPacketWriter {
    /// Sends a round of packets if one is due.
    pub fn send(
        &mut self,
        connection: &mut Connection,
        timing: &mut Timing,
        source: InputSource,
        transport: &mut dyn Transport,
    ) {
        let Some((peer, _)) = connection.server.filter(|_| self.take_round(timing)) else { return };
        if let Phase::Greeting = connection.phase {
            let hello = Control::Hello(PROTOCOL_VERSION, connection.earlier_tables.as_ref().map(|&(digest, _)| digest))
                .encode();
            connection.link.counted_out.add_datagram(&hello);
            return transport.send(peer, &hello);
        }
        if connection.has_joined() && self.downstream_asked != connection.config.downstream {
            self.downstream_asked = connection.config.downstream;
            let bytes_per_s = self.downstream_asked.map(Bandwidth::bytes_per_s);
            connection.link.ordered_out.push(Handshake::Downstream { bytes_per_s }.encode(), Delivery::Prompt);
        }
        self.write_round(connection, timing, source, |datagram| transport.send(peer, datagram));
    }

    /// Rounds follow the tick clock, so that an input leaves in the frame that made it.
    fn take_round(&mut self, timing: &Timing) -> bool {
        let steady = timing.clock.as_ref().and_then(|clock| {
            Some((
                clock.rates.client_send.beat_at(clock.due_tick()?, clock.rates.tick),
                clock.rates.client_send.interval() * 2,
            ))
        });
        let (beat, longest_wait) = (steady.map(|(beat, _)| beat), steady.map_or(JOINING_INTERVAL, |(_, wait)| wait));
        let is_due =
            self.last_round.is_none_or(|(at, last_beat)| beat != last_beat || timing.now.since(at) >= longest_wait);
        if is_due {
            self.last_round = Some((timing.now, beat));
        }
        is_due
    }

    fn write_round(
        &mut self,
        connection: &mut Connection,
        timing: &mut Timing,
        InputSource { inputs, schema, corrections }: InputSource,
        mut send: impl FnMut(&[u8]),
    ) {
        let passed_tick = timing.passed_tick().filter(|_| connection.has_joined()).unwrap_or(Tick(u64::MAX));
        let (Connection { link, uploads, phase, .. }, Timing { now, clock, .. }) = (connection, timing);
        let PathProperties { overhead_bytes, kind, .. } = link.path;
        let interval = clock.as_ref().map_or(JOINING_INTERVAL, |clock| clock.rates.client_send.interval());
        link.start_round(*now, interval, MAX_PACKETS_PER_ROUND);
        link.fates.drain(..).for_each(|(packet, fate)| inputs.on_fate(packet, fate));
        // Each packet has all unacked inputs, so a congested link can skip every other round.
        self.has_skipped_round = !self.has_skipped_round && link.is_jammed() && overhead_bytes.is_some();
        if self.has_skipped_round {
            return;
        }
        let mut input_bits = inputs.stage(passed_tick, schema, &mut link.counted_out);
        let Self { packet: out, credit, .. } = self;

        // Inputs and acks are always sent. Only the reliable channels wait for a slow link.
        let (earned, bytes_before) =
            (overhead_bytes.map_or(f64::from(u32::MAX), |_| link.allowance()), link.wire_bytes);
        let first_packet_bytes = (overhead_bytes.unwrap_or(0) + USUAL_HEADER_BYTES + input_bits / 8) as f64;
        *credit = credit.min(0.0)
            + (earned - first_packet_bytes).max(if link.is_jammed() { 1.0 } else { LEAST_EARNED_BYTES });
        let mut report = None;
        if corrections > 0 && now.since(self.last_report_at) >= REPORT_EVERY {
            (self.last_report_at, report) = (*now, Some(corrections));
        }
        for written in 0..MAX_PACKETS_PER_ROUND {
            if let Phase::Open = phase {
                uploads.feed(&mut link.bulk_out);
            }
            if written > 0 {
                let has_due = link.actions_out.has_due() || link.ordered_out.has_due() || link.bulk_out.has_due();
                if !(link.may_burst() && (link.unreliable.bits() > 0 || (*credit > 0.0 && has_due))) {
                    break;
                }
                *credit -= (overhead_bytes.unwrap_or(0) + USUAL_HEADER_BYTES) as f64;
            }
            let (number, until_bits) = (link.start_packet(*now, out), link.max_datagram_bits() - input_bits);
            ClientClock::write(*now, out);
            write_report(report.take(), out);
            let mut write = |link: &mut Link, channel, least_bits: usize, out: &mut BitWriter| {
                let allowed_bits = ((*credit * 8.0) as usize).max(least_bits);
                *credit -= link.write_fragments(channel, number, allowed_bits, until_bits, out) as f64 / 8.0;
            };
            let has_side_channels = link.write_side_channels_flag(out);
            if has_side_channels {
                write(link, Channel::Actions, ACTION_BITS, out);
            }
            write(link, Channel::Ordered, usize::from(written > 0), out);
            link.write_unreliable(until_bits, out);
            if has_side_channels {
                write(link, Channel::Bulk, 0, out);
            }
            if let Some((newest, clock)) = inputs.write_staged(number, out).zip(clock.as_mut()) {
                clock.on_input_sent(newest);
            }
            if kind == PathKind::Reliable {
                inputs.on_fate(number, Fate::Acked);
            }
            link.counted_out.add_lane(Lane::Latest, std::mem::take(&mut input_bits));
            send(link.finish_packet(out));
        }
        if *credit <= 0.0 || (link.wire_bytes - bytes_before) as f64 > earned || link.bulk_out.is_busy() {
            link.note_limited();
        }
    }
}
