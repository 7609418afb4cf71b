//! Rebuilding a value from words.

use std::marker::PhantomData;

use super::Replicate;
use super::asset::AssetTable;
use super::options::{FieldAudience, Options, View};
use super::reference::Handles;
use crate::base::NetId;

/// The input for rebuilding one value. The words fit the type's shape, so reading cannot fail.
pub struct Restore<'a> {
    pub(super) words: &'a [i64],
    pub(super) view: View,
    pub(super) assets: &'a AssetTable,
    pub(super) handles: Option<&'a Handles>,
    /// Whether an entity is replicated on this machine. With `None`, every reference is live.
    pub(super) is_here: Option<&'a dyn Fn(NetId) -> bool>,
    pub(super) finite_only: bool,
    resets_hidden: bool,
    /// Parallel to the words: the blended number to read in place of each float's word.
    numbers: Option<&'a [f64]>,
}

impl<'a> Restore<'a> {
    #[inline]
    pub(crate) fn new(words: &'a [i64], view: View, assets: &'a AssetTable) -> Self {
        Self {
            words,
            view,
            assets,
            handles: None,
            is_here: None,
            finite_only: false,
            resets_hidden: true,
            numbers: None,
        }
    }

    #[inline]
    pub(crate) fn mapping(self, handles: &'a Handles) -> Self {
        Self { handles: Some(handles), ..self }
    }

    #[inline]
    pub(crate) fn resolving(self, is_here: &'a dyn Fn(NetId) -> bool) -> Self {
        Self { is_here: Some(is_here), ..self }
    }

    /// For what a client sends: a NaN or infinity would spread through the server's state.
    #[inline]
    pub(crate) fn finite_only(self) -> Self {
        Self { finite_only: true, ..self }
    }

    /// Leaves the fields outside the view as they are. Snapping a value to its grid needs this, as they are still the game's.
    #[inline]
    pub(crate) fn keeping_hidden(self) -> Self {
        Self { resets_hidden: false, ..self }
    }

    /// For a value whose floats lie between the steps of their grids.
    #[inline]
    pub(crate) fn with_numbers(self, numbers: &'a [f64]) -> Self {
        Self { numbers: Some(numbers), ..self }
    }

    /// Consumes `N` words, and returns their blended numbers, or else the words divided by `steps_per_unit`.
    #[inline(always)]
    pub(super) fn numbers<const N: usize>(&mut self, steps_per_unit: f64) -> [f64; N] {
        let mut numbers = [0.0; N];
        if self.numbers.is_some() {
            for number in &mut numbers {
                *number = self.blended().unwrap_or_default();
            }
        } else {
            let (words, rest) = self.words.split_at(N);
            for (number, &word) in numbers.iter_mut().zip(words) {
                *number = word as f64 / steps_per_unit;
            }
            self.words = rest;
        }
        numbers
    }

    /// If there are blended numbers, consumes a float's word and returns its number.
    #[inline]
    pub(super) fn blended(&mut self) -> Option<f64> {
        let numbers = self.numbers?;
        self.word();
        Some(numbers[numbers.len() - self.words.len() - 1])
    }

    #[inline]
    pub(crate) fn build<T: Replicate>(mut self) -> T {
        T::restore(&Options::NONE, &mut self)
    }

    #[inline]
    pub(crate) fn update<T: Replicate>(mut self, value: &mut T) {
        value.restore_into(&Options::NONE, &mut self);
    }

    /// Whether this view has a field.
    #[inline]
    pub fn sees(&self, audience: FieldAudience) -> bool {
        audience.includes(self.view)
    }

    /// Whether a field that this view lacks goes back to its default.
    #[inline]
    pub fn resets_hidden(&self) -> bool {
        self.resets_hidden
    }

    /// The index of the enum's variant that comes next.
    #[inline]
    pub fn peek_variant(&self) -> usize {
        self.words[0] as usize
    }

    /// Takes one word.
    #[inline]
    pub fn word(&mut self) -> i64 {
        let word = self.words[0];
        self.words = &self.words[1..];
        word
    }
}

/// `Default`, with an error message that says why a field needs it.
#[diagnostic::on_unimplemented(
    message = "a field marked `skip` or `to` needs a value where it is not sent, but `{Self}` has no `Default`",
    note = "implement `Default` for `{Self}`, or make the field an `Option<{Self}>`"
)]
pub trait Unsent {
    /// What a client that is not sent the field reads.
    fn unsent() -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Default> Unsent for T {
    fn unsent() -> Self {
        T::default()
    }
}

/// Lets the derive find out whether a type has a `Default`: an inherent method is chosen before one of [`NoDefault`].
pub struct DefaultOf<T>(pub PhantomData<T>);

impl<T: Default> DefaultOf<T> {
    /// The type's default.
    pub fn get(&self) -> Option<T> {
        Some(T::default())
    }
}

/// See [`DefaultOf`].
pub trait NoDefault<T> {
    /// The answer for a type with no default.
    fn get(&self) -> Option<T> {
        None
    }
}

impl<T> NoDefault<T> for DefaultOf<T> {}

/// A value at a moment between two states.
pub(crate) struct BlendedRestore<'a> {
    /// With the engine's own blending applied.
    pub value: Restore<'a>,
    /// The two states and the fraction between them, for fields that have a blending function of their own.
    pub between: Option<([Restore<'a>; 2], f32)>,
}

impl<'a> From<Restore<'a>> for BlendedRestore<'a> {
    #[inline]
    fn from(value: Restore<'a>) -> Self {
        Self { value, between: None }
    }
}

impl BlendedRestore<'_> {
    /// Keeps the skipped fields of `value`.
    #[inline]
    pub fn update<T: Replicate>(self, value: &mut T) {
        self.value.update(value);
        if let Some((ends, fraction)) = self.between.filter(|_| T::HAS_CUSTOM_BLEND) {
            let [from, to] = ends.map(Restore::build::<T>);
            value.blend_custom(&from, &to, fraction);
        }
    }
}
