//! The state that the game reads, and telling it what changed.
//!
//! What is shown is the server's newest state, with withheld fields as they were and with the
//! client's own writes and actions on top until the server has answered them.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::version_history::StoredVersion;
use super::{ReadContext, Replica};
use crate::base::{FastPath, NetId, NoticeQueue, Tick};
use crate::client::interpolation::Sent;
use crate::client::notice::ClientNotice;
use crate::codec::{EntityState, TypeIndex};
use crate::schema::{ComponentKind, Schema};
use crate::value::View;

/// An entity's components that travel on one lane. While the entity changes owner, its two parts' views can differ.
#[derive(Default)]
pub(crate) struct Part {
    pub state: EntityState,
    pub view: View,
    /// For each gated component that has ever been removed and added again, the number of removals.
    pub removals: Vec<(TypeIndex, i64)>,
}

impl Part {
    #[inline]
    fn get(&self, component: TypeIndex) -> Option<(&[i64], View)> {
        Some((self.state.get(component)?, self.view))
    }
}

/// A field that the client has written.
pub(super) struct PendingWrite {
    /// The number of the write, among all of this client's.
    pub serial: u64,
    pub component: TypeIndex,
    pub place: usize,
    pub words: Vec<i64>,
}

/// An entity as the game reads it.
#[derive(Default)]
pub(crate) struct ShownEntity {
    pub latest: Part,
    pub(super) ordered: Part,
    pub as_of: Tick,
    pub is_local: bool,
    pub(super) pending: Vec<PendingWrite>,
    /// The ordered components that pending actions have set or removed.
    pub(super) forecast: BTreeMap<TypeIndex, Option<(Vec<i64>, View)>>,
}

impl ShownEntity {
    pub fn is_owned(&self) -> bool {
        self.latest.view == View::Owner && !self.is_local
    }

    #[inline]
    pub fn get(&self, component: TypeIndex) -> Option<(&[i64], View)> {
        self.latest.get(component).or_else(|| self.ordered.get(component))
    }

    pub fn parts(&self) -> [(&EntityState, View); 2] {
        [&self.latest, &self.ordered].map(|part| (&part.state, part.view))
    }

    pub(super) fn part_for(&mut self, component: TypeIndex, schema: &Schema) -> &mut Part {
        if schema[component].declared.flags.is_ordered { &mut self.ordered } else { &mut self.latest }
    }
}

/// Builds the state that the game reads, and queues a notice for each change.
#[derive(Default)]
pub(super) struct Presenter {
    /// For each entity, the components that point at it, once for each field that does.
    referrers: FxHashMap<NetId, Vec<(NetId, TypeIndex)>>,
    next: Part,
    words: Vec<i64>,
    changed: Vec<TypeIndex>,
}

/// `None` for the engine's own components, which games are not told of.
#[inline]
fn kind(component: TypeIndex, schema: &Schema) -> Option<ComponentKind> {
    let declared = &schema[component].declared;
    (!declared.flags.is_hidden).then_some(ComponentKind(declared.type_id))
}

impl Presenter {
    /// Shows the newest version whose asset names are known. With `again`, a version that is already shown is composed
    /// once more.
    pub fn show_newest(&mut self, replica: &mut Replica, again: bool, context: &mut ReadContext) {
        let ReadContext { schema, notices, interpolator, .. } = context;
        let Some(new) = replica.history.newest_first().find(|kept| kept.newest_asset <= schema.assets.newest_private())
        else {
            return;
        };
        if replica.shown.as_ref().is_some_and(|shown| shown.as_of > new.as_of || (shown.as_of == new.as_of && !again)) {
            return;
        }
        let (entity, is_new) = (replica.id, replica.shown.is_none());
        if is_new {
            // The entity may have left so recently that it is still drawn.
            interpolator.end_now(entity, notices);
            notices.push(ClientNotice::Spawned(entity));
        }
        let shown = replica.shown.get_or_insert_default();
        if shown.latest.view != new.key.view {
            notices.push(ClientNotice::Ownership { entity, owned: new.key.view == View::Owner });
        }
        let is_as_sent = shown.latest.view == new.key.view && shown.pending.is_empty();
        if !(is_as_sent && self.overwrite(entity, &mut shown.latest, &new.state, schema, notices)) {
            self.compose(&new.state, new.key.view, &shown.latest, &shown.pending, schema);
            self.replace(entity, &mut shown.latest, schema, notices);
        }
        shown.as_of = new.as_of;
        let sent = Sent { tick: new.key.tick, as_of: new.as_of, view: new.key.view, state: &shown.latest.state };
        interpolator.add(entity, sent, schema);
        if is_new {
            replica.history.stand_in = None;
            self.tell_referrers(entity, schema, notices);
        }
    }

