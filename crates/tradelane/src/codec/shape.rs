//! The layout of a quantised value.

use smallvec::SmallVec;

use super::flat;
use super::flat::FlatField;
use super::leaves::FieldTuning;
use crate::base::NetId;

/// The most numbers that are coded together as one vector.
const MAX_AXES: usize = 4;
/// A collection of up to this many elements is captured and encoded without allocating.
pub(crate) const SMALL_COLLECTION: usize = 32;

/// How a type is laid out in words, in one view.
#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    pub(crate) kind: Kind,
    /// The number of words, if every value has the same.
    pub(super) width: Option<usize>,
    /// Whether it is a struct with a `rate` field, whose fields tend to change all at once.
    pub(super) is_moving: bool,
    /// A struct's field offsets, if they are the same in every value.
    pub(super) flat_fields: Option<Box<[FlatField]>>,
    /// Whether it is four exact floats that make a rotation.
    pub(crate) is_quaternion: bool,
    /// Whether it is an `AttachedTo`, or a struct with one at any depth.
    pub(crate) can_attach: bool,
    /// Whether it has an asset name at any depth.
    pub(crate) has_assets: bool,
    /// Whether any part refers to an entity.
    pub(crate) has_references: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    /// `[0 or 1]`
    Bool,
    /// `[value]`
    Int(IntRange),
    /// `[bit pattern; axes]`
    Float { bits: u32, axes: usize },
    /// `[steps; axes]`
    Stepped { grid: Grid, axes: usize },
    /// `[x, y, z, w]`, scaled so that the first of the largest is exactly `scale`.
    Rotation { scale: i64 },
    /// `[length in bytes, 8 bytes each...]`
    Text { max_len: usize },
    /// `[id]`, where 0 is the empty name, private names are positive and public names are negative.
    Asset,
    /// `[network id]`, where 0 is none.
    Entity,
    /// `[fields...]`
    Struct(Vec<Field>),
    /// `[variant, its fields...]`
    Enum(Vec<Variant>),
    /// `[count, elements...]`. In a keyed list each element is a key and a value, sorted by key.
    List { element: Box<Shape>, length: Length, keyed: bool },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Length {
    Exactly(usize),
    AtMost(usize),
}

/// Inclusive bounds. A `u64` is stored by its bits, so words are compared by distance from `min`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct IntRange {
    pub min: i128,
    pub max: i128,
}

impl IntRange {
    pub fn span(self) -> u64 {
        (self.max - self.min) as u64
    }

    pub fn contains(self, word: i64) -> bool {
        word.wrapping_sub(self.min as i64) as u64 <= self.span()
    }

    pub fn nearest_zero(self) -> i64 {
        0.clamp(self.min, self.max) as i64
    }
}

/// The values that a stepped float can take: `min..=max` whole steps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    pub(crate) steps_per_unit: f64,
    pub(crate) min: i64,
    pub(crate) max: i64,
    /// Whether `max` is followed by `min`, as with an angle.
    pub(crate) wraps: bool,
}

/// One member of a struct or of an enum's variant.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub(crate) name: &'static str,
    /// The place among all of the type's fields, counting those that this view lacks.
    pub(crate) index: usize,
    pub(crate) shape: Shape,
    pub(crate) rate: Option<Rate>,
    /// Whether it is another field's rate. The struct's shape fills this in.
    pub(crate) is_rate: bool,
    pub(crate) tuning: FieldTuning,
}

/// Links a field to the earlier field that is its change per second.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Rate {
    /// The position of that earlier field among this view's fields.
    pub source: usize,
    /// This field's steps per step of the source, times 2^16.
    pub ratio_q16: i64,
}

/// One case of an enum.
#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    pub(crate) name: &'static str,
    pub(crate) shape: Shape,
}

