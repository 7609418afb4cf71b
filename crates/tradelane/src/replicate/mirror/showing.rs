//! The state that the game reads, and telling it what changed.
//!
//! What is shown is the server's newest state, with withheld fields as they were and with the
//! client's own writes and actions on top until the server has answered them.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Reading, Replica};
use crate::client::ClientNotice;
use crate::history::Sent;
use crate::ids::NetId;
use crate::inbox::Inbox;
use crate::replicate::history::Kept;
use crate::replicate::snapshot::Snapshot;
use crate::schema::{ComponentKind, Schema, TypeIndex};
use crate::time::Tick;
use crate::value::View;

/// The components that travel on one lane. While an entity changes hands, its parts' views can differ.
#[derive(Default)]
pub(crate) struct Part {
    pub snapshot: Snapshot,
    pub view: View,
    /// For each gated component that had been removed before it was added as it is here, how often.
    pub removals: Vec<(TypeIndex, i64)>,
}

/// A field that the client has written.
pub(super) struct PendingWrite {
    /// The number of the write, among all of this client's.
    pub serial: u64,
    pub component: TypeIndex,
    pub place: usize,
    pub words: Vec<i64>,
}

#[derive(Default)]
pub(crate) struct Shown {
    pub latest: Part,
    pub(super) ordered: Part,
    pub as_of: Tick,
    pub is_local: bool,
    pub(super) pending: Vec<PendingWrite>,
    /// The ordered components that pending actions have set or removed.
    pub(super) forecast: BTreeMap<TypeIndex, Option<(Vec<i64>, View)>>,
}

impl Shown {
    pub fn is_owned(&self) -> bool {
        self.latest.view == View::Owner && !self.is_local
    }

    pub fn get(&self, component: TypeIndex) -> Option<(&[i64], View)> {
        [&self.latest, &self.ordered].into_iter().find_map(|part| Some((part.snapshot.get(component)?, part.view)))
    }

    pub fn parts(&self) -> [(&Snapshot, View); 2] {
        [&self.latest, &self.ordered].map(|part| (&part.snapshot, part.view))
    }

    pub(super) fn part_for(&mut self, component: TypeIndex, schema: &Schema) -> &mut Part {
        if schema[component].declared.manner.is_ordered { &mut self.ordered } else { &mut self.latest }
    }
}

#[derive(Default)]
pub(super) struct Stage {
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
    (!declared.manner.is_hidden).then_some(ComponentKind(declared.type_id))
}

impl Stage {
    /// With `again`, a state that is already shown is put together once more.
    pub fn show_newest(&mut self, replica: &mut Replica, again: bool, reading: &mut Reading) {
        let Reading { schema, notices, playback, .. } = reading;
        let Some(new) = replica.history.newest_first().find(|kept| kept.newest_asset <= schema.assets.newest_private())
        else {
            return;
        };
        if replica.shown.as_ref().is_some_and(|shown| shown.as_of > new.as_of || (shown.as_of == new.as_of && !again)) {
            return;
        }
        let (entity, is_new) = (replica.id, replica.shown.is_none());
        if is_new {
            // It may have left so lately that it is still drawn.
            playback.end_now(entity, notices);
            notices.push(ClientNotice::Spawned(entity));
        }
        let shown = replica.shown.get_or_insert_default();
        if shown.latest.view != new.key.view {
            notices.push(ClientNotice::Ownership { entity, owned: new.key.view == View::Owner });
        }
        let is_as_sent = shown.latest.view == new.key.view && shown.pending.is_empty();
        if !(is_as_sent && self.overwrite(entity, &mut shown.latest.snapshot, &new.snapshot, schema, notices)) {
            self.compose(&new.snapshot, new.key.view, &shown.latest, &shown.pending, schema);
            self.replace(entity, &mut shown.latest, schema, notices);
        }
        shown.as_of = new.as_of;
        let sent = Sent { tick: new.key.tick, as_of: new.as_of, view: new.key.view, snapshot: &shown.latest.snapshot };
        playback.add(entity, sent, schema);
        if is_new {
            replica.history.stand_in = None;
            self.tell_referrers(entity, schema, notices);
        }
    }

    /// A state that is too old to show may still be in time to be drawn.
    #[inline]
    pub fn play_if_overtaken(&mut self, replica: &Replica, old: &Kept, reading: &mut Reading) {
        let Reading { schema, playback, .. } = reading;
        if let Some(shown) = replica.shown.as_ref().filter(|shown| schema.pace.is_some() && shown.as_of > old.as_of)
            && old.newest_asset <= schema.assets.newest_private()
        {
            self.compose(&old.snapshot, old.key.view, &shown.latest, &[], schema);
            let sent = Sent { tick: old.key.tick, as_of: old.as_of, view: old.key.view, snapshot: &self.next.snapshot };
            playback.add(replica.id, sent, schema);
        }
    }

