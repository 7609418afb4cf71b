//! Writing one client's packets for a round, within its budget.
//!
//! A writer only reads the world and the shared deltas. It changes only its own state and that of the peer being written.

use std::time::Duration;

use super::budget::{
    Allotment, BULK_SHARE, MAX_BYTES_PER_ROUND, MAX_PACKETS_PER_ROUND, ORDERED_SHARE, UpstreamRoom, charge,
};
use super::outbox::Plan;
use super::{Peer, PeerPhase, UnreliableEvents};
use crate::base::{Time, USUAL_OVERHEAD_BYTES};
use crate::codec::BitWriter;
use crate::link::{Channel, InputReport, REPORT_EVERY, ServerHeader};
use crate::messages::Recipient;
use crate::server::delta_cache::{RecordSource, Round};

const USUAL_HEADER_BYTES: f64 = 12.0;
/// With less credit than this a client skips the round, as its packet would be mostly headers.
const WORTHWHILE_BYTES: f64 = 2.0 * USUAL_OVERHEAD_BYTES as f64;

/// The settings of a round that are the same for every client.
#[derive(Clone, Copy)]
pub(crate) struct RoundTerms {
    pub now: Time,
    /// The time that is meant to pass between rounds.
    pub interval: Duration,
    /// How long ago the round's tick was due.
    pub lateness: Duration,
    /// False for a round that only keeps acks and events flowing.
    pub sends_state: bool,
    pub adapts_to_links: bool,
    /// The most that any one client gets of the upstream, in wire bytes.
    pub fair_share: f64,
}

#[derive(Clone, Copy)]
pub(crate) enum RoundOutcome {
    Done,
    /// The client has more to be sent than it got, or its link is dropping packets.
    Congested,
    /// The upstream had no room for the client.
    Skipped,
    /// The client is too far behind to be kept.
    TooSlow,
}

/// Buffers that keep their capacity from one round to the next.
#[derive(Default)]
pub(crate) struct PacketBuffers {
    plan: Plan,
    packet: BitWriter,
}

/// Writes one round's packets, a client at a time.
pub(crate) struct PacketWriter<'a> {
    pub terms: RoundTerms,
    pub source: RecordSource<'a>,
    pub events: &'a UnreliableEvents,
    pub upstream: UpstreamRoom,
    pub buffers: &'a mut PacketBuffers,
}

impl Peer {
    /// The wire bytes that the client would use of a round.
    pub fn demand(&self, terms: &RoundTerms) -> f64 {
        let by_link = self.link.bytes_per_s() * terms.interval.as_secs_f64();
        if self.budget.is_backlogged { self.cap(by_link, terms) } else { self.budget.used }
    }

    /// The most that the client's link, and the limit that it asked for, allow in a round.
    fn cap(&self, by_link: f64, terms: &RoundTerms) -> f64 {
        let adapts = terms.adapts_to_links && self.link.path.overhead_bytes.is_some();
        let by_link = if adapts { by_link } else { f64::INFINITY };
        let by_request = self.budget.asked.map_or(f64::INFINITY, |asked| asked.bytes_per_s() as f64);
        by_link.min(by_request * terms.interval.as_secs_f64()).min(MAX_BYTES_PER_ROUND)
    }
}

