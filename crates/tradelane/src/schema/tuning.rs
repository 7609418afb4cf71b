//! How wrong a prediction may be, and how a correction is shown.

use std::time::Duration;

/// A predicted type's thresholds and smoothing, for [`Protocol::tuned`](crate::Protocol::tuned). Write
/// `..Default::default()` for the rest, as more may be added.
///
/// A *position* is a field with a `rate`, or in a type that has none, any float or vector. A *velocity* is a field that
/// a `rate` names. An *orientation* is a quaternion, or an angle in degrees or radians. Integers, bools, variants and
/// all other discrete state must match exactly, and a NaN never does. A field's own `threshold` attribute overrides
/// these.
#[derive(Clone, Copy, Debug, PartialEq)]
#[doc(alias("correction smoothing", "error smoothing"))]
pub struct Tuning {
    /// The distance beyond which a position is corrected. 0.1 by default.
    pub position_m: f64,
    /// The difference beyond which a velocity is corrected. 0.5 by default.
    pub velocity_m_per_s: f64,
    /// The angle beyond which an orientation is corrected. 2 by default.
    pub orientation_deg: f64,
    /// The threshold of every other float, in its own unit. 0.1 by default.
    pub other: f64,
    /// The time in which nine tenths of a correction are absorbed. Zero snaps. 0.4 s by default.
    pub absorb_in: Duration,
    /// A correction snaps if it is longer than this plus a quarter of a second at the body's speed. 3 by default.
    pub snap_beyond_m: f64,
    /// An orientation snaps if it is off by more than this. 90 by default.
    pub snap_beyond_deg: f64,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            position_m: 0.1,
            velocity_m_per_s: 0.5,
            orientation_deg: 2.0,
            other: 0.1,
            absorb_in: Duration::from_millis(400),
            snap_beyond_m: 3.0,
            snap_beyond_deg: 90.0,
        }
    }
}

impl Tuning {
    pub(crate) fn is_valid(&self) -> bool {
        let Self { position_m, velocity_m_per_s, orientation_deg, other, snap_beyond_m, snap_beyond_deg, .. } = *self;
        [position_m, velocity_m_per_s, orientation_deg, other, snap_beyond_m, snap_beyond_deg]
            .iter()
            .all(|&limit| limit >= 0.0)
    }
}
