//! The server's store of snapshots, shared by all clients.
//!
//! A version lives while its entity, a client's baseline or a packet in flight holds it. So a
//! baseline never expires, and changes that nobody watches take no memory.

use std::num::NonZeroU32;
use std::ops::Index;

use super::snapshot::{Snapshot, Spot};
use crate::schema::TypeIndex;
use crate::time::Tick;

const MIN_FREE_ONE_IN: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct VersionId(NonZeroU32);

impl VersionId {
    /// For a place that is written before it is read.
    pub const PLACEHOLDER: Self = Self(NonZeroU32::MAX);

    #[inline]
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

#[repr(align(64))]
pub(super) struct Version {
    pub snapshot: Snapshot,
    /// The tick of the last change in it. No other version of this entity and view has it.
    pub tick: Tick,
    /// The component that was overwritten last. The versions of this many ticks before differ from this one
    /// in no other, which spares comparing them.
    last_written: Spot,
    streak_ticks: u8,
}

const _: () = assert!(size_of::<Version>() <= 64);

impl Version {
    #[inline]
    pub fn spot(&self, component: TypeIndex) -> Option<Spot> {
        if self.last_written.is_of(component) { Some(self.last_written) } else { self.snapshot.spot(component) }
    }

    /// The only component that may differ from an earlier version's, if that is known.
    #[inline]
    pub fn sole_change_since(&self, earlier: &Self) -> Option<Spot> {
        (1..=self.streak_ticks.into()).contains(&self.tick.since(earlier.tick)).then_some(self.last_written)
    }

    /// Unless it `is_fresh`, it has been written since it was copied, and no earlier version is as it was then.
    #[inline]
    fn overwrite(&mut self, is_fresh: bool, tick: Tick, spot: Spot, words: &[i64]) {
        let gained = u8::try_from(tick.since(self.tick)).unwrap_or(u8::MAX);
        self.streak_ticks = match (self.last_written.is_of(spot.component), is_fresh) {
            (true, _) => self.streak_ticks.saturating_add(gained),
            (false, true) => gained,
            (false, false) => 0,
        };
        (self.tick, self.last_written) = (tick, spot);
        self.snapshot.overwrite(spot, words);
    }

    fn edit(&mut self, tick: Tick) -> &mut Snapshot {
        (self.tick, self.last_written, self.streak_ticks) = (tick, Spot::NONE, 0);
        &mut self.snapshot
    }
}

/// The number of a version's holders, and nothing if it is free. It is apart from its version, because every
/// record sent or acked touches one.
type Tenure = u32;

/// Set in the tenure of a version that may keep a large component alive, and so must be emptied when it is freed.
const MAY_SHARE: Tenure = 1 << 31;

#[derive(Default)]
pub(super) struct Versions {
    versions: Vec<Version>,
    tenures: Vec<Tenure>,
    free_count: usize,
    /// Free places are used in turn from here. A tick's versions then lie close together and in the order
    /// of their entities, so that memory is read in sequence.
    cursor: usize,
}

impl Versions {
    /// A copy of `source`, or an empty version, with one holder.
    pub fn create(&mut self, source: Option<VersionId>, tick: Tick) -> VersionId {
        let (id, version) = self.copy(source);
        version.edit(tick);
        id
    }

    /// A copy of `source` with one holder, and with other words for one component.
    #[inline]
    pub fn succeed(&mut self, source: VersionId, tick: Tick, spot: Spot, words: &[i64]) -> VersionId {
        let (id, version) = self.copy(Some(source));
        version.overwrite(true, tick, spot, words);
        id
    }

