//! Lag compensation: keeping the recent past, so that a shot is judged by what its shooter saw.

mod before_step;
mod claims;
mod loose_grid;
mod position_index;
mod recent_bounds;
mod state_log;

use std::collections::{BTreeMap, VecDeque};

pub(crate) use before_step::BeforeStep;
pub(crate) use claims::RewindLimits;
pub(crate) use loose_grid::Aabb;
use recent_bounds::RecentBounds;
use state_log::{PastState, StateLog};

use crate::base::{ClientSlot, Hertz, MAX_EXTRAPOLATION, NetId, Tick, prefetch};
use crate::codec::TypeIndex;
use crate::link::Rates;
use crate::messages::ViewTime;
use crate::schema::{MotionState, Schema};
use crate::server::delta_cache::Round;
use crate::server::world::{Entity, VersionId, Versions, World};
use crate::sim::{ComponentState, InterpolationSpan, Reach};
use crate::value::View;

/// What a send does to an interpolated entity.
#[derive(Clone, Copy)]
pub(crate) struct PublishedChange {
    pub index: u32,
    /// The version that its watchers were last sent, and that version's motion state.
    pub replaced: Option<(VersionId, MotionState)>,
    pub has_moved: bool,
}

/// The recent states of interpolated entities, as sent to clients other than their owners.
pub(crate) struct RewindHistory {
    /// For how long a state is kept once it has been replaced. With zero, nothing is kept.
    past_ticks: u64,
    /// The tick that is ending, or that ended last.
    pub tick: Tick,
    past: StateLog,
    /// For each time that an entity entered or left a client's view, whether the client saw it before.
    visibility_changes: BTreeMap<(ClientSlot, NetId, Tick), bool>,
    /// The keys of `visibility_changes`, oldest first.
    visibility_change_order: VecDeque<(ClientSlot, NetId, Tick)>,
    bounds: RecentBounds,
}

impl RewindHistory {
    pub fn new(past_ticks: u64, tick_rate: Hertz) -> Self {
        let (tick, past, visibility_changes, visibility_change_order) = Default::default();
        let bounds = RecentBounds::new(past_ticks, tick_rate);
        Self { past_ticks, tick, past, visibility_changes, visibility_change_order, bounds }
    }

    #[inline]
    pub fn keeps_past(&self) -> bool {
        self.past_ticks > 0
    }

    /// An entity has entered a client's view, or left it.
    #[inline]
    pub fn on_visibility_change(&mut self, id: NetId, slot: ClientSlot, was_seen: bool) {
        if self.keeps_past() {
            self.visibility_changes.entry((slot, id, self.tick)).or_insert(was_seen);
            self.visibility_change_order.push_back((slot, id, self.tick));
        }
    }

    /// Keeps the state that an entity had, and notes where its latest state has it.
    #[inline]
    pub fn record(&mut self, change: PublishedChange, world: &World, Round { tick, schema, .. }: Round) {
        let PublishedChange { index, replaced, has_moved } = change;
        if let Some((version, motion)) = replaced.filter(|_| self.keeps_past()) {
            self.past.add(index, (&world.versions[version], motion), self.tick, schema);
        }
        if has_moved && self.keeps_past() && !schema.posed.is_empty() {
            let state = world.entities[index as usize].latest(View::Others, &world.versions);
            let posed = state.components().filter_map(|(one, words)| Some((schema[one].declared.pose?, words)));
            let poses = posed.map(|(pose_of, words)| pose_of(schema.restore(words, View::Others).into()));
            self.bounds.add(index, poses, tick);
        }
    }

    /// As [`record`](Self::record), for changes whose versions are not in the processor's cache.
    pub fn record_each(&mut self, changes: &[PublishedChange], world: &World, round: Round) {
        const AHEAD: usize = 6;
        let versions_of = |change: &PublishedChange| {
            world.entities[change.index as usize].others_versions().chain(change.replaced.map(|(version, _)| version))
        };
        for (place, &change) in changes.iter().enumerate() {
            // Each stage has the addresses for the next.
            let ahead = |stages: usize| changes.get(place + stages * AHEAD).into_iter();
            ahead(3).for_each(|far| prefetch::item(&world.entities, far.index as usize));
            ahead(2).flat_map(versions_of).for_each(|version| world.versions.prefetch(version));
            ahead(1).flat_map(versions_of).for_each(|version| world.versions[version].state.prefetch());
            self.record(change, world, round);
        }
    }

    pub fn states_kept(&self) -> usize {
        self.past.len()
    }

    fn oldest(&self) -> Tick {
        self.tick.earlier_by(self.past_ticks)
    }

    pub fn forget_old(&mut self) {
        let oldest = self.oldest();
        while let Some(change) = self.visibility_change_order.pop_front_if(|(.., then)| *then < oldest) {
            self.visibility_changes.remove(&change);
        }
        self.past.forget_before(oldest);
    }

    pub fn forget_entity(&mut self, index: u32) {
        self.bounds.forget(index);
        self.past.forget_entity(index);
    }

    /// The interpolated entities that have lately entered or left a client's view, perhaps more than once.
    pub fn lately_seen_by(&self, slot: ClientSlot) -> impl Iterator<Item = NetId> {
        let changes = self.visibility_changes.range((slot, NetId { index: 0, generation: 0 }, Tick(0))..);
        changes.map_while(move |(&(other, id, _), _)| (other == slot).then_some(id))
    }

    /// Whether a client was being sent a live entity on a recent tick. The past is known only for interpolated entities.
    pub fn was_seen_by(&self, id: NetId, slot: ClientSlot, tick: Tick, world: &World) -> bool {
        let next_change = self.visibility_changes.range((slot, id, tick.next())..=(slot, id, Tick(u64::MAX))).next();
        next_change.map_or_else(|| world.is_seen_by(id, slot), |(_, &was_seen)| was_seen && world.contains(id))
    }

    /// The broad phase: calls `each` for every wanted entity that may have been within reach on a kept tick, and for those that
    /// are attached to one which `is_unrewound`. The history must [keep the past](Self::keeps_past).
    pub fn query(
        &self,
        wanted: (Reach, impl Fn(u32) -> bool),
        is_unrewound: impl Fn(u32) -> bool,
        each: impl FnMut(u32),
    ) {
        self.bounds.query(wanted, self.oldest(), is_unrewound, each);
    }

    /// The two states of a component that a player interpolated between.
    pub fn rewound<'a>(
        &'a self,
        (entity, component): (&Entity, TypeIndex),
        view_time: ViewTime,
        versions: &'a Versions,
        (schema, rates): (&Schema, Rates),
    ) -> Option<InterpolationSpan<'a>> {
        let published = &versions[entity.last_published()?];
        let as_of = |tick: Tick| match published.tick <= tick {
            true => Some(PastState {
                tick: published.tick,
                motion: MotionState::of(&published.state, schema),
                words: published.state.get(component),
            }),
            false => self.past.as_of(entity.id.index, component, tick),
        };
        let with_component = |PastState { tick, motion, words }| Some(ComponentState { tick, motion, words: words? });
        // The entity must have had the component at the drawn time.
        let current = with_component(as_of(view_time.at.tick())?)?;
        let ends = view_time.ticks.map(|tick| as_of(tick).and_then(with_component).unwrap_or(current));
        Some(InterpolationSpan::between(ends, View::Others, view_time.at, rates, MAX_EXTRAPOLATION))
    }
}
