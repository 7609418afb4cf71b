//! Snapshot interpolation: drawing other entities a little in the past, with their spawns, despawns and delayed events.

mod buffer;
mod handover;
mod reparent_smoothing;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

pub(crate) use buffer::Sent;
use buffer::{FrameTiming, InterpolationBuffer};
use handover::Handover;
use reparent_smoothing::ReparentSmoothing;
use rustc_hash::FxHashMap;

use crate::base::{MAX_DELAYED_EVENTS, MAX_EXTRAPOLATION, Moment, NetId, NoticeQueue, Tick, Time};
use crate::client::notice::ClientNotice;
use crate::client::prediction::Track;
use crate::codec::{EntityState, TypeIndex};
use crate::link::{ClockSync, Rates};
use crate::messages::ViewTime;
use crate::schema::{Event, Schema};
use crate::sim::{FrameTime, InterpolationSpan, local_pose};
use crate::value::View;

const MAX_ROUNDS: usize = 256;
const MAX_SPARE_STATES: usize = 4096;
/// The limit on extrapolating other entities to a predicted tick. It is longer than the limit for drawing, as predicted
/// ticks are a round trip ahead of the newest state.
const MAX_PREDICTED_EXTRAPOLATION: Duration = Duration::from_secs(1);

/// Every entity's interpolation buffer, and the events that wait for the drawn time.
#[derive(Default)]
pub(crate) struct Interpolator {
    buffers: FxHashMap<NetId, InterpolationBuffer>,
    /// By component, the entities that have had it.
    with_component: BTreeMap<TypeIndex, BTreeSet<NetId>>,
    /// The entities that each frame must visit, as they have something still to show.
    listed: Vec<NetId>,
    /// The ticks of the latest sends that have come, in order.
    rounds: VecDeque<Tick>,
    events: Vec<Event>,
    moment: Moment,
    /// The client's own time when `moment` was set, and the rates.
    frame: Option<(Time, Rates)>,
    /// How components were last drawn, before their source changed in this frame.
    handovers: Vec<Handover>,
    pub reparenting: ReparentSmoothing,
    spare: Vec<EntityState>,
}

impl Interpolator {
    /// Notes the tick of a packet that has records, or that would have if any were due.
    pub fn on_round(&mut self, tick: Tick) {
        let is_newest = self.rounds.back().is_none_or(|&newest| newest < tick);
        if let Err(place) = if is_newest { Err(self.rounds.len()) } else { self.rounds.binary_search(&tick) } {
            self.rounds.insert(place, tick);
            self.rounds.drain(..self.rounds.len().saturating_sub(MAX_ROUNDS));
        }
    }

    /// A resting entity that was not sent is taken to have rested until this tick. It is that of the second newest
    /// round, as the newest may have more packets to come.
    pub fn quiet_until(&self) -> Tick {
        self.rounds.iter().nth_back(1).copied().unwrap_or_default()
    }

    #[inline]
    pub fn add(&mut self, entity: NetId, sent: Sent, schema: &Schema) {
        if schema.motion.is_none_or(|motion| sent.state.get(motion).is_none()) {
            return;
        }
        let parent = sent.parent(schema);
        if self.buffers.get(&entity).is_some_and(|buffer| buffer.changes_source_with(sent, parent)) {
            self.note_change_of_source(entity, sent, schema);
        }
        let buffer = self.buffers.entry(entity).or_insert_with(|| InterpolationBuffer::starting(sent));
        buffer.add(sent, parent, schema, &mut self.spare);
        for (component, _) in sent.state.components() {
            if schema[component].is_interpolated() && !buffer.components.contains(&component) {
                buffer.components.push(component);
                self.with_component.entry(component).or_default().insert(entity);
            }
        }
        if !std::mem::replace(&mut buffer.is_listed, true) {
            self.listed.push(entity);
        }
    }

    /// Prefetches what [`add`](Self::add) reads first.
    #[inline]
    pub fn prefetch(&self, entity: NetId) {
        self.buffers.get(&entity).inspect(|buffer| buffer.prefetch());
        self.spare.iter().nth_back(2).inspect(|state| state.prefetch());
    }

    /// Keeps how an entity was last drawn, before `sent` gives it another view or another parent.
    fn note_change_of_source(&mut self, entity: NetId, sent: Sent, schema: &Schema) {
        let Some((buffer, (then, _))) = self.buffers.get(&entity).zip(self.frame) else { return };
        let changes_view = buffer.changes_view_with(sent);
        for (component, _) in sent.state.components() {
            let Some(drawn) = self.drawn(entity, component) else { continue };
            let local = local_pose(schema, component, drawn).filter(|_| schema[component].can_attach());
            let handover = || Handover::new((entity, component), drawn, (then, Duration::ZERO), schema);
            self.handovers.extend(changes_view.then(handover));
            local.inspect(|&local| self.reparenting.watch(entity, Some(local), then));
        }
    }

