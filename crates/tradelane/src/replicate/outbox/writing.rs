//! Sending records, in packets and on the ordered lane.

use super::{Hold, Outbox, Round, Source};
use crate::link::{Delivery, Lane, Link, MAX_DATAGRAM_BITS, MessageKind, PacketNumber, Receipt};
use crate::replicate::cache::Request;
use crate::replicate::record::{Alias, Heads, MAX_HEAD_BITS};
use crate::schema::CostBlock;
use crate::wire::BitWriter;

/// A body up to this size fits beside the largest header. A larger one takes the ordered lane.
pub(super) const MAX_PACKET_BODY_BITS: usize = 900 * 8;

impl Outbox {
    pub fn write_records(
        &mut self,
        mut source: Source,
        round: Round,
        packet: PacketNumber,
        link: &mut Link,
        out: &mut BitWriter,
    ) {
        let Source { entities, ref mut versions, ref mut cache, .. } = source;
        let (start_bits, mut heads, mut costs) = (out.len_bits(), Heads::default(), CostBlock::default());
        let (mut carried, tracks, round_number) = (self.in_flight.blank(), self.tracks.as_mut_slice(), self.round);
        let from = self.planned.first_from(self.cursor).unwrap_or(0);
        let left_over = self.planned.take_from(from, |alias| {
            let track = &mut tracks[alias as usize];
            let encoded = track.baseline.and_then(|baseline| cache.after(baseline, track.view));
            let encode = || Some(cache.body(track.due(entities)?, versions, round.schema, round.tick_rate));
            let Some(body) = encoded.or_else(encode).map(|body| &cache[body]) else { return true };
            if !track.needs(body.new) {
                return true;
            }
            if out.len_bits() + MAX_HEAD_BITS + body.bits as usize > MAX_DATAGRAM_BITS
                || body.bits as usize > MAX_PACKET_BODY_BITS
            {
                if body.bits as usize <= MAX_PACKET_BODY_BITS {
                    return false;
                }
                track.hold = Hold::LargeRecord;
                self.large_waiting.push_back(alias);
                return true;
            }
            heads.write(alias, body.stamp(track.view, round.tick), out);
            cache.write(body, out, &mut link.counted_out);
            if costs.number == body.costs.number {
                costs.add(&body.costs);
            } else {
                link.counted_out.add_block(std::mem::replace(&mut costs, body.costs));
            }
            carried.push((alias, versions.hold(body.new)));
            (track.last_sent_in, track.last_round) = (packet as u32, round_number);
            (track.was_sent, track.must_confirm) = (true, false);
            true
        });
        let written = carried.len();
        self.in_flight.add(packet, carried);
        link.counted_out.add_block(costs);
        self.cursor = left_over.unwrap_or(0);
        self.next_packet = packet + 1;
        self.visits += written as u64;
        let bits = out.len_bits() - start_bits;
        link.counted_out.add_lane(Lane::Latest, bits);
        if let Some(each) = bits.checked_div(written) {
            self.usual_bits = Some(self.usual_bits.map_or(each, |usual| (usual + each).div_ceil(2)));
        }
        self.queue_large(&mut source, round, link);
    }

    /// Large records wait their turn unencoded, so a slow client skips to the present.
    pub(super) fn queue_large(&mut self, source: &mut Source, round: Round, link: &mut Link) {
        while !link.outgoing.is_busy()
            && let Some(alias) = self.large_waiting.pop_front()
        {
            let (receipt, request) = self.queue_record(alias, Delivery::Patient, source, round, link);
            self.large_in_flight.push_back((receipt, alias, source.versions.hold(request.new)));
            self.tracks[alias as usize].relevant_from = self.next_packet;
        }
    }

    /// Puts a record on the ordered lane if the client may lack the entity, or if `is_fresh`, may lack
    /// its newest version. Packets go on carrying its records meanwhile, so it is not held up.
    pub fn announce(&mut self, alias: Alias, is_fresh: bool, mut source: Source, round: Round, link: &mut Link) {
        let track = &self.tracks[alias as usize];
        if !track.is_announced || (is_fresh && track.baseline != Some(track.request(source.entities).new)) {
            self.queue_record(alias, Delivery::Prompt, &mut source, round, link);
        }
    }

    fn queue_record(
        &mut self,
        alias: Alias,
        delivery: Delivery,
        source: &mut Source,
        round: Round,
        link: &mut Link,
    ) -> (Receipt, Request) {
        let track = &mut self.tracks[alias as usize];
        let request = track.request(source.entities);
        let body = source.cache.body(request, source.versions, round.schema, round.tick_rate);
        let (body, message) = (&source.cache[body], &mut *source.message);
        MessageKind::Record.restart_at(round.tick, message);
        Heads::default().write(alias, body.stamp(request.view, round.tick), message);
        source.cache.write(body, message, &mut link.counted_out);
        link.counted_out.add_block(body.costs);
        (track.was_sent, track.is_announced, track.last_round) = (true, true, self.round);
        (link.outgoing.push(message.finish(), delivery), request)
    }
}
