//! The versions of one entity that a client keeps, because a record may yet refer to them.
//!
//! The server only ever moves to a newer baseline. So the client needs the *anchor*, which is the
//! baseline of the newest record, and whatever came after it. Versions shortly before the anchor
//! stay too, for packets that were overtaken: one, or more on a link where that has been seen.

use std::collections::VecDeque;

use crate::base::{Tick, prefetch};
use crate::codec::EntityState;
use crate::messages::MAX_UNNAMED_VERSIONS;
use crate::value::View;

/// The length of a history on a link with a short round trip.
const SHORT: usize = 3;

/// Tells a version from every other of its entity.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct VersionKey {
    pub view: View,
    pub tick: Tick,
}

#[derive(Clone)]
pub(super) struct StoredVersion {
    pub key: VersionKey,
    /// The newest tick at which this version is known to have been the entity's state.
    pub as_of: Tick,
    /// The version cannot be shown until the table of assets is this long.
    pub newest_asset: usize,
    pub state: EntityState,
}

/// The versions of one entity that a record may still name as its baseline.
pub(super) struct VersionHistory {
    /// Sorted by `as_of`.
    versions: VecDeque<StoredVersion>,
    anchor: Option<VersionKey>,
    /// Until the entity is shown, the version that needs the fewest asset names, however old it is. Messages on the
    /// ordered lane rely on this version being shown as soon as its names have come.
    pub stand_in: Option<Box<StoredVersion>>,
}

impl Default for VersionHistory {
    fn default() -> Self {
        // Most entities never get a second version.
        Self { versions: VecDeque::with_capacity(1), anchor: None, stand_in: None }
    }
}

impl VersionHistory {
    #[inline]
    pub fn get(&self, key: VersionKey) -> Option<&StoredVersion> {
        // With a short history a baseline is near the start, and with a long one it is nearer the end.
        let (early, is_it) = (self.versions.len().min(SHORT), |kept: &&StoredVersion| kept.key == key);
        self.versions.range(..early).rev().find(is_it).or_else(|| self.versions.range(early..).rfind(is_it))
    }

    /// Prefetches a short history, without its words.
    #[inline]
    pub fn prefetch(&self) {
        self.versions.iter().take(SHORT).for_each(|kept| {
            prefetch::one(&kept.key);
            prefetch::one(&kept.as_of);
            prefetch::one(&kept.state);
        });
        let (front, back) = self.versions.as_slices();
        let newest = if back.is_empty() { front } else { back };
        prefetch::end(newest);
        prefetch::item(newest, newest.len() + 1);
    }

    /// Prefetches the words of the likely baselines, and those of the oldest version, which the next record overwrites.
    #[inline]
    pub fn prefetch_states(&self) {
        self.versions.iter().take(SHORT).for_each(|kept| kept.state.prefetch());
    }

    pub fn newest_first(&self) -> impl Iterator<Item = &StoredVersion> {
        self.versions.iter().rev().chain(self.stand_in.as_deref())
    }

    /// Keeps a version that was decoded against `baseline`. States that are done with go to `spare`.
    #[inline]
    pub fn insert(
        &mut self,
        new: StoredVersion,
        baseline: Option<VersionKey>,
        grace_ticks: u64,
        spare: &mut Vec<EntityState>,
    ) {
        let newest = self.versions.back().map(|newest| newest.as_of);
        if newest.is_none_or(|newest| new.as_of >= newest) {
            self.anchor = baseline;
        }
        // A version's `as_of` is never before its own tick, so this one is both new and the newest.
        if newest.is_none_or(|newest| new.key.tick > newest) {
            self.versions.push_back(new);
        } else {
            self.insert_among(new, spare);
        }
        if let Some(anchored_at) = self.anchor.and_then(|anchor| self.get(anchor)).map(|anchor| anchor.as_of) {
            while self.versions.get(1).is_some_and(|successor| anchored_at.since(successor.as_of) > grace_ticks) {
                spare.extend(self.versions.pop_front().map(|kept| kept.state));
            }
        }
        if self.versions.len() > MAX_UNNAMED_VERSIONS + 2 {
            let oldest_but_anchor = usize::from(Some(self.versions[0].key) == self.anchor);
            spare.extend(self.versions.remove(oldest_but_anchor).map(|kept| kept.state));
        }
    }

    /// For a version that may be here already, or have been overtaken.
    fn insert_among(&mut self, mut new: StoredVersion, spare: &mut Vec<EntityState>) {
        let mut candidates = self.versions.iter().enumerate().rev().take_while(|(_, kept)| kept.as_of >= new.key.tick);
        let repeated = candidates.find(|(_, kept)| kept.key == new.key).map(|(place, _)| place);
        if let Some(earlier) = repeated.and_then(|place| self.versions.remove(place)) {
            new.as_of = new.as_of.max(earlier.as_of);
            spare.push(earlier.state);
        }
        let place = self.versions.iter().rposition(|kept| kept.as_of <= new.as_of).map_or(0, |older| older + 1);
        self.versions.insert(place, new);
    }
}
