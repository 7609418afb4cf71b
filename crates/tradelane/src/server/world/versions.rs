//! The server's store of states, shared by all clients.
//!
//! A version lives while its entity, a client's baseline or a packet in flight holds it. So a
//! baseline never expires, and changes that nobody watches take no memory.

use std::collections::VecDeque;
use std::num::NonZeroU32;
use std::ops::Index;

use crate::base::{Tick, prefetch};
use crate::codec::{ComponentRange, EntityState, TypeIndex};

const MIN_FREE_ONE_IN: usize = 4;
/// A version that replaces one of at most this age is expected to be replaced as soon.
const SHORT_LIFE_TICKS: u64 = 2;
/// How many versions early a free place's words are prefetched. The place itself is prefetched twice as early.
const VERSIONS_AHEAD: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct VersionId(NonZeroU32);

/// Versions whose reference counts are still to be lowered. An ack adds the baseline that it replaces even if that is `None`,
/// which spares its loop a branch.
pub(crate) type Released = Vec<Option<VersionId>>;

impl VersionId {
    /// For a field that is written before it is read.
    pub const PLACEHOLDER: Self = Self(NonZeroU32::MAX);

    #[inline]
    pub fn index(self) -> usize {
        self.0.get() as usize
    }

    /// Index zero has an empty version and no id, so a table can be indexed by `None` without a branch.
    #[inline]
    pub fn index_or_zero(id: Option<Self>) -> usize {
        id.map_or(0, Self::index)
    }
}

/// The tick and the component of a version's last write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct LastWrite {
    pub tick: Tick,
    pub range: ComponentRange,
}

/// One entity's state in one view, as of one tick.
#[repr(align(64))]
pub(crate) struct Version {
    pub state: EntityState,
    /// The tick of the last change. No other version of this entity and view has the same tick.
    pub tick: Tick,
    /// The component that was overwritten last. The versions of the previous `streak_ticks` ticks differ from this one
    /// in no other component, which spares comparing the rest.
    last_written: ComponentRange,
    streak_ticks: u8,
}

const _: () = assert!(size_of::<Version>() <= 64);

impl Version {
    fn vacant() -> Self {
        Self { state: EntityState::default(), tick: Tick(0), last_written: ComponentRange::NONE, streak_ticks: 0 }
    }

    #[inline(always)]
    pub fn range(&self, component: TypeIndex) -> Option<ComponentRange> {
        if self.last_written.component == component { Some(self.last_written) } else { self.state.range(component) }
    }

    #[inline(always)]
    pub fn last_write(&self) -> LastWrite {
        LastWrite { tick: self.tick, range: self.last_written }
    }

    /// The ticks since an earlier version, if the two are known to differ only in the component written last.
    #[inline(always)]
    pub fn streak_since(&self, earlier: &Self) -> Option<u8> {
        let ticks = self.tick.0.wrapping_sub(earlier.tick.0);
        let is_within = ticks.wrapping_sub(1) < u64::from(self.streak_ticks);
        debug_assert!(
            !is_within
                || (earlier.state.components().zip(self.state.components()))
                    .all(|(was, now)| was == now || [was.0, now.0] == [self.last_written.component; 2]),
            "a streak is of writes to one component"
        );
        is_within.then_some(ticks as u8)
    }

    /// The streak of a version that is this one with another value at `range`.
    #[inline(always)]
    fn streak_after(&self, tick: Tick, range: ComponentRange) -> u8 {
        let earlier = if self.last_written.component == range.component { self.streak_ticks } else { 0 };
        tick.since(self.tick).saturating_add(earlier.into()).try_into().unwrap_or(u8::MAX)
    }

    fn edit(&mut self, tick: Tick) -> &mut EntityState {
        (self.tick, self.last_written, self.streak_ticks) = (tick, ComponentRange::NONE, 0);
        &mut self.state
    }
}

/// The number of a version's holders, or zero if it is free. It is stored apart from the version, because every record
/// sent or acked touches a count.
type RefCount = i32;

/// Added to the count of a version that may keep a large component alive, and so must be emptied when it is freed.
/// Releasing its last holder then overflows, so other versions need no extra test.
const MAY_SHARE: RefCount = RefCount::MAX;