impl PacketWriter<'_> {
    /// Gives each of the client's datagrams to `send`.
    pub fn write_round(&mut self, peer: &mut Peer, send: impl FnMut(&[u8])) -> RoundOutcome {
        match &peer.phase {
            PeerPhase::AwaitingHello => return RoundOutcome::Done,
            PeerPhase::Closing(closing) if !closing.is_flushing() => return RoundOutcome::Done,
            PeerPhase::Playing if peer.outbox.is_out_of_aliases || peer.link.ordered_out.is_over_limit() => {
                return RoundOutcome::TooSlow;
            }
            _ => {}
        }
        let terms = self.terms;
        self.events.queue_for(peer, self.source.round.schema);
        peer.link.start_round(terms.now, terms.interval, MAX_PACKETS_PER_ROUND);
        peer.apply_fates(&mut self.source.scratch.released_versions);
        let is_stalled = peer.link.is_stalled();
        if is_stalled {
            peer.link.unreliable.drop_all();
        }
        let fair_share = if peer.link.path.overhead_bytes.is_some() { terms.fair_share } else { f64::INFINITY };
        let [quantum, usual] = [peer.link.allowance(), peer.link.bytes_per_s() * terms.interval.as_secs_f64()]
            .map(|by_link| peer.cap(by_link, &terms).min(fair_share));
        peer.budget.granted = Some(usual).filter(|&usual| usual < MAX_BYTES_PER_ROUND);
        peer.budget.credit = (peer.budget.credit + quantum).min(quantum + WORTHWHILE_BYTES);

        let (bytes_before, has_room) = (peer.link.wire_bytes, self.upstream.fits_packet(peer.link.path.overhead_bytes));
        if has_room && peer.budget.credit >= WORTHWHILE_BYTES {
            let with_records = terms.sends_state
                && !is_stalled
                && peer.is_playing()
                && peer.link.ordered_out.is_delivered(peer.records_after);
            let allotment = self.allot(peer, quantum, with_records);
            self.write_packets(peer, allotment, with_records, send);
        }

        let Peer { link, budget, .. } = peer;
        let spent = (link.wire_bytes - bytes_before) as f64;
        budget.credit -= spent;
        budget.used += (spent - budget.used) / 4.0;
        let wanted_more = budget.is_backlogged || (spent == 0.0 && quantum > WORTHWHILE_BYTES);
        let is_held_by_link = wanted_more && quantum >= link.allowance().min(MAX_BYTES_PER_ROUND);
        let is_channel_full = link.ordered_out.is_busy() || link.bulk_out.is_busy();
        if is_held_by_link || (is_channel_full && !budget.is_backlogged) {
            link.note_limited();
        }
        match has_room {
            true if budget.is_backlogged || link.is_losing_packets() => RoundOutcome::Congested,
            true => RoundOutcome::Done,
            false => RoundOutcome::Skipped,
        }
    }

    /// Divides the client's credit among the lanes, and plans its records. `quantum` is what it has earned in this round.
    fn allot(&mut self, peer: &mut Peer, quantum: f64, with_records: bool) -> Allotment {
        let Peer { link, assets, budget, outbox, downloads, inputs, .. } = peer;
        let headers = link.path.overhead_bytes.unwrap_or(0) as f64 + USUAL_HEADER_BYTES;
        let full_packet = link.path.max_datagram_bytes as f64 + headers;
        let payload_bits = |wire_bytes: f64| (wire_bytes - (wire_bytes / full_packet).ceil() * headers).max(0.0) * 8.0;
        // The lanes earn from a whole round's share, even in a round that repays an overdraft.
        let (payload, earned) = (payload_bits(budget.credit), payload_bits(budget.credit.max(quantum)));
        budget.ordered_credit = budget.ordered_credit.min(0.0) + earned * ORDERED_SHARE;
        budget.bulk_credit = budget.bulk_credit.min(0.0) + earned * BULK_SHARE;

        let events = link.unreliable.bits().min((payload * ORDERED_SHARE) as usize);
        let ordered = (budget.ordered_credit as usize).min(link.ordered_out.due_bytes(payload as usize / 8) * 8);
        let bulk = if downloads.has_waiting() || link.bulk_out.has_due() { budget.bulk_credit as usize } else { 0 };
        let verdicts = link.actions_out.due_bytes(payload as usize / 8) * 8;
        let left = (payload as usize).saturating_sub(ordered + bulk + events + verdicts);
        let mut records = 0;
        if with_records {
            // A body that the client predicts is sent first, and even at rest, as silence would be ambiguous.
            let Round { tick, tick_rate, .. } = self.source.round;
            inputs.predicted_bodies(tick, tick_rate).for_each(|body| outbox.confirm(body));
            // An overdraft is usually from another lane's large fragment, and state must not go stale while that is repaid.
            let least = (earned * (1.0 - ORDERED_SHARE - BULK_SHARE)) as usize;
            let (bits, recipient) = (left.max(least.saturating_sub(events)), &mut Recipient { link, assets });
            records =
                outbox.plan(bits, &peer.interest.view_positions, &mut self.buffers.plan, &mut self.source, recipient);
        }
        let for_events = events + left.saturating_sub(records);
        let dropped_events = link.unreliable.trim(for_events);
        Allotment { ordered, records, bulk, spare: for_events.saturating_sub(link.unreliable.bits()), dropped_events }
    }

    fn header(&self, peer: &mut Peer) -> ServerHeader {
        let (Round { tick, tick_rate, .. }, RoundTerms { now, lateness, .. }) = (self.source.round, self.terms);
        let is_predicting = peer.inputs.predicted_bodies(tick, tick_rate).next().is_some();
        let reports = is_predicting && now.since(peer.last_report_at) >= REPORT_EVERY;
        if reports {
            peer.last_report_at = now;
        }
        ServerHeader {
            tick,
            lateness,
            last_input: peer.last_input.take().map(|(tick, at)| InputReport { tick, waited: now.since(at) }),
            actions_run: peer.actions.count_to_report(&peer.link.ordered_out),
            inputs_on_time: reports.then_some(peer.inputs.on_time),
        }
    }

    fn write_packets(&mut self, peer: &mut Peer, mut left: Allotment, with_records: bool, mut send: impl FnMut(&[u8])) {
        let (mut header, overhead_bytes) = (self.header(peer), peer.link.path.overhead_bytes);
        let Peer { link, assets, budget, outbox, downloads, .. } = peer;
        let (PacketBuffers { plan, packet: out }, most_bits) = (&mut *self.buffers, link.max_datagram_bits());
        for written in 0..MAX_PACKETS_PER_ROUND {
            downloads.feed(&mut link.bulk_out);
            let has_records = with_records && !plan.is_done();
            let wants_more = has_records
                || link.unreliable.bits() > 0
                || (left.ordered + left.spare > 0 && link.ordered_out.has_due())
                || (left.bulk + left.spare > 0 && link.bulk_out.has_due());
            if written > 0 && !(wants_more && self.upstream.fits_packet(overhead_bytes) && link.may_burst()) {
                break;
            }

            let number = link.start_packet(self.terms.now, out);
            header.write(out);
            (header.last_input, header.inputs_on_time) = (None, None);
            let has_side_channels = link.write_side_channels_flag(out);
            if has_side_channels {
                link.write_fragments(Channel::Actions, number, most_bits, most_bits, out);
            }
            let used = link.write_fragments(Channel::Ordered, number, left.ordered + left.spare, most_bits, out);
            charge(used, &mut left.ordered, &mut left.spare, &mut budget.ordered_credit);
            link.write_unreliable(most_bits, out);
            if has_side_channels {
                let before_records = most_bits.saturating_sub(if has_records { left.records.max(1) + 256 } else { 0 });
                let used = link.write_fragments(Channel::Bulk, number, left.bulk + left.spare, before_records, out);
                charge(used, &mut left.bulk, &mut left.spare, &mut budget.bulk_credit);
            }
            if with_records {
                let start = out.len_bits();
                outbox.write_records(plan, (number, out), &mut self.source, &mut Recipient { link, assets });
                left.records = left.records.saturating_sub(out.len_bits() - start);
            }
            let datagram = link.finish_packet(out);
            self.upstream.spent_bytes += overhead_bytes.map_or(0, |overhead| datagram.len() + overhead);
            send(datagram);
        }
        let has_states_left = with_records && outbox.end_round(plan);
        if has_states_left {
            link.note_states_left();
        }
        budget.is_backlogged = has_states_left
            || left.dropped_events
            || link.ordered_out.has_due()
            || link.bulk_out.has_due()
            || (downloads.has_waiting() && !link.bulk_out.is_busy());
    }
}
