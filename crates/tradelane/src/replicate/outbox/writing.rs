//! Sending records, in packets and on the ordered lane.

use super::{Hold, Outbox, Round, Source};
use crate::link::{Delivery, Lane, Link, MAX_DATAGRAM_BITS, MessageKind, PacketNumber, Receipt};
use crate::replicate::alias_set::Alias;
use crate::replicate::cache::{Body, Request};
use crate::replicate::record::{Heads, MAX_HEAD_BITS, Stamp};
use crate::replicate::versions::Versions;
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
        let (start_bits, mut heads, mut written) = (out.len_bits(), Heads::default(), 0);
        let mut next = self.planned.first_from(self.cursor).or_else(|| self.planned.first_from(0));
        while let Some(alias) = next {
            let track = &mut self.tracks[alias as usize];
            if let Some(request) = track.due(entities) {
                let body = cache.body(request, versions, round.schema, round.tick_rate);
                if body.bits > MAX_PACKET_BODY_BITS {
                    track.hold = Hold::LargeRecord;
                    self.large_waiting.push_back(alias);
                } else if out.len_bits() + MAX_HEAD_BITS + body.bits > MAX_DATAGRAM_BITS {
                    break;
                } else {
                    heads.write(alias, stamp(request, &body, versions, round), out);
                    out.append(body.bytes, body.bits);
                    link.counted_out.add_costs(body.costs);
                    self.in_flight.push(packet, (alias, versions.hold(request.new)));
                    (track.last_sent_in, track.last_round) = (packet, self.round);
                    (track.was_sent, track.must_confirm) = (true, false);
                    written += 1;
                }
            }
            self.planned.remove(alias);
            next = self.planned.first_from(alias);
        }
        self.cursor = next.unwrap_or(0);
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
        let mut message = MessageKind::Record.start_at(round.tick);
        Heads::default().write(alias, stamp(request, &body, source.versions, round), &mut message);
        message.append(body.bytes, body.bits);
        link.counted_out.add_costs(body.costs);
        (track.was_sent, track.is_announced, track.last_round) = (true, true, self.round);
        (link.outgoing.push(message.finish().into(), delivery), request)
    }
}

#[inline]
fn stamp(request: Request, body: &Body, versions: &Versions, round: Round) -> Stamp {
    Stamp { view: request.view, age: round.tick.since(versions[request.new].tick), span: body.span }
}