    /// Gives the interpolator a state that is too old to show, as it may still be in time to be drawn.
    #[inline]
    pub fn buffer_if_overtaken(&mut self, replica: &Replica, old: &StoredVersion, context: &mut ReadContext) {
        let ReadContext { schema, interpolator, .. } = context;
        if let Some(shown) = replica.shown.as_ref().filter(|shown| schema.motion.is_some() && shown.as_of > old.as_of)
            && old.newest_asset <= schema.assets.newest_private()
        {
            self.compose(&old.state, old.key.view, &shown.latest, &[], schema);
            let sent = Sent { tick: old.key.tick, as_of: old.as_of, view: old.key.view, state: &self.next.state };
            interpolator.add(replica.id, sent, schema);
        }
    }

    /// Puts `state` in the place of a part, for an entity that only this client has.
    pub fn show_whole(&mut self, entity: NetId, part: &mut Part, state: EntityState, context: &mut ReadContext) {
        self.next = Part { state, view: part.view, ..Part::default() };
        self.replace(entity, part, context.schema, context.notices);
    }

    pub fn show_ordered(&mut self, replica: &mut Replica, ReadContext { schema, notices, .. }: &mut ReadContext) {
        let Some(shown) = &mut replica.shown else { return };
        self.compose(&replica.ordered.state, replica.ordered.view, &shown.ordered, &shown.pending, schema);
        for (&component, forecast) in &shown.forecast {
            match forecast {
                Some((words, view)) if *view == self.next.view => self.next.state.set(component, words),
                // The entity has changed owner, and the actions are about to run again.
                Some(_) => {}
                None => self.next.state.remove(component),
            }
        }
        self.replace(replica.id, &mut shown.ordered, schema, notices);
    }

    /// Shows a part with one component changed or removed, as the game asked.
    pub fn show_own(
        &mut self,
        entity: NetId,
        part: &mut Part,
        component: TypeIndex,
        words: Option<&[i64]>,
        schema: &Schema,
    ) {
        self.next.state.copy_from(&part.state);
        self.next.view = part.view;
        self.next.removals.clone_from(&part.removals);
        match words {
            Some(words) => self.next.state.set(component, words),
            None => self.next.state.remove(component),
        }
        self.replace(entity, part, schema, &mut NoticeQueue::default());
    }

    pub fn hide(
        &mut self,
        entity: NetId,
        shown: &ShownEntity,
        schema: &Schema,
        notices: &mut NoticeQueue<ClientNotice>,
    ) {
        for part in [&shown.latest, &shown.ordered] {
            part.state
                .components()
                .for_each(|(component, words)| self.index(entity, component, (words, part.view), false, schema));
        }
        notices.push(ClientNotice::Despawned(entity));
        self.tell_referrers(entity, schema, notices);
    }