/// A pool of reference-counted versions.
pub(crate) struct Versions {
    versions: Vec<Version>,
    ref_counts: Vec<RefCount>,
    /// The places that were free at the last scan and have not been used since, in order. Versions that are expected to last
    /// take the first, and short-lived ones the last. So the two kinds stay apart, and a tick's versions lie side by side in
    /// the order of their entities, which lets memory be read in sequence.
    free: VecDeque<u32>,
}

impl Default for Versions {
    fn default() -> Self {
        Self { versions: vec![Version::vacant()], ref_counts: vec![1], free: VecDeque::new() }
    }
}

impl Versions {
    /// A copy of `source`, or an empty version, with one holder.
    pub fn create(&mut self, source: Option<VersionId>, tick: Tick) -> VersionId {
        let (id, [new, _]) = self.copy(VersionId::index_or_zero(source), tick);
        new.edit(tick);
        id
    }

    /// A copy of `source` with one holder, and with other words for one component.
    #[inline(always)]
    pub fn succeed(&mut self, source: VersionId, tick: Tick, range: ComponentRange, words: &[i64]) -> VersionId {
        let (id, [new, old]) = self.copy(source.index(), tick);
        (new.tick, new.last_written, new.streak_ticks) = (tick, range, old.streak_after(tick, range));
        new.state.overwrite(range, words);
        id
    }

    /// Copies the state at `source` to a free place. Returns the copy's id, then the copy and the source.
    #[inline(always)]
    fn copy(&mut self, source: usize, tick: Tick) -> (VersionId, [&mut Version; 2]) {
        if self.free.is_empty() {
            self.find_free_places();
        }
        let is_short_lived = source != 0 && tick.since(self.versions[source].tick) <= SHORT_LIFE_TICKS;
        let index = if is_short_lived { self.free.pop_back() } else { self.free.pop_front() };
        let index = index.expect("free places were counted or added") as usize;
        self.prefetch_free_places(is_short_lived);
        let [new, old] = self.versions.get_disjoint_mut([index, source]).expect("a held version is not free");
        self.ref_counts[index] = if old.state.shares_words() { MAY_SHARE.wrapping_add(1) } else { 1 };
        new.state.copy_from(&old.state);
        (VersionId(NonZeroU32::new(index as u32).expect("memory runs out before 2^32 versions")), [new, old])
    }

    /// Lists the free places. If under a quarter are free, the pool grows, as the next scan would come too soon.
    #[cold]
    fn find_free_places(&mut self) {
        // A branch on whether a place is free would often be mispredicted, so this loop has none.
        let (mut free, mut found) = (Vec::from(std::mem::take(&mut self.free)), 0);
        let places = self.versions.len();
        free.resize(places, 0);
        for (index, &ref_count) in self.ref_counts.iter().enumerate() {
            free[found] = index as u32;
            found += usize::from(ref_count == 0);
        }
        free.truncate(found);
        if found * MIN_FREE_ONE_IN <= places {
            self.versions.resize_with(places + places.div_ceil(MIN_FREE_ONE_IN), Version::vacant);
            self.ref_counts.resize(self.versions.len(), 0);
            free.extend(places as u32..self.versions.len() as u32);
        }
        self.free = free.into();
    }

    /// Opens a draft for any kind of change.
    pub fn edit(&mut self, id: VersionId, tick: Tick) -> &mut EntityState {
        let ref_count = &mut self.ref_counts[id.index()];
        *ref_count = if *ref_count > 0 { ref_count.wrapping_add(MAY_SHARE) } else { *ref_count };
        self.versions[id.index()].edit(tick)
    }

    /// Replaces the words of one of a draft's components.
    #[inline(never)]
    pub fn overwrite(&mut self, id: VersionId, tick: Tick, range: ComponentRange, words: &[i64]) {
        let draft = &mut self.versions[id.index()];
        // The draft's state before this write was never published, so the write starts no streak.
        let is_same = draft.last_written.component == range.component;
        (draft.streak_ticks, draft.tick) = (if is_same { draft.streak_after(tick, range) } else { 0 }, tick);
        draft.last_written = range;
        draft.state.overwrite(range, words);
    }

    #[inline]
    pub fn hold(&mut self, id: VersionId) -> VersionId {
        self.hold_each([id]);
        id
    }

    #[inline]
    pub fn hold_each(&mut self, ids: impl IntoIterator<Item = VersionId>) {
        let ref_counts = self.ref_counts.as_mut_slice();
        ids.into_iter().for_each(|id| ref_counts[id.index()] += 1);
    }

