//! The interpolation buffer, or jitter buffer: the states of one entity that a client has yet to draw.

use std::collections::VecDeque;
use std::time::Duration;

use smallvec::SmallVec;

use super::handover::HandoverOffset;
use crate::base::{MAX_EXTRAPOLATION, Moment, Tick, Time};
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

struct Sample {
    tick: Tick,
    motion: MotionState,
    /// The interpolated components.
    state: EntityState,
}

/// One entity's buffered states, and the extra delay that it is drawn with.
#[derive(Default)]
pub(super) struct InterpolationBuffer {
    /// Sorted by tick. There is always one.
    samples: VecDeque<Sample>,
    view: View,
    /// Whether a change of view dropped the samples, so that the drawn time may be before the first sample.
    has_changed_view: bool,
    /// The interpolated components that the entity has had.
    pub components: SmallVec<[TypeIndex; 4]>,
    as_of: Tick,
    pub appears_at: Tick,
    pub has_appeared: bool,
    /// Once the entity has left the view: the tick, and the last values of its components.
    pub end: Option<(Tick, [(EntityState, View); 2])>,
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

    pub fn changes_parent_with(&self, sent: Sent, schema: &Schema) -> bool {
        let newest = self.samples.back().filter(|_| sent.view == self.view);
        sent.state.components().filter(|(one, _)| schema[*one].can_attach()).any(|(component, words)| {
            let (shape, old) =
                (schema[component].plain_shape(self.view), newest.and_then(|one| one.state.get(component)));
            old.is_some_and(|old| shape.parent(old) != shape.parent(words))
        })
    }

    pub fn add(&mut self, sent: Sent, schema: &Schema, spare: &mut Vec<EntityState>) {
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
        let place = match self.samples.binary_search_by_key(&sent.tick, |sample| sample.tick) {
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
        state.clear();
        for (component, words) in sent.state.components().filter(|(one, _)| schema[*one].is_interpolated()) {
            state.set(component, words);
        }
        let motion = MotionState::of(sent.state, schema);
        let earlier = place.checked_sub(1).map(|earlier| &self.samples[earlier]);
        // Only a component that is not interpolated has changed.
        if earlier.is_some_and(|earlier| !motion.is_moving && earlier.motion == motion && earlier.state == state) {
            return spare.push(state);
        }
        self.samples.insert(place, Sample { tick: sent.tick, motion, state });
        self.samples.drain(..self.samples.len().saturating_sub(MAX_SAMPLES));
    }

    /// Updates the mean gap between states. Packet loss is discounted, as the shared view delay allows for that.
    fn add_gap(&mut self, [from, to]: [Tick; 2], clock: &ClockSync, rounds: &VecDeque<Tick>) {
        let was_left_out = rounds.get(rounds.partition_point(|&round| round <= from)).is_some_and(|&next| next < to);
        let gap = clock.rates.tick.time_of(Tick(to.since(from))).min(MAX_LAG * 2);
        let sent_every_s =
            if was_left_out { gap.mul_f32(1.0 - clock.state_loss()) } else { clock.round() }.as_secs_f64();
        let (mean, seen) = if self.gaps.1 == 0 { (clock.round().as_secs_f64(), GAP_WEIGHTS[0]) } else { self.gaps };
        let seen = (seen + 1).min(GAP_WEIGHTS[1]);
        self.gaps = (mean + (sent_every_s - mean) / f64::from(seen), seen);
    }

    /// Slews the entity's lag, and drops the samples that have been drawn. `rounds` are the ticks of the sends that
    /// have arrived, in order. Returns whether the entity has come to rest.
    pub fn advance(
        &mut self,
        shared: Moment,
        elapsed: Duration,
        (clock, rounds): (&ClockSync, &VecDeque<Tick>),
        spare: &mut Vec<EntityState>,
    ) -> bool {
        let gap_rounds = self.gaps.0 / clock.round().as_secs_f64();
        let wanted =
            if gap_rounds > SPARSE_ROUNDS { clock.view_delay().mul_f64(gap_rounds - 1.0) } else { Duration::ZERO };
        if wanted != self.lag {
            let most = elapsed.mul_f64(LAG_SLEW);
            self.lag = wanted.min(MAX_LAG).clamp(self.lag.saturating_sub(most), self.lag + most);
        }
        let drawn = self.moment(shared, clock.rates).tick();
        let is_passed = |sample: Option<&Sample>| sample.is_some_and(|sample| sample.tick <= drawn);
        // Extrapolation needs the last two samples.
        while is_passed(self.samples.get(1)) && (self.samples.len() > 2 || !self.samples[1].motion.is_moving) {
            // Only now is it known that no state between the two is still on its way.
            if self.samples[0].motion.is_moving {
                self.add_gap([0, 1].map(|place| self.samples[place].tick), clock, rounds);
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
