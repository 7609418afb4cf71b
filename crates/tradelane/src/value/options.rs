//! A field's `#[replicate(...)]` attributes, worked out at compile time.

use crate::base::MAX_NUMBERS;
use crate::codec::{Blend, FieldTuning, Grid, IntRange};

/// Every whole number of steps up to this is exact in an `f64`.
const MAX_STEPS: f64 = (1u64 << 52) as f64;

/// Snaps `number` to the nearest integer if they differ only by rounding error, as in `0.3 / 0.1` or with an `f32` constant.
const fn snap_to_integer(number: f64) -> f64 {
    if (number - number.round()).abs() <= number.abs() * 2e-7 { number.round() } else { number }
}

/// One of the two forms in which an entity is kept and sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum View {
    #[default]
    Others = 0,
    Owner = 1,
}

impl View {
    pub const BOTH: [Self; 2] = [Self::Others, Self::Owner];
}

/// Who is sent a field.
#[derive(Clone, Copy)]
pub enum FieldAudience {
    /// All who see the entity.
    Everyone,
    /// Only its owner.
    Owner,
    /// All but its owner.
    Others,
}

impl FieldAudience {
    #[inline]
    pub(crate) fn includes(self, view: View) -> bool {
        !matches!((self, view), (Self::Owner, View::Others) | (Self::Others, View::Owner))
    }
}

/// Which attributes make sense on a type, so that the derive can refuse the others.
#[derive(Clone, Copy)]
pub struct Takes {
    /// It is or holds floats.
    pub step: bool,
    /// It is or holds integers.
    pub bounds: bool,
    /// The least and the greatest of those integers.
    pub int_range: [f64; 2],
    /// It is or holds quaternions.
    pub degrees: bool,
    /// It has a length.
    pub max_len: bool,
    /// The number of axes of a float or a vector, 3 for a quaternion, and 0 for any other type.
    pub axes: usize,
}

impl Takes {
    /// No attribute for numbers or lengths applies.
    pub const NOTHING: Self =
        Self { step: false, bounds: false, int_range: [0.0; 2], degrees: false, max_len: false, axes: 0 };

    pub(crate) const fn floats(axes: usize) -> Self {
        Self { step: true, axes, ..Self::NOTHING }
    }

    pub(crate) const fn wrapped(self) -> Self {
        Self { axes: 0, ..self }
    }

    pub(crate) const fn collected(self) -> Self {
        Self { max_len: true, ..self.wrapped() }
    }
}

/// The attributes as written. The table on [`Replicate`](super::Replicate) explains them.
#[expect(missing_docs)]
pub struct Attributes {
    pub step: Option<f64>,
    pub owner_step: Option<f64>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub wrap: Option<f64>,
    pub degrees: Option<f64>,
    pub owner_degrees: Option<f64>,
    pub max_len: Option<usize>,
    pub threshold: Option<f64>,
    pub blend: Option<Blend>,
    pub is_press: bool,
}

impl Attributes {
    /// No attributes.
    pub const NONE: Self = Self {
        step: None,
        owner_step: None,
        min: None,
        max: None,
        wrap: None,
        degrees: None,
        owner_degrees: None,
        max_len: None,
        threshold: None,
        blend: None,
        is_press: false,
    };

    /// Checks the values. The derive calls this in a constant, so a panic is a compile error.
    pub const fn compile(self) -> Options {
        if let (Some(min), Some(max)) = (self.min, self.max) {
            assert!(min <= max, "`min` is above `max`: swap them");
        }
        let grids = match (self.step, self.owner_step) {
            (Some(step), Some(finer)) => Some([self.grid(step), self.grid(finer)]),
            (Some(step), None) => Some([self.grid(step); 2]),
            (None, _) => None,
        };
        let rotation_scales = match (self.degrees, self.owner_degrees) {
            (Some(degrees), Some(finer)) => Some([rotation_scale(degrees), rotation_scale(finer)]),
            (Some(degrees), None) => Some([rotation_scale(degrees); 2]),
            (None, _) => None,
        };
        if let Some(max_len) = self.max_len {
            assert!(max_len <= MAX_NUMBERS, "`max_len` is at most 262144: lower it");
        }
        if let Some(threshold) = self.threshold {
            assert!(threshold >= 0.0, "a threshold is not negative: write, say, `threshold = 0.1`");
        }
        let tuning = FieldTuning { blend: self.blend, threshold: self.threshold, is_press: self.is_press };
        Options { grids, rotation_scales, min: self.min, max: self.max, max_len: self.max_len, tuning }
    }

