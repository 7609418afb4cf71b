//! A component's fields that are not always sent: those marked `initial` or `when`.
//!
//! In a version, such a component's words end with one [`Passage`] for each gated field, and a field
//! that is withheld holds its default. So the codec needs to know nothing of gates.

use super::registry::Registered;
use crate::ids::NetId;
use crate::replicate::Condition;
use crate::value::View;
use crate::wire::{Field, IntRange, Kind, Shape};

/// Says whether a field is sent.
pub(crate) type Predicate = fn(&Condition) -> bool;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Passage {
    Withheld = 0,
    /// Only in a record that gives a client the component.
    First = 1,
    Open = 2,
}

#[derive(Clone, Copy)]
pub(super) struct Gate {
    /// Among the view's fields.
    pub place: usize,
    pub predicate: Predicate,
}

/// Adds a passage after the fields for each gate.
pub(super) fn with_passages(shape: &Shape, gates: &[Gate]) -> Shape {
    if gates.is_empty() {
        return shape.clone();
    }
    let passage = Shape::new(Kind::Int(IntRange { min: 0, max: Passage::Open as i128 }));
    let passages =
        gates.iter().map(|gate| Field { shape: passage.clone(), rate: None, ..shape.fields()[gate.place].clone() });
    Shape::new(Kind::Struct(shape.fields().iter().cloned().chain(passages).collect()))
}

impl Registered {
    #[inline]
    pub fn is_gated(&self) -> bool {
        self.gates.iter().any(|gates| !gates.is_empty())
    }

    /// The words of the fields alone.
    #[inline]
    fn without_passages<'a>(&self, view: View, words: &'a [i64]) -> &'a [i64] {
        &words[..words.len() - self.gates[view as usize].len()]
    }

    /// Calls `each` with every entity that the fields point at.
    pub fn references(&self, view: View, mut words: &[i64], each: &mut impl FnMut(NetId)) {
        let (shape, gates) = (self.shape(view), self.gates[view as usize].len());
        match shape.fields() {
            [] => shape.references(words, each),
            fields => fields[..fields.len() - gates]
                .iter()
                .for_each(|field| field.shape.references(field.shape.take(&mut words), each)),
        }
    }

    /// Copies the fields of `words`, with the default for each gated one for which `is_withheld` holds of
    /// its number among the gates.
    fn withhold(&self, view: View, mut words: &[i64], is_withheld: impl Fn(usize) -> bool, out: &mut Vec<i64>) {
        let (gates, fields, mut defaults) =
            (&self.gates[view as usize], self.shape(view).fields(), self.default_words(view));
        out.clear();
        for (place, field) in fields[..fields.len() - gates.len()].iter().enumerate() {
            let (own, default) = (field.shape.take(&mut words), field.shape.take(&mut defaults));
            let gate = gates.iter().position(|gate| gate.place == place);
            out.extend_from_slice(if gate.is_some_and(&is_withheld) { default } else { own });
        }
    }

    fn passages<'a>(&self, view: View, words: &'a [i64]) -> &'a [i64] {
        &words[self.without_passages(view, words).len()..]
    }

    /// Makes a version's words from all of the fields. `ask` runs a predicate, for a first send or not.
    pub fn close_gates(&self, view: View, fields: &[i64], ask: impl Fn(Predicate, bool) -> bool, out: &mut Vec<i64>) {
        let passage = |gate: &Gate| match (ask(gate.predicate, false), ask(gate.predicate, true)) {
            (true, _) => Passage::Open,
            (false, true) => Passage::First,
            (false, false) => Passage::Withheld,
        };
        let passages: Vec<_> = self.gates[view as usize].iter().map(passage).collect();
        self.withhold(view, fields, |gate| passages[gate] == Passage::Withheld, out);
        out.extend(passages.into_iter().map(|passage| passage as i64));
    }

    /// A version's words as they count for a client that has the component already.
    pub fn for_update(&self, view: View, words: &[i64]) -> Vec<i64> {
        let (passages, mut out) = (self.passages(view, words), Vec::with_capacity(words.len()));
        let is_open = |passage: i64| passage == Passage::Open as i64;
        self.withhold(view, words, |gate| !is_open(passages[gate]), &mut out);
        out.extend(passages.iter().map(|&passage| if is_open(passage) { passage } else { Passage::Withheld as i64 }));
        out
    }

    /// The fields to show: those that are not open stay as they were shown, if that view codes them alike.
    pub fn keep_withheld(&self, view: View, words: &[i64], shown: Option<(&[i64], View)>, out: &mut Vec<i64>) {
        self.without_passages(view, words).clone_into(out);
        let Some((shown, shown_view)) = shown else { return };
        let (shape, shown_shape) = (self.shape(view), self.shape(shown_view));
        for (gate, _) in self.gates[view as usize]
            .iter()
            .zip(self.passages(view, words))
            .filter(|(_, passage)| **passage != Passage::Open as i64)
        {
            let field = &shape.fields()[gate.place];
            let earlier = shown_shape.fields().iter().position(|other| other.index == field.index);
            if let Some(place) = earlier.filter(|&place| shown_shape.fields()[place].shape == field.shape) {
                out.splice(
                    shape.field_range(gate.place, out),
                    shown[shown_shape.field_range(place, shown)].iter().copied(),
                );
            }
        }
    }
}
