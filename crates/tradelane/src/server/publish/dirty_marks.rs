//! Marking a changed entity dirty for each of its watchers, and encoding its deltas for those that keep up.
//!
//! Encoding entity by entity reads memory in sequence, which encoding client by client would not.

use crate::base::{FastPath, prefetch};
use crate::server::delta_cache::{DeltaCache, Pair, RecordEncoder, Round};
use crate::server::interest::TickContext;
use crate::server::peer::Peers;
use crate::server::world::{Entity, VersionId, Watcher, World};
use crate::value::View;

/// Marking and encoding alternate at about this many deltas, so that each finds its own data in the cache.
const BATCH: usize = 192;
/// With fewer watchers, marking each is as quick as comparing them with another entity's.
const MANY_WATCHERS: usize = 8;
/// How many entities early a watcher's state is prefetched. The entity that names the watcher is prefetched twice as early.
const ENTITIES_AHEAD: usize = 8;
/// The multiplier for Fibonacci hashing.
const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;

/// Dirty marks and encodings that are batched. [`flush`](Self::flush) must come before any entity's watchers change.
#[derive(Default)]
pub(super) struct DirtyMarks {
    /// The deltas that are likely to be sent in this round.
    unencoded: Vec<Pair>,
    /// Those for owners' own views. They are apart because alike deltas are quicker to encode in a row.
    unencoded_for_owners: Vec<Pair>,
    /// Whether they all wait for [`encode_batch`](Self::encode_batch).
    pub defers_encoding: bool,
    run: Option<DirtyRun>,
    /// Entities and watchers dealt with since the server began.
    pub visits: u64,
}

/// Consecutive entities that have the same watchers, with aliases that count up, as do those that were spawned together. All
/// but the first are marked as one range.
#[derive(Clone, Copy)]
struct DirtyRun {
    last: u32,
    /// How many entities are yet to be marked, up to and including `last`.
    unmarked: u32,
}

/// `coming` is the entities that will be marked next, in order.
#[inline(always)]
pub(super) fn prefetch_for_marking(coming: &[u32], TickContext { world, peers, .. }: &TickContext) {
    if let Some(&far) = coming.get(2 * ENTITIES_AHEAD) {
        let (near, far) = (&world.entities[coming[ENTITIES_AHEAD] as usize], &world.entities[far as usize]);
        prefetch::one(&far.id);
        prefetch::one(&far.watchers);
        near.last_published().inspect(|&replaced| world.versions.prefetch_ref_count(replaced));
        if near.is_interpolated {
            near.others_versions().for_each(|version| world.versions.prefetch(version));
            let nearest = &world.entities[coming[ENTITIES_AHEAD / 2] as usize];
            nearest.others_versions().for_each(|version| world.versions[version].state.prefetch());
        }
        if let Some(watcher) = near.watchers.first()
            && let Some(peer) = peers.get(watcher.slot())
        {
            peer.outbox.prefetch_state(watcher.alias);
        }
    }
}

#[inline(always)]
fn shares_delta(entity: &Entity, watcher: Watcher) -> bool {
    watcher.view() == View::Others || !entity.has_split_views()
}

/// The watcher's baseline, if it is likely to be sent a delta against that in this round.
#[inline(always)]
fn likely_baseline(watcher: Watcher, peers: &Peers) -> Option<VersionId> {
    let outbox = &peers[watcher.slot()].outbox;
    outbox.baseline(watcher.alias).filter(|_| outbox.is_likely_to_send(watcher.alias))
}

