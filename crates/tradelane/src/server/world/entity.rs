//! What the server keeps of one entity's state.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::audience::Audience;
use super::versions::{VersionId, Versions};
use super::write_order::LogPlace;
use crate::base::{ClientSlot, FastPath, Hertz, NetId, Tick};
use crate::codec::{ComponentRange, EntityState, TypeIndex, differs};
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

    /// Whether `later` has the same clients as `earlier`, each with the next alias.
    #[inline]
    pub fn all_follow(earlier: &[Self], later: &[Self]) -> bool {
        // With no early exit, the loop vectorises.
        let differences =
            earlier.iter().zip(later).map(|(a, b)| (b.packed ^ a.packed) >> 1 | (b.alias ^ (a.alias + 1)));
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

/// Whether an interpolated entity's watchers repeat its last record until that is acked, as they do when it comes to rest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Repeats {
    None,
    /// The entity has come to rest, and not all of its watchers have been marked since.
    Due,
    /// Some watchers may still be repeating.
    Begun,
}

/// One view's versions. If the view has any of its own, at least one of the two is there.
#[derive(Clone, Copy, Default)]
struct ViewVersions {
    /// What clients are sent. It never changes.
    published: Option<VersionId>,
    /// The published version with the writes made since.
    draft: Option<VersionId>,
}

impl ViewVersions {
    #[inline]
    fn latest(self) -> Option<VersionId> {
        self.draft.or(self.published)
    }

    /// Where a component is in the latest version, if it is there with `len` words.
    #[inline(always)]
    fn range(self, component: TypeIndex, len: usize, versions: &Versions) -> Option<(VersionId, ComponentRange)> {
        let latest = self.latest()?;
        versions[latest].range(component).filter(|range| range.len() == len).map(|range| (latest, range))
    }

    /// Returns whether the words were new. `is_draft_new` is then whether the draft is known to differ from what is published.
    #[inline(always)]
    fn overwrite(
        &mut self,
        (latest, range): (VersionId, ComponentRange),
        words: &[i64],
        (tick, versions): (Tick, &mut Versions),
        is_draft_new: &mut bool,
    ) -> bool {
        let is_new = differs(versions[latest].state.at(range), words);
        if is_new {
            // A second write may undo the first.
            *is_draft_new = self.draft.is_none();
            match self.draft {
                Some(draft) => versions.overwrite(draft, tick, range, words),
                None => self.draft = Some(versions.succeed(latest, tick, range, words)),
            }
        }
        is_new
    }

    /// Publishes the draft, and says whether that matters to a client that has the entity.
    #[inline(always)]
    fn publish(
        &mut self,
        is_draft_new: bool,
        versions: &mut Versions,
        is_same_update: impl FnOnce(&EntityState, &EntityState) -> bool,
    ) -> bool {
        let Some(draft) = self.draft.take() else { return false };
        if is_draft_new && FastPath::PublishKnownChange.is_on() {
            versions.release(self.published.replace(draft));
            return true;
        }
        let pair = self.published.map(|old| [old, draft].map(|version| &versions[version].state));
        let is_new = pair.is_none_or(|[old, new]| old != new);
        let matters = is_new && !pair.is_some_and(|[old, new]| is_same_update(old, new));
        versions.release(if is_new { self.published.replace(draft) } else { Some(draft) });
        matters
    }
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
    /// Empty for as long as the owner's view is the same as everyone's.
    owners: ViewVersions,
    /// By view, whether the draft is known to differ from what is published.
    is_draft_new: [bool; 2],
    /// Whether any client has watched it as its owner. Until then the owner's view is one draft, which is never published.
    pub has_had_owner: bool,
    pub repeats: Repeats,
    /// Whether it has ever had a component with conditional fields.
    pub has_gated: bool,
    pub side: Option<Box<SideStores>>,
    /// With a send rate, the last tick on which the entity was marked dirty for clients other than its owner.
    pub marked_at: Tick,
    pub importance: f32,
    /// Its last place in the [`WriteOrder`](super::write_order::WriteOrder).
    pub(super) written_at: LogPlace,
    /// Sorted by slot.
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
            owners: ViewVersions::default(),
            is_draft_new: [false; 2],
            has_had_owner: false,
            repeats: Repeats::None,
            has_gated: false,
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
        for of_view in [self.others, self.owners] {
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
        if view == View::Owner && self.has_split_views() { self.owners } else { self.others }
    }

    /// Whether the owner's view has versions of its own.
    #[inline]
    pub fn has_split_views(&self) -> bool {
        self.owners.latest().is_some()
    }

    /// By view, whether a version is the one that is published.
    #[inline]
    pub fn views_served_by(&self, version: VersionId) -> [bool; 2] {
        View::BOTH.map(|view| self.of_view(view).published == Some(version))
    }

    /// The draft and the published version of the view of others.
    #[inline]
    pub fn others_versions(&self) -> impl Iterator<Item = VersionId> {
        [self.others.draft, self.others.published].into_iter().flatten()
    }

    /// The latest version of the owner's view, if the views are split.
    #[inline]
    pub fn owners_latest(&self) -> Option<VersionId> {
        self.owners.latest()
    }