    #[inline(always)]
    pub fn release(&mut self, id: impl Into<Option<VersionId>>) {
        self.release_each([id.into()], |id| id);
    }

    /// Releases the version, if any, that each item gives.
    #[inline(always)]
    pub fn release_each<T>(&mut self, items: impl IntoIterator<Item = T>, mut id: impl FnMut(T) -> Option<VersionId>) {
        let ref_counts = self.ref_counts.as_mut_slice();
        for item in items {
            let Some(index) = id(item).map(VersionId::index) else { continue };
            let (ref_count, was_last_of_sharer) = ref_counts[index].overflowing_sub(1);
            ref_counts[index] = ref_count;
            if was_last_of_sharer {
                std::hint::cold_path();
                self.versions[index].state.clear();
                ref_counts[index] = 0;
            }
        }
    }

    #[inline(always)]
    fn prefetch_free_places(&self, from_back: bool) {
        let place = |ahead| if from_back { self.free.len().wrapping_sub(ahead) } else { ahead };
        let coming = |ahead| self.free.get(place(ahead)).map_or(0, |&index| index as usize);
        // Two stages, as the address of a version's words is known only once the version is in the cache.
        prefetch::item(&self.versions, coming(2 * VERSIONS_AHEAD));
        self.versions[coming(VERSIONS_AHEAD)].state.prefetch();
        prefetch::item(&self.ref_counts, coming(VERSIONS_AHEAD));
    }

    #[inline(always)]
    pub fn prefetch_ref_count(&self, id: VersionId) {
        prefetch::item(&self.ref_counts, id.index());
    }

    /// Prefetches a version without its words.
    #[inline(always)]
    pub fn prefetch(&self, id: VersionId) {
        prefetch::item(&self.versions, id.index());
    }

    /// The number of versions in use. It scans the whole pool.
    pub fn live(&self) -> usize {
        self.ref_counts[1..].iter().filter(|&&ref_count| ref_count != 0).count()
    }
}

impl Index<VersionId> for Versions {
    type Output = Version;

    #[inline]
    fn index(&self, id: VersionId) -> &Version {
        &self.versions[id.index()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LARGE: [i64; 100] = [7; _];

    #[test]
    fn a_streak_reaches_back_to_the_last_write_to_another_component() {
        let (mut versions, [a, b]) = (Versions::default(), [0, 1].map(TypeIndex));
        let mut line = vec![versions.create(None, Tick(0))];
        [a, b].into_iter().for_each(|component| versions.edit(line[0], Tick(0)).set(component, &[0]));
        for (tick, writes) in (1..).zip([&[a][..], &[a, a], &[b], &[b], &[b, a], &[a], &[a]]) {
            let last = line[line.len() - 1];
            let [first, second] = [0, writes.len() - 1].map(|write| versions[last].range(writes[write]).unwrap());
            let new = versions.succeed(last, Tick(tick), first, &[tick as i64]);
            versions.overwrite(new, Tick(tick), second, &[tick as i64]);
            line.push(new);
        }
        let reach = |new| line.iter().filter_map(|&old| versions[new].streak_since(&versions[old])).max();
        assert!(line.iter().copied().map(reach).eq([None, Some(1), Some(2), Some(1), Some(2), None, Some(1), Some(2)]));
    }

    #[test]
    fn places_are_used_again_and_a_freed_version_lets_go_of_its_large_components() {
        let mut versions = Versions::default();
        let mut line = vec![versions.create(None, Tick(0))];
        versions.edit(line[0], Tick(0)).set(TypeIndex(0), &LARGE);
        versions.edit(line[0], Tick(0));
        for tick in 1..1000 {
            line.insert(0, versions.create(Some(line[0]), Tick(tick)));
            let old = line.get(20).map(|&old| versions.hold(old));
            versions.release(line.get(20).copied());
            assert!(line.iter().all(|&id| versions[id].state.get(TypeIndex(0)) == Some(&LARGE)));
            versions.release(old);
            line.truncate(20);
            assert!(old.is_none_or(|old| versions[old].state.is_empty()));
            assert_eq!(versions.live(), line.len());
        }
        // The pool grows by a quarter for as long as its 21 live versions leave no more than a quarter of it free.
        assert!(versions.versions.len() <= 37);
    }
}
