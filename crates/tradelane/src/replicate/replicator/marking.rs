//! Telling each watcher's outbox of a change, and encoding it ahead for those that keep up.
//!
//! Encoding by entity reads memory in sequence, and going by client later would not.

use super::{Replicator, Spectators};
use crate::prefetch;
use crate::replicate::cache::{Pair, Request};
use crate::replicate::entity::Watcher;
use crate::replicate::outbox::Round;
use crate::value::View;

/// Marking and encoding take turns at about this many records, so that each finds its own data in the
/// nearest cache.
const BATCH: usize = 64;
/// With fewer watchers, marking each is as quick as comparing them with another entity's.
const MANY_WATCHERS: usize = 8;
/// How early a watcher's track is asked for. The entity that names the watcher is asked for twice as early.
const ENTITIES_AHEAD: usize = 6;
/// A multiplier that spreads any numbers over the top bits.
const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;

/// What is put off until there is more of it, or the round's marking ends.
#[derive(Default)]
pub(super) struct Marking {
    /// Records that are likely to go in this round.
    unencoded: Vec<Pair>,
    convoy: Option<Convoy>,
}

/// Entities that were spawned together, and that the same clients see, have the same watchers with aliases that
/// count up. All but the first are marked at once.
#[derive(Clone, Copy)]
struct Convoy {
    last: u32,
    /// How many are yet to be marked, up to and with that one.
    unmarked: u32,
}

impl Replicator {
    /// [`end_marking`](Self::end_marking) must follow, before any entity's watchers change.
    #[inline(always)]
    pub(super) fn mark(&mut self, index: u32, by_view: [bool; 2], round: Round) {
        self.visits += 1 + self.entities[index as usize].watchers.len() as u64;
        // Nearly every change is for both views, and then no watcher need be asked for its own.
        if by_view != [true; 2] {
            std::hint::cold_path();
            self.mark_watchers(index, round, |watcher| by_view[watcher.view() as usize]);
        } else if !self.join_convoy(index) {
            self.mark_watchers(index, round, |_| true);
        }
        if self.marking.unencoded.len() >= BATCH {
            self.encode_batch(round);
        }
    }

    /// `coming` is the entities that will be marked next, in order.
    #[inline(always)]
    pub(super) fn prefetch_for_marking(&self, coming: &[u32]) {
        if let Some(&far) = coming.get(2 * ENTITIES_AHEAD) {
            let (near, far) = (&self.entities[coming[ENTITIES_AHEAD] as usize], &self.entities[far as usize]);
            prefetch::one(&far.id);
            prefetch::one(&far.watchers);
            if let Some(watcher) = near.watchers.first()
                && let Some(spectator) = &self.spectators.0[watcher.seat().index()]
            {
                spectator.outbox.prefetch_track(watcher.alias);
            }
        }
    }

    pub(super) fn end_marking(&mut self, round: Round) {
        self.mark_convoy();
        self.encode_batch(round);
    }

    #[inline(always)]
    fn mark_watchers(&mut self, index: u32, round: Round, is_due: impl Fn(&Watcher) -> bool) {
        let entity = &self.entities[index as usize];
        let (mut due, mut baselines_seen) = (entity.watchers.iter().copied().filter(&is_due), 0u64);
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
                    self.marking.unencoded.push([baseline, entity.published(View::Others)]);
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
        self.spectators.mark_each(due);
    }

    /// Returns false if the entity has to be marked by itself.
    #[inline(always)]
    fn join_convoy(&mut self, index: u32) -> bool {
        let entity = &self.entities[index as usize];
        let is_plain = || !entity.is_paced && entity.distinct_views().len() == 1;
        if entity.watchers.len() < MANY_WATCHERS || self.sharing.has_stragglers() || !is_plain() {
            return false;
        }
        let leads =
            |convoy: &Convoy| Watcher::all_follow(&self.entities[convoy.last as usize].watchers, &entity.watchers);
        let Some(Convoy { unmarked, .. }) = self.marking.convoy.filter(leads) else {
            self.mark_convoy();
            self.marking.convoy = Some(Convoy { last: index, unmarked: 0 });
            return false;
        };
        self.marking.convoy = Some(Convoy { last: index, unmarked: unmarked + 1 });
        let baseline = entity.watchers.iter().find_map(|watcher| {
            let outbox = &self.spectators.at(watcher.seat()).outbox;
            outbox.baseline(watcher.alias).filter(|_| outbox.is_likely_to_send(watcher.alias))
        });
        self.marking.unencoded.extend(baseline.map(|baseline| [baseline, entity.published(View::Others)]));
        true
    }

    fn mark_convoy(&mut self) {
        let Some(Convoy { last, unmarked: unmarked @ 1.. }) = self.marking.convoy.take() else { return };
        for watcher in &self.entities[last as usize].watchers {
            self.spectators.at(watcher.seat()).outbox.mark_all(watcher.alias + 1 - unmarked..watcher.alias + 1);
        }
    }

    fn encode_batch(&mut self, round: Round) {
        self.cache.encode_ahead(&self.marking.unencoded, &self.versions, round);
        self.marking.unencoded.clear();
    }
}

impl Spectators {
    #[inline(always)]
    fn mark_each(&mut self, watchers: impl Iterator<Item = Watcher>) {
        // As a slice, whose place and length are then not read again for each.
        let spectators = self.0.as_mut_slice();
        watchers.for_each(|watcher| super::joined(&mut spectators[watcher.seat().index()]).outbox.mark(watcher.alias));
    }
}
