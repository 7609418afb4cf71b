//! Walking two values of one shape side by side, for the code that treats their words as numbers: blending, comparing
//! and smoothing.

use std::f64::consts::TAU;
use std::ops::Range;

use glam::{DQuat, DVec4};

use super::shape::{Field, Kind, Shape};

/// How a field is drawn between two states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Blend {
    Linear,
    Angle,
    Hermite,
    Step,
    Custom,
}

/// A field's attributes that do not change its coding.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct FieldTuning {
    pub blend: Option<Blend>,
    pub threshold: Option<f64>,
    pub is_press: bool,
}

/// What kind of quantity a leaf is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LeafKind {
    /// A float or a vector.
    Linear,
    /// A float or a vector that wraps around after `turn`.
    Angle {
        turn: f64,
    },
    Rotation,
    Integer,
    /// Anything else, and any part in which the two values are laid out differently.
    Discrete,
}

/// A scalar, vector or rotation that both values have. Each `[_; 2]` is for the first value and the second.
pub(crate) struct Leaf<'a> {
    pub name: &'static str,
    pub kind: LeafKind,
    pub tuning: FieldTuning,
    /// Whether this leaf is another field's change per second.
    pub is_rate: bool,
    shape: &'a Shape,
    values: [&'a [i64]; 2],
    starts: [usize; 2],
    /// The shape of the field that is this leaf's change per second, and that field's offset in each value.
    rate: Option<(&'a Shape, [usize; 2])>,
}

/// As `[0, 1].map`, which the compiler often does not inline.
#[inline(always)]
fn both<T>(mut of_side: impl FnMut(usize) -> T) -> [T; 2] {
    [of_side(0), of_side(1)]
}

impl Shape {
    /// Calls `each` with every leaf of two values.
    pub(crate) fn each_leaf<'a>(&'a self, values: [&'a [i64]; 2], each: &mut impl FnMut(&Leaf<'a>)) {
        let (kind, tuning) = (LeafKind::Discrete, FieldTuning::default());
        Leaf { name: "", kind, tuning, is_rate: false, shape: self, values, starts: [0; 2], rate: None }.visit(each);
    }

    /// Whether the type has no state at all, like `()`.
    pub(crate) fn is_empty(&self) -> bool {
        self.width == Some(0)
    }

    /// Dequantises `words` into the field's own unit, with zeros for the axes that the field lacks.
    #[inline]
    fn numbers(&self, words: &[i64]) -> DVec4 {
        #[inline(always)]
        fn each(words: &[i64], number: impl Fn(i64) -> f64) -> DVec4 {
            let axis = |axis: usize| words.get(axis).map_or(0.0, |&word| number(word));
            DVec4::new(axis(0), axis(1), axis(2), axis(3))
        }
        match self.kind {
            Kind::Stepped { grid, axes } => each(&words[..axes], |word| word as f64 / grid.steps_per_unit),
            Kind::Float { bits: 32, axes } => each(&words[..axes], |word| f32::from_bits(word as u32).into()),
            Kind::Float { axes, .. } => each(&words[..axes], |word| f64::from_bits(word as u64)),
            Kind::Rotation { .. } => each(&words[..4], |word| word as f64).normalize(),
            Kind::Int(range) if range.min >= 0 => each(&words[..1], |word| word as u64 as f64),
            _ => each(&words[..1], |word| word as f64),
        }
    }
}

impl<'a> Leaf<'a> {
    fn visit(mut self, each: &mut impl FnMut(&Self)) {
        let first_words = || both(|side| self.values[side][self.starts[side]]);
        let after_first = both(|side| self.starts[side] + 1);
        self.kind = match &self.shape.kind {
            Kind::Struct(fields) => return self.visit_fields(fields, each),
            Kind::Enum(variants) if first_words()[0] == first_words()[1] => {
                let shape = &variants[first_words()[0] as usize].shape;
                return Self { shape, starts: after_first, ..self }.visit(each);
            }
            Kind::List { element, keyed, .. } if first_words()[0] == first_words()[1] && !keyed => {
                let mut starts = after_first;
                for _ in 0..first_words()[0] {
                    Self { shape: element, starts, ..self }.visit(each);
                    starts = self.ends(element, starts);
                }
                return;
            }
            Kind::Rotation { .. } => LeafKind::Rotation,
            Kind::Float { .. } | Kind::Stepped { .. } if self.shape.is_quaternion => LeafKind::Rotation,
            Kind::Stepped { grid, .. } if grid.wraps => {
                LeafKind::Angle { turn: (grid.max - grid.min + 1) as f64 / grid.steps_per_unit }
            }
            Kind::Float { .. } | Kind::Stepped { .. } if self.tuning.blend == Some(Blend::Angle) => {
                LeafKind::Angle { turn: TAU }
            }
            Kind::Float { .. } | Kind::Stepped { .. } => LeafKind::Linear,
            Kind::Int(_) => LeafKind::Integer,
            _ => LeafKind::Discrete,
        };
        each(&self);
    }

