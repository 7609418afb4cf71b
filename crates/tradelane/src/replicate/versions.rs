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
        self.0.get() as usize
    }

    /// No version has place zero, so a table can answer for `None` there with no test for it.
    #[inline]
    pub fn index_or_zero(id: Option<Self>) -> usize {
        id.map_or(0, Self::index)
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
    fn vacant() -> Self {
        Self { snapshot: Snapshot::default(), tick: Tick(0), last_written: Spot::NONE, streak_ticks: 0 }
    }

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
type Tenure = i32;

/// Added to the tenure of a version that may keep a large component alive, and so must be emptied when it is
/// freed. Taking away its last holder then overflows, which costs the others no test of their own.
const MAY_SHARE: Tenure = Tenure::MAX;

pub(super) struct Versions {
    versions: Vec<Version>,
    tenures: Vec<Tenure>,
    /// Free places are used in turn from here. A tick's versions then lie close together and in the order
    /// of their entities, so that memory is read in sequence.
    cursor: usize,
}

impl Default for Versions {
    fn default() -> Self {
        Self { versions: vec![Version::vacant()], tenures: vec![1], cursor: 0 }
    }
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
        self.cursor = index + 1;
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
        self.tenures[index] = if new.snapshot.shares_words() { MAY_SHARE.wrapping_add(1) } else { 1 };
        (VersionId(NonZeroU32::new(index as u32).expect("memory runs out before 2^32 versions")), new)
    }

    /// One pass over the places finds at least an eighth of them free, so on average this is quick.
    #[inline]
    fn first_free_from(&self, from: usize) -> Option<usize> {
        (from..self.tenures.len()).find(|&index| self.tenures[index] == 0)
    }

    /// With too few free, they would be the scattered ones that were freed last.
    #[cold]
    fn wrap_or_grow(&mut self) -> usize {
        let places = self.versions.len();
        if (places - 1 - self.live()) * MIN_FREE_ONE_IN > places {
            return self.first_free_from(0).expect("free places were counted");
        }
        self.versions.resize_with(places + places.div_ceil(MIN_FREE_ONE_IN), Version::vacant);
        self.tenures.resize(self.versions.len(), 0);
        places
    }

    /// A draft, for any change.
    pub fn edit(&mut self, id: VersionId, tick: Tick) -> &mut Snapshot {
        let tenure = &mut self.tenures[id.index()];
        *tenure = if *tenure > 0 { tenure.wrapping_add(MAY_SHARE) } else { *tenure };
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
        let tenures = self.tenures.as_mut_slice();
        for item in items {
            let Some(index) = id(item).map(VersionId::index) else { continue };
            let (tenure, was_last_of_sharer) = tenures[index].overflowing_sub(1);
            tenures[index] = tenure;
            if was_last_of_sharer {
                std::hint::cold_path();
                self.versions[index].snapshot.clear();
                tenures[index] = 0;
            }
        }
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

    /// Takes a look at every place.
    pub fn live(&self) -> usize {
        self.tenures[1..].iter().filter(|&&tenure| tenure != 0).count()
    }
}

impl Index<VersionId> for Versions {
    type Output = Version;

    #[inline]
    fn index(&self, id: VersionId) -> &Version {
        &self.versions[id.index()]
    }
}