    /// The component in which the others' draft is known to differ from what is published, if it differs in no other.
    #[inline]
    pub fn known_change(&self, versions: &Versions) -> Option<TypeIndex> {
        let draft = self.others.draft.filter(|_| self.is_draft_new[View::Others as usize])?;
        Some(versions[draft].last_write().range.component)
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
        &versions[self.of_view(view).latest().expect("an entity has a version")].state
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
        match self.has_gated {
            true => self.stores(view, versions).find_map(|store| store.get(component)),
            false => (self.latest(view, versions).get(component))
                .or_else(|| self.side.as_ref()?.ordered[view as usize].get(component)),
        }
    }

    pub fn written_by_view<'a>(&'a self, component: TypeIndex, versions: &'a Versions) -> Option<[&'a [i64]; 2]> {
        Some([self.written(component, View::Others, versions)?, self.written(component, View::Owner, versions)?])
    }

    /// How a client watches the entity, if it does.
    pub fn watcher(&self, slot: ClientSlot) -> Option<Watcher> {
        self.watchers.binary_search_by_key(&slot, |watcher| watcher.slot()).ok().map(|place| self.watchers[place])
    }

    /// The client must not be a watcher yet.
    pub fn add_watcher(&mut self, new: Watcher) {
        self.watchers.insert(self.watchers.partition_point(|watcher| watcher.slot() < new.slot()), new);
    }

    /// The views that have versions of their own.
    #[inline]
    pub fn distinct_views(&self) -> &'static [View] {
        if self.has_split_views() { &View::BOTH } else { &[View::Others] }
    }

    /// Gives the owner's view versions of its own from now on.
    pub fn split_views(&mut self, versions: &mut Versions) {
        if !self.has_split_views() {
            let ViewVersions { published, draft } = self.others;
            self.owners = ViewVersions {
                published: published.map(|published| versions.hold(published)),
                draft: draft.map(|draft| versions.create(Some(draft), versions[draft].tick)),
            };
        }
    }

    pub fn draft<'a>(&mut self, view: View, tick: Tick, versions: &'a mut Versions) -> &'a mut EntityState {
        let is_owners = view == View::Owner && self.has_split_views();
        self.is_draft_new[usize::from(is_owners)] = false;
        let of_view = if is_owners { &mut self.owners } else { &mut self.others };
        let draft = *of_view.draft.get_or_insert_with(|| versions.create(of_view.published, tick));
        versions.edit(draft, tick)
    }

    /// The fast path for writing a component's words, by view. Returns whether any were new, or `None`, with nothing
    /// done, if the entity lacks the component or has it at another size.
    #[inline(always)]
    pub fn overwrite(
        &mut self,
        component: TypeIndex,
        [for_others, for_owner]: [&[i64]; 2],
        tick: Tick,
        versions: &mut Versions,
    ) -> Option<bool> {
        let in_others = self.others.range(component, for_others.len(), versions)?;
        let in_owners = match self.has_split_views() {
            true => Some(self.owners.range(component, for_owner.len(), versions)?),
            false => None,
        };
        FastPath::OverwriteComponent.is_on().then_some(())?;
        let [others_flag, owners_flag] = &mut self.is_draft_new;
        let is_new = self.others.overwrite(in_others, for_others, (tick, versions), others_flag);
        Some(is_new | in_owners.is_some_and(|at| self.owners.overwrite(at, for_owner, (tick, versions), owners_flag)))
    }

    /// The side store, by view, for a component of this type. `None` if it is written straight into the drafts.
    #[inline]
    pub fn side_store_for(&mut self, registered: &Registered) -> Option<&mut [EntityState; 2]> {
        match (registered.declared.flags.is_ordered, registered.is_gated()) {
            (true, _) => Some(&mut self.side.get_or_insert_default().ordered),
            (_, true) => {
                self.has_gated = true;
                Some(&mut self.side.get_or_insert_default().gated)
            }
            _ => None,
        }
    }

    /// Publishes the drafts, and says by view whether that matters to a client that has the entity.
    #[inline(always)]
    pub fn publish(&mut self, versions: &mut Versions, schema: &Schema, scratch: &mut Scratch) -> [bool; 2] {
        let ([others_flag, owners_flag], may_be_gated) = (std::mem::take(&mut self.is_draft_new), self.has_gated);
        let mut is_same = |old: &_, new: &_, view| may_be_gated && is_same_update(old, new, view, schema, scratch);
        let others = self.others.publish(others_flag, versions, |old, new| is_same(old, new, View::Others));
        if !(self.has_had_owner && self.has_split_views()) {
            return [others; 2];
        }
        [others, self.owners.publish(owners_flag, versions, |old, new| is_same(old, new, View::Owner))]
    }
}

/// Whether two states differ only in fields that are sent with the first record alone.
fn is_same_update(old: &EntityState, new: &EntityState, view: View, schema: &Schema, scratch: &mut Scratch) -> bool {
    let mut pairs = old.components().zip(new.components());
    old.has_same_components(new)
        && !pairs.any(|((component, was), (_, now))| schema[component].is_update(view, [was, now], scratch))
}
