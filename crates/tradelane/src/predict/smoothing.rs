//! Hiding a correction: the drawn value keeps the old error, which fades.

use std::time::Duration;

use glam::DVec4;

use super::difference::Quantity;
use super::tuning::Tuning;
use crate::history::Drawing;
use crate::time::Time;
use crate::wire::{Blend, Leaf, Shape};

/// A fast body's corrections are long, and look no worse for it.
const UNNOTICED_TRAVEL: Duration = Duration::from_millis(250);
/// An offset ends when this share of it is left.
const FADED: f64 = 1e-4;

/// The way from each corrected number back to where it was drawn.
pub(crate) struct Offset {
    ways: Drawing,
    made_at: Time,
    absorb_in: Duration,
}

fn is_smoothed(leaf: &Leaf) -> bool {
    leaf.is_continuous() && !matches!(leaf.feel.blend, Some(Blend::Step | Blend::Custom))
}

impl Offset {
    /// `None` if the correction is to snap.
    pub fn between(shape: &Shape, [was, is]: [&Drawing; 2], tuning: &Tuning, now: Time) -> Option<Self> {
        let quantity_of = Quantity::classifier(shape, &is.words);
        let (mut ways, mut snaps) = (is.clone(), tuning.absorb_in.is_zero());
        ways.numbers.fill(0.0);
        shape.each_leaf([&was.words, &is.words], &mut |leaf| {
            if !is_smoothed(leaf) {
                return;
            }
            let way = leaf.way(is.get(leaf, 1), was.get(leaf, 0));
            let speed = leaf.rates().map_or(0.0, |[was, is]| was.length().max(is.length()));
            let (size, quantity) = (leaf.size(way), quantity_of(leaf));
            snaps |= !size.is_finite()
                || (quantity == Quantity::Position
                    && size > tuning.snap_beyond_m + speed * UNNOTICED_TRAVEL.as_secs_f64());
            let turns_at_once = quantity == Quantity::Orientation && size > tuning.snap_beyond_deg;
            ways.set(leaf, 1, if turns_at_once { DVec4::ZERO } else { way });
        });
        (!snaps).then_some(Self { ways, made_at: now, absorb_in: tuning.absorb_in })
    }

    /// How much of it still shows. It goes by time alone, so frames make no difference.
    pub fn share(&self, now: Time) -> Option<f64> {
        Some(0.1f64.powf(now.since(self.made_at).div_duration_f64(self.absorb_in))).filter(|&share| share > FADED)
    }

    pub fn add_to(&self, drawing: &mut Drawing, shape: &Shape, share: f64) {
        let words = drawing.words.clone();
        shape.each_leaf([&self.ways.words, &words], &mut |leaf| {
            if is_smoothed(leaf) {
                drawing.set(leaf, 1, leaf.moved(drawing.get(leaf, 1), self.ways.get(leaf, 0) * share));
            }
        });
    }
}