    const fn grid(&self, step: f64) -> Grid {
        assert!(1e-12 <= step && step <= 1e12, "a step is from 1e-12 to 1e12: write, say, `step = 0.01`");
        let steps_per_unit = snap_to_integer(1.0 / step);
        let min = match (self.min, self.wrap) {
            (Some(min), _) => snap_to_integer(min * steps_per_unit).ceil().max(-MAX_STEPS),
            (None, Some(_)) => 0.0,
            (None, None) => -MAX_STEPS,
        };
        let max = match (self.max, self.wrap) {
            (_, Some(wrap)) => {
                let turn = (wrap * steps_per_unit).round();
                // An `f32` constant such as `TAU / 1440.0` is only this exact.
                let whole = (wrap * steps_per_unit - turn).abs() <= turn * 1e-6;
                assert!(
                    whole && 2.0 <= turn && turn <= MAX_STEPS,
                    "`wrap` must be a whole number of steps: write, say, `step = 0.25, wrap = 360`"
                );
                min + turn - 1.0
            }
            (Some(max), None) => snap_to_integer(max * steps_per_unit).floor().min(MAX_STEPS),
            (None, None) => MAX_STEPS,
        };
        assert!(min <= max, "no multiple of the step lies between `min` and `max`: use a smaller step");
        Grid { steps_per_unit, min: min as i64, max: max as i64, wraps: self.wrap.is_some() }
    }
}

/// Rounding three parts by half a unit each turns a rotation by at most `√3 / scale` radians.
const fn rotation_scale(degrees: f64) -> i64 {
    assert!(1e-6 <= degrees && degrees <= 45.0, "an angle is from 1e-6 to 45: write, say, `degrees = 0.25`");
    (1.732_050_807_568_877_2 / degrees.to_radians()).ceil() as i64
}

/// The attributes in the form that capture and restore use.
#[derive(Clone, Copy)]
pub struct Options {
    grids: Option<[Grid; 2]>,
    rotation_scales: Option<[i64; 2]>,
    min: Option<f64>,
    max: Option<f64>,
    max_len: Option<usize>,
    pub(super) tuning: FieldTuning,
}

impl Options {
    /// The options of a field with no attributes.
    pub const NONE: Self = Attributes::NONE.compile();

    /// Whether `min` and `max` are whole numbers that an integer type can hold.
    pub const fn bounds_suit(&self, takes: Takes) -> bool {
        const fn suits(bound: Option<f64>, [least, greatest]: [f64; 2]) -> bool {
            let Some(bound) = bound else { return true };
            least <= bound && bound <= greatest && bound == bound.round()
        }
        suits(self.min, takes.int_range) && suits(self.max, takes.int_range)
    }

    #[inline(always)]
    pub(crate) fn grid(&self, view: View) -> Option<&Grid> {
        // The two views' grids are usually equal, and then the compiler knows the grid without knowing the view.
        self.grids.as_ref().map(|grids| if grids[0] == grids[1] { &grids[0] } else { &grids[view as usize] })
    }

    #[inline]
    pub(crate) fn rotation_scale(&self, view: View) -> Option<i64> {
        self.rotation_scales.map(|scales| scales[view as usize])
    }

    /// The part of an integer type's own range that `min` and `max` leave.
    #[inline]
    pub(crate) fn narrow(&self, whole: IntRange) -> IntRange {
        let min = self.min.map_or(whole.min, |min| (min.ceil() as i128).clamp(whole.min, whole.max));
        let max = self.max.map_or(whole.max, |max| (max.floor() as i128).clamp(min, whole.max));
        IntRange { min, max }
    }

    pub(crate) fn max_len(&self) -> usize {
        self.max_len.unwrap_or(MAX_NUMBERS)
    }

    /// `max_len` is for the outermost collection only.
    pub(crate) fn for_elements(&self) -> Self {
        Self { max_len: None, ..*self }
    }
}
