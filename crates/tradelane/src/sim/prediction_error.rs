//! Measuring a prediction against the server's state.

use std::f64::consts::TAU;

use crate::codec::{Leaf, LeafKind, Shape};
use crate::schema::Tuning;

/// What a continuous leaf means, as [`Tuning`] defines it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quantity {
    Position,
    Velocity,
    Orientation,
    Other,
}

impl Quantity {
    /// Returns a function that classifies each leaf of the value `words`.
    pub fn classifier(shape: &Shape, words: &[i64]) -> impl Fn(&Leaf) -> Self + use<> {
        let mut has_rates = false;
        shape.each_leaf([words; 2], &mut |leaf| has_rates |= leaf.kind == LeafKind::Linear && leaf.has_rate());
        move |leaf| match leaf.kind {
            // Whatever else wraps is a phase, like that of a stride.
            LeafKind::Angle { turn } if [360.0, TAU].iter().any(|whole| (turn - whole).abs() < 1e-3) => {
                Self::Orientation
            }
            LeafKind::Rotation => Self::Orientation,
            _ if leaf.is_rate => Self::Velocity,
            LeafKind::Linear if leaf.has_rate() || !has_rates => Self::Position,
            _ => Self::Other,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct PredictionError {
    /// The largest error of any position. `orientation_deg` is the largest of any orientation.
    pub position_m: f64,
    pub orientation_deg: f64,
    /// The first field that is beyond its threshold.
    pub wrong_field: Option<&'static str>,
}

impl PredictionError {
    pub fn between(shape: &Shape, states: [&[i64]; 2], tuning: &Tuning) -> Self {
        let (mut difference, quantity_of) = (Self::default(), Quantity::classifier(shape, states[0]));
        shape.each_leaf(states, &mut |leaf| {
            let is_right = match (leaf.kind, leaf.tuning.threshold) {
                (LeafKind::Discrete, _) | (LeafKind::Integer, None) => !leaf.differs(),
                _ => difference.add(leaf, quantity_of(leaf), tuning),
            };
            difference.wrong_field = difference.wrong_field.or((!is_right).then_some(leaf.name));
        });
        difference
    }

    /// Records a leaf's error, and returns whether it is within the leaf's threshold.
    fn add(&mut self, leaf: &Leaf, quantity: Quantity, tuning: &Tuning) -> bool {
        let [predicted, confirmed] = leaf.numbers();
        let error = match leaf.differs() {
            _ if predicted.is_nan() || confirmed.is_nan() => f64::NAN,
            true => leaf.size(leaf.way(predicted, confirmed)),
            false => 0.0,
        };
        // An angle's error is in degrees, as is the tuning's orientation threshold. Other thresholds are in the field's unit.
        let in_error_unit = |threshold: f64| match leaf.kind {
            LeafKind::Angle { turn } => threshold * 360.0 / turn,
            _ => threshold,
        };
        let (largest, usual) = match quantity {
            Quantity::Position => (Some(&mut self.position_m), tuning.position_m),
            Quantity::Orientation => (Some(&mut self.orientation_deg), tuning.orientation_deg),
            Quantity::Velocity => (None, in_error_unit(tuning.velocity_m_per_s)),
            Quantity::Other => (None, in_error_unit(tuning.other)),
        };
        if let Some(largest) = largest.filter(|largest| error.is_nan() || error > **largest) {
            *largest = error;
        }
        error <= leaf.tuning.threshold.map_or(usual, in_error_unit)
    }
}