    fn visit_fields(&self, fields: &'a [Field], each: &mut impl FnMut(&Self)) {
        let starts_of = |place| fields[..place].iter().fold(self.starts, |starts, one| self.ends(&one.shape, starts));
        let mut starts = self.starts;
        for Field { name, shape, rate, is_rate, tuning, .. } in fields {
            let blend = tuning.blend.or(self.tuning.blend);
            let field = Self {
                // A tuple's or an option's field goes by the name of what holds it.
                name: if name.starts_with(char::is_numeric) && !self.name.is_empty() { self.name } else { name },
                tuning: FieldTuning { blend, threshold: tuning.threshold.or(self.tuning.threshold), ..*tuning },
                is_rate: *is_rate,
                rate: rate.map(|rate| (&fields[rate.source].shape, starts_of(rate.source))),
                shape,
                starts,
                ..*self
            };
            field.visit(each);
            starts = self.ends(shape, starts);
        }
    }

    #[inline(always)]
    fn ends(&self, shape: &Shape, starts: [usize; 2]) -> [usize; 2] {
        both(|side| starts[side] + shape.len(&self.values[side][starts[side]..]))
    }

    /// Calls `each` with the leaves within one of the two values of a discrete leaf, which the other value may lack.
    pub fn each_within(&self, side: usize, each: &mut impl FnMut(&Self)) {
        if matches!(self.shape.kind, Kind::Enum(_) | Kind::List { .. }) {
            let rate = self.rate.map(|(shape, starts)| (shape, [starts[side]; 2]));
            Self { values: [self.values[side]; 2], starts: [self.starts[side]; 2], rate, ..*self }.visit(each);
        }
    }

    #[inline]
    pub fn is_continuous(&self) -> bool {
        !matches!(self.kind, LeafKind::Integer | LeafKind::Discrete)
    }

    pub fn has_rate(&self) -> bool {
        self.rate.is_some()
    }

    /// The range of this leaf's words in each value.
    #[inline]
    pub fn ranges(&self) -> [Range<usize>; 2] {
        let ends = self.ends(self.shape, self.starts);
        both(|side| self.starts[side]..ends[side])
    }

    #[inline]
    pub fn differs(&self) -> bool {
        let [first, second] = self.ranges();
        self.values[0][first] != self.values[1][second]
    }

    /// The leaf's dequantised number in each value. The leaf must not be discrete.
    #[inline]
    pub fn numbers(&self) -> [DVec4; 2] {
        both(|side| self.shape.numbers(&self.values[side][self.starts[side]..]))
    }

    #[inline]
    pub fn rates(&self) -> Option<[DVec4; 2]> {
        self.rate.map(|(shape, starts)| both(|side| shape.numbers(&self.values[side][starts[side]..])))
    }

    /// The shortest displacement from `from` to `to`. For a rotation, it is an axis scaled by radians.
    pub fn way(&self, from: DVec4, to: DVec4) -> DVec4 {
        match self.kind {
            LeafKind::Angle { turn } => (to - from + turn / 2.0).rem_euclid(DVec4::splat(turn)) - turn / 2.0,
            LeafKind::Rotation => {
                let [from, to] = [from, to].map(|parts| DQuat::from_vec4(parts.normalize_or(DVec4::W)));
                let turn = to * from.conjugate();
                // Choosing the sign of the difference, not of each rotation, keeps 179° and 181° two degrees apart.
                if turn.w < 0.0 { -turn } else { turn }.to_scaled_axis().extend(0.0)
            }
            _ => to - from,
        }
    }

    /// Whether a displacement is more than half a turn, so that the other direction would be shorter.
    #[inline]
    pub fn is_past_half_turn(&self, way: DVec4) -> bool {
        matches!(self.kind, LeafKind::Angle { .. } | LeafKind::Rotation) && self.size(way) > 180.0
    }

    /// Applies a displacement from [`way`](Self::way) to `from`, within the field's bounds.
    pub fn moved(&self, from: DVec4, way: DVec4) -> DVec4 {
        match (self.kind, &self.shape.kind) {
            (LeafKind::Rotation, _) => (DQuat::from_scaled_axis(way.truncate()) * DQuat::from_vec4(from)).into(),
            (LeafKind::Angle { turn }, Kind::Stepped { grid, .. }) if grid.wraps => {
                let min = grid.min as f64 / grid.steps_per_unit;
                (from + way - min).rem_euclid(DVec4::splat(turn)) + min
            }
            (_, Kind::Stepped { grid, .. }) => {
                let [min, max] = [grid.min, grid.max].map(|bound| DVec4::splat(bound as f64 / grid.steps_per_unit));
                (from + way).max(min).min(max)
            }
            _ => from + way,
        }
    }

    /// The length of a displacement: in degrees for an angle or a rotation, and otherwise in the field's unit.
    pub fn size(&self, way: DVec4) -> f64 {
        match self.kind {
            LeafKind::Angle { turn } => way.length() * 360.0 / turn,
            LeafKind::Rotation => way.length().to_degrees(),
            _ => way.length(),
        }
    }
}
