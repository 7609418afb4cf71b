//! The server's entities at one moment: before this tick's steps, or as a player saw them.

use std::ops::Range;

use glam::DVec3;
use rustc_hash::FxHashMap;

use super::Replicator;
use super::nearby::Nearby;
use crate::attach::Pose;
use crate::history::LeftOutArena;
use crate::history::{Entities, Glance, Pace, Stage, State, Stretch};
use crate::ids::NetId;
use crate::limits::{LOST_PARENT_TICKS, MAX_EXTRAPOLATION};
use crate::link::Rates;
use crate::replicate::entity::{Entity, Life, Seat};
use crate::schema::{Schema, TypeIndex};
use crate::time::Tick;
use crate::value::View;

/// What has been stepped in this tick, as it was. So the order of steps makes no difference to what they see.
#[derive(Default)]
pub(crate) struct BeforeStep {
    places: FxHashMap<(NetId, TypeIndex), Range<usize>>,
    words: Vec<i64>,
    nearby: Nearby,
    /// Where despawned parents last were in the world, and for how many more ticks that is known.
    lost_parents: FxHashMap<NetId, (Pose, u32)>,
}

impl BeforeStep {
    pub fn clear(&mut self) {
        self.places.clear();
        self.words.clear();
        self.nearby.outdate(|_| true);
        self.lost_parents.retain(|_, (_, left)| left.checked_sub(1).map(|fewer| *left = fewer).is_some());
    }

    /// What has been stepped stays as it was, whatever is written to it.
    #[inline]
    pub fn note_write(&mut self, id: NetId, component: TypeIndex) {
        self.nearby.outdate(|listed| listed == component && !self.places.contains_key(&(id, component)));
    }

    pub fn lose_parent(&mut self, parent: NetId, pose: Pose) {
        self.lost_parents.insert(parent, (pose, LOST_PARENT_TICKS));
    }

    pub fn keep(&mut self, id: NetId, component: TypeIndex, replicator: &Replicator) {
        if let Some(words) =
            replicator.present(id).and_then(|one| one.written(component, View::Others, &replicator.versions))
        {
            self.places.entry((id, component)).or_insert_with(|| {
                self.words.extend_from_slice(words);
                self.words.len() - words.len()..self.words.len()
            });
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum When<'a> {
    Before(&'a BeforeStep),
    /// With the entity that has a glance of its own.
    SeenBy(Seat, Glance, Option<(NetId, Glance)>),
}

#[derive(Clone, Copy)]
pub(crate) struct ServerStage<'a> {
    pub replicator: &'a Replicator,
    pub schema: &'a Schema,
    pub rates: Rates,
    pub when: When<'a>,
    pub left_out: &'a LeftOutArena,
}

impl Replicator {
    /// A component as it was last written, in its owner's view.
    pub fn last_written(&self, id: NetId, component: TypeIndex) -> Option<&[i64]> {
        self.present(id)?.written(component, View::Owner, &self.versions)
    }
}

impl ServerStage<'_> {
    fn rewound(&self, entity: &Entity, component: TypeIndex, glance: Glance) -> Option<Stretch<'_>> {
        let Replicator { versions, motion, .. } = self.replicator;
        let sent = motion.past.get(&entity.id).into_iter().flatten().copied().chain(entity.last_published());
        let sent = sent.map(|version| &versions[version]);
        let as_of = |tick: Tick| sent.clone().rfind(|version| version.tick <= tick);
        let current = as_of(glance.at.tick())?;
        let [from, to] = glance.ticks.map(|tick| {
            let version = as_of(tick).filter(|version| version.snapshot.get(component).is_some()).unwrap_or(current);
            let (tick, pace) = (version.tick, Pace::of(&version.snapshot, self.schema));
            Some(State { tick, pace, words: version.snapshot.get(component)? })
        });
        current.snapshot.get(component)?;
        Some(Stretch::between([from?, to?], View::Others, glance.at, self.rates, MAX_EXTRAPOLATION))
    }
}

impl Stage for ServerStage<'_> {
    fn schema(&self) -> &Schema {
        self.schema
    }

    fn candidates(&self, component: TypeIndex) -> Entities {
        let Replicator { entities, motion, .. } = self.replicator;
        if !self.schema[component].is_interpolated() {
            return entities.iter().filter(|entity| entity.life == Life::Live).map(|entity| entity.id).collect();
        }
        let Some(bearers) = motion.bearers.get(usize::from(component.0)) else { return Entities::new() };
        let indices = std::iter::successors(bearers.first_from(0), |index| bearers.first_from(index + 1));
        indices.map(|index| entities[index as usize].id).collect()
    }

    fn candidates_near(&self, component: TypeIndex, centre: DVec3, within_m: f64) -> Entities {
        let (replicator, near) = (self.replicator, (centre, within_m));
        match (self.when, self.schema[component].declared.pose) {
            (_, None) => self.candidates(component),
            (When::Before(before), Some(pose_of)) => {
                let place = |id| {
                    let pose = pose_of(self.schema, component, self.stretch(id, component)?);
                    Some((id, pose.parent.0.is_none().then_some(pose.position)))
                };
                before.nearby.find(component, near, || self.candidates(component).into_iter().filter_map(place))
            }
            // A player's own are as they were last written, which may not be published yet.
            (When::SeenBy(seat, ..), Some(_)) => {
                let mut candidates = self.candidates(component);
                candidates
                    .retain(|id| replicator.motion.may_have_come(*id, near, |id| replicator.owner(id) == Some(seat)));
                candidates
            }
        }
    }

    fn stretch(&self, id: NetId, component: TypeIndex) -> Option<Stretch<'_>> {
        let replicator = self.replicator;
        let entity = replicator.present(id).filter(|_| self.contains(id))?;
        let newest =
            |view| entity.written(component, view, &replicator.versions).map(|words| Stretch::still(words, view));
        match self.when {
            When::Before(before) => match before.places.get(&(id, component)) {
                Some(place) => Some(Stretch::still(&before.words[place.clone()], View::Others)),
                None => newest(View::Others),
            },
            // A player predicts its own, and so saw them as they are.
            When::SeenBy(seat, ..) if replicator.owner(id) == Some(seat) => newest(View::Owner),
            When::SeenBy(..) if !self.schema[component].is_interpolated() => newest(View::Others),
            When::SeenBy(_, _, Some((target, glance))) if target == id => self.rewound(entity, component, glance),
            When::SeenBy(_, glance, _) => self.rewound(entity, component, glance),
        }
    }

    fn lost_parent(&self, id: NetId) -> Option<Pose> {
        let When::Before(before) = self.when else { return None };
        before.lost_parents.get(&id).map(|&(pose, _)| pose)
    }

    fn contains(&self, id: NetId) -> bool {
        match self.when {
            When::Before(_) => self.replicator.contains(id),
            When::SeenBy(seat, ..) if self.replicator.owner(id) == Some(seat) => true,
            When::SeenBy(seat, _, Some((target, glance))) if target == id => {
                self.replicator.was_seen_by(id, seat, glance.at.tick())
            }
            When::SeenBy(seat, glance, _) => self.replicator.was_seen_by(id, seat, glance.at.tick()),
        }
    }
}
