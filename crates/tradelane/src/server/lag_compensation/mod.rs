//! Lag compensation: keeping the recent past, so that a shot is judged by what its shooter saw.

mod before_step;
mod claims;
mod position_cache;
mod recent_bounds;

use std::collections::{BTreeMap, VecDeque};

use glam::DVec3;
use rustc_hash::FxHashMap;

pub(crate) use before_step::BeforeStep;
pub(crate) use claims::RewindLimits;
use recent_bounds::RecentBounds;

use crate::base::{ClientSlot, MAX_EXTRAPOLATION, NetId, Tick};
use crate::codec::{EntityState, TypeIndex};
use crate::link::Rates;
use crate::messages::ViewTime;
use crate::schema::{MotionState, Schema};
use crate::server::delta_cache::Round;
use crate::server::world::{Entity, VersionId, Versions, World};
use crate::sim::{ComponentState, InterpolationSpan};
use crate::value::View;

/// The recent states of interpolated entities, as sent to clients other than their owners.
#[derive(Default)]
pub(crate) struct RewindHistory {
    /// For how long a state is kept once it has been replaced. With zero, nothing is kept.
    past_ticks: u64,
    /// The tick that is ending, or that ended last.
    pub tick: Tick,
    /// Each entity's earlier versions, oldest first. Each holds a reference count.
    past: FxHashMap<NetId, VecDeque<VersionId>>,
    /// When each version in `past` was replaced, oldest first.
    replaced: VecDeque<(Tick, NetId)>,
    /// For each time that an entity entered or left a client's view, whether the client saw it before.
    visibility_changes: BTreeMap<(NetId, ClientSlot, Tick), bool>,
    /// The keys of `visibility_changes`, oldest first.
    visibility_change_order: VecDeque<(NetId, ClientSlot, Tick)>,
    bounds: RecentBounds,
}

impl RewindHistory {
    pub fn new(past_ticks: u64) -> Self {
        Self { past_ticks, ..Self::default() }
    }

    #[inline]
    fn keeps_past(&self) -> bool {
        self.past_ticks > 0
    }

    /// An entity has entered a client's view, or left it.
    #[inline]
    pub fn on_visibility_change(&mut self, id: NetId, slot: ClientSlot, was_seen: bool) {
        if self.keeps_past() {
            self.visibility_changes.entry((id, slot, self.tick)).or_insert(was_seen);
            self.visibility_change_order.push_back((id, slot, self.tick));
        }
    }

    /// Notes where an entity is in the state that is about to be published.
    pub fn add_pose(&mut self, index: u32, state: &EntityState, Round { tick, tick_rate, schema }: Round) {
        if self.keeps_past() {
            let pose = |(component, words)| InterpolationSpan::still(words, View::Others).pose(schema, component);
            self.bounds.add(index, state.components().filter_map(pose), (tick, tick_rate), self.past_ticks);
        }
    }

    /// Keeps a version that is about to be replaced.
    pub fn keep(&mut self, id: NetId, version: VersionId, versions: &mut Versions) {
        if self.keeps_past() {
            self.past.entry(id).or_default().push_back(versions.hold(version));
            self.replaced.push_back((self.tick, id));
        }
    }

    pub fn forget_old(&mut self, versions: &mut Versions) {
        let is_old = |then: Tick| self.tick.since(then) > self.past_ticks;
        while let Some(change) = self.visibility_change_order.pop_front_if(|(.., then)| is_old(*then)) {
            self.visibility_changes.remove(&change);
        }
        while let Some((_, id)) = self.replaced.pop_front_if(|(then, _)| is_old(*then)) {
            let Some(past) = self.past.get_mut(&id) else { continue };
            versions.release(past.pop_front());
            if past.is_empty() {
                self.past.remove(&id);
            }
        }
    }

    pub fn forget_entity(&mut self, id: NetId, versions: &mut Versions) {
        self.bounds.forget(id.index);
        self.past.remove(&id).into_iter().flatten().for_each(|version| versions.release(version));
    }

    /// Whether a client was being sent a live entity on a recent tick. The past is known only for interpolated entities.
    pub fn was_seen_by(&self, id: NetId, slot: ClientSlot, tick: Tick, world: &World) -> bool {
        let next_change = self.visibility_changes.range((id, slot, tick.next())..=(id, slot, Tick(u64::MAX))).next();
        next_change.map_or_else(|| world.is_seen_by(id, slot), |(_, &was_seen)| was_seen && world.contains(id))
    }

    /// A broad-phase test: false means that the entity was not within a distance of a point on any kept tick. It is true
    /// for an entity that `is_unrewound` names, and for those attached to one.
    #[inline]
    pub fn may_have_been_near(&self, id: NetId, near: (DVec3, f64), is_unrewound: impl Fn(NetId) -> bool) -> bool {
        let oldest = self.tick.earlier_by(self.past_ticks);
        !self.keeps_past() || self.bounds.may_have_been_near(id, near, oldest, is_unrewound)
    }

    /// The two states of a component that a player interpolated between.
    pub fn rewound<'a>(
        &self,
        (entity, component): (&Entity, TypeIndex),
        view_time: ViewTime,
        versions: &'a Versions,
        (schema, rates): (&Schema, Rates),
    ) -> Option<InterpolationSpan<'a>> {
        let sent = self.past.get(&entity.id).into_iter().flatten().copied().chain(entity.last_published());
        let sent = sent.map(|version| &versions[version]);
        let as_of = |tick: Tick| sent.clone().rfind(|version| version.tick <= tick);
        let current = as_of(view_time.at.tick())?;
        let [from, to] = view_time.ticks.map(|tick| {
            let version = as_of(tick).filter(|version| version.state.get(component).is_some()).unwrap_or(current);
            let (tick, motion) = (version.tick, MotionState::of(&version.state, schema));
            Some(ComponentState { tick, motion, words: version.state.get(component)? })
        });
        // The entity must have had the component at the drawn time.
        current.state.get(component)?;
        Some(InterpolationSpan::between([from?, to?], View::Others, view_time.at, rates, MAX_EXTRAPOLATION))
    }
}
