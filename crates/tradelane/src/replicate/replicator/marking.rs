//! Telling each watcher's outbox of a change, and encoding it ahead for those that keep up.
//!
//! Encoding by entity reads memory in sequence, and going by client later would not.

use super::{Replicator, Spectator};
use crate::replicate::cache::Request;
use crate::replicate::entity::Watcher;
use crate::replicate::outbox::Round;
use crate::value::View;

/// Marking and encoding take turns at about this many records, so that each finds its own data in the
/// nearest cache and waits for several pieces of memory at once.
const BATCH: usize = 64;
/// A multiplier that spreads any numbers over the top bits.
const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;

impl Replicator {
    /// [`encode_likely`](Self::encode_likely) must follow the round's last.
    #[inline(always)]
    pub(super) fn mark(&mut self, index: u32, by_view: [bool; 2], round: Round) {
        // Nearly every change is for both views, and then no watcher need be asked for its own.
        if by_view == [true; 2] {
            self.mark_watchers(index, round, |_| true);
        } else {
            std::hint::cold_path();
            self.mark_watchers(index, round, |watcher| by_view[watcher.view() as usize]);
        }
        if self.likely.len() >= BATCH {
            self.encode_likely(round);
        }
    }

    #[inline(always)]
    fn mark_watchers(&mut self, index: u32, round: Round, is_due: impl Fn(&Watcher) -> bool) {
        let entity = &self.entities[index as usize];
        let (mut due, mut baselines_seen) = (entity.watchers.iter().copied().filter(&is_due), 0u64);
        self.visits += 1 + entity.watchers.len() as u64;
        if entity.is_paced {
            // No next state makes up for a resting entity's lost record, and a client takes silence for rest.
            let is_resting = self.motion.moving.first_from(index) != Some(index);
            for watcher in due.clone() {
                self.spectators.at(watcher.seat()).outbox.set_insistent(watcher.alias, is_resting);
            }
        }
        for watcher in &mut due {
            let outbox = &mut self.spectators.at(watcher.seat()).outbox;
            outbox.mark(watcher.alias);
            let Some(baseline) = outbox.baseline(watcher.alias) else { continue };
            // Of two that have the same bit, the second is only encoded later.
            let bit = 1 << ((baseline.index() as u64).wrapping_mul(GOLDEN_RATIO) >> (u64::BITS - u64::BITS.ilog2()));
            if baselines_seen & bit == 0 && outbox.is_likely_to_send(watcher.alias) {
                baselines_seen |= bit;
                if entity.distinct_views().len() == 1 {
                    self.likely.push([baseline, entity.published(View::Others)]);
                } else {
                    std::hint::cold_path();
                    self.cache.body(Request::of(entity, watcher.view(), Some(baseline)), &self.versions, round);
                }
                // While clients mostly share baselines, one of them is enough to ask.
                if !self.sharing.has_stragglers() {
                    break;
                }
            }
        }
        mark_each(due, &mut self.spectators.0);
    }

    pub(super) fn encode_likely(&mut self, round: Round) {
        self.cache.encode_ahead(&self.likely, &self.versions, round);
        self.likely.clear();
    }
}

/// With a slice, whose place and length are then not read again for each.
#[inline(always)]
fn mark_each(watchers: impl Iterator<Item = Watcher>, spectators: &mut [Option<Spectator>]) {
    for watcher in watchers {
        let spectator = spectators[watcher.seat().index()].as_mut();
        spectator.expect("only clients that have joined watch entities").outbox.mark(watcher.alias);
    }
}
