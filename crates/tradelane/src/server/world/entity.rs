//! What the server keeps of one entity's state.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::audience::Audience;
use super::versions::{VersionId, Versions};
use super::write_order::LogPlace;
use crate::base::{ClientSlot, FastPath, Hertz, NetId, Tick};
use crate::codec::{EntityState, TypeIndex, differs};
use crate::messages::{Alias, Scratch};
use crate::schema::{Registered, Schema};
use crate::value::View;

/// A client that is being sent the entity.
#[derive(Clone, Copy)]
pub(crate) struct Watcher {
    /// The client's slot, shifted left over one bit for the view.
    packed: u32,
    pub alias: Alias,
}

impl Watcher {
    pub fn new(slot: ClientSlot, view: View, alias: Alias) -> Self {
        Self { packed: slot.0 << 1 | u32::from(view == View::Owner), alias }
    }

    /// Whether `later` has the same clients and views as `earlier`, each with the next alias.
    #[inline]
    pub fn all_follow(earlier: &[Self], later: &[Self]) -> bool {
        // With no early exit, the loop vectorises.
        let differences = earlier.iter().zip(later).map(|(a, b)| (b.packed ^ a.packed) | (b.alias ^ (a.alias + 1)));
        earlier.len() == later.len() && differences.fold(0, |all, difference| all | difference) == 0
    }

    #[inline]
    pub fn slot(self) -> ClientSlot {
        ClientSlot(self.packed >> 1)
    }

    #[inline]
    pub fn view(self) -> View {
        if self.packed & 1 == 1 { View::Owner } else { View::Others }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Lifecycle {
    #[default]
    Vacant,
    Live,
    /// Gone for the game, but kept until the next send has delivered its events.
    Despawned,
    /// As `Despawned`, but its watchers keep their copies.
    TornAway,
}

/// The lists that an entity is on. It is on each at most once.
#[derive(Default)]
pub(crate) struct ListFlags {
    pub moved: bool,
    pub audience_changed: bool,
    pub throttled: bool,
    /// The entity was despawned in an earlier tick, so its watchers are frozen until the next send.
    pub departed: bool,
}

/// One view's versions. At least one of the two is there.
#[derive(Clone, Copy, Default)]
struct ViewVersions {
    /// What clients are sent. It never changes.
    published: Option<VersionId>,
    /// The published version with the writes made since.
    draft: Option<VersionId>,
}

/// The components that are not written straight into versions. Each is by view.
#[derive(Default)]
pub(crate) struct SideStores {
    /// Gated components with nothing withheld, from which the drafts are made.
    pub gated: [EntityState; 2],
    /// How often each gated component has been removed.
    pub removals: BTreeMap<TypeIndex, u32>,
    pub ordered: [EntityState; 2],
    /// The ordered components as watchers have them.
    pub ordered_sent: [EntityState; 2],
}

/// The server's record of one entity. The order of the fields gives a cache line each to what a write reads, to the
/// watchers, and to what a move reads.
#[repr(C, align(64))]
pub(crate) struct Entity {
    pub id: NetId,
    pub life: Lifecycle,
    pub listed: ListFlags,
    pub send_rate: Option<Hertz>,
    /// Whether it has ever had an interpolated component, and whether it has jumped since the last send.
    pub is_interpolated: bool,
    pub has_teleported: bool,
    others: ViewVersions,
    /// `None` for as long as the owner's view is the same as everyone's.
    owners: Option<ViewVersions>,
    /// Whether the draft is known to differ from what is published.
    is_draft_new: bool,
    pub side: Option<Box<SideStores>>,
    /// With a send rate, the last tick on which the entity was marked dirty for clients other than its owner.
    pub marked_at: Tick,
    pub importance: f32,
    /// Its last place in the [`WriteOrder`](super::write_order::WriteOrder).
    pub(super) written_at: LogPlace,
    pub watchers: SmallVec<[Watcher; 7]>,
    pub audience: Audience,
}

const _: () = assert!(std::mem::offset_of!(Entity, watchers) <= 64);

impl Entity {
    pub fn vacant(id: NetId) -> Self {
        Self {
            id,
            life: Lifecycle::Vacant,
            listed: ListFlags::default(),
            others: ViewVersions::default(),
            owners: None,
            is_draft_new: false,
            side: None,
            watchers: SmallVec::new(),
            send_rate: None,
            is_interpolated: false,
            has_teleported: false,
            written_at: 0,
            marked_at: Tick(0),
            importance: 1.0,
            audience: Audience::default(),
        }
    }

    pub fn is_present(&self) -> bool {
        self.life != Lifecycle::Vacant
    }

    pub fn begin(&mut self, tick: Tick, versions: &mut Versions) {
        self.life = Lifecycle::Live;
        self.others.draft = Some(versions.create(None, tick));
    }

    pub fn end(&mut self, versions: &mut Versions) {
        for of_view in [Some(self.others), self.owners].into_iter().flatten() {
            versions.release(of_view.published);
            versions.release(of_view.draft);
        }
        *self = Self {
            listed: std::mem::take(&mut self.listed),
            watchers: std::mem::take(&mut self.watchers),
            ..Self::vacant(self.id)
        };
    }

    #[inline]
    fn of_view(&self, view: View) -> ViewVersions {
        self.owners.filter(|_| view == View::Owner).unwrap_or(self.others)
    }

    #[inline]
    pub fn published(&self, view: View) -> VersionId {
        self.of_view(view).published.expect("drafts are published before records are written")
    }

    /// The version last published in [`View::Others`], if there has been a send.
    pub fn last_published(&self) -> Option<VersionId> {
        self.others.published
    }

    #[inline]
    pub fn latest<'a>(&self, view: View, versions: &'a Versions) -> &'a EntityState {
        let ViewVersions { published, draft } = self.of_view(view);
        &versions[draft.or(published).expect("an entity has a version")].state
    }

