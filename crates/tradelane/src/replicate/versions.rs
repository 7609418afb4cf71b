//! The server's store of snapshots, shared by all clients.
//!
//! A version lives while its entity, a client's baseline or a packet in flight holds it. So a
//! baseline never expires, and changes that nobody watches take no memory.

use std::num::NonZeroU32;
use std::ops::Index;

use super::number_set::NumberSet;
use super::snapshot::Snapshot;
use crate::time::Tick;

const MIN_FREE_ONE_IN: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct VersionId(NonZeroU32);

impl VersionId {
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

#[derive(Default)]
pub(super) struct Version {
    pub snapshot: Snapshot,
    /// The tick of the last change in it. No other version of this entity and view has it.
    pub tick: Tick,
}

/// Apart from its version, because every record sent or acked touches one.
#[derive(Clone, Copy, Default)]
struct Tenure {
    holders: u32,
    /// Whether the version may keep a large component alive, and so must be emptied when it is freed.
    may_share: bool,
}

#[derive(Default)]
pub(super) struct Versions {
    versions: Vec<Version>,
    tenures: Vec<Tenure>,
    free: NumberSet,
    free_count: usize,
    /// Free places are used in turn from here. A tick's versions then lie close together and in the order
    /// of their entities, so that memory is read in sequence.
    cursor: u32,
}

impl Versions {
    /// A copy of `source`, or an empty version, with one holder.
    #[inline]
    pub fn create(&mut self, source: Option<VersionId>, tick: Tick) -> VersionId {
        let index = self.free.first_from(self.cursor).unwrap_or_else(|| self.wrap_or_grow());
        self.free.remove(index);
        (self.cursor, self.free_count) = (index + 1, self.free_count - 1);
        let id = VersionId(NonZeroU32::new(index + 1).expect("memory runs out before 2^32 versions"));
        match source {
            Some(source) => {
                let [new, old] =
                    self.versions.get_disjoint_mut([id.index(), source.index()]).expect("a held version is not free");
                new.snapshot.copy_from(&old.snapshot);
            }
            None => self.versions[id.index()].snapshot.clear(),
        }
        let version = &mut self.versions[id.index()];
        version.tick = tick;
        self.tenures[id.index()] = Tenure { holders: 1, may_share: version.snapshot.shares_words() };
        id
    }

    /// With too few free, they would be the scattered ones that were freed last.
    #[cold]
    fn wrap_or_grow(&mut self) -> u32 {
        if let Some(first) = self.free.first_from(0).filter(|_| self.free_count * MIN_FREE_ONE_IN > self.versions.len())
        {
            return first;
        }
        self.free_count += 1;
        self.versions.push(Version::default());
        self.tenures.push(Tenure::default());
        self.versions.len() as u32 - 1
    }

    /// A draft, for any change.
    pub fn edit(&mut self, id: VersionId, tick: Tick) -> &mut Snapshot {
        self.tenures[id.index()].may_share = true;
        let version = &mut self.versions[id.index()];
        version.tick = tick;
        &mut version.snapshot
    }

    /// Replaces words of a draft that [`Snapshot::inline_start`] found.
    #[inline]
    pub fn overwrite(&mut self, id: VersionId, tick: Tick, start: usize, words: &[i64]) {
        let version = &mut self.versions[id.index()];
        version.tick = tick;
        version.snapshot.overwrite(start, words);
    }

    #[inline]
    pub fn hold(&mut self, id: VersionId) -> VersionId {
        self.holds().add(id)
    }

    #[inline]
    pub fn holds(&mut self) -> Holds<'_> {
        Holds(&mut self.tenures)
    }

    #[inline(always)]
    pub fn release(&mut self, id: impl Into<Option<VersionId>>) {
        let Some(index) = id.into().map(VersionId::index) else { return };
        let tenure = &mut self.tenures[index];
        tenure.holders -= 1;
        if tenure.holders == 0 {
            if tenure.may_share {
                std::hint::cold_path();
                self.versions[index].snapshot.clear();
            }
            self.free.insert(index as u32);
            self.free_count += 1;
        }
    }

    pub fn live(&self) -> usize {
        self.versions.len() - self.free_count
    }
}

/// For a loop that holds many versions.
pub(super) struct Holds<'a>(&'a mut [Tenure]);

impl Holds<'_> {
    #[inline]
    pub fn add(&mut self, id: VersionId) -> VersionId {
        self.0[id.index()].holders += 1;
        id
    }
}

impl Index<VersionId> for Versions {
    type Output = Version;

    #[inline]
    fn index(&self, id: VersionId) -> &Version {
        &self.versions[id.index()]
    }
}
