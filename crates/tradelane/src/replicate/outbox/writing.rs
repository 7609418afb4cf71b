//! Sending records, in packets and on the ordered lane.

use super::track::{Hold, Known, ShortNumber, Track};
use super::{Outbox, Round, Source};
use crate::link::{Counters, Delivery, Lane, Link, MAX_DATAGRAM_BITS, MessageKind, PacketNumber, Receipt};
use crate::replicate::brief::{Brief, Likeness};
use crate::replicate::cache::Request;
use crate::replicate::record::{Alias, Heads, MAX_HEAD_BITS};
use crate::replicate::versions::VersionId;
use crate::schema::COUNTERS_PER_BLOCK;
use crate::value::View;
use crate::wire::{BitWriter, Code};

/// A body up to this size fits beside the largest header. A larger one takes the ordered lane.
pub(super) const MAX_PACKET_BODY_BITS: usize = 900 * 8;

/// The records of the packet that is being written.
struct Packing {
    number: ShortNumber,
    heads: Heads,
    /// The view of the last record, and the likeness of briefs that have its stamp.
    last: Option<(View, Likeness)>,
    /// Of the runs since that changed, which are not yet counted.
    costs: [u16; COUNTERS_PER_BLOCK],
}

impl Packing {
    #[inline]
    fn count_costs(&mut self, counters: &mut Counters) {
        if let Some((_, likeness)) = self.last.filter(|_| self.costs[0] > 0) {
            counters.add_cost_block(&likeness.costs(std::mem::take(&mut self.costs)));
        }
    }
}

enum Outcome {
    Written(VersionId),
    /// It is not needed, or not in a packet.
    Skipped,
    NoRoom,
}

/// Writes records for as long as each is a brief like the last, as nearly all are. Returns how many.
/// It is apart from its caller so that its state can stay in registers.
#[inline(never)]
fn write_run(
    records: &mut [(Alias, VersionId)],
    (tracks, briefs): (&mut [Track], &[Brief]),
    (view, likeness): (View, Likeness),
    packing: &mut Packing,
    out: &mut BitWriter,
) -> usize {
    let Packing { number, mut heads, mut costs, .. } = *packing;
    // It takes only what the other way would, or where a packet ends would tell what other clients are sent.
    let mut burst = out.burst(MAX_DATAGRAM_BITS - MAX_HEAD_BITS);
    let mut write = |(alias, sent): &mut (Alias, VersionId)| {
        let track = tracks.get_mut(*alias as usize).filter(|track| track.is_routine(view))?;
        let brief = briefs.get(VersionId::index_or_zero(track.baseline)).filter(|brief| brief.likeness == likeness)?;
        let head = heads.alike(*alias).filter(|head| head.len + brief.code().len <= Code::MAX_BITS)?;
        burst.put(head.then(brief.code()))?;
        heads.pass(*alias);
        costs = std::array::from_fn(|place| costs[place] + u16::from(brief.costs[place]));
        (track.last_sent_in, *sent) = (number, brief.new);
        Some(())
    };
    let written = records.iter_mut().position(|record| write(record).is_none()).unwrap_or(records.len());
    (packing.heads, packing.costs) = (heads, costs);
    written
}

impl Outbox {
    #[inline(always)]
    fn write_any(
        &mut self,
        alias: Alias,
        Source { entities, versions, cache, .. }: &mut Source,
        round: Round,
        (packing, out): (&mut Packing, &mut BitWriter),
        counters: &mut Counters,
    ) -> Outcome {
        let track = &self.tracks[alias as usize];
        let encoded = track.baseline.and_then(|baseline| cache.after(baseline, track.view));
        let encode = || {
            let request = Some(self.request(alias, entities)).filter(|request| track.needs(request.new))?;
            Some(cache.body(request, versions, round))
        };
        let Some(id) = encoded.or_else(encode) else { return Outcome::Skipped };
        let (track, body) = (&mut self.tracks[alias as usize], cache.outline(id));
        if !track.needs(body.new) {
            return Outcome::Skipped;
        }
        if body.bits > MAX_PACKET_BODY_BITS {
            track.hold = Hold::LargeRecord;
            self.large_waiting.push_back(alias);
            return Outcome::Skipped;
        }
        if out.len_bits() + MAX_HEAD_BITS + body.bits > MAX_DATAGRAM_BITS {
            return Outcome::NoRoom;
        }
        let stamp = body.stamp(track.view, round.tick);
        packing.heads.write(alias, stamp, out);
        let likeness = cache.write(id, out, counters).or_else(|| packing.last?.1.stamped(stamp.age, stamp.span_code));
        let last = likeness.filter(|likeness| likeness.serves(stamp.view)).map(|likeness| (stamp.view, likeness));
        if last != packing.last {
            packing.count_costs(counters);
            packing.last = last;
        }
        (track.known, track.must_confirm, track.last_sent_in) = (track.known.max(Known::Maybe), false, packing.number);
        Outcome::Written(body.new)
    }

    /// Returns what the packet carries.
    fn fill_packet(
        &mut self,
        source: &mut Source,
        round: Round,
        packet: PacketNumber,
        counters: &mut Counters,
        out: &mut BitWriter,
    ) -> Vec<(Alias, VersionId)> {
        let mut packing = Packing { number: packet.into(), heads: Heads::default(), last: None, costs: [0; _] };
        let (mut carried, end) = (self.in_flight.blank(), source.plan.end_of_rise());
        let (mut next, mut first_uncarried) = (source.plan.done, source.plan.done);
        while let Some(&(alias, _)) = source.plan.records[..end].get(next) {
            match self.write_any(alias, source, round, (&mut packing, out), counters) {
                Outcome::Written(version) => source.plan.records[next].1 = version,
                Outcome::Skipped => {
                    carried.extend_from_slice(&source.plan.records[first_uncarried..next]);
                    first_uncarried = next + 1;
                }
                Outcome::NoRoom => break,
            }
            next += 1;
            if let Some(last) = packing.last {
                let stores = (self.tracks.as_mut_slice(), source.cache.briefs());
                next += write_run(&mut source.plan.records[next..end], stores, last, &mut packing, out);
            }
        }
        packing.count_costs(counters);
        carried.extend_from_slice(&source.plan.records[first_uncarried..next]);
        self.cursor = source.plan.records[..end].get(next).map_or(0, |&(alias, _)| alias);
        source.plan.done = next;
        carried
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
        if source.plan.is_done() {
            return;
        }
        let start_bits = out.len_bits();
        let carried = self.fill_packet(&mut source, round, packet, &mut link.counted_out, out);
        let written = carried.len();
        source.versions.hold_each(carried.iter().map(|&(_, version)| version));
        self.in_flight.add(packet, carried);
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
        let body = source.cache.body(request, source.versions, round);
        let message = &mut *source.message;
        MessageKind::Record.restart_at(round.tick, message);
        Heads::default().write(alias, source.cache.outline(body).stamp(request.view, round.tick), message);
        source.cache.write(body, message, &mut link.counted_out);
        self.tracks[alias as usize].known = Known::Yes;
        (link.outgoing.push(message.finish(), delivery), request)
    }
}