    /// The states that hold what the game wrote. A gated component is in two, and the first counts.
    #[inline]
    pub fn stores<'a>(&'a self, view: View, versions: &'a Versions) -> impl Iterator<Item = &'a EntityState> {
        let side = self.side.iter().flat_map(move |side| [&side.gated[view as usize], &side.ordered[view as usize]]);
        side.chain([self.latest(view, versions)])
    }

    /// The number of words that count towards `MAX_NUMBERS`. Those of gated components count twice.
    pub fn size(&self, view: View, versions: &Versions) -> usize {
        self.stores(view, versions).map(EntityState::size).sum()
    }

    /// A component as the game last wrote it.
    #[inline]
    pub fn written<'a>(&'a self, component: TypeIndex, view: View, versions: &'a Versions) -> Option<&'a [i64]> {
        match self.side {
            Some(_) => self.stores(view, versions).find_map(|store| store.get(component)),
            None => self.latest(view, versions).get(component),
        }
    }

    pub fn written_by_view<'a>(&'a self, component: TypeIndex, versions: &'a Versions) -> Option<[&'a [i64]; 2]> {
        Some([self.written(component, View::Others, versions)?, self.written(component, View::Owner, versions)?])
    }

    /// How a client watches the entity, if it does.
    pub fn watcher(&self, slot: ClientSlot) -> Option<Watcher> {
        self.watchers.iter().find(|watcher| watcher.slot() == slot).copied()
    }

    /// The views that have versions of their own.
    #[inline]
    pub fn distinct_views(&self) -> &'static [View] {
        if self.owners.is_some() { &View::BOTH } else { &[View::Others] }
    }

    /// Gives the owner's view versions of its own from now on.
    pub fn split_views(&mut self, versions: &mut Versions) {
        let ViewVersions { published, draft } = self.others;
        self.owners.get_or_insert_with(|| ViewVersions {
            published: published.map(|published| versions.hold(published)),
            draft: draft.map(|draft| versions.create(Some(draft), versions[draft].tick)),
        });
    }

    pub fn draft<'a>(&mut self, view: View, tick: Tick, versions: &'a mut Versions) -> &'a mut EntityState {
        self.is_draft_new = false;
        let of_view = self.owners.as_mut().filter(|_| view == View::Owner).unwrap_or(&mut self.others);
        let draft = *of_view.draft.get_or_insert_with(|| versions.create(of_view.published, tick));
        versions.edit(draft, tick)
    }

    /// The fast path for writing a component to an entity with one view. Returns whether the words were new,
    /// or `None` if the entity lacks the component, or has it at another size.
    #[inline(always)]
    pub fn overwrite(
        &mut self,
        component: TypeIndex,
        words: &[i64],
        tick: Tick,
        versions: &mut Versions,
    ) -> Option<bool> {
        let ViewVersions { published, draft } = self.others;
        let latest = draft.or(published)?;
        let range = versions[latest].range(component)?;
        let old = Some(versions[latest].state.at(range)).filter(|old| old.len() == words.len())?;
        FastPath::OverwriteComponent.is_on().then_some(())?;
        let is_new = differs(old, words);
        if is_new {
            // A second write may undo the first.
            self.is_draft_new = draft.is_none();
            match draft {
                Some(draft) => versions.overwrite(draft, tick, range, words),
                None => self.others.draft = Some(versions.succeed(latest, tick, range, words)),
            }
        }
        Some(is_new)
    }

    /// The side store, by view, for a component of this type. `None` if it is written straight into the drafts.
    #[inline]
    pub fn side_store_for(&mut self, registered: &Registered) -> Option<&mut [EntityState; 2]> {
        match (registered.declared.flags.is_ordered, registered.is_gated()) {
            (true, _) => Some(&mut self.side.get_or_insert_default().ordered),
            (_, true) => Some(&mut self.side.get_or_insert_default().gated),
            _ => None,
        }
    }

    /// Publishes the drafts, and says by view whether that matters to a client that has the entity.
    #[inline]
    pub fn publish(&mut self, versions: &mut Versions, schema: &Schema, scratch: &mut Scratch) -> [bool; 2] {
        let is_known_change = std::mem::take(&mut self.is_draft_new) && self.owners.is_none() && self.side.is_none();
        if is_known_change && FastPath::PublishKnownChange.is_on() {
            versions.release(std::mem::replace(&mut self.others.published, self.others.draft.take()));
            return [true; 2];
        }
        self.publish_if_new(versions, schema, scratch)
    }

    fn publish_if_new(&mut self, versions: &mut Versions, schema: &Schema, scratch: &mut Scratch) -> [bool; 2] {
        let may_be_gated = self.side.is_some();
        let mut publish = |of_view: &mut ViewVersions, view| {
            let Some(draft) = of_view.draft.take() else { return false };
            let pair = of_view.published.map(|old| [old, draft].map(|version| &versions[version].state));
            let is_new = pair.is_none_or(|[old, new]| old != new);
            let matters = is_new
                && !(may_be_gated && pair.is_some_and(|[old, new]| is_same_update(old, new, view, schema, scratch)));
            versions.release(if is_new { of_view.published.replace(draft) } else { Some(draft) });
            matters
        };
        let others = publish(&mut self.others, View::Others);
        [others, self.owners.as_mut().map_or(others, |owners| publish(owners, View::Owner))]
    }
}

/// Whether two states differ only in fields that are sent with the first record alone.
fn is_same_update(old: &EntityState, new: &EntityState, view: View, schema: &Schema, scratch: &mut Scratch) -> bool {
    let mut pairs = old.components().zip(new.components());
    old.has_same_components(new)
        && !pairs.any(|((component, was), (_, now))| schema[component].is_update(view, [was, now], scratch))
}
