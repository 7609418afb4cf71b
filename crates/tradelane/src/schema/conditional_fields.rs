//! A component's fields that are not always sent: those marked `initial` or `when`.
//!
//! Such a field is *gated*. In a version, the component's words are its fields and then a *tail*: one [`GateState`] for
//! each gated field, and a count of removals. A withheld field holds its default, so the codec needs to know nothing of
//! gates. The count says how often the component has been removed from its entity, so that a client that missed a
//! removal is still sent the component afresh.

use super::registry::Registered;
use crate::base::NetId;
use crate::codec::{Field, IntRange, Kind, Shape, differs};
use crate::value::{Condition, View};

/// Says whether a field is sent.
pub(crate) type Predicate = fn(&Condition) -> bool;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum GateState {
    Withheld = 0,
    /// The field is sent only in the record that adds the component for a client.
    First = 1,
    Open = 2,
}

#[derive(Clone, Copy)]
pub(super) struct Gate {
    /// The gated field's position among the view's fields.
    pub place: usize,
    pub predicate: Predicate,
}

/// Adds a gate state after the fields for each gate, and then the count of removals.
pub(super) fn with_gate_states(shape: &Shape, gates: &[Gate]) -> Shape {
    if gates.is_empty() {
        return shape.clone();
    }
    let int = |gate: &Gate, max: i128| Field {
        shape: Shape::new(Kind::Int(IntRange { min: 0, max })),
        rate: None,
        ..shape.fields()[gate.place].clone()
    };
    let tail = gates.iter().map(|gate| int(gate, GateState::Open as i128)).chain([int(&gates[0], u32::MAX.into())]);
    Shape::new(Kind::Struct(shape.fields().iter().cloned().chain(tail).collect()))
}

impl Registered {
    #[inline]
    pub fn is_gated(&self) -> bool {
        self.is_gated
    }

    /// How many words follow the fields.
    #[inline]
    fn tail_len(&self, view: View) -> usize {
        let gates = self.gates[view as usize].len();
        gates + usize::from(gates > 0)
    }

    /// How often the component had been removed before it had these words.
    #[inline]
    pub fn removals(&self, view: View, words: &[i64]) -> i64 {
        if self.tail_len(view) > 0 { words[words.len() - 1] } else { 0 }
    }

    /// Whether the component was not removed between two versions.
    #[inline]
    pub fn is_same_addition(&self, view: View, [was, now]: [&[i64]; 2]) -> bool {
        self.removals(view, was) == self.removals(view, now)
    }

    /// The words of the fields alone.
    #[inline]
    fn without_gate_states<'a>(&self, view: View, words: &'a [i64]) -> &'a [i64] {
        &words[..words.len() - self.tail_len(view)]
    }

    /// Calls `each` with every entity that the fields point at.
    pub fn references(&self, view: View, mut words: &[i64], each: &mut impl FnMut(NetId)) {
        let shape = self.shape(view);
        match shape.fields() {
            [] => shape.references(words, each),
            fields => fields[..fields.len() - self.tail_len(view)]
                .iter()
                .for_each(|field| field.shape.references(field.shape.take(&mut words), each)),
        }
    }

    /// `out` holds the tail. Inserts the fields of `words` before it, with the default for each withheld field.
    fn withhold(&self, view: View, mut words: &[i64], out: &mut Vec<i64>) {
        let (gates, fields, mut defaults) =
            (&self.gates[view as usize], self.shape(view).fields(), self.default_words(view));
        for (place, field) in fields[..fields.len() - self.tail_len(view)].iter().enumerate() {
            let (own, default) = (field.shape.take(&mut words), field.shape.take(&mut defaults));
            let gate = gates.iter().position(|gate| gate.place == place);
            out.extend_from_slice(if gate.is_some_and(|gate| out[gate] == GateState::Withheld as i64) {
                default
            } else {
                own
            });
        }
        out.rotate_left(self.tail_len(view));
    }

    fn gate_states<'a>(&self, view: View, words: &'a [i64]) -> &'a [i64] {
        &words[self.without_gate_states(view, words).len()..][..self.gates[view as usize].len()]
    }

    /// Builds a version's words in `out` from a value's `fields`. `ask` runs a predicate with the given `Condition::is_first`.
    pub fn close_gates(
        &self,
        view: View,
        fields: &[i64],
        ask: impl Fn(Predicate, bool) -> bool,
        removals: u32,
        out: &mut Vec<i64>,
    ) {
        let gate_state = |gate: &Gate| match (ask(gate.predicate, false), ask(gate.predicate, true)) {
            (true, _) => GateState::Open,
            (false, true) => GateState::First,
            (false, false) => GateState::Withheld,
        };
        out.clear();
        out.extend(self.gates[view as usize].iter().map(|gate| gate_state(gate) as i64));
        out.extend((self.tail_len(view) > 0).then_some(i64::from(removals)));
        self.withhold(view, fields, out);
    }

    /// A version's words for a client that already has the component: `First` fields are withheld. The result may
    /// borrow `scratch`.
    #[inline(always)]
    pub fn for_update<'a>(&self, view: View, words: &'a [i64], scratch: &'a mut Vec<i64>) -> &'a [i64] {
        if self.is_gated { self.without_initial(view, words, scratch) } else { words }
    }

    fn without_initial<'a>(&self, view: View, words: &'a [i64], scratch: &'a mut Vec<i64>) -> &'a [i64] {
        const FIRST: i64 = GateState::First as i64;
        if !self.gate_states(view, words).contains(&FIRST) {
            return words;
        }
        scratch.clear();
        let gate_states = self.gate_states(view, words).iter();
        scratch.extend(
            gate_states.map(|&gate_state| if gate_state == FIRST { GateState::Withheld as i64 } else { gate_state }),
        );
        scratch.push(self.removals(view, words));
        self.withhold(view, words, scratch);
        scratch
    }

    /// On a client, copies the `First` fields from `baseline` into an update that withholds them, as the client may not
    /// have shown them yet.
    #[inline]
    pub fn keep_first_sent(&self, view: View, baseline: &[i64], update: &mut Vec<i64>) {
        let (shape, tail_len) = (self.shape(view), self.tail_len(view));
        for (number, gate) in self.gates[view as usize].iter().enumerate() {
            let gate_state = update.len() - tail_len + number;
            if (self.gate_states(view, baseline)[number], update[gate_state])
                == (GateState::First as i64, GateState::Withheld as i64)
            {
                update[gate_state] = GateState::First as i64;
                update.splice(
                    shape.field_range(gate.place, update),
                    baseline[shape.field_range(gate.place, baseline)].iter().copied(),
                );
            }
        }
    }

    /// Whether a client that has the component with the words `was` needs `now`.
    #[inline]
    pub fn is_update(&self, view: View, [was, now]: [&[i64]; 2], [for_was, for_now]: &mut [Vec<i64>; 2]) -> bool {
        differs(was, now)
            && (!self.is_gated || self.for_update(view, was, for_was) != self.for_update(view, now, for_now))
    }

    /// Writes the fields to show into `out`. A field whose gate is not open keeps its value from `shown`, if both views
    /// code that field alike.
    pub fn keep_withheld(&self, view: View, words: &[i64], shown: Option<(&[i64], View)>, out: &mut Vec<i64>) {
        self.without_gate_states(view, words).clone_into(out);
        let Some((shown, shown_view)) = shown else { return };
        let (shape, shown_shape) = (self.shape(view), self.shape(shown_view));
        for (gate, _) in self.gates[view as usize]
            .iter()
            .zip(self.gate_states(view, words))
            .filter(|(_, gate_state)| **gate_state != GateState::Open as i64)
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
