//! Updating baselines and dirty marks when a packet is acked, overdue or forgotten.

use super::Outbox;
use super::replication_state::{Known, ReplicationState, ShortNumber};
use crate::link::{Fate, PacketNumber};
use crate::messages::Alias;
use crate::server::delta_cache::MAX_ROUNDS_WITHOUT_BASELINE;
use crate::server::world::{Released, VersionId};

impl Outbox {
    fn on_ack(&mut self, packet: PacketNumber, released: &mut Released) {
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
    pub fn on_fate(&mut self, packet: PacketNumber, fate: Fate, released: &mut Released) {
        match fate {
            Fate::Acked => self.on_ack(packet, released),
            Fate::Overdue => self.on_overdue(packet),
            Fate::Forgotten => self.in_flight.remove(packet, |(_, version)| released.push(Some(version))),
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
    released: &mut Released,
    is_better: impl Fn(&ReplicationState) -> bool,
) {
    let (packet, next, after) = (ShortNumber::from(packet), ShortNumber::from(next), ShortNumber::from(packet + 1));
    released.extend(carried.iter().map(move |&(alias, version)| {
        let state = &mut states[alias as usize];
        if !(is_better(state) && state.is_valid_packet(packet, next)) {
            std::hint::cold_path();
            return Some(version);
        }
        (state.first_valid_packet, state.known) = (after, Known::Yes);
        state.baseline.replace(version)
    }));
}
