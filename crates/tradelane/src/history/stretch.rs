//! Placing a moment between two states of a component. Clients draw by this, and the server rewinds by it.

use std::time::Duration;

use super::drawing::Drawing;
use super::moment::Moment;
use super::pace::Pace;
use crate::ids::NetId;
use crate::link::Rates;
use crate::predict::Offset;
use crate::schema::{Schema, TypeIndex};
use crate::time::Tick;
use crate::value::{Replicate, View};
use crate::wire::{Nature, Shape};

/// A component as it was from some tick on.
#[derive(Clone, Copy)]
pub(crate) struct State<'a> {
    pub tick: Tick,
    pub pace: Pace,
    pub words: &'a [i64],
}

/// All that is needed to work out a component's value at a moment.
#[derive(Clone, Copy)]
pub(crate) struct Stretch<'a> {
    pub ends: [&'a [i64]; 2],
    pub view: View,
    pub span_s: f64,
    /// Beyond the span the value is extrapolated, and with no span also backwards.
    pub elapsed_s: f64,
    /// For two predicted ticks: straight lines, and the later one's discrete fields.
    pub is_predicted: bool,
    /// Differs from frame to frame if the body has jumped.
    pub teleports: u8,
    /// What is left of corrections, and the share of it that still shows.
    pub offset: Option<(&'a Offset, f64)>,
}

impl<'a> Stretch<'a> {
    pub fn still(words: &'a [i64], view: View) -> Self {
        Self { ends: [words; 2], view, span_s: 0.0, elapsed_s: 0.0, is_predicted: false, teleports: 0, offset: None }
    }

    /// `from` and `to` may be one state. Past `to`, a moving entity goes on for at most `most_beyond`.
    pub fn between([from, to]: [State<'a>; 2], view: View, at: Moment, rates: Rates, most_beyond: Duration) -> Self {
        let seconds = |later: Moment, earlier: Tick| later.ticks_since(earlier) / f64::from(rates.tick.per_second());
        let beyond = |state: State| {
            if state.pace.is_moving { seconds(at, state.tick).min(most_beyond.as_secs_f64()) } else { 0.0 }
        };
        let is_past = at >= to.tick.into();
        if from.pace.teleports != to.pace.teleports || from.tick >= to.tick || (is_past && !to.pace.is_moving) {
            let alone = if is_past { to } else { from };
            return Self {
                elapsed_s: beyond(alone),
                teleports: alone.pace.teleports,
                ..Self::still(alone.words, view)
            };
        }
        let start = match to.pace.rested_until(to.tick) {
            _ if from.pace.is_moving => from.tick,
            woke if (from.tick..to.tick).contains(&woke) => woke,
            // Only what the owner alone sees has changed.
            _ => to.tick.earlier_by(rates.ticks_per_round()).max(from.tick),
        };
        let span_s = seconds(to.tick.into(), start);
        let elapsed_s = if is_past { span_s + beyond(to) } else { seconds(at, start) };
        Self {
            ends: [from.words, to.words],
            span_s,
            elapsed_s,
            teleports: to.pace.teleports,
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

    /// Keeps the skipped fields of `value`.
    pub fn read_into<T: Replicate>(
        self,
        value: &mut T,
        (schema, component): (&Schema, TypeIndex),
        is_here: &dyn Fn(NetId) -> bool,
    ) {
        let restore = |words| schema.restore(words, self.view).resolving(is_here);
        if self.span_s == 0.0 && self.elapsed_s == 0.0 && self.offset.is_none() {
            return restore(self.ends[1]).update(value);
        }
        let drawing = Drawing::of(schema[component].plain_shape(self.view), self);
        restore(&drawing.words).with_numbers(&drawing.numbers).update(value);
        if T::HAS_CUSTOM_BLEND && self.fraction() < 1.0 {
            let [from, to] = self.ends.map(|words| restore(words).build::<T>());
            value.blend_custom(&from, &to, self.fraction() as f32);
        }
    }

    /// How fast the fastest of its floats and vectors goes from the one end to the other.
    pub fn speed(&self, shape: &Shape) -> f64 {
        let mut longest = 0f64;
        shape.each_leaf(self.ends, &mut |leaf| {
            if leaf.nature == Nature::Linear && self.span_s > 0.0 {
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
