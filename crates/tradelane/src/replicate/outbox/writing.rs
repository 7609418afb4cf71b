//! Sending records, in packets and on the ordered lane.

use std::collections::VecDeque;

use super::{Hold, Known, Outbox, Round, Source, Track};
use crate::link::{Counters, Delivery, Lane, Link, MAX_DATAGRAM_BITS, MessageKind, PacketNumber, Receipt};
use crate::replicate::cache::{Likeness, Request};
use crate::replicate::record::{Alias, Heads, MAX_HEAD_BITS};
use crate::replicate::versions::VersionId;
use crate::schema::CostBlock;
use crate::value::View;
use crate::wire::{BitWriter, Code};

/// A body up to this size fits beside the largest header. A larger one takes the ordered lane.
pub(super) const MAX_PACKET_BODY_BITS: usize = 900 * 8;

/// The records of the packet that is being written.
struct Packing<'a> {
    out: &'a mut BitWriter,
    heads: Heads,
    /// Of the last record.
    last: (Likeness, View),
    /// Not yet counted.
    costs: CostBlock,
    carried: Vec<(Alias, VersionId)>,
    /// For tracks: the low bits of the packet's number, and the round's.
    sent_in: (u32, u32),
}

impl Packing<'_> {
    /// Writes a record if it is short, encoded already and like the last, as nearly all are.
    #[inline(always)]
    fn add_usual(&mut self, alias: Alias, track: &mut Track, source: &mut Source) -> Option<()> {
        let body = source.cache.last_after(track.baseline?, track.view)?;
        let head = self.heads.alike(alias)?;
        if (body.likeness, track.view) != self.last
            || track.hold != Hold::Nothing
            || self.out.len_bits() + MAX_HEAD_BITS + body.bits as usize > MAX_DATAGRAM_BITS
        {
            return None;
        }
        if head.len + body.bits <= Code::MAX_BITS {
            self.out.put(head.then(body.code()));
        } else {
            [head, body.code()].into_iter().for_each(|code| self.out.put(code));
        }
        self.heads.pass(alias);
        self.costs.add(&body.costs);
        self.note_sent(alias, track, source.versions.hold(body.new));
        Some(())
    }

    #[inline(always)]
    fn note_sent(&mut self, alias: Alias, track: &mut Track, held: VersionId) {
        self.carried.push((alias, held));
        (track.last_sent_in, track.last_round) = self.sent_in;
        (track.known, track.must_confirm) = (track.known.max(Known::Maybe), false);
    }

    /// Deals with any record. Returns false if it must wait for the next packet.
    #[inline(never)]
    fn add(
        &mut self,
        (alias, track): (Alias, &mut Track),
        Source { entities, versions, cache, .. }: &mut Source,
        round: Round,
        counters: &mut Counters,
        large_waiting: &mut VecDeque<Alias>,
    ) -> bool {
        let encoded = track.baseline.and_then(|baseline| cache.after(baseline, track.view));
        let encode = || Some(cache.body(track.due(entities)?, versions, round.schema, round.tick_rate));
        let Some(id) = encoded.or_else(encode).filter(|&id| track.needs(cache[id].new)) else { return true };
        let body = &cache[id];
        if body.bits as usize > MAX_PACKET_BODY_BITS {
            track.hold = Hold::LargeRecord;
            large_waiting.push_back(alias);
            return true;
        }
        if self.out.len_bits() + MAX_HEAD_BITS + body.bits as usize > MAX_DATAGRAM_BITS {
            return false;
        }
        self.heads.write(alias, cache.stamp(id, track.view, round.tick), self.out);
        cache.write(id, self.out, counters);
        counters.add_packed(std::mem::replace(&mut self.costs, body.costs));
        self.last = (body.likeness.to_follow(), track.view);
        self.note_sent(alias, track, versions.hold(body.new));
        true
    }
}

impl Outbox {
    pub fn write_records(
        &mut self,
        mut source: Source,
        round: Round,
        packet: PacketNumber,
        link: &mut Link,
        out: &mut BitWriter,
    ) {
        let (start_bits, from) = (out.len_bits(), self.planned.first_from(self.cursor).unwrap_or(0));
        let mut packing = Packing {
            out,
            heads: Heads::default(),
            last: (Likeness::NONE, View::Others),
            costs: CostBlock::default(),
            carried: self.in_flight.blank(),
            sent_in: (packet as u32, self.round),
        };
        let tracks = self.tracks.as_mut_slice();
        let left_over = self.planned.take_from(from, |alias| {
            let track = &mut tracks[alias as usize];
            packing.add_usual(alias, track, &mut source).is_some()
                || packing.add((alias, track), &mut source, round, &mut link.counted_out, &mut self.large_waiting)
        });
        let Packing { out, costs, carried, .. } = packing;
        let written = carried.len();
        self.in_flight.add(packet, carried);
        link.counted_out.add_packed(costs);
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
        if track.known != Known::Yes || (is_fresh && track.baseline != Some(track.request(source.entities).new)) {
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
        let message = &mut *source.message;
        MessageKind::Record.restart_at(round.tick, message);
        Heads::default().write(alias, source.cache.stamp(body, request.view, round.tick), message);
        source.cache.write(body, message, &mut link.counted_out);
        link.counted_out.add_packed(source.cache[body].costs);
        (track.known, track.last_round) = (Known::Yes, self.round);
        (link.outgoing.push(message.finish(), delivery), request)
    }
}
