//! The order in which the game has written its entities. A game mostly keeps to it, so it says what to prefetch.

use super::entity::Entity;
use super::versions::Versions;
use crate::base::prefetch;

/// A position in the log, which wraps.
pub(super) type LogPlace = u16;

/// How many writes early each stage of prefetching is, ahead of the next stage.
const STAGE_LEAD: LogPlace = 12;

/// A ring of the entities that were written last, once for each draft.
#[derive(Default)]
pub(super) struct WriteOrder {
    log: Vec<u32>,
    next: LogPlace,
    /// The place that the last entity to be written had before that write.
    followed_to: LogPlace,
}

impl WriteOrder {
    /// Logs a write that has made a draft, and prefetches what was written next the last time.
    #[inline(always)]
    pub fn add(&mut self, index: u32, entities: &mut [Entity], versions: &Versions) {
        let last_time = std::mem::replace(&mut entities[index as usize].written_at, self.next);
        match self.log.get_mut(usize::from(self.next)) {
            Some(oldest) => *oldest = index,
            None => self.log.push(index),
        }
        self.next = self.next.wrapping_add(1);
        let is_in_order = last_time.wrapping_sub(std::mem::replace(&mut self.followed_to, last_time)) < STAGE_LEAD;
        if is_in_order && let Some([near, middle, far]) = self.after(last_time) {
            // Each stage has the address for the next.
            prefetch::item(entities, far);
            entities[middle].last_published().inspect(|&version| versions.prefetch(version));
            entities[near].last_published().inspect(|&version| versions[version].state.prefetch());
        }
    }

    /// The entities that were written one, two and three stages after a place.
    #[inline(always)]
    fn after(&self, place: LogPlace) -> Option<[usize; 3]> {
        let at =
            |stages| self.log.get(usize::from(place.wrapping_add(stages * STAGE_LEAD))).map(|&index| index as usize);
        Some([at(1)?, at(2)?, at(3)?])
    }
}
