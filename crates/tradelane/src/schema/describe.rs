//! A type's layout as readable text. Two types with the same description are coded alike, so the handshake compares
//! descriptions, and a refusal quotes them.

use std::collections::BTreeMap;

use super::registry::Registered;
use crate::base::MAX_NUMBERS;
use crate::codec::{Field, Grid, Kind, Length, Shape};
use crate::value::{Layout, Rule, View};

/// How each field, variant and element is coded, by its path from the type.
pub(super) type Description = BTreeMap<Vec<String>, String>;

pub(super) fn describe(registered: &Registered) -> Description {
    let [others, owner] = View::BOTH.map(|view| {
        let mut description = Description::new();
        let Ok(layouts) = &registered.declared.layouts else { return description };
        let Layout { shape, rules } = &layouts[view as usize];
        walk(shape, &mut Vec::new(), &mut description);
        for &(place, rule) in rules {
            description.entry(vec![shape.fields()[place].name.into()]).or_default().push_str(match rule {
                Rule::Initial => ", initial",
                Rule::When(_) => ", conditional",
                Rule::FromOwner => ", from the owner",
            });
        }
        let flags = registered.declared.flags;
        let flag_words = [
            (flags.is_ordered, ", ordered"),
            (flags.is_unreliable, ", unreliable"),
            (flags.is_interpolated, ", interpolated"),
            (flags.is_timed, ", timed"),
        ];
        for (_, word) in flag_words.iter().filter(|(is_so, _)| *is_so) {
            description.entry(Vec::new()).or_default().push_str(word);
        }
        description
    });
    let merge = |path: &Vec<String>| match (others.get(path), owner.get(path)) {
        (Some(both), Some(same)) if both == same => both.clone(),
        (Some(others), Some(owner)) => format!("{others}, or for the owner {owner}"),
        (Some(others), None) => format!("{others}, to others"),
        (None, owner) => format!("{}, to the owner", owner.map_or("", String::as_str)),
    };
    others.keys().chain(owner.keys()).map(|path| (path.clone(), merge(path))).collect()
}

fn walk(shape: &Shape, path: &mut Vec<String>, description: &mut Description) {
    description.insert(path.clone(), coding(&shape.kind));
    let mut descend = |name: &str, shape: &Shape, suffix: String| {
        path.push(name.into());
        walk(shape, path, description);
        description.entry(path.clone()).or_default().push_str(&suffix);
        path.pop();
    };
    match &shape.kind {
        Kind::Struct(fields) => {
            fields.iter().for_each(|field| descend(field.name, &field.shape, remarks(field, fields)))
        }
        Kind::Enum(variants) => {
            variants.iter().for_each(|variant| descend(variant.name, &variant.shape, String::new()))
        }
        Kind::List { element, .. } => descend("[]", element, String::new()),
        _ => {}
    }
}

fn remarks(field: &Field, fields: &[Field]) -> String {
    let mut suffix = field.rate.map_or(String::new(), |rate| format!(", moving at `{}`", fields[rate.source].name));
    // Both sides must treat these alike, or predictions and rewinds would not match.
    suffix.extend(field.tuning.is_press.then_some(", a press"));
    suffix.extend(field.tuning.blend.map(|blend| format!(", blended as {blend:?}")));
    // A field comes after its rate in wire order even if this view lacks the rate, so its position must be stated.
    if field.rate.is_none() && fields.iter().any(|other| other.index < field.index && other.name > field.name) {
        suffix += &format!(", in place {}", field.index);
    }
    suffix
}

fn coding(kind: &Kind) -> String {
    let at_most = |what: &str, most: usize| match most {
        MAX_NUMBERS => what.to_string(),
        _ => format!("{what} of at most {most}"),
    };
    match kind {
        Kind::Bool => "a bool".into(),
        Kind::Int(range) => format!("an integer from {} to {}", range.min, range.max),
        Kind::Float { bits, axes } => format!("{axes} × f{bits}"),
        Kind::Stepped { grid, axes } => format!("{axes} × {}", steps(grid)),
        Kind::Rotation { scale } => format!("a rotation in {scale} parts"),
        Kind::Text { max_len } => at_most("text", *max_len),
        Kind::Asset => "an asset name".into(),
        Kind::Entity => "an entity".into(),
        Kind::Struct(_) => "a struct or variant".into(),
        Kind::Enum(_) => "an enum".into(),
        Kind::List { length: Length::Exactly(count), .. } => format!("an array of {count}"),
        Kind::List { length: Length::AtMost(most), keyed, .. } => {
            at_most(if *keyed { "a map" } else { "a list" }, *most)
        }
    }
}

fn steps(grid: &Grid) -> String {
    let mut text = format!("steps of {}", 1.0 / grid.steps_per_unit);
    for (word, bound) in [("from", grid.min), (if grid.wraps { "wrapping after" } else { "up to" }, grid.max)] {
        if bound.abs() < 1 << 52 {
            text += &format!(" {word} {}", bound as f64 / grid.steps_per_unit);
        }
    }
    text
}
