//! Updating baselines and dirty marks when a packet is acked, overdue or forgotten.

use super::Outbox;
use super::replication_state::{Known, ReplicationState, ShortNumber};
use crate::link::{Fate, PacketNumber};
use crate::messages::Alias;
use crate::server::delta_cache::MAX_ROUNDS_WITHOUT_BASELINE;
use crate::server::world::VersionId;

impl Outbox {
    fn on_ack(&mut self, packet: PacketNumber, released: &mut Vec<VersionId>) {
        let Some(carried) = self.in_flight.take(packet) else { return };
        let (short, states) = (ShortNumber::from(packet), self.states.as_mut_slice());
        // How many packets newer than a baseline this one must be to replace it.
        let least_gain = self.rounds.iter().rposition(|round| round.first_packet <= packet).map(|place| {
            let earlier = &self.rounds[place.saturating_sub(MAX_ROUNDS_WITHOUT_BASELINE)];
            if self.rounds[place].is_keyframe { 0 } else { (packet - earlier.first_packet) as u32 }
        });
        match least_gain {
            Some(0) => advance_baselines(&carried, packet, self.next_packet, states, released, |_| true),
            Some(least) => advance_baselines(&carried, packet, self.next_packet, states, released, |state| {
                short.since(state.first_valid_packet) >= least || state.baseline.is_none()
            }),
            // The packet is older than every round in `rounds`, so newer versions may have pushed its own out of the
            // client's history.
            None => advance_baselines(&carried, packet, self.next_packet, states, released, |state| {
                short == state.last_sent_in
            }),
        }
        self.in_flight.recycle(carried);
    }

    /// Marks the entities dirty whose last record was in a packet that seems lost.
    pub fn on_overdue(&mut self, packet: PacketNumber) {
        let (short, next) = (ShortNumber::from(packet), self.next_packet.into());
        for &(alias, _) in self.in_flight.items(packet) {
            let state = &self.states[alias as usize];
            if short == state.last_sent_in && state.is_valid_packet(short, next) {
                self.dirty.insert(alias);
            }
        }
    }

    /// Adds to `released` each version that the client no longer holds.
    pub fn on_fate(&mut self, packet: PacketNumber, fate: Fate, released: &mut Vec<VersionId>) {
        match fate {
            Fate::Acked => self.on_ack(packet, released),
            Fate::Overdue => self.on_overdue(packet),
            Fate::Forgotten => self.in_flight.remove(packet, |(_, version)| released.push(version)),
        }
    }
}

/// Makes an acked packet's versions the baselines, where `is_better` agrees. `next` is the next packet's number.
#[inline(never)]
fn advance_baselines(
    carried: &[(Alias, VersionId)],
    packet: PacketNumber,
    next: PacketNumber,
    states: &mut [ReplicationState],
    released: &mut Vec<VersionId>,
    is_better: impl Fn(&ReplicationState) -> bool,
) {
    // Each record releases one version. For a first baseline it is the placeholder, which is taken out afterwards.
    let (start, mut has_first_baselines) = (released.len(), false);
    released.extend(carried.iter().map(|&(alias, version)| {
        let state = &mut states[alias as usize];
        if !(is_better(state) && state.is_valid_packet(packet.into(), next.into())) {
            std::hint::cold_path();
            return version;
        }
        (state.first_valid_packet, state.known) = ((packet + 1).into(), Known::Yes);
        has_first_baselines |= state.baseline.is_none();
        state.baseline.replace(version).unwrap_or(VersionId::PLACEHOLDER)
    }));
    if has_first_baselines {
        released.extract_if(start.., |version| *version == VersionId::PLACEHOLDER).for_each(drop);
    }
}