impl Shape {
    pub(crate) fn new(mut kind: Kind) -> Self {
        if let Kind::Struct(fields) = &mut kind {
            for place in 0..fields.len() {
                fields[place].is_rate = fields.iter().any(|other| other.rate.is_some_and(|rate| rate.source == place));
            }
        }
        let width = match &kind {
            Kind::Bool | Kind::Int(_) | Kind::Asset | Kind::Entity => Some(1),
            Kind::Float { axes, .. } | Kind::Stepped { axes, .. } => Some(*axes),
            Kind::Rotation { .. } => Some(4),
            Kind::Struct(fields) => fields.iter().map(|field| field.shape.width).sum(),
            Kind::Enum(variants) => {
                let first = variants.first().and_then(|variant| variant.shape.width);
                let alike = variants.iter().all(|variant| variant.shape.width == first);
                first.filter(|_| alike).map(|width| width + 1)
            }
            Kind::List { element, length: Length::Exactly(count), .. } => element.width.map(|width| 1 + width * count),
            Kind::Text { .. } | Kind::List { .. } => None,
        };
        let is_moving = matches!(&kind, Kind::Struct(fields) if fields.iter().any(|field| field.rate.is_some()));
        let flat_fields = if let Kind::Struct(fields) = &kind { flat::flat_fields(fields) } else { None };
        let can_attach = matches!(&kind, Kind::Struct(fields) if fields.iter().any(|field| field.shape.can_attach));
        let any_part = |has: fn(&Self) -> bool, leaf: Kind| match &kind {
            Kind::Struct(fields) => fields.iter().any(|field| has(&field.shape)),
            Kind::Enum(variants) => variants.iter().any(|variant| has(&variant.shape)),
            Kind::List { element, .. } => has(element),
            other => *other == leaf,
        };
        let has_assets = any_part(|part| part.has_assets, Kind::Asset);
        let has_references = any_part(|part| part.has_references, Kind::Entity);
        Self { kind, width, is_moving, flat_fields, is_quaternion: false, can_attach, has_assets, has_references }
    }

    /// Whether an array of `count` floats is laid out as one vector, with no count.
    pub(crate) const fn is_vector_length(count: usize) -> bool {
        0 < count && count <= MAX_AXES
    }

    /// Widens the shape of one float to that of a vector of them.
    pub(crate) fn with_axes(self, axes: usize) -> Self {
        Self::new(match self.kind {
            Kind::Float { bits, .. } => Kind::Float { bits, axes },
            Kind::Stepped { grid, .. } => Kind::Stepped { grid, axes },
            _ => unreachable!("only floats have axes"),
        })
    }

    pub(crate) fn into_quaternion(self) -> Self {
        Self { is_quaternion: true, ..self }
    }

    pub(crate) fn into_attachment(self) -> Self {
        Self { can_attach: true, ..self }
    }

    /// The entity that the value is attached to.
    pub(crate) fn parent(&self, words: &[i64]) -> Option<NetId> {
        self.can_attach.then_some(())?;
        let Kind::Struct(fields) = &self.kind else { return NetId::from_word(words[0]) };
        let place = fields.iter().position(|field| field.shape.can_attach)?;
        fields[place].shape.parent(&words[offset_after(&fields[..place], words)..])
    }

    /// How many `AttachedTo` fields the type has at any depth, including those that [`parent`](Self::parent) does not find.
    pub(crate) fn attachments(&self) -> usize {
        match &self.kind {
            Kind::Struct(fields) => fields.iter().map(|field| field.shape.attachments()).sum(),
            Kind::Enum(variants) => variants.iter().map(|variant| variant.shape.attachments()).sum(),
            Kind::List { element, .. } => element.attachments(),
            _ => self.can_attach.into(),
        }
    }

    /// The number of words in the value at the start of `words`.
    #[inline]
    pub(crate) fn len(&self, words: &[i64]) -> usize {
        self.width.unwrap_or_else(|| self.varying_len(words))
    }

    fn varying_len(&self, words: &[i64]) -> usize {
        match &self.kind {
            Kind::Text { .. } => 1 + (words[0] as usize).div_ceil(8),
            Kind::Struct(fields) => offset_after(fields, words),
            Kind::Enum(variants) => 1 + variants[words[0] as usize].shape.len(&words[1..]),
            Kind::List { element, .. } => match element.width {
                Some(width) => 1 + width * words[0] as usize,
                None => (0..words[0]).fold(1, |end, _| end + element.len(&words[end..])),
            },
            _ => unreachable!("every other kind has a fixed width"),
        }
    }

