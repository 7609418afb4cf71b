//! Quantising a value into words.

use std::collections::BTreeMap;

use super::Replicate;
use super::asset::AssetAccess;
use super::options::{FieldAudience, Options, View};
use super::reference::Handles;
use crate::base::{MAX_ASSETS, MAX_NAME_BYTES, MAX_NUMBERS};
use crate::codec::{Grid, IntRange, canonical_rotation};

/// Why a value cannot be sent at all.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ValueError {
    /// Text or a collection is longer than its `max_len`.
    #[error("`{field}` has a length of {len}, but at most {max_len} is allowed")]
    TooLong {
        /// The type and field.
        field: &'static str,
        /// Its bytes or elements.
        len: usize,
        /// The limit.
        max_len: usize,
    },
    /// The value, or the entity with it, is beyond [`MAX_NUMBERS`].
    #[error("an entity or event holds at most {MAX_NUMBERS} numbers: split it up")]
    TooLarge,
    /// Two of a map's or set's keys are equal once they are quantised.
    #[error("two keys in `{field}` would arrive as one: give their type a finer step, and no field that is not sent")]
    DuplicateKey {
        /// The type and field.
        field: &'static str,
    },
    /// The table of asset names is full.
    #[error("a server has room for {MAX_ASSETS} asset names: use a `String` for text that keeps changing")]
    TooManyAssets,
    /// An asset name is beyond [`MAX_NAME_BYTES`].
    #[error("the asset name in `{field}` is longer than {MAX_NAME_BYTES} bytes")]
    AssetNameTooLong {
        /// The type and field.
        field: &'static str,
    },
    /// A client named an asset that it has not been told.
    #[error("the server has not told this client the asset name {0:?}: add it there with `Protocol::asset`")]
    UnknownAsset(String),
}

/// How often a field's values had to be changed to fit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Adjusted {
    /// Numbers that were out of range.
    pub clamped: u64,
    /// NaNs, and quaternions that were no rotation.
    pub not_a_number: u64,
}

/// Counts by `Type.field`.
#[derive(Default)]
pub(crate) struct Adjustments(BTreeMap<&'static str, Adjusted>);

impl Adjustments {
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, Adjusted)> {
        self.0.iter().map(|(field, counts)| (*field, *counts))
    }
}

/// The output of quantising one value.
pub struct Capture<'a> {
    pub(crate) words: &'a mut Vec<i64>,
    pub(crate) view: View,
    pub(super) assets: AssetAccess<'a>,
    pub(super) handles: Option<&'a Handles>,
    adjustments: Option<&'a mut Adjustments>,
    pub(super) field: &'static str,
    error: Option<ValueError>,
}

impl<'a> Capture<'a> {
    #[inline]
    pub(crate) fn new(words: &'a mut Vec<i64>, view: View, assets: AssetAccess<'a>) -> Self {
        words.clear();
        Self { words, view, assets, handles: None, adjustments: None, field: "a value", error: None }
    }

    #[inline]
    pub(crate) fn mapping(self, handles: &'a Handles) -> Self {
        Self { handles: Some(handles), ..self }
    }

    #[inline]
    pub(crate) fn counting(self, adjustments: &'a mut Adjustments) -> Self {
        Self { adjustments: Some(adjustments), ..self }
    }

    #[inline]
    pub(crate) fn run<T: Replicate>(mut self, value: &T) -> Result<(), ValueError> {
        value.capture(&Options::NONE, &mut self);
        self.finish()
    }

    #[inline]
    pub(crate) fn finish(self) -> Result<(), ValueError> {
        match self.error {
            Some(error) => Err(error),
            None if self.words.len() > MAX_NUMBERS => Err(ValueError::TooLarge),
            None => Ok(()),
        }
    }

    /// Starts the field `name`, and says whether this view has it.
    #[inline]
    pub fn enter(&mut self, name: &'static str, audience: FieldAudience) -> bool {
        self.field = name;
        audience.includes(self.view)
    }

    /// Starts an enum's variant.
    #[inline]
    pub fn variant(&mut self, index: usize) {
        self.words.push(index as i64);
    }

