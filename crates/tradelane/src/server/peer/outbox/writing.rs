//! Sending records, in packets and on the ordered lane.

use super::Outbox;
use super::planning::Plan;
use super::record_packer::RecordPacker;
use super::replication_state::{Hold, Known};
use crate::codec::BitWriter;
use crate::link::{Delivery, Lane, Link, PacketNumber, Receipt};
use crate::messages::{Alias, MessageKind, Recipient, RecordHeads};
use crate::server::delta_cache::RecordSource;
use crate::server::world::VersionId;

/// A delta up to this size fits beside the largest header. A larger one takes the ordered lane.
pub(super) fn max_packet_delta_bits(link: &Link) -> usize {
    link.max_datagram_bits() - 200 * 8
}

enum RecordOutcome {
    /// With its version, and whether its delta was in the shared cache.
    Written(VersionId, bool),
    /// The record is not needed, or is too large for a packet.
    Skipped,
    NoRoom,
}

impl Outbox {
    /// Fills the rest of a packet with planned records.
    pub fn write_records(
        &mut self,
        plan: &mut Plan,
        (packet, out): (PacketNumber, &mut BitWriter),
        source: &mut RecordSource,
        recipient: &mut Recipient,
    ) {
        debug_assert!(
            source.round.tick == source.cache(true).cleared_at,
            "a run key has its age from the round's tick"
        );
        self.next_packet = packet + 1;
        if plan.is_done() {
            return;
        }
        let start_bits = out.len_bits();
        let carried = self.fill_packet(plan, (packet, out), source, recipient);
        let written = carried.len();
        source.scratch.sent_versions.extend(carried.iter().map(|&(_, version)| version));
        source.scratch.records_sent += written as u64;
        self.in_flight.add(packet, carried);
        self.visits += written as u64;

        let bits = out.len_bits() - start_bits;
        recipient.link.counted_out.add_lane(Lane::Latest, bits);
        if let Some(each) = bits.checked_div(written) {
            self.usual_bits = Some(self.usual_bits.map_or(each, |usual| (usual + each).div_ceil(2)));
        }
        self.queue_large(source, recipient);
    }

    /// Returns what the packet carries.
    fn fill_packet(
        &mut self,
        plan: &mut Plan,
        (packet, out): (PacketNumber, &mut BitWriter),
        source: &mut RecordSource,
        recipient: &mut Recipient,
    ) -> Vec<(Alias, VersionId)> {
        let (mut packer, mut carried, end) = (
            RecordPacker::new(packet, recipient.link.max_datagram_bits()),
            self.in_flight.blank(),
            plan.end_of_ascending_run(),
        );
        let (records, mut next, mut first_uncarried) = (&mut plan.records[..end], plan.done, plan.done);
        let mut is_run_shared = true;
        while let Some(&(alias, _)) = records.get(next) {
            match self.write_record(alias, (&mut packer, out), source, recipient) {
                RecordOutcome::Written(version, is_shared) => (records[next].1, is_run_shared) = (version, is_shared),
                RecordOutcome::Skipped => {
                    carried.extend_from_slice(&records[first_uncarried..next]);
                    first_uncarried = next + 1;
                }
                RecordOutcome::NoRoom => break,
            }
            next += 1;
            let inline_deltas = source.cache(is_run_shared).inline_deltas();
            next += packer.write_run(&mut records[next..], &mut self.states, inline_deltas, out);
        }
        packer.count_costs(&mut recipient.link.counted_out);
        carried.extend_from_slice(&records[first_uncarried..next]);
        self.cursor = records.get(next).map_or(0, |&(alias, _)| alias);
        plan.done = next;
        carried
    }

    /// The general path, which writes any one record. [`RecordPacker::write_run`] is the fast path for the records after it.
    #[inline(always)]
    fn write_record(
        &mut self,
        alias: Alias,
        (packer, out): (&mut RecordPacker, &mut BitWriter),
        source: &mut RecordSource,
        recipient: &mut Recipient,
    ) -> RecordOutcome {
        let state = &self.states[alias as usize];
        let cached = state.baseline.and_then(|baseline| source.after(baseline, state.view));
        let (delta, info) = match cached.map(|delta| (delta, source.info(delta))) {
            Some((_, info)) if !state.needs_record(info.new) => return RecordOutcome::Skipped,
            Some((delta, info)) if !info.is_per_client => (delta, info),
            _ => {
                let request = self.request(alias, source.world);
                if !state.needs_record(request.new) {
                    return RecordOutcome::Skipped;
                }
                let delta = source.delta(request, recipient);
                (delta, source.info(delta))
            }
        };

        let state = &mut self.states[alias as usize];
        if info.bits > max_packet_delta_bits(recipient.link) {
            state.hold = Hold::LargeRecord;
            self.large_waiting.push_back(alias);
            return RecordOutcome::Skipped;
        }
        if out.len_bits() + info.bits > packer.until_bits {
            return RecordOutcome::NoRoom;
        }
        let (stamp, counters) = (info.stamp(state.view, source.round.tick), &mut recipient.link.counted_out);
        packer.heads.write(alias, stamp, out);
        packer.follow(stamp, source.cache(delta.is_shared).write(delta.id, out, counters), counters);
        (state.known, state.must_send, state.last_sent_in) = (state.known.max(Known::Maybe), false, packer.number);
        RecordOutcome::Written(info.new, delta.is_shared)
    }

    /// Large records wait their turn unencoded, so a slow client skips to the present.
    pub(super) fn queue_large(&mut self, source: &mut RecordSource, recipient: &mut Recipient) {
        while !recipient.link.ordered_out.is_busy()
            && let Some(alias) = self.large_waiting.pop_front()
        {
            let (receipt, version) = self.queue_record(alias, Delivery::Patient, source, recipient);
            source.scratch.sent_versions.push(version);
            self.large_in_flight.push_back((receipt, alias, version));
            self.states[alias as usize].first_valid_packet = self.next_packet.into();
        }
    }

    /// Puts a record on the ordered lane if the client may lack the entity or, with `is_fresh`, its newest version.
    /// Packets go on carrying the entity's records meanwhile, so that its updates are not held up.
    pub fn announce(&mut self, alias: Alias, is_fresh: bool, source: &mut RecordSource, recipient: &mut Recipient) {
        let state = &self.states[alias as usize];
        if state.known != Known::Yes || (is_fresh && state.baseline != Some(self.request(alias, source.world).new)) {
            self.queue_record(alias, Delivery::Prompt, source, recipient);
        }
    }

    fn queue_record(
        &mut self,
        alias: Alias,
        delivery: Delivery,
        source: &mut RecordSource,
        recipient: &mut Recipient,
    ) -> (Receipt, VersionId) {
        let version = self.write_record_message(alias, source, recipient);
        self.states[alias as usize].known = Known::Yes;
        (recipient.link.ordered_out.push(source.scratch.message.finish(), delivery), version)
    }

    /// Writes a record as a message in the source's scratch space, and returns the record's version.
    pub fn write_record_message(
        &self,
        alias: Alias,
        source: &mut RecordSource,
        recipient: &mut Recipient,
    ) -> VersionId {
        let (request, tick) = (self.request(alias, source.world), source.round.tick);
        let delta = source.delta(request, recipient);
        let stamp = source.info(delta).stamp(request.view, tick);
        MessageKind::Record.restart_at(tick, &mut source.scratch.message);
        RecordHeads::default().write(alias, stamp, &mut source.scratch.message);
        source.append_to_message(delta, &mut recipient.link.counted_out);
        request.new
    }
}
