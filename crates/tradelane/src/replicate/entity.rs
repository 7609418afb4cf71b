//! What the server keeps of one entity: its versions, and who may see it.

use super::alias_set::Alias;
use super::snapshot::Snapshot;
use super::versions::{VersionId, Versions};
use crate::ids::NetId;
use crate::time::Tick;
use crate::value::View;

/// Who is sent an entity. Its owner always is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Visibility {
    /// Every client.
    #[default]
    Everyone,
    /// The clients named with [`Server::add_viewer`](crate::Server::add_viewer).
    Viewers,
    /// Nobody else.
    Owner,
}

/// A connection's place among the server's, which a later connection may take over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Seat(pub u32);

impl Seat {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A client that is being sent the entity.
#[derive(Clone, Copy)]
pub(super) struct Watcher {
    pub seat: Seat,
    pub view: View,
    pub alias: Alias,
}

/// One view's versions. At least one of the two is there.
#[derive(Clone, Copy, Default)]
struct Lineage {
    /// What clients are sent. It never changes.
    published: Option<VersionId>,
    /// The writes since.
    draft: Option<VersionId>,
}

impl Lineage {
    fn latest(self) -> VersionId {
        self.draft.or(self.published).expect("a live entity has a version")
    }
}

pub(super) struct Entity {
    pub id: NetId,
    pub is_live: bool,
    /// Whether it is in the replicator's list of entities with drafts, and of those to check.
    pub is_drafted: bool,
    pub is_unchecked: bool,
    others: Lineage,
    /// `None` for as long as the owner's view is the same as everyone's.
    owners: Option<Lineage>,
    pub owner: Option<Seat>,
    pub visibility: Visibility,
    pub viewers: Vec<Seat>,
    pub watchers: Vec<Watcher>,
}

impl Entity {
    pub fn vacant(index: u32) -> Self {
        Self {
            id: NetId { index, generation: 0 },
            is_live: false,
            is_drafted: false,
            is_unchecked: false,
            others: Lineage::default(),
            owners: None,
            owner: None,
            visibility: Visibility::default(),
            viewers: Vec::new(),
            watchers: Vec::new(),
        }
    }

    pub fn begin(&mut self, tick: Tick, versions: &mut Versions) {
        self.is_live = true;
        self.others.draft = Some(versions.create(None, tick));
    }

    pub fn end(&mut self, versions: &mut Versions) {
        for lineage in [Some(std::mem::take(&mut self.others)), self.owners.take()].into_iter().flatten() {
            versions.release(lineage.published);
            versions.release(lineage.draft);
        }
        self.is_live = false;
        self.owner = None;
        self.visibility = Visibility::default();
        self.viewers.clear();
    }

    /// The view that a client is due, if it may see the entity.
    pub fn view_for(&self, seat: Seat) -> Option<View> {
        match self.visibility {
            _ if self.owner == Some(seat) => Some(View::Owner),
            Visibility::Everyone => Some(View::Others),
            Visibility::Viewers => self.viewers.contains(&seat).then_some(View::Others),
            Visibility::Owner => None,
        }
    }

    #[inline]
    fn lineage(&self, view: View) -> Lineage {
        self.owners.filter(|_| view == View::Owner).unwrap_or(self.others)
    }

    #[inline]
    pub fn published(&self, view: View) -> VersionId {
        self.lineage(view).published.expect("drafts are published before records are written")
    }

    #[inline]
    pub fn latest<'a>(&self, view: View, versions: &'a Versions) -> &'a Snapshot {
        &versions[self.lineage(view).latest()].snapshot
    }

    /// The views that have versions of their own.
    #[inline]
    pub fn distinct_views(&self) -> &'static [View] {
        if self.owners.is_some() { &View::BOTH } else { &[View::Others] }
    }

    /// Gives the owner's view versions of its own from now on.
    pub fn split_views(&mut self, versions: &mut Versions) {
        let Lineage { published, draft } = self.others;
        self.owners.get_or_insert_with(|| Lineage {
            published: published.map(|published| versions.hold(published)),
            draft: draft.map(|draft| versions.create(Some(draft), versions[draft].tick)),
        });
    }

    #[inline]
    pub fn draft<'a>(&mut self, view: View, tick: Tick, versions: &'a mut Versions) -> &'a mut Snapshot {
        let lineage = self.owners.as_mut().filter(|_| view == View::Owner).unwrap_or(&mut self.others);
        let draft = *lineage.draft.get_or_insert_with(|| versions.create(lineage.published, tick));
        versions[draft].tick = tick;
        &mut versions[draft].snapshot
    }

    /// Publishes the drafts, and says by view whether that changed anything.
    #[inline]
    pub fn publish(&mut self, versions: &mut Versions) -> [bool; 2] {
        let mut publish = |lineage: &mut Lineage| {
            let Some(draft) = lineage.draft.take() else { return false };
            let changed = lineage.published.is_none_or(|old| versions[old].snapshot != versions[draft].snapshot);
            versions.release(if changed { lineage.published.replace(draft) } else { Some(draft) });
            changed
        };
        let others = publish(&mut self.others);
        [others, self.owners.as_mut().map_or(others, publish)]
    }
}
