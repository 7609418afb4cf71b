//! The interpolation buffer, or jitter buffer: the states of one entity that a client has yet to draw.

use std::collections::VecDeque;
use std::time::Duration;

use smallvec::SmallVec;

use super::handover::HandoverOffset;
use crate::base::{MAX_EXTRAPOLATION, Moment, NetId, Tick, Time, prefetch};
use crate::codec::{EntityState, TypeIndex};
use crate::link::{ClockSync, Rates};
use crate::messages::ViewTime;
use crate::schema::{MotionState, Schema};
use crate::sim::{ComponentState, InterpolationSpan};
use crate::value::View;

/// Beyond this many samples the oldest is dropped, drawn or not.
const MAX_SAMPLES: usize = 512;
/// An entity is *sparse* if the mean gap between its states is over this many rounds.
const SPARSE_ROUNDS: f64 = 1.5;
const MAX_LAG: Duration = Duration::from_secs(1);
/// A sparse entity's clock runs this much slow or fast to reach its lag.
const LAG_SLEW: f64 = 0.25;
/// The initial weight of the mean gap, which starts at one round, and the most gaps that it is averaged over.
const GAP_WEIGHTS: [u8; 2] = [3, 16];

/// An entity's state, as a record gave it.
#[derive(Clone, Copy)]
pub(crate) struct Sent<'a> {
    /// The tick of the state's last change. `as_of` is the tick that it was sent on.
    pub tick: Tick,
    pub as_of: Tick,
    pub view: View,
    pub state: &'a EntityState,
}

/// The parent of an entity that has a component which can be attached.
type Parent = Option<Option<NetId>>;

impl Sent<'_> {
    #[inline]
    pub(super) fn parent(self, schema: &Schema) -> Parent {
        let mut components = self.state.components();
        let (component, words) =
            components.find(|(one, _)| schema[*one].can_attach() && schema[*one].is_interpolated())?;
        Some(schema[component].plain_shape(self.view).parent(words))
    }
}

/// What a frame works out once for all buffers.
pub(super) struct FrameTiming {
    rates: Rates,
    /// The moment that entities with no lag of their own are drawn at, and how far it has moved since the last frame.
    shared: Moment,
    elapsed: Duration,
    view_delay: Duration,
    round_s: f64,
    state_loss: f32,
}

impl FrameTiming {
    pub fn of(clock: &ClockSync, shared: Moment, elapsed: Duration) -> Self {
        let (view_delay, round_s, state_loss) = (clock.view_delay(), clock.round().as_secs_f64(), clock.state_loss());
        Self { rates: clock.rates, shared, elapsed, view_delay, round_s, state_loss }
    }
}

struct Sample {
    tick: Tick,
    motion: MotionState,
    /// The interpolated components.
    state: EntityState,
}

/// An entity's components on each lane.
type Parts = [(EntityState, View); 2];

/// One entity's buffered states, and the extra delay that it is drawn with.
#[derive(Default)]
pub(super) struct InterpolationBuffer {
    /// Sorted by tick. There is always one.
    samples: VecDeque<Sample>,
    view: View,
    /// That of the newest sample.
    parent: Parent,
    /// Whether a change of view dropped the samples, so that the drawn time may be before the first sample.
    has_changed_view: bool,
    /// The interpolated components that the entity has had.
    pub components: SmallVec<[TypeIndex; 4]>,
    as_of: Tick,
    pub appears_at: Tick,
    pub has_appeared: bool,
    /// Once the entity has left the view: the tick, and the last values of its components.
    pub end: Option<(Tick, Box<Parts>)>,
    /// Whether the interpolator visits this buffer on each frame.
    pub is_listed: bool,
    /// The mean seconds between states while the entity moves, and the weight of that mean.
    gaps: (f64, u8),
    /// How much later than other entities this one is drawn.
    lag: Duration,
    /// For components that were lately predicted, or in another view.
    pub offsets: Vec<HandoverOffset>,
}

