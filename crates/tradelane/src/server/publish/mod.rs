//! Publishing: making each entity's draft the version that clients are sent, and marking it dirty for its watchers.

mod dirty_marks;
mod motion_tracker;
mod ordered_components;

use std::collections::{BTreeMap, BTreeSet};

use dirty_marks::{DirtyMarks, prefetch_for_marking};
use motion_tracker::MotionTracker;
pub(crate) use ordered_components::{ordered_change, send_ordered_components};

use crate::base::{Tick, Workers};
use crate::messages::Scratch;
use crate::server::delta_cache::{RecordEncoder, Round};
use crate::server::interest::{Interest, TickContext};
use crate::server::lag_compensation::PublishedChange;
use crate::server::world::{Lifecycle, Repeats, Watcher, World, WorldReader};
use crate::value::{Condition, View};

/// Roughly what one thread takes to encode a moving entity and to keep its past, in nanoseconds.
const ENCODE_AND_RECORD_NANOS: usize = 200;

/// Turns drafts into versions and dirty marks, at each entity's send rate.
#[derive(Default)]
pub(crate) struct Publisher {
    marks: DirtyMarks,
    motion: MotionTracker,
    /// The entities whose changes wait for their send rate, by when they are due.
    throttled: BTreeMap<Tick, Vec<u32>>,
    /// Scratch space: the entities being published, listed so that prefetching can look ahead.
    due: Vec<u32>,
    /// The changes that the rewind history is yet to be given. Each holds a reference to the version that it replaced.
    unrecorded: Vec<PublishedChange>,
    words: Scratch,
}

impl Publisher {
    /// Publishes every draft, for a send.
    pub fn publish_all(&mut self, context: &mut TickContext, encoder: &mut RecordEncoder, workers: &Workers) {
        let threads = workers.count_for(self.motion.moving.count() * ENCODE_AND_RECORD_NANOS).min(2);
        self.marks.defers_encoding = threads > 1;
        let (drafted, tick) = (&mut context.world.changes.drafted, context.round.tick);
        self.motion.moving.take_all(|index| drafted.insert(index));
        // Entities go in the order of their indices. The order of writes would show in messages, and leak hidden writes.
        let mut due = std::mem::take(&mut self.due);
        drafted.take_into(&mut due, |index| index);
        if !due.is_empty() {
            context.peers.iter().for_each(|peer| peer.outbox.prefetch_for_marking());
        }
        for (place, &index) in due.iter().enumerate() {
            prefetch_for_marking(&due[place..], context);
            self.publish(index, false, context, encoder);
        }
        due.clear();
        self.due = due;
        self.motion.end_send(tick);
        context.history.forget_old();

        while let Some(due) = self.throttled.first_entry().filter(|due| *due.key() <= tick) {
            for index in due.remove() {
                let entity = &mut context.world.entities[index as usize];
                (entity.listed.throttled, entity.marked_at) = (false, tick);
                self.mark(index, [true, false], context, encoder);
            }
        }
        if std::mem::take(&mut self.marks.defers_encoding) {
            self.encode_beside_recording(context, encoder, workers);
        }
        self.marks.flush(context, encoder);
    }

    /// Encoding and keeping the past both only read the world, so each can have a thread.
    fn encode_beside_recording(&mut self, context: &mut TickContext, encoder: &mut RecordEncoder, workers: &Workers) {
        let (Self { marks, unrecorded, .. }, TickContext { world, history, round, .. }) = (self, context);
        let mut record = || history.record_each(unrecorded, world, *round);
        let mut encode = || marks.encode_batch(&mut encoder.shared, world, *round);
        let jobs: [&mut (dyn FnMut() + Send); 2] = [&mut encode, &mut record];
        workers.spread(2, std::iter::repeat(()), jobs.into_iter(), |(), job| job());
        world.versions.release_each(unrecorded.drain(..), |change| change.replaced.map(|(version, _)| version));
    }

    /// On a tick with no send, publishes those of `wanted` that have changed and that a watcher may lack. Such a watcher is
    /// sent the entity ahead of the messages about it, and as it is now. Returns the entities that it has published.
    pub fn publish_early(
        &mut self,
        wanted: impl Iterator<Item = u32>,
        context: &mut TickContext,
        encoder: &mut RecordEncoder,
    ) -> BTreeSet<u32> {
        let TickContext { world, peers, .. } = &*context;
        let is_awaited = |&index: &u32| {
            let lacks_it = |watcher: &Watcher| !peers[watcher.slot()].outbox.is_known(watcher.alias);
            world.changes.drafted.contains(index) && world.entities[index as usize].watchers.iter().any(lacks_it)
        };
        let early: BTreeSet<_> = wanted.chain(world.changes.ordered.iter()).filter(is_awaited).collect();
        early.iter().for_each(|&index| self.publish(index, true, context, encoder));
        self.marks.flush(context, encoder);
        early
    }

