//! The server's store of snapshots, shared by all clients.
//!
//! A version lives while its entity, a client's baseline or a packet in flight holds it. So a
//! baseline never expires, and changes that nobody watches take no memory.

use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};

use super::snapshot::Snapshot;
use crate::time::Tick;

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

#[derive(Default)]
pub(super) struct Versions {
    versions: Vec<Version>,
    /// Apart from the versions, because every record sent or acked touches one.
    holders: Vec<u32>,
    free: Vec<VersionId>,
}

impl Versions {
    /// A copy of `source`, or an empty version, with one holder.
    #[inline]
    pub fn create(&mut self, source: Option<VersionId>, tick: Tick) -> VersionId {
        let id = self.free.pop().unwrap_or_else(|| {
            self.versions.push(Version::default());
            self.holders.push(0);
            let number = u32::try_from(self.versions.len()).ok().and_then(NonZeroU32::new);
            VersionId(number.expect("memory runs out before 2^32 versions"))
        });
        self.holders[id.index()] = 1;
        self[id].tick = tick;
        if let Some(source) = source {
            let [new, old] =
                self.versions.get_disjoint_mut([id.index(), source.index()]).expect("a held version is not free");
            new.snapshot.copy_from(&old.snapshot);
        }
        id
    }

    #[inline]
    pub fn hold(&mut self, id: VersionId) -> VersionId {
        self.holders[id.index()] += 1;
        id
    }

    #[inline]
    pub fn release(&mut self, id: impl Into<Option<VersionId>>) {
        let Some(id) = id.into() else { return };
        self.holders[id.index()] -= 1;
        if self.holders[id.index()] == 0 {
            self[id].snapshot.clear();
            self.free.push(id);
        }
    }

    pub fn live(&self) -> usize {
        self.versions.len() - self.free.len()
    }
}

impl Index<VersionId> for Versions {
    type Output = Version;

    #[inline]
    fn index(&self, id: VersionId) -> &Version {
        &self.versions[id.index()]
    }
}

impl IndexMut<VersionId> for Versions {
    #[inline]
    fn index_mut(&mut self, id: VersionId) -> &mut Version {
        &mut self.versions[id.index()]
    }
}
