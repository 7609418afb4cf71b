//! Prefetching what each phase of a send reads of an outbox.

use super::Outbox;
use crate::base::prefetch;
use crate::link::PacketNumber;
use crate::messages::Alias;
use crate::server::delta_cache::MAX_ROUNDS_WITHOUT_BASELINE;

impl Outbox {
    pub fn prefetch_for_acks(&self) {
        self.prefetch_queues();
        self.free.prefetch();
        self.rounds.iter().nth_back(MAX_ROUNDS_WITHOUT_BASELINE).inspect(|&earlier| prefetch::one(earlier));
    }

    /// Prefetches a packet's list of records, which [`on_fate`](Self::on_fate) reads first.
    #[inline]
    pub fn prefetch_carried(&self, packet: PacketNumber) {
        prefetch::up_to(self.in_flight.items(packet), 16);
    }

    /// Prefetches the replication states that a packet's records refer to.
    #[inline]
    pub fn prefetch_states(&self, packet: PacketNumber) {
        for &(alias, _) in self.in_flight.items(packet).iter().take(prefetch::MOST_AT_ONCE) {
            self.prefetch_state(alias);
        }
    }

    #[inline]
    pub fn prefetch_state(&self, alias: Alias) {
        prefetch::item(&self.states, alias as usize);
    }

    pub fn prefetch_for_marking(&self) {
        self.dirty.prefetch();
        prefetch::one(&self.states);
        prefetch::one(&self.is_behind);
    }

    pub fn prefetch_for_writing(&self) {
        self.prefetch_queues();
        // The states of a few hundred entities lie in so few cache lines that a round reads most of them.
        prefetch::up_to(&self.states, if self.dirty.is_empty() { 0 } else { prefetch::MOST_AT_ONCE });
    }

    pub fn prefetch_blank_record_list(&self) {
        if !self.dirty.is_empty() {
            self.in_flight.prefetch_blank();
        }
    }

    fn prefetch_queues(&self) {
        self.in_flight.prefetch();
        self.dirty.prefetch();
        prefetch::ends(&self.rounds);
        if !self.tombstones.is_empty() {
            prefetch::ends(&self.tombstones);
        }
    }
}