    /// Frees the entities that were despawned or torn away, and tells their watchers. Their last events must be queued by now.
    pub fn flush_despawns(&mut self, interest: &mut Interest, context: &mut TickContext, encoder: &mut RecordEncoder) {
        let TickContext { world, peers, history, round } = context;
        if world.changes.despawned.is_empty() {
            return;
        }
        let mut despawned = std::mem::take(&mut world.changes.despawned);
        despawned.iter().rev().for_each(|&index| world.leave_owner(index));
        for index in despawned.drain(..) {
            let is_torn_away = world.entities[index as usize].life == Lifecycle::TornAway;
            while let Some(watcher) = world.entities[index as usize].watchers.pop() {
                let peer = &mut peers[watcher.slot()];
                if is_torn_away {
                    peer.announce_alias(watcher.alias, true, &mut encoder.source(world, *round));
                }
                peer.outbox.depart(watcher.alias, is_torn_away, &mut world.versions);
            }
            let entity = &world.entities[index as usize];
            interest.forget_entity(entity);
            if entity.is_interpolated {
                self.motion.forget(index);
                history.forget_entity(index);
            }
            world.free(index);
        }
        world.changes.despawned = despawned;
        peers.queue_departures(round.tick, &mut encoder.scratch.message);
    }

    pub fn last_send(&self) -> Tick {
        self.motion.last_send
    }

    /// A measure of work: the entities and watchers processed since the server began.
    pub fn work(&self) -> u64 {
        self.marks.visits
    }

    #[inline(always)]
    fn publish(&mut self, index: u32, is_early: bool, context: &mut TickContext, encoder: &mut RecordEncoder) {
        if context.world.entities[index as usize].has_gated {
            self.apply_conditions(index, context.world, context.round);
        }
        if context.world.entities[index as usize].is_interpolated {
            let change = self.motion.update(index, is_early, context);
            let TickContext { world, history, round, .. } = context;
            if self.marks.defers_encoding {
                change.replaced.inspect(|&(version, _)| _ = world.versions.hold(version));
                self.unrecorded.push(change);
            } else {
                history.record(change, world, *round);
            }
        }
        let (World { entities, versions, .. }, round) = (&mut *context.world, context.round);
        let entity = &mut entities[index as usize];
        let [mut for_others, for_owner] = entity.publish(versions, round.schema, &mut self.words);
        if let Some(rate) = entity.send_rate.filter(|_| for_others) {
            let due = entity.marked_at + u64::from(round.tick_rate.per_second().div_ceil(rate.per_second()));
            for_others = due <= round.tick && !entity.listed.throttled;
            if for_others {
                entity.marked_at = round.tick;
            } else if !std::mem::replace(&mut entity.listed.throttled, true) {
                self.throttled.entry(due).or_default().push(index);
            }
        }
        self.mark(index, [for_others, for_owner], context, encoder);
    }

    #[inline(always)]
    fn mark(&mut self, index: u32, by_view: [bool; 2], context: &mut TickContext, encoder: &mut RecordEncoder) {
        let entity = &mut context.world.entities[index as usize];
        // An entity that has come to rest repeats until acked: no later state replaces a lost record, and a client takes
        // silence for rest. An owner may be sent changes that do not show in the motion state.
        let is_resting = entity.is_interpolated && !self.motion.moving.contains(index);
        let changes_repeats = match entity.repeats {
            Repeats::Due => true,
            Repeats::Begun if !is_resting => true,
            _ => is_resting && entity.has_had_owner,
        };
        if changes_repeats {
            entity.repeats = match by_view {
                [false, _] if entity.repeats == Repeats::Due => Repeats::Due,
                [true, true] if !is_resting => Repeats::None,
                _ => Repeats::Begun,
            };
            for watcher in entity.watchers.iter().filter(|watcher| by_view[watcher.view() as usize]) {
                context.peers[watcher.slot()].outbox.set_repeating(watcher.alias, is_resting);
            }
        }
        self.marks.mark(index, by_view, context, encoder);
    }

    /// Asks the predicates of an entity's conditional fields, and drafts each such component without what they withhold.
    fn apply_conditions(&mut self, index: u32, world: &mut World, Round { tick, schema, .. }: Round) {
        let words = &mut self.words[0];
        for &view in world.entities[index as usize].distinct_views() {
            for place in 0.. {
                let (entity, components) = (&world.entities[index as usize], &WorldReader { world, schema });
                let Some(side) = &entity.side else { break };
                let Some((component, fields)) = side.gated[view as usize].components().nth(place) else { break };
                let ask = |predicate: fn(&Condition) -> bool, is_first| {
                    predicate(&Condition { is_first, is_owner: view == View::Owner, entity: entity.id, components })
                };
                let removals = side.removals.get(&component).copied().unwrap_or(0);
                schema[component].close_gates(view, fields, ask, removals, words);
                if entity.latest(view, &world.versions).get(component) != Some(words) {
                    world.entities[index as usize].draft(view, tick, &mut world.versions).set(component, words);
                }
            }
        }
    }
}