    /// Splits the first value off `words`, and returns it.
    #[inline]
    pub(crate) fn take<'a>(&self, words: &mut &'a [i64]) -> &'a [i64] {
        let (value, rest) = words.split_at(self.len(words));
        *words = rest;
        value
    }

    /// A struct's fields, and none for any other kind.
    #[inline]
    pub(crate) fn fields(&self) -> &[Field] {
        if let Kind::Struct(fields) = &self.kind { fields } else { &[] }
    }

    /// Where a struct's field is in `words`.
    pub(crate) fn field_range(&self, place: usize, words: &[i64]) -> std::ops::Range<usize> {
        offset_after(&self.fields()[..place], words)..offset_after(&self.fields()[..=place], words)
    }

    /// Appends the words of the plainest value: zeros, empty collections and first variants.
    pub(crate) fn push_blank(&self, words: &mut Vec<i64>) {
        match &self.kind {
            Kind::Bool | Kind::Text { .. } | Kind::Asset | Kind::Entity => words.push(0),
            Kind::Int(range) => words.push(range.nearest_zero()),
            Kind::Float { axes, .. } => words.extend(std::iter::repeat_n(0, *axes)),
            Kind::Stepped { grid, axes } => words.extend(std::iter::repeat_n(0.clamp(grid.min, grid.max), *axes)),
            Kind::Rotation { scale } => words.extend([0, 0, 0, *scale]),
            Kind::Struct(fields) => fields.iter().for_each(|field| field.shape.push_blank(words)),
            Kind::Enum(variants) => {
                words.push(0);
                variants.iter().take(1).for_each(|variant| variant.shape.push_blank(words));
            }
            Kind::List { element, length, .. } => {
                let count = if let Length::Exactly(count) = *length { count } else { 0 };
                words.push(count as i64);
                (0..count).for_each(|_| element.push_blank(words));
            }
        }
    }

    /// True only if two values refer to the same entities, in the same places. It may be false where their layouts differ.
    #[inline]
    pub(crate) fn has_same_references(&self, values: [&[i64]; 2]) -> bool {
        !self.has_references || self.compare_references(values)
    }

    fn compare_references(&self, [mut was, mut now]: [&[i64]; 2]) -> bool {
        match &self.kind {
            Kind::Struct(fields) => {
                let end = fields.iter().rposition(|field| field.shape.has_references).map_or(0, |last| last + 1);
                let mut shapes = fields[..end].iter().map(|field| &field.shape);
                shapes.all(|shape| shape.has_same_references([shape.take(&mut was), shape.take(&mut now)]))
            }
            Kind::Enum(variants) => {
                was[0] == now[0] && variants[was[0] as usize].shape.has_same_references([&was[1..], &now[1..]])
            }
            _ => self.take(&mut was) == self.take(&mut now),
        }
    }

    /// Calls `each` with every entity that the value at the start of `words` points at.
    pub(crate) fn references(&self, mut words: &[i64], each: &mut impl FnMut(NetId)) {
        match &self.kind {
            _ if !self.has_references => {}
            Kind::Entity => NetId::from_word(words[0]).into_iter().for_each(each),
            Kind::Struct(fields) => {
                fields.iter().for_each(|field| field.shape.references(field.shape.take(&mut words), each))
            }
            Kind::Enum(variants) => variants[words[0] as usize].shape.references(&words[1..], each),
            Kind::List { element, .. } => {
                element.elements(words).into_iter().for_each(|one| element.references(one, each))
            }
            _ => {}
        }
    }

    /// Calls `each` with the id of every asset name in the value at the start of `words`.
    pub(crate) fn each_asset(&self, words: &mut [i64], each: &mut impl FnMut(&mut i64)) {
        match &self.kind {
            _ if !self.has_assets => {}
            Kind::Struct(fields) => {
                _ = fields.iter().fold(0, |start, field| field.shape.each_asset_from(start, words, each))
            }
            Kind::Enum(variants) => _ = variants[words[0] as usize].shape.each_asset_from(1, words, each),
            Kind::List { element, .. } => {
                _ = (0..words[0]).fold(1, |start, _| element.each_asset_from(start, words, each))
            }
            _ => each(&mut words[0]),
        }
    }

    /// Like `each_asset`, for the value at offset `start`. Returns the offset of that value's end.
    fn each_asset_from(&self, start: usize, words: &mut [i64], each: &mut impl FnMut(&mut i64)) -> usize {
        self.each_asset(&mut words[start..], each);
        start + self.len(&words[start..])
    }

    /// Splits a list of this shape's values.
    pub(super) fn elements<'a>(&self, list: &'a [i64]) -> SmallVec<[&'a [i64]; SMALL_COLLECTION]> {
        let mut rest = &list[1..];
        (0..list[0]).map(|_| self.take(&mut rest)).collect()
    }
}

/// Where the field after `fields` starts.
#[inline]
pub(super) fn offset_after(fields: &[Field], words: &[i64]) -> usize {
    fields.iter().fold(0, |end, field| end + field.shape.len(&words[end..]))
}