    /// Starts a handover for a component that is no longer predicted, from how it was last drawn.
    pub fn take_over(&mut self, track: &Track, present: FrameTime, schema: &Schema) {
        let key = (track.entity, track.component);
        self.handovers.retain(|other| (other.entity, other.component) != key);
        self.handovers.push(Handover::new(key, track.drawn(present), (present.now, track.lag(present)), schema));
    }

    /// Turns this frame's handovers into offsets that fade, as corrections do.
    pub fn smooth_handovers(&mut self, schema: &Schema) {
        for handover in std::mem::take(&mut self.handovers) {
            let Handover { entity, component, .. } = handover;
            let Some(((now, _), drawn)) = self.frame.zip(self.drawn(entity, component)) else { continue };
            let offset = handover.offset(drawn, now, schema);
            let Some(InterpolationBuffer { offsets, .. }) = self.buffers.get_mut(&entity) else { continue };
            offsets.retain(|other| other.component != component);
            offsets.extend(offset);
            self.list(entity);
        }
    }

    fn list(&mut self, entity: NetId) {
        if self.buffers.get_mut(&entity).is_some_and(|buffer| !std::mem::replace(&mut buffer.is_listed, true)) {
            self.listed.push(entity);
        }
    }

    /// Skips the view delay before an entity appears, for one that replaces a provisional entity.
    pub fn show_at_once(&mut self, entity: NetId) {
        self.buffers.get_mut(&entity).into_iter().for_each(|buffer| buffer.appears_at = Tick(0));
    }

    /// The entity left on `tick`, and is drawn until then.
    pub fn end_at(
        &mut self,
        entity: NetId,
        tick: Tick,
        last_states: [(&EntityState, View); 2],
        notices: &mut NoticeQueue<ClientNotice>,
    ) {
        match self.buffers.get_mut(&entity) {
            Some(buffer) => buffer.end = Some((tick, Box::new(last_states.map(|(part, view)| (part.clone(), view))))),
            None => self.end_now(entity, notices),
        }
        self.list(entity);
    }

    /// Fires the notices and events that still wait for the entity, and stops drawing it.
    pub fn end_now(&mut self, entity: NetId, notices: &mut NoticeQueue<ClientNotice>) {
        if self.buffers.is_empty() && self.events.is_empty() {
            return;
        }
        let buffer = self.buffers.remove(&entity);
        self.reparenting.forget(entity);
        for component in buffer.iter().flat_map(|buffer| &buffer.components) {
            self.with_component.entry(*component).or_default().remove(&entity);
        }
        if buffer.as_ref().is_some_and(|buffer| buffer.is_listed) {
            self.listed.retain(|&listed| listed != entity);
        }
        notices.extend(buffer.iter().filter(|one| !one.has_appeared).map(|_| ClientNotice::Appeared(entity)));
        for event in self.events.extract_if(.., |event| event.target() == Some(entity)) {
            notices.push_event(event, ClientNotice::Event);
        }
        notices.extend(buffer.map(|_| ClientNotice::Vanished(entity)));
    }

    /// Fires an event now, or queues a delayed one until its tick is drawn.
    pub fn deliver(&mut self, event: Event, notices: &mut NoticeQueue<ClientNotice>) {
        if event.tick.is_none() {
            return notices.push_event(event, ClientNotice::Event);
        }
        if self.events.len() == MAX_DELAYED_EVENTS {
            notices.push_event(self.events.remove(0), ClientNotice::Event);
        }
        self.events.push(event);
    }

    /// Fires the events that still wait, as the drawn clock stops with the connection.
    pub fn flush_events(&mut self, notices: &mut NoticeQueue<ClientNotice>) {
        self.events.drain(..).for_each(|event| notices.push_event(event, ClientNotice::Event));
    }

