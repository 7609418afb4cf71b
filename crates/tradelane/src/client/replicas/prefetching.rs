//! Prefetching what the next records will read. A send mostly has records of the same entities as the last, in the same order.

use super::{Replica, Replicas, entry};
use crate::base::prefetch;
use crate::client::interpolation::Interpolator;
use crate::messages::Alias;

/// How many records early each stage of prefetching is, ahead of the next stage.
const STAGE_LEAD: u32 = 3;

/// A ring of the aliases of the last records.
#[derive(Default)]
pub(super) struct RecordOrder {
    /// Its length is a power of two, with room for two records of every entity.
    log: Vec<Alias>,
    next: u32,
}

impl Replicas {
    /// Logs a record, and prefetches the entities whose records followed it the last time.
    #[inline]
    pub(super) fn prefetch_after(&mut self, alias: Alias, interpolator: &Interpolator) {
        let RecordOrder { log, next } = &mut self.record_order;
        let last_time = std::mem::replace(&mut entry(&mut self.by_alias, alias).logged_at, *next);
        if log.len() < 2 * self.aliases.len().max(1) {
            log.resize((2 * self.aliases.len().max(1)).next_power_of_two(), 0);
        }
        let mask = log.len() - 1;
        log[*next as usize & mask] = alias;
        *next = next.wrapping_add(1);
        let place = |stages: u32| last_time.wrapping_add(stages * STAGE_LEAD) as usize & mask;
        let later = |stages| self.by_alias[log[place(stages)] as usize].present.as_deref();
        // Each stage has the addresses for the next.
        prefetch::item(log, place(16));
        prefetch::item(&self.by_alias, log[place(5)] as usize);
        later(3)
            .inspect(|far| prefetch::whole::<Replica>(&far.not_before.0, std::mem::offset_of!(Replica, not_before)));
        if let Some(middle) = later(2) {
            middle.history.prefetch();
            middle.shown.as_ref().inspect(|shown| shown.latest.state.prefetch());
            interpolator.prefetch(middle.id);
        }
        later(1).inspect(|near| near.history.prefetch_states());
    }
}
