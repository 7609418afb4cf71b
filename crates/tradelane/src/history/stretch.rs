//! Placing a moment between two states of a component. Clients draw by this, and the server rewinds by it.

use std::time::Duration;

use super::moment::Moment;
use super::pace::Pace;
use crate::link::Rates;
use crate::predict::Offset;
use crate::time::Tick;
use crate::value::View;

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
    /// Beyond the span, the value is extrapolated.
    pub elapsed_s: f64,
    /// For two predicted ticks: straight lines, and the later one's discrete fields.
    pub is_predicted: bool,
    /// What is left of corrections, and the share of it that still shows.
    pub offset: Option<(&'a Offset, f64)>,
}

impl<'a> Stretch<'a> {
    pub fn still(words: &'a [i64], view: View) -> Self {
        Self { ends: [words; 2], view, span_s: 0.0, elapsed_s: 0.0, is_predicted: false, offset: None }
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
            return Self { elapsed_s: beyond(alone), ..Self::still(alone.words, view) };
        }
        let start = match to.pace.rested_until(to.tick) {
            _ if from.pace.is_moving => from.tick,
            woke if (from.tick..to.tick).contains(&woke) => woke,
            // Only what the owner alone sees has changed.
            _ => to.tick.earlier_by(rates.ticks_per_round()).unwrap_or_default().max(from.tick),
        };
        let span_s = seconds(to.tick.into(), start);
        let elapsed_s = if is_past { span_s + beyond(to) } else { seconds(at, start) };
        Self { ends: [from.words, to.words], span_s, elapsed_s, ..Self::still(to.words, view) }
    }

    /// From 0 at the first end to 1 at the second.
    pub fn fraction(&self) -> f64 {
        if self.elapsed_s < self.span_s { self.elapsed_s / self.span_s } else { 1.0 }
    }
}