impl DirtyMarks {
    /// Marks an entity for the watchers in the views that `by_view` names.
    #[inline(always)]
    pub fn mark(&mut self, index: u32, by_view: [bool; 2], context: &mut TickContext, encoder: &mut RecordEncoder) {
        let (TickContext { world, peers, round, .. }, has_mixed_baselines) =
            (context, encoder.thinning.has_mixed_baselines());
        let entity = &world.entities[index as usize];
        self.visits += 1 + entity.watchers.len() as u64;
        let watchers = entity.watchers.iter().copied();
        // Nearly every change is for both views, and then no watcher's view need be checked.
        if by_view != [true; 2] {
            std::hint::cold_path();
            let due = watchers.filter(|watcher| by_view[watcher.view() as usize]);
            self.mark_watchers(entity, due, has_mixed_baselines, peers);
        } else if has_mixed_baselines || !self.extend_run(entity, world, peers) {
            self.mark_watchers(entity, watchers, has_mixed_baselines, peers);
        }
        if entity.has_had_owner && entity.has_split_views() && by_view[View::Owner as usize] {
            let owner = entity.watchers.iter().find(|watcher| watcher.view() == View::Owner);
            let baseline = owner.and_then(|&owner| likely_baseline(owner, peers));
            let pair = baseline.map(|baseline| Pair::of(entity, View::Owner, baseline));
            self.unencoded_for_owners.extend(pair.inspect(|&pair| encoder.shared.prefetch(pair, &world.versions)));
        }
        if !self.defers_encoding {
            self.unencoded.last().inspect(|&&pair| encoder.shared.prefetch(pair, &world.versions));
            if self.unencoded.len() >= BATCH {
                self.encode_batch(&mut encoder.shared, world, *round);
            }
        }
    }

    pub fn flush(&mut self, context: &mut TickContext, encoder: &mut RecordEncoder) {
        self.mark_run(context.world, context.peers);
        self.encode_batch(&mut encoder.shared, context.world, context.round);
    }

    #[inline(always)]
    fn mark_watchers(
        &mut self,
        entity: &Entity,
        mut watchers: impl Iterator<Item = Watcher>,
        has_mixed_baselines: bool,
        peers: &mut Peers,
    ) {
        let mut baselines_seen = 0u64;
        for watcher in &mut watchers {
            let outbox = &mut peers[watcher.slot()].outbox;
            outbox.mark(watcher.alias);
            let Some(baseline) = outbox.baseline(watcher.alias).filter(|_| shares_delta(entity, watcher)) else {
                continue;
            };
            // If two baselines hash to the same bit, the second is merely encoded later, when its packet is written.
            let bit = 1 << ((baseline.index() as u64).wrapping_mul(GOLDEN_RATIO) >> (u64::BITS - u64::BITS.ilog2()));
            if baselines_seen & bit == 0 && outbox.is_likely_to_send(watcher.alias) {
                baselines_seen |= bit;
                self.unencoded.push(Pair::of(entity, View::Others, baseline));
                // While clients mostly share baselines, the first client's baseline stands for all.
                if !has_mixed_baselines {
                    break;
                }
            }
        }
        peers.mark_each(watchers);
    }

    /// The fast path of [`mark_watchers`](Self::mark_watchers). Returns false if the entity has to be marked by itself.
    #[inline(always)]
    fn extend_run(&mut self, entity: &Entity, world: &World, peers: &mut Peers) -> bool {
        if entity.watchers.len() < MANY_WATCHERS {
            return false;
        }
        let leads = |run: &DirtyRun| Watcher::all_follow(&world.entities[run.last as usize].watchers, &entity.watchers);
        let Some(DirtyRun { unmarked, .. }) = self.run.filter(|run| leads(run) && FastPath::DirtyRun.is_on()) else {
            self.mark_run(world, peers);
            self.run = Some(DirtyRun { last: entity.id.index, unmarked: 0 });
            return false;
        };
        self.run = Some(DirtyRun { last: entity.id.index, unmarked: unmarked + 1 });
        let mut sharing = entity.watchers.iter().filter(|&&watcher| shares_delta(entity, watcher));
        let baseline = sharing.find_map(|&watcher| likely_baseline(watcher, peers));
        self.unencoded.extend(baseline.map(|baseline| Pair::of(entity, View::Others, baseline)));
        true
    }

    fn mark_run(&mut self, world: &World, peers: &mut Peers) {
        let Some(DirtyRun { last, unmarked: unmarked @ 1.. }) = self.run.take() else { return };
        for watcher in &world.entities[last as usize].watchers {
            peers[watcher.slot()].outbox.mark_all(watcher.alias + 1 - unmarked..watcher.alias + 1);
        }
    }

    pub fn encode_batch(&mut self, cache: &mut DeltaCache, world: &World, round: Round) {
        for pairs in [&mut self.unencoded, &mut self.unencoded_for_owners] {
            cache.encode_ahead(pairs, &world.versions, round);
            pairs.clear();
        }
    }
}