    /// Puts `snapshot` in the place of a part, for an entity that only this client has.
    pub fn show_whole(&mut self, entity: NetId, part: &mut Part, snapshot: Snapshot, reading: &mut Reading) {
        self.next = Part { snapshot, view: part.view, ..Part::default() };
        self.replace(entity, part, reading.schema, reading.notices);
    }

    pub fn show_ordered(&mut self, replica: &mut Replica, Reading { schema, notices, .. }: &mut Reading) {
        let Some(shown) = &mut replica.shown else { return };
        self.compose(&replica.ordered.snapshot, replica.ordered.view, &shown.ordered, &shown.pending, schema);
        for (&component, forecast) in &shown.forecast {
            match forecast {
                Some((words, view)) if *view == self.next.view => self.next.snapshot.set(component, words),
                // The entity has changed hands, and the actions are about to run again.
                Some(_) => {}
                None => self.next.snapshot.remove(component),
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
        self.next.snapshot.copy_from(&part.snapshot);
        self.next.view = part.view;
        self.next.removals.clone_from(&part.removals);
        match words {
            Some(words) => self.next.snapshot.set(component, words),
            None => self.next.snapshot.remove(component),
        }
        self.replace(entity, part, schema, &mut Inbox::default());
    }

    pub fn hide(&mut self, entity: NetId, shown: &Shown, schema: &Schema, notices: &mut Inbox<ClientNotice>) {
        for part in [&shown.latest, &shown.ordered] {
            part.snapshot
                .components()
                .for_each(|(component, words)| self.index(entity, component, (words, part.view), false, schema));
        }
        notices.push(ClientNotice::Despawned(entity));
        self.tell_referrers(entity, schema, notices);
    }

    /// The quick way, for when no component came, went or changed its size, and those that differ have no gates
    /// and no references. Returns false, and does nothing, otherwise.
    #[inline]
    fn overwrite(
        &mut self,
        entity: NetId,
        shown: &mut Snapshot,
        sent: &Snapshot,
        schema: &Schema,
        notices: &mut Inbox<ClientNotice>,
    ) -> bool {
        self.changed.clear();
        let is_plain = |&component: &TypeIndex| !(schema[component].is_gated() || schema[component].has_references);
        if shown.pair_up(sent, |_, component, _| self.changed.push(component)).is_none()
            || !self.changed.iter().all(is_plain)
        {
            return false;
        }
        shown.copy_from(sent);
        let kinds = self.changed.iter().filter_map(|&component| kind(component, schema));
        notices.extend(kinds.map(|component| ClientNotice::Changed { entity, component }));
        true
    }

    /// Makes `self.next`.
    fn compose(&mut self, sent: &Snapshot, view: View, shown: &Part, pending: &[PendingWrite], schema: &Schema) {
        let Self { next, words, .. } = self;
        next.snapshot.copy_from(sent);
        next.view = view;
        next.removals.clear();
        for (component, sent) in sent.components().filter(|(component, _)| schema[*component].is_gated()) {
            let removals = schema[component].removals(view, sent);
            next.removals.extend((removals > 0).then_some((component, removals)));
            let shown_removals =
                shown.removals.iter().find(|(other, _)| *other == component).map_or(0, |&(_, count)| count);
            let kept = shown.snapshot.get(component).filter(|_| removals == shown_removals);
            schema[component].keep_withheld(view, sent, kept.map(|kept| (kept, shown.view)), words);
            next.snapshot.set(component, words);
        }
        for write in pending.iter().filter(|_| view == View::Owner) {
            let Some(current) = next.snapshot.get(write.component) else { continue };
            current.clone_into(words);
            words.splice(
                schema[write.component].shape(view).field_range(write.place, current),
                write.words.iter().copied(),
            );
            next.snapshot.set(write.component, words);
        }
    }

    /// Puts `self.next` in the place of `part`.
    fn replace(&mut self, entity: NetId, part: &mut Part, schema: &Schema, notices: &mut Inbox<ClientNotice>) {
        let old = std::mem::replace(part, std::mem::take(&mut self.next));
        for (component, was) in
            old.snapshot.components().filter(|(component, _)| part.snapshot.get(*component).is_none())
        {
            self.index(entity, component, (was, old.view), false, schema);
            notices.extend(kind(component, schema).map(|component| ClientNotice::Removed { entity, component }));
        }
        for (component, now) in part.snapshot.components() {
            match old.snapshot.get(component) {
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

    fn tell_referrers(&self, target: NetId, schema: &Schema, notices: &mut Inbox<ClientNotice>) {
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