    #[inline(always)]
    fn copy(&mut self, source: Option<VersionId>) -> (VersionId, &mut Version) {
        let index = self.first_free_from(self.cursor).unwrap_or_else(|| self.wrap_or_grow());
        (self.cursor, self.free_count) = (index + 1, self.free_count - 1);
        let new = match source {
            Some(source) => {
                let [new, old] =
                    self.versions.get_disjoint_mut([index, source.index()]).expect("a held version is not free");
                new.snapshot.copy_from(&old.snapshot);
                (new.tick, new.last_written, new.streak_ticks) = (old.tick, old.last_written, old.streak_ticks);
                new
            }
            None => {
                self.versions[index].snapshot.clear();
                &mut self.versions[index]
            }
        };
        self.tenures[index] = if new.snapshot.shares_words() { MAY_SHARE + 1 } else { 1 };
        (VersionId(NonZeroU32::new(index as u32 + 1).expect("memory runs out before 2^32 versions")), new)
    }

    /// One pass over the places finds at least an eighth of them free, so on average this is quick.
    #[inline]
    fn first_free_from(&self, from: usize) -> Option<usize> {
        (from..self.tenures.len()).find(|&index| self.tenures[index] == 0)
    }

    /// With too few free, they would be the scattered ones that were freed last.
    #[cold]
    fn wrap_or_grow(&mut self) -> usize {
        if self.free_count * MIN_FREE_ONE_IN > self.versions.len() {
            return self.first_free_from(0).expect("free places are counted");
        }
        self.free_count += 1;
        let snapshot = Snapshot::default();
        self.versions.push(Version { snapshot, tick: Tick(0), last_written: Spot::NONE, streak_ticks: 0 });
        self.tenures.push(0);
        self.versions.len() - 1
    }

    /// A draft, for any change.
    pub fn edit(&mut self, id: VersionId, tick: Tick) -> &mut Snapshot {
        self.tenures[id.index()] |= MAY_SHARE;
        self.versions[id.index()].edit(tick)
    }

    /// Replaces the words of one of a draft's components.
    #[inline]
    pub fn overwrite(&mut self, id: VersionId, tick: Tick, spot: Spot, words: &[i64]) {
        self.versions[id.index()].overwrite(false, tick, spot, words);
    }

    #[inline]
    pub fn hold(&mut self, id: VersionId) -> VersionId {
        self.hold_each([id]);
        id
    }

    #[inline]
    pub fn hold_each(&mut self, ids: impl IntoIterator<Item = VersionId>) {
        let tenures = self.tenures.as_mut_slice();
        ids.into_iter().for_each(|id| tenures[id.index()] += 1);
    }

    #[inline(always)]
    pub fn release(&mut self, id: impl Into<Option<VersionId>>) {
        self.release_each([id.into()], |id| id);
    }

    /// Releases the version, if any, that each item gives.
    #[inline(always)]
    pub fn release_each<T>(&mut self, items: impl IntoIterator<Item = T>, mut id: impl FnMut(T) -> Option<VersionId>) {
        let (tenures, mut freed) = (self.tenures.as_mut_slice(), 0);
        for item in items {
            let Some(index) = id(item).map(VersionId::index) else { continue };
            let tenure = &mut tenures[index];
            *tenure -= 1;
            if *tenure == MAY_SHARE {
                std::hint::cold_path();
                self.versions[index].snapshot.clear();
                *tenure = 0;
            }
            // Which holder is the last is a toss-up, so nothing branches on it.
            freed += usize::from(*tenure == 0);
        }
        self.free_count += freed;
    }

    /// Brings versions into the processor's cache, which takes little longer for many than for one.
    #[inline]
    pub fn read_ahead(&self, ids: impl Iterator<Item = VersionId>) {
        std::hint::black_box(ids.fold(0, |all, id| {
            let Version { snapshot, last_written, .. } = &self[id];
            let words = snapshot.at(*last_written);
            words.first().zip(words.last()).map_or(all, |(first, last)| all ^ first ^ last)
        }));
    }

    pub fn live(&self) -> usize {
        self.versions.len() - self.free_count
    }
}

impl Index<VersionId> for Versions {
    type Output = Version;

    #[inline]
    fn index(&self, id: VersionId) -> &Version {
        &self.versions[id.index()]
    }
}
