//! Building a type's shape for one view.

use super::Replicate;
use super::condition::Condition;
use super::options::{FieldAudience, Options, View};
use crate::base::MAX_NESTING;
use crate::codec::{Field, Kind, Rate, Shape, Variant};

/// What only a component's own fields can be marked with.
#[derive(Clone, Copy)]
pub enum Rule {
    /// Sent only when a client first gets the component.
    Initial,
    /// Sent while this predicate holds.
    When(fn(&Condition) -> bool),
    /// Written by the owner.
    FromOwner,
}

/// A type in one view.
#[derive(Clone)]
pub(crate) struct Layout {
    pub shape: Shape,
    /// Each rule, with its field's position in this view.
    pub rules: Vec<(usize, Rule)>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum ShapeError {
    /// The type nests beyond `MAX_NESTING`, as one that contains itself does.
    TooDeep,
    NestedRule,
}

/// A field as its type declares it.
pub struct Member {
    /// Its name, or its number in a tuple.
    pub name: &'static str,
    /// Who is sent it.
    pub audience: FieldAudience,
    /// The field that is its change per second.
    pub rate: Option<&'static str>,
    /// When it is sent, or who writes it.
    pub rule: Option<Rule>,
    /// Its attributes.
    pub options: Options,
    /// Its type's [`Replicate::shape`].
    pub shape: fn(&Options, &mut Shaping) -> Shape,
}

impl Member {
    pub(crate) fn plain<T: Replicate>(name: &'static str, options: &Options) -> Self {
        Self { name, audience: FieldAudience::Everyone, rate: None, rule: None, options: *options, shape: T::shape }
    }
}

/// The state of one walk over a type.
pub struct Shaping {
    pub(crate) view: View,
    depth: usize,
    rules: Vec<(usize, Rule)>,
    error: Option<ShapeError>,
}

impl Shaping {
    pub(crate) fn layout_of<T: Replicate>(view: View) -> Result<Layout, ShapeError> {
        let mut shaping = Self { view, depth: 0, rules: Vec::new(), error: None };
        let shape = T::shape(&Options::NONE, &mut shaping);
        match shaping.error {
            Some(error) => Err(error),
            None if shape.fields().is_empty() && !shaping.rules.is_empty() => Err(ShapeError::NestedRule),
            None => Ok(Layout { shape, rules: shaping.rules }),
        }
    }

    /// The shape of a struct, whose members are in wire order.
    pub fn record(&mut self, members: &[Member]) -> Shape {
        let mut fields = Vec::new();
        self.depth += 1;
        if self.depth > MAX_NESTING {
            self.error = Some(ShapeError::TooDeep);
        } else if self.depth > 1 && members.iter().any(|member| member.rule.is_some()) {
            self.error = Some(ShapeError::NestedRule);
        }
        for (index, member) in members.iter().enumerate() {
            if member.audience.includes(self.view) && self.error.is_none() {
                self.rules.extend(member.rule.map(|rule| (fields.len(), rule)));
                let shape = (member.shape)(&member.options, self);
                let rate = member.rate.and_then(|source| rate_from(&fields, source, &shape));
                fields.push(Field {
                    name: member.name,
                    index,
                    shape,
                    rate,
                    is_rate: false,
                    tuning: member.options.tuning,
                });
            }
        }
        self.depth -= 1;
        Shape::new(Kind::Struct(fields))
    }

    /// The shape of an enum, whose variants are in wire order.
    pub fn choice(&mut self, variants: &[(&'static str, &[Member])]) -> Shape {
        let variants = variants.iter().map(|&(name, members)| Variant { name, shape: self.record(members) });
        Shape::new(Kind::Enum(variants.collect()))
    }
}

/// Links the field `moved` to its rate, the earlier field named `source`. `None` if this view lacks that field.
fn rate_from(earlier: &[Field], source: &str, moved: &Shape) -> Option<Rate> {
    let source = earlier.iter().position(|field| field.name == source)?;
    match (&earlier[source].shape.kind, &moved.kind) {
        (Kind::Stepped { grid: from, .. }, Kind::Stepped { grid: to, .. }) => {
            let ratio_q16 = (to.steps_per_unit / from.steps_per_unit * 65536.0).round().min(2f64.powi(48));
            Some(Rate { source, ratio_q16: ratio_q16 as i64 })
        }
        // A spin steers only how a rotation is drawn, not how it is coded.
        (Kind::Stepped { .. }, kind) if moved.is_quaternion || matches!(kind, Kind::Rotation { .. }) => {
            Some(Rate { source, ratio_q16: 0 })
        }
        _ => None,
    }
}

/// Drops module paths, which differ between programs that share a type's definition.
pub(super) fn without_paths(type_name: &str) -> String {
    let is_separator = |c: char| !(c.is_alphanumeric() || c == '_' || c == ':');
    type_name.split_inclusive(is_separator).filter_map(|path| path.rsplit("::").next()).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn paths_are_dropped_at_every_level() {
        assert_eq!(super::without_paths("a::b::Slot<alloc::vec::Vec<c::Item>, [u8; 2]>"), "Slot<Vec<Item>, [u8; 2]>");
    }
}
