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
    /// Its length is a power of two, with room for two writes to every entity as far as a [`LogPlace`] reaches.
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
        if self.log.len() < entities.len().min(1 << (LogPlace::BITS - 1)) * 2 {
            self.log.resize((entities.len() * 2).next_power_of_two().min(1 << LogPlace::BITS), 0);
        }
        let mask = self.log.len() - 1;
        self.log[usize::from(self.next) & mask] = index;
        self.next = self.next.wrapping_add(1);
        let is_in_order = last_time.wrapping_sub(std::mem::replace(&mut self.followed_to, last_time)) < STAGE_LEAD;
        if is_in_order {
            let later =
                |stages: LogPlace| self.log[usize::from(last_time.wrapping_add(stages * STAGE_LEAD)) & mask] as usize;
            let (near, middle, far) = (later(1), later(2), later(3));
            // Each stage has the address for the next.
            prefetch::item(entities, far);
            let latest = |index: usize| [entities[index].last_published(), entities[index].owners_latest()];
            latest(middle).into_iter().flatten().for_each(|version| versions.prefetch(version));
            latest(near).into_iter().flatten().for_each(|version| versions[version].state.prefetch());
        }
    }
}
