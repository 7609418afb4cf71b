//! Hiding a correction: the drawn value keeps the old error, which fades.

use std::f64::consts::LN_10;
use std::time::Duration;

use glam::DVec4;

use super::blended_value::BlendedValue;
use super::prediction_error::Quantity;
use crate::base::Time;
use crate::codec::{Blend, Leaf, Shape};
use crate::schema::Tuning;

/// A correction may be longer by this much travel at the body's speed before it snaps, as speed hides it.
const UNNOTICED_TRAVEL: Duration = Duration::from_millis(250);
/// The same allowance for a handover. Predicted entities are drawn ahead of interpolated ones, by up to this much on a bad link.
pub(crate) const HANDOVER_TRAVEL: Duration = Duration::from_millis(1500);
/// An offset ends when this share of it is left.
pub(crate) const FADED: f64 = 1e-4;
const MAX_EXCESS: f64 = 20.0;

/// How an offset decays. It depends on time alone, not on the frame rate.
#[derive(Clone, Copy)]
pub(crate) struct Fade {
    made_at: Time,
    absorb_in: Duration,
    /// The offset's size over the largest that may decay exponentially, and at least 1. A larger offset first shrinks
    /// at a constant speed to that size.
    excess: f64,
}

impl Fade {
    /// An offset that is longer than `quick_m` shrinks no faster than half of a fast body's speed, up to `MAX_EXCESS`.
    /// `None` if the type is not smoothed.
    pub fn new([size_m, quick_m]: [f64; 2], speed_m_per_s: f64, tuning: &Tuning, now: Time) -> Option<Self> {
        let absorb_in = Some(tuning.absorb_in).filter(|time| !time.is_zero())?;
        let usual_m = quick_m.max(speed_m_per_s / 2.0 * absorb_in.as_secs_f64() / LN_10);
        let excess = if size_m > usual_m { (size_m / usual_m).min(MAX_EXCESS) } else { 1.0 };
        Some(Self { made_at: now, absorb_in, excess })
    }

    /// The share of the offset that still shows, or `None` once it has faded.
    pub fn share(self, now: Time) -> Option<f64> {
        let steady_left = self.excess - 1.0 - LN_10 * now.since(self.made_at).div_duration_f64(self.absorb_in);
        let left = if steady_left > 0.0 { 1.0 + steady_left } else { steady_left.exp() };
        (left > FADED).then_some(left / self.excess)
    }
}

/// Why a drawn value has changed, which says how far it may have moved and still be smoothed.
#[derive(Clone, Copy)]
pub(crate) enum Cause {
    /// A misprediction. `left_m` is how much of an earlier offset still showed.
    Correction { left_m: f64 },
    /// The server has given a driven body an input that its owner could not foresee. Like a handover's, the error is the body's
    /// travel during the time by which it is predicted ahead.
    ServerInput { left_m: f64 },
    /// The entity has started or stopped being predicted, or has a new owner. The speed is for a position that has no rate.
    Handover { speed_m_per_s: f64 },
}

/// The displacement from each corrected number back to where it was drawn.
pub(crate) struct CorrectionOffset {
    displacements: BlendedValue,
    size_m: f64,
    /// The word offset of the position with the largest displacement, which is `size_m`.
    longest: Option<usize>,
    fade: Fade,
}

fn is_smoothed(leaf: &Leaf) -> bool {
    leaf.is_continuous() && !matches!(leaf.tuning.blend, Some(Blend::Step | Blend::Custom))
}

impl CorrectionOffset {
    /// `None` if the correction is to snap.
    pub fn between(
        shape: &Shape,
        [was, is]: [&BlendedValue; 2],
        cause: Cause,
        tuning: &Tuning,
        now: Time,
    ) -> Option<Self> {
        let (left_m, travel, unrated_speed) = match cause {
            Cause::Correction { left_m } => (left_m, UNNOTICED_TRAVEL, 0.0),
            Cause::ServerInput { left_m } => (left_m, HANDOVER_TRAVEL, 0.0),
            Cause::Handover { speed_m_per_s } => (0.0, HANDOVER_TRAVEL, speed_m_per_s),
        };
        let quantity_of = Quantity::classifier(shape, &is.words);
        let (mut displacements, mut snaps) = (is.clone(), shape.parent(&was.words) != shape.parent(&is.words));
        let (mut size_m, mut speed_m_per_s, mut longest) = (0.0, 0.0, None);
        displacements.numbers.fill(0.0);
        shape.each_leaf([&was.words, &is.words], &mut |leaf| {
            if !is_smoothed(leaf) {
                return;
            }
            let displacement = leaf.way(is.get(leaf, 1), was.get(leaf, 0));
            let speed = leaf.rates().map_or(unrated_speed, |[was, is]| was.length().max(is.length()));
            let (size, quantity) = (leaf.size(displacement), quantity_of(leaf));
            snaps |= !size.is_finite();
            if quantity == Quantity::Position {
                snaps |= size > tuning.snap_beyond_m + left_m + speed * travel.as_secs_f64();
                if size > size_m {
                    (size_m, speed_m_per_s, longest) = (size, speed, Some(leaf.ranges()[1].start));
                }
            }
            let turns_at_once = quantity == Quantity::Orientation && size > tuning.snap_beyond_deg;
            displacements.set(leaf, 1, if turns_at_once { DVec4::ZERO } else { displacement });
        });
        let fade = Fade::new([size_m, tuning.snap_beyond_m], speed_m_per_s, tuning, now).filter(|_| !snaps)?;
        Some(Self { displacements, size_m, longest, fade })
    }

    /// For the position with the largest displacement: its value in `blended`, and its unfaded displacement.
    pub fn longest_in(&self, blended: &BlendedValue, shape: &Shape) -> Option<[DVec4; 2]> {
        let mut found = None;
        shape.each_leaf([&self.displacements.words, &blended.words], &mut |leaf| {
            if is_smoothed(leaf) && Some(leaf.ranges()[0].start) == self.longest {
                found = Some([blended.get(leaf, 1), self.displacements.get(leaf, 0)]);
            }
        });
        found
    }

    pub fn share(&self, now: Time) -> Option<f64> {
        self.fade.share(now)
    }

    pub fn left_m(&self, now: Time) -> f64 {
        self.size_m * self.share(now).unwrap_or_default()
    }

    pub fn add_to(&self, blended: &mut BlendedValue, shape: &Shape, share: f64) {
        if shape.parent(&self.displacements.words) != shape.parent(&blended.words) {
            return;
        }
        let words = blended.words.clone();
        shape.each_leaf([&self.displacements.words, &words], &mut |leaf| {
            if is_smoothed(leaf) {
                blended.set(leaf, 1, leaf.moved(blended.get(leaf, 1), self.displacements.get(leaf, 0) * share));
            }
        });
    }
}