    /// Moves to the clock's drawn moment.
    pub fn advance(
        &mut self,
        now: Time,
        (clock, schema): (&ClockSync, &Schema),
        is_predicted: impl Fn(NetId) -> bool,
        notices: &mut NoticeQueue<ClientNotice>,
    ) {
        let (Some(shared), rates) = (clock.drawn_moment(), clock.rates) else { return };
        let elapsed = shared.since(std::mem::replace(&mut self.moment, shared), rates.tick);
        self.frame = Some((now, rates));
        self.reparenting.start_frame(now);
        let (mut ended, timing) = (Vec::new(), FrameTiming::of(clock, shared, elapsed));
        self.listed.retain(|&entity| {
            let buffer = self.buffers.get_mut(&entity).expect("an entity is unlisted when its buffer is removed");
            let is_resting = buffer.advance(&timing, &self.rounds, &mut self.spare);
            let drawn = buffer.moment(shared, rates);
            buffer.advance_offsets(drawn, (now, rates), schema);
            let drawn = drawn.tick();
            if !buffer.has_appeared && (buffer.appears_at <= drawn || is_predicted(entity)) {
                buffer.has_appeared = true;
                notices.push(ClientNotice::Appeared(entity));
            }
            let has_ended = buffer.end.as_ref().is_some_and(|(tick, _)| *tick <= drawn);
            ended.extend(has_ended.then_some(entity));
            buffer.is_listed = !(has_ended || (is_resting && buffer.has_appeared && buffer.end.is_none()));
            buffer.is_listed
        });
        self.spare.truncate(MAX_SPARE_STATES);

        let is_due = |event: &mut Event| match event.target().and_then(|target| self.buffers.get(&target)) {
            Some(buffer) => buffer.has_appeared && event.tick <= Some(buffer.moment(shared, rates).tick()),
            None => event.tick <= Some(shared.tick()),
        };
        self.events.extract_if(.., is_due).for_each(|event| notices.push_event(event, ClientNotice::Event));
        ended.into_iter().for_each(|entity| self.end_now(entity, notices));
    }

    pub fn entities(&self) -> impl Iterator<Item = NetId> {
        self.buffers.keys().copied()
    }

    /// A superset of the entities that have an interpolated component.
    pub fn with_component(&self, component: TypeIndex) -> impl Iterator<Item = NetId> {
        self.with_component.get(&component).into_iter().flatten().copied()
    }

    /// Whether the entity is here, but its tick is not yet drawn.
    pub fn is_still_to_appear(&self, entity: NetId) -> bool {
        self.buffers.get(&entity).is_some_and(|buffer| !buffer.has_appeared)
    }

    pub fn has_left(&self, entity: NetId) -> bool {
        self.buffers.get(&entity).is_some_and(|buffer| buffer.end.is_some())
    }

    /// A component that is not interpolated, of an entity that has left and is still drawn.
    pub fn remains(&self, entity: NetId, component: TypeIndex) -> Option<InterpolationSpan<'_>> {
        let (_, parts) = self.buffers.get(&entity)?.end.as_ref()?;
        parts.iter().find_map(|(state, view)| Some(InterpolationSpan::still(state.get(component)?, *view)))
    }

    pub fn moment_of(&self, entity: NetId, rates: Rates) -> Option<Moment> {
        Some(self.buffers.get(&entity)?.moment(self.moment, rates))
    }

    pub fn drawn(&self, entity: NetId, component: TypeIndex) -> Option<InterpolationSpan<'_>> {
        let (buffer, (_, rates)) = (self.buffers.get(&entity)?, self.frame?);
        let span = buffer.span(component, buffer.moment(self.moment, rates), rates, MAX_EXTRAPOLATION)?;
        let offset = buffer.offsets.iter().find(|one| one.component == component);
        Some(InterpolationSpan { offset: offset.map(|one| (&one.offset, one.share)), ..span })
    }

    /// A component interpolated or extrapolated to the end of `tick`, for a predicted step to collide with.
    pub fn posed(
        &self,
        entity: NetId,
        component: TypeIndex,
        tick: Tick,
        rates: Rates,
    ) -> Option<InterpolationSpan<'_>> {
        let buffer = self.buffers.get(&entity).filter(|buffer| buffer.end.is_none())?;
        buffer.span(component, tick.into(), rates, MAX_PREDICTED_EXTRAPOLATION)
    }

    /// The view time of every entity that is sent in each round.
    pub fn view_time(&self, rates: Rates) -> ViewTime {
        if self.rounds.is_empty() {
            return ViewTime::plain(self.moment, rates.max_ticks_per_round());
        }
        let places = ViewTime::places(self.rounds.len(), |place| self.rounds[place], self.moment);
        ViewTime { ticks: places.map(|place| self.rounds[place]), at: self.moment }
    }

    pub fn view_time_of(&self, entity: NetId, rates: Rates) -> Option<ViewTime> {
        let buffer = self.buffers.get(&entity)?;
        buffer.view_time(buffer.moment(self.moment, rates))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_too_many_events_waiting_the_oldest_fires_early() {
        let (mut interpolator, mut notices) = (Interpolator::default(), NoticeQueue::default());
        for tick in 0..=MAX_DELAYED_EVENTS as u64 {
            interpolator.deliver(Event::new(TypeIndex(0), None, Vec::new()).on(Some(Tick(tick))), &mut notices);
        }
        assert!(matches!(notices.pop(), Some(ClientNotice::Event(event)) if event.tick == Some(Tick(0))));
        assert!(notices.pop().is_none());
    }
}