    /// The fast path, for when no component came, went or changed its size, and those that differ have no gates and
    /// refer to the same entities. Otherwise it does nothing, and returns false.
    #[inline]
    fn overwrite(
        &mut self,
        entity: NetId,
        Part { state: shown, view, .. }: &mut Part,
        sent: &EntityState,
        schema: &Schema,
        notices: &mut NoticeQueue<ClientNotice>,
    ) -> bool {
        self.changed.clear();
        let view = *view;
        let (mut are_plain, changed) = (true, &mut self.changed);
        let paired = shown.pair_up(sent, |component, pair| {
            changed.push(component);
            are_plain &= !schema[component].is_gated() && schema[component].shape(view).has_same_references(pair);
        });
        if paired.is_none() || !are_plain || !FastPath::OverwriteShown.is_on() {
            return false;
        }
        shown.copy_from(sent);
        let kinds = self.changed.iter().filter_map(|&component| kind(component, schema));
        kinds.for_each(|component| notices.push_frequent((entity, component)));
        true
    }

    /// Builds `self.next` from the server's state, the withheld fields as shown, and the pending writes.
    fn compose(&mut self, sent: &EntityState, view: View, shown: &Part, pending: &[PendingWrite], schema: &Schema) {
        let Self { next, words, .. } = self;
        next.state.copy_from(sent);
        next.view = view;
        next.removals.clear();
        for (component, sent) in sent.components().filter(|(component, _)| schema[*component].is_gated()) {
            let removals = schema[component].removals(view, sent);
            next.removals.extend((removals > 0).then_some((component, removals)));
            let shown_removals =
                shown.removals.iter().find(|(other, _)| *other == component).map_or(0, |&(_, count)| count);
            let kept = shown.state.get(component).filter(|_| removals == shown_removals);
            schema[component].keep_withheld(view, sent, kept.map(|kept| (kept, shown.view)), words);
            next.state.set(component, words);
        }
        for write in pending.iter().filter(|_| view == View::Owner) {
            let Some(current) = next.state.get(write.component) else { continue };
            current.clone_into(words);
            words.splice(
                schema[write.component].shape(view).field_range(write.place, current),
                write.words.iter().copied(),
            );
            next.state.set(write.component, words);
        }
    }

    /// Puts `self.next` in the place of `part`.
    fn replace(&mut self, entity: NetId, part: &mut Part, schema: &Schema, notices: &mut NoticeQueue<ClientNotice>) {
        let old = std::mem::replace(part, std::mem::take(&mut self.next));
        for (component, was) in old.state.components().filter(|(component, _)| part.state.get(*component).is_none()) {
            self.index(entity, component, (was, old.view), false, schema);
            notices.extend(kind(component, schema).map(|component| ClientNotice::Removed { entity, component }));
        }
        for (component, now) in part.state.components() {
            match old.state.get(component) {
                Some(was) if was == now && (old.view == part.view || !schema[component].has_two_views) => continue,
                Some(was) => {
                    self.index(entity, component, (was, old.view), false, schema);
                    notices
                        .extend(kind(component, schema).map(|component| ClientNotice::Changed { entity, component }));
                }
                None => {
                    notices.extend(kind(component, schema).map(|component| ClientNotice::Added { entity, component }))
                }
            }
            self.index(entity, component, (now, part.view), true, schema);
        }
        self.next = old;
    }

    #[inline]
    fn index(
        &mut self,
        entity: NetId,
        component: TypeIndex,
        (words, view): (&[i64], View),
        is_added: bool,
        schema: &Schema,
    ) {
        if !schema[component].has_references {
            return;
        }
        schema[component].references(view, words, &mut |target| {
            let referrers = self.referrers.entry(target).or_default();
            if is_added {
                return referrers.push((entity, component));
            }
            referrers
                .iter()
                .rposition(|&referrer| referrer == (entity, component))
                .map(|place| referrers.swap_remove(place));
            if referrers.is_empty() {
                self.referrers.remove(&target);
            }
        });
    }

    fn tell_referrers(&self, target: NetId, schema: &Schema, notices: &mut NoticeQueue<ClientNotice>) {
        let Some(mut referrers) = self.referrers.get(&target).cloned() else { return };
        referrers.sort_unstable();
        referrers.dedup();
        notices.extend(
            referrers
                .into_iter()
                .filter_map(|(entity, one)| Some(ClientNotice::Changed { entity, component: kind(one, schema)? })),
        );
    }
}
