//! Sending records, in packets and on the ordered lane.

use super::track::{Hold, Known, ShortNumber, Track};
use super::{Outbox, Round, Source};
use crate::link::{Counters, Delivery, Lane, Link, MAX_DATAGRAM_BITS, MessageKind, PacketNumber, Receipt};
use crate::replicate::cache::{Likeness, RecordCache, Request};
use crate::replicate::number_set::NumberSet;
use crate::replicate::record::{Alias, Heads, MAX_HEAD_BITS};
use crate::replicate::versions::{VersionId, Versions};
use crate::schema::CostBlock;
use crate::value::View;
use crate::wire::{BitWriter, Code};

/// A body up to this size fits beside the largest header. A larger one takes the ordered lane.
pub(super) const MAX_PACKET_BODY_BITS: usize = 900 * 8;

/// The records of the packet that is being written.
struct Packing {
    number: ShortNumber,
    heads: Heads,
    /// Of the last record.
    last: (Likeness, View),
    /// Not yet counted.
    costs: CostBlock,
    carried: Vec<(Alias, VersionId)>,
}

impl Track {
    #[inline(always)]
    fn note_sent(&mut self, packet: ShortNumber) {
        (self.known, self.must_confirm, self.last_sent_in) = (self.known.max(Known::Maybe), false, packet);
    }
}

/// Writes planned records for as long as each is short, encoded already and of the last one's type, as
/// nearly all are. Returns the first that is not. It is apart from its caller so that its state can stay in registers.
#[inline(never)]
fn write_usual(
    (planned, from): (&mut NumberSet, Alias),
    tracks: &mut [Track],
    (cache, versions): (&RecordCache, &mut Versions),
    packing: &mut Packing,
    out: &mut BitWriter,
) -> Option<Alias> {
    let Packing { number, mut heads, last: (mut likeness, view), mut costs, .. } = *packing;
    let (mut carried, mut holds) = (std::mem::take(&mut packing.carried), versions.holds());
    // It takes only what the other way would, or where a packet ends would tell what other clients are sent.
    let (lookup, mut burst) = (cache.lookup(), out.burst(MAX_DATAGRAM_BITS - MAX_HEAD_BITS));
    let mut write = |alias| {
        let track = tracks.get_mut(alias as usize).filter(|track| track.view == view && track.hold == Hold::Nothing)?;
        let (body, head) = (lookup.last_after(track.baseline?, view)?, heads.alike(alias)?);
        if body.likeness == likeness && head.len + body.bits <= Code::MAX_BITS {
            burst.put(head.then(body.code()))?;
            heads.pass(alias, None);
        } else {
            std::hint::cold_path();
            let stamp = Some(body.likeness.stamp_after(likeness, view)?).filter(|_| body.likeness != likeness);
            let head = stamp.map_or(head, |stamp| Code { len: head.len - 1, ..head }.then(heads.restamping(stamp)));
            burst.put_both(head, body.code())?;
            heads.pass(alias, stamp);
            likeness = body.likeness;
        }
        costs.add(&body.costs);
        track.note_sent(number);
        carried.push((alias, holds.add(body.new)));
        Some(())
    };
    let unusual = planned.take_from(from, |alias| write(alias).is_some());
    (packing.heads, packing.last.0, packing.costs, packing.carried) = (heads, likeness, costs, carried);
    unusual
}

impl Outbox {
    /// Deals with any record. Returns false if it must wait for the next packet.
    fn write_any(
        &mut self,
        alias: Alias,
        Source { entities, versions, cache, .. }: &mut Source,
        round: Round,
        (packing, out): (&mut Packing, &mut BitWriter),
        counters: &mut Counters,
    ) -> bool {
        let track = &self.tracks[alias as usize];
        let encoded = track.baseline.and_then(|baseline| cache.after(baseline, track.view));
        let encode = || {
            let request = Some(self.request(alias, entities)).filter(|request| track.needs(request.new))?;
            Some(cache.body(request, versions, round.schema, round.tick_rate))
        };
        let Some(id) = encoded.or_else(encode).filter(|&id| track.needs(cache[id].new)) else { return true };
        let (track, body) = (&mut self.tracks[alias as usize], &cache[id]);
        if body.bits as usize > MAX_PACKET_BODY_BITS {
            track.hold = Hold::LargeRecord;
            self.large_waiting.push_back(alias);
            return true;
        }
        if out.len_bits() + MAX_HEAD_BITS + body.bits as usize > MAX_DATAGRAM_BITS {
            return false;
        }
        packing.heads.write(alias, cache.stamp(id, track.view, round.tick), out);
        cache.write(id, out, counters);
        counters.add_packed(std::mem::replace(&mut packing.costs, body.costs));
        packing.last = (body.likeness.to_follow(), track.view);
        track.note_sent(packing.number);
        packing.carried.push((alias, versions.hold(body.new)));
        true
    }

    pub fn write_records(
        &mut self,
        mut source: Source,
        round: Round,
        packet: PacketNumber,
        link: &mut Link,
        out: &mut BitWriter,
    ) {
        debug_assert!(round.tick == source.cache.cleared_at, "a likeness has its age from the round's tick");
        self.next_packet = packet + 1;
        let Some(first) = self.planned.first_from(self.cursor).or_else(|| self.planned.first_from(0)) else { return };
        let (start_bits, mut left_over) = (out.len_bits(), Some(first));
        let mut packing = Packing {
            number: packet.into(),
            heads: Heads::default(),
            last: (Likeness::NONE, View::Others),
            costs: CostBlock::default(),
            carried: self.in_flight.blank(),
        };
        while let Some(alias) = left_over
            && self.write_any(alias, &mut source, round, (&mut packing, out), &mut link.counted_out)
        {
            self.planned.remove(alias);
            let stores = (&*source.cache, &mut *source.versions);
            left_over = write_usual((&mut self.planned, alias), &mut self.tracks, stores, &mut packing, out);
        }
        let written = packing.carried.len();
        self.in_flight.add(packet, packing.carried);
        link.counted_out.add_packed(packing.costs);
        self.cursor = left_over.unwrap_or(0);
        self.visits += written as u64;
        source.cache.sent += written as u64;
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
            self.tracks[alias as usize].relevant_from = self.next_packet.into();
        }
    }

    /// Puts a record on the ordered lane if the client may lack the entity, or if `is_fresh`, may lack
    /// its newest version. Packets go on carrying its records meanwhile, so it is not held up.
    pub fn announce(&mut self, alias: Alias, is_fresh: bool, mut source: Source, round: Round, link: &mut Link) {
        let track = &self.tracks[alias as usize];
        if track.known != Known::Yes || (is_fresh && track.baseline != Some(self.request(alias, source.entities).new)) {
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
        let request = self.request(alias, source.entities);
        let body = source.cache.body(request, source.versions, round.schema, round.tick_rate);
        let message = &mut *source.message;
        MessageKind::Record.restart_at(round.tick, message);
        Heads::default().write(alias, source.cache.stamp(body, request.view, round.tick), message);
        source.cache.write(body, message, &mut link.counted_out);
        link.counted_out.add_packed(source.cache[body].costs);
        self.tracks[alias as usize].known = Known::Yes;
        (link.outgoing.push(message.finish(), delivery), request)
    }
}
