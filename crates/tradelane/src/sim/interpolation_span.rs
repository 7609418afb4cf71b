//! Placing a moment between two states of a component. Clients draw by this, and the server rewinds by it.

use std::time::Duration;

use super::blended_value::BlendedValue;
use super::correction_smoothing::CorrectionOffset;
use crate::base::{Moment, NetId, Tick};
use crate::codec::{LeafKind, Shape, TypeIndex};
use crate::link::Rates;
use crate::schema::{MotionState, Pose, Schema};
use crate::value::{BlendedRestore, View};

/// A component as it was from some tick on.
#[derive(Clone, Copy)]
pub(crate) struct ComponentState<'a> {
    pub tick: Tick,
    pub motion: MotionState,
    pub words: &'a [i64],
}

/// All that is needed to work out a component's value at a moment.
#[derive(Clone, Copy)]
pub(crate) struct InterpolationSpan<'a> {
    pub ends: [&'a [i64]; 2],
    pub view: View,
    pub span_s: f64,
    /// The time since the span's start. Beyond `span_s` the value is extrapolated. If `span_s` is zero, this may be negative.
    pub elapsed_s: f64,
    /// Whether the ends are two predicted ticks. Blending is then linear, and discrete fields come from the later end.
    pub is_predicted: bool,
    /// The entity's count of teleports. A change between two frames means that the entity has jumped.
    pub teleports: u8,
    /// The offset that smooths corrections, and the share of it that still shows.
    pub offset: Option<(&'a CorrectionOffset, f64)>,
}

impl<'a> InterpolationSpan<'a> {
    pub fn still(words: &'a [i64], view: View) -> Self {
        Self { ends: [words; 2], view, span_s: 0.0, elapsed_s: 0.0, is_predicted: false, teleports: 0, offset: None }
    }

    /// `from` and `to` may be the same state. Past `to`, a moving entity is extrapolated for at most `most_beyond`.
    pub fn between(
        [from, to]: [ComponentState<'a>; 2],
        view: View,
        at: Moment,
        rates: Rates,
        most_beyond: Duration,
    ) -> Self {
        let seconds = |later: Moment, earlier: Tick| later.ticks_since(earlier) / f64::from(rates.tick.per_second());
        let beyond = |state: ComponentState| {
            if state.motion.is_moving { seconds(at, state.tick).min(most_beyond.as_secs_f64()) } else { 0.0 }
        };
        let is_past = at >= to.tick.into();
        if from.motion.teleports != to.motion.teleports || from.tick >= to.tick || (is_past && !to.motion.is_moving) {
            let alone = if is_past { to } else { from };
            return Self {
                elapsed_s: beyond(alone),
                teleports: alone.motion.teleports,
                ..Self::still(alone.words, view)
            };
        }
        let start = match to.motion.rested_until(to.tick) {
            _ if from.motion.is_moving => from.tick,
            woke if (from.tick..to.tick).contains(&woke) => woke,
            // The motion state does not cover this change, as only fields that the owner alone sees have changed.
            _ => to.tick.earlier_by(rates.max_ticks_per_round()).max(from.tick),
        };
        let span_s = seconds(to.tick.into(), start);
        let elapsed_s = if is_past { span_s + beyond(to) } else { seconds(at, start) };
        Self {
            ends: [from.words, to.words],
            span_s,
            elapsed_s,
            teleports: to.motion.teleports,
            ..Self::still(to.words, view)
        }
    }

    /// Whether the discrete fields are those of the later end.
    pub fn is_at_later(&self) -> bool {
        self.is_predicted || self.elapsed_s >= self.span_s
    }

    /// Numbers that are relative to different parents cannot be blended, so then one end is extrapolated alone.
    pub fn with_one_parent(self, shape: &Shape) -> Self {
        if shape.parent(self.ends[0]) == shape.parent(self.ends[1]) {
            return self;
        }
        let elapsed_s = if self.is_at_later() { self.elapsed_s - self.span_s } else { self.elapsed_s };
        Self { ends: [self.ends[usize::from(self.is_at_later())]; 2], span_s: 0.0, elapsed_s, ..self }
    }

    /// Blends the two ends, and has `read` build a value from the result. `is_here` resolves references to entities.
    #[inline]
    pub fn read<R>(
        self,
        (schema, component): (&Schema, TypeIndex),
        is_here: &dyn Fn(NetId) -> bool,
        read: impl FnOnce(BlendedRestore) -> R,
    ) -> R {
        let restore = |words| schema.restore(words, self.view).resolving(is_here);
        if self.span_s == 0.0 && self.elapsed_s == 0.0 && self.offset.is_none() {
            return read(restore(self.ends[1]).into());
        }
        let blended = BlendedValue::of(schema[component].plain_shape(self.view), self);
        let between = (self.fraction() < 1.0).then(|| (self.ends.map(restore), self.fraction() as f32));
        read(BlendedRestore { value: restore(&blended.words).with_numbers(&blended.numbers), between })
    }

    /// `None` if the component is not posed.
    pub fn pose(self, schema: &Schema, component: TypeIndex) -> Option<Pose> {
        Some(self.read((schema, component), &|_| true, schema[component].declared.pose?))
    }

    /// The highest speed of any float or vector between the two ends, in its unit a second.
    pub fn speed(&self, shape: &Shape) -> f64 {
        let mut longest = 0f64;
        shape.each_leaf(self.ends, &mut |leaf| {
            if leaf.kind == LeafKind::Linear && self.span_s > 0.0 {
                let [from, to] = leaf.numbers();
                longest = longest.max(from.distance(to) / self.span_s);
            }
        });
        longest
    }

    /// From 0 at the first end to 1 at the second.
    pub fn fraction(&self) -> f64 {
        if (0.0..self.span_s).contains(&self.elapsed_s) { self.elapsed_s / self.span_s } else { 1.0 }
    }
}