    /// Appends words by which a map's key sorts the same on every machine. Asset names go as text, since their ids differ.
    pub(super) fn sort_key<K: Replicate>(&mut self, key: &K) {
        let (assets, adjustments) = (std::mem::replace(&mut self.assets, AssetAccess::AsText), self.adjustments.take());
        key.capture(&Options::NONE, self);
        (self.assets, self.adjustments) = (assets, adjustments);
    }

    pub(super) fn fail(&mut self, error: ValueError) {
        self.error.get_or_insert(error);
    }

    /// Whether a text or collection of this length may be captured. If not, the capture fails.
    pub(super) fn admits(&mut self, len: usize, options: &Options) -> bool {
        let max_len = options.max_len();
        if len > max_len {
            self.fail(ValueError::TooLong { field: self.field, len, max_len });
        }
        len <= max_len
    }

    #[inline]
    pub(super) fn int(&mut self, value: i128, range: IntRange) {
        let fitted = value.clamp(range.min, range.max);
        if fitted != value {
            self.adjust(value as f64);
        }
        self.words.push(fitted as i64);
    }

    /// Inlined, so that the grid's bounds are constants.
    #[inline(always)]
    pub(super) fn stepped<const N: usize>(&mut self, values: [f64; N], grid: &Grid) {
        let steps = values.map(|value| value * grid.steps_per_unit);
        let (least, most) = (grid.min.max(1 - QUICK_BELOW as i64) as f64, grid.max.min(QUICK_BELOW as i64 - 1) as f64);
        // One branch for all axes.
        if steps.iter().fold(true, |all, &steps| all & (least <= steps) & (steps <= most)) {
            self.words.extend(steps.map(round_quickly));
        } else {
            let fitted = values.map(|value| self.fit(value, grid));
            self.words.extend(fitted);
        }
    }

    #[cold]
    fn fit(&mut self, value: f64, grid: &Grid) -> i64 {
        let steps = (value * grid.steps_per_unit).round_ties_even() as i64;
        if (grid.min..=grid.max).contains(&steps) && !value.is_nan() {
            return steps;
        }
        if grid.wraps && !value.is_nan() && steps.unsigned_abs() <= 1 << 52 {
            let turn = i128::from(grid.max - grid.min + 1);
            return grid.min + (i128::from(steps) - i128::from(grid.min)).rem_euclid(turn) as i64;
        }
        self.adjust(value);
        steps.clamp(grid.min, grid.max)
    }

    #[inline(always)]
    pub(super) fn rotation(&mut self, parts: [f64; 4], scale: i64) {
        let [x, y, z, w] = parts.map(f64::abs);
        let larger = |a: f64, b: f64| if a > b { a } else { b };
        let factor = scale as f64 / larger(larger(x, y), larger(z, w));
        let steps = parts.map(|part| part * factor);
        if steps.iter().all(|steps| steps.abs() < QUICK_BELOW) {
            self.words.extend(canonical_rotation(steps.map(round_quickly), scale));
        } else {
            self.adjust(f64::NAN);
            self.words.extend([0, 0, 0, scale]);
        }
    }

    #[cold]
    fn adjust(&mut self, value: f64) {
        let Some(Adjustments(by_field)) = &mut self.adjustments else { return };
        let field = self.field;
        let counts = by_field.entry(field).or_insert_with(|| {
            tracing::warn!("`{field}` cannot hold {value}, so the nearest value that it can was sent (said only once)");
            Adjusted::default()
        });
        *if value.is_nan() { &mut counts.not_a_number } else { &mut counts.clamped } += 1;
    }
}

/// A float this large has no fraction bits. Adding it to a number rounds that number, and leaves the integer in the low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;
const QUICK_BELOW: f64 = (1u64 << 51) as f64;

/// As `round_ties_even`, which would be a library call on a baseline x86-64.
#[inline]
fn round_quickly(value: f64) -> i64 {
    (value + ROUNDER).to_bits() as i64 - ROUNDER.to_bits() as i64
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{QUICK_BELOW, round_quickly};

    proptest! {
        #[test]
        fn quick_rounding_equals_the_standard_one(large in -QUICK_BELOW..QUICK_BELOW, halves in -1000..1000) {
            for value in [large, large / 1e9, f64::from(halves) / 2.0] {
                prop_assert_eq!(round_quickly(value), value.round_ties_even() as i64);
            }
        }
    }
}