impl InterpolationBuffer {
    pub fn starting(sent: Sent) -> Self {
        Self { appears_at: sent.as_of, view: sent.view, ..Self::default() }
    }

    pub fn changes_view_with(&self, sent: Sent) -> bool {
        sent.view != self.view && sent.as_of >= self.as_of
    }

    /// Whether `sent` gives an entity that is being drawn another view or another parent.
    #[inline]
    pub fn changes_source_with(&self, sent: Sent, parent: Parent) -> bool {
        let changes_parent = sent.view == self.view && self.parent.zip(parent).is_some_and(|(old, new)| old != new);
        self.has_appeared && (changes_parent || self.changes_view_with(sent))
    }

    #[inline]
    pub fn prefetch(&self) {
        prefetch::ends(&self.samples);
        self.samples.back().inspect(|&newest| prefetch::one(newest));
    }

    /// `parent` is that of `sent`.
    pub fn add(&mut self, sent: Sent, parent: Parent, schema: &Schema, spare: &mut Vec<EntityState>) {
        if sent.view != self.view {
            if sent.as_of < self.as_of {
                return;
            }
            spare.extend(self.samples.drain(..).map(|sample| sample.state));
            self.offsets.clear();
            self.has_changed_view = true;
        }
        (self.view, self.as_of) = (sent.view, self.as_of.max(sent.as_of));
        self.appears_at = self.appears_at.min(sent.as_of);
        let found = match self.samples.back() {
            Some(newest) if newest.tick < sent.tick => Err(self.samples.len()),
            _ => self.samples.binary_search_by_key(&sent.tick, |sample| sample.tick),
        };
        let place = match found {
            // The newest state is shown anew when the server answers the client's own write.
            Ok(place) if sent.as_of == self.as_of => {
                spare.extend(self.samples.remove(place).map(|sample| sample.state));
                place
            }
            Ok(_) => return,
            // The entity is being drawn from its first state in this view, and an earlier state would pull it back.
            Err(0) if self.has_changed_view && !self.samples.is_empty() => return,
            Err(place) => place,
        };
        let mut state = spare.pop().unwrap_or_default();
        state.copy_some_from(sent.state, |component| schema[component].is_interpolated());
        let motion = MotionState::of(sent.state, schema);
        let earlier = place.checked_sub(1).map(|earlier| &self.samples[earlier]);
        // Only a component that is not interpolated has changed.
        if earlier.is_some_and(|earlier| !motion.is_moving && earlier.motion == motion && earlier.state == state) {
            return spare.push(state);
        }
        let sample = Sample { tick: sent.tick, motion, state };
        if place == self.samples.len() {
            self.parent = parent;
            self.samples.push_back(sample);
        } else {
            self.samples.insert(place, sample);
        }
        if self.samples.len() > MAX_SAMPLES {
            self.samples.pop_front();
        }
    }

    /// Updates the mean gap between states. Packet loss is discounted, as the shared view delay allows for that.
    fn add_gap(&mut self, [from, to]: [Tick; 2], timing: &FrameTiming, rounds: &VecDeque<Tick>) {
        // The ticks are recent, so the search is from the newest round.
        let was_left_out = rounds.iter().rev().take_while(|&&round| round > from).any(|&round| round < to);
        let gap = || timing.rates.tick.time_of(Tick(to.since(from))).min(MAX_LAG * 2);
        let sent_every_s =
            if was_left_out { gap().mul_f32(1.0 - timing.state_loss).as_secs_f64() } else { timing.round_s };
        let (mean, seen) = if self.gaps.1 == 0 { (timing.round_s, GAP_WEIGHTS[0]) } else { self.gaps };
        let seen = (seen + 1).min(GAP_WEIGHTS[1]);
        self.gaps = (mean + (sent_every_s - mean) / f64::from(seen), seen);
    }

    /// Slews the entity's lag, and drops the samples that have been drawn. `rounds` are the ticks of the sends that
    /// have arrived, in order. Returns whether the entity has come to rest.
    pub fn advance(&mut self, timing: &FrameTiming, rounds: &VecDeque<Tick>, spare: &mut Vec<EntityState>) -> bool {
        let FrameTiming { rates, shared, elapsed, view_delay, round_s, .. } = *timing;
        let gap_rounds = self.gaps.0 / round_s;
        let wanted = if gap_rounds > SPARSE_ROUNDS { view_delay.mul_f64(gap_rounds - 1.0) } else { Duration::ZERO };
        if wanted != self.lag {
            let most = elapsed.mul_f64(LAG_SLEW);
            self.lag = wanted.min(MAX_LAG).clamp(self.lag.saturating_sub(most), self.lag + most);
        }
        let drawn = self.moment(shared, rates).tick();
        let is_passed = |sample: Option<&Sample>| sample.is_some_and(|sample| sample.tick <= drawn);
        // Extrapolation needs the last two samples.
        while is_passed(self.samples.get(1)) && (self.samples.len() > 2 || !self.samples[1].motion.is_moving) {
            // Only now is it known that no state between the two is still on its way.
            if self.samples[0].motion.is_moving {
                self.add_gap([self.samples[0].tick, self.samples[1].tick], timing, rounds);
            }
            spare.extend(self.samples.pop_front().map(|sample| sample.state));
        }
        self.samples.len() == 1 && is_passed(self.samples.front()) && self.offsets.is_empty()
    }

    /// Shrinks the handover offsets, for a frame that draws `at`.
    pub fn advance_offsets(&mut self, at: Moment, (now, rates): (Time, Rates), schema: &Schema) {
        if self.offsets.is_empty() {
            return;
        }
        let [from, to] = self.around(at);
        let is_waiting_for_state =
            (at.tick() < from.tick && from.motion.is_moving) || (at.tick() >= to.tick && to.motion.is_moving);
        let mut offsets = std::mem::take(&mut self.offsets);
        offsets.retain_mut(|offset| {
            let span = self.span(offset.component, at, rates, MAX_EXTRAPOLATION);
            span.is_some_and(|span| offset.advance(span, is_waiting_for_state, now, schema))
        });
        self.offsets = offsets;
    }

    /// The moment that this entity is drawn at, when the others are drawn at `shared`.
    pub fn moment(&self, shared: Moment, rates: Rates) -> Moment {
        if self.lag.is_zero() { shared } else { shared.earlier_by(self.lag, rates.tick) }
    }

    fn around(&self, at: Moment) -> [&Sample; 2] {
        ViewTime::places(self.samples.len(), |place| self.samples[place].tick, at).map(|place| &self.samples[place])
    }

    /// `None` if the entity is at rest, as every view time then gives the same state.
    pub fn view_time(&self, at: Moment) -> Option<ViewTime> {
        let [from, to] = self.around(at);
        (to.motion.is_moving || to.tick > at.tick()).then_some(ViewTime { ticks: [from.tick, to.tick], at })
    }

    pub fn span(
        &self,
        component: TypeIndex,
        at: Moment,
        rates: Rates,
        most_beyond: Duration,
    ) -> Option<InterpolationSpan<'_>> {
        let [from, to] = self.around(at).map(|Sample { tick, motion, state }| {
            (*tick, state.get(component).map(|words| ComponentState { tick: *tick, motion: *motion, words }))
        });
        // The entity has the component only if the state in force at `at` has it.
        let current = if at.tick() < to.0 { from.1 } else { to.1 }?;
        if self.has_changed_view && at.tick() < current.tick && current.motion.is_moving {
            let (elapsed_s, teleports) =
                (-Moment::from(current.tick).since(at, rates.tick).as_secs_f64(), current.motion.teleports);
            return Some(InterpolationSpan {
                elapsed_s,
                teleports,
                ..InterpolationSpan::still(current.words, self.view)
            });
        }
        Some(InterpolationSpan::between(
            [from.1, to.1].map(|state| state.unwrap_or(current)),
            self.view,
            at,
            rates,
            most_beyond,
        ))
    }
}
