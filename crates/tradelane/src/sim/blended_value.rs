//! A value between two states: quantised words, with unquantised numbers for the continuous fields.

use glam::DVec4;
use smallvec::SmallVec;

use super::interpolation_span::InterpolationSpan;
use crate::codec::{Blend, Leaf, LeafKind, Shape};

/// A component of up to this many words is drawn without allocating.
const INLINE_WORDS: usize = 32;

#[derive(Clone, Default)]
pub(crate) struct BlendedValue {
    pub words: SmallVec<[i64; INLINE_WORDS]>,
    /// Beside each word of a float or a rotation, the number to show.
    pub numbers: SmallVec<[f64; INLINE_WORDS]>,
}

impl BlendedValue {
    pub fn of(shape: &Shape, span: InterpolationSpan) -> Self {
        let span = span.with_one_parent(shape);
        let side = usize::from(span.is_at_later());
        let words = span.ends[side];
        let mut blended = Self { words: SmallVec::from_slice(words), numbers: SmallVec::from_elem(0.0, words.len()) };
        shape.each_leaf(span.ends, &mut |leaf| match (leaf.kind, leaf.tuning.blend) {
            (LeafKind::Integer, Some(Blend::Linear)) => {
                let [from, to] = leaf.ranges().map(|range| range.start);
                let (from, to) = (span.ends[0][from], span.ends[1][to]);
                let [low, high] = leaf.numbers().map(|number| number.x);
                let moved = ((high - low) * span.fraction()).round() as i128;
                blended.words[leaf.ranges()[side].start] =
                    if span.fraction() < 1.0 { from.wrapping_add(moved as i64) } else { to };
            }
            (LeafKind::Integer, _) => {}
            // The ends are laid out differently here, so this end's numbers stand.
            (LeafKind::Discrete, _) => leaf.each_within(side, &mut |own| {
                if own.is_continuous() {
                    blended.set(own, 0, own.numbers()[0]);
                }
            }),
            (_, Some(Blend::Step | Blend::Custom)) => blended.set(leaf, side, leaf.numbers()[side]),
            _ => {
                let ends = leaf.numbers();
                blended.set(leaf, side, blend(leaf, ends, span).unwrap_or(ends[side]));
            }
        });
        span.offset.inspect(|(offset, share)| offset.add_to(&mut blended, shape, *share));
        blended
    }

    /// Extrapolates each field that has a rate by `seconds`.
    pub fn advanced(mut self, shape: &Shape, seconds: f64) -> Self {
        let words = self.words.clone();
        shape.each_leaf([&words; 2], &mut |leaf| {
            if let Some([rate, _]) = leaf.rates().filter(|_| seconds > 0.0) {
                self.set(leaf, 0, leaf.moved(self.get(leaf, 0), rate * seconds));
            }
        });
        self
    }

    /// A copy of `other`, with this value's numbers for the fields that both have. `other` is of the same type, in any view.
    pub fn recast(&self, [own_shape, shape]: [&Shape; 2], other: &Self) -> Self {
        let (mut numbers, mut recast) = (Vec::new(), other.clone());
        own_shape.each_leaf([&self.words; 2], &mut |leaf| {
            numbers.extend(leaf.is_continuous().then(|| (leaf.name, leaf.ranges()[0].len(), self.get(leaf, 0))));
        });
        shape.each_leaf([&other.words; 2], &mut |leaf| {
            let is_alike =
                |&(name, len, _): &_| leaf.is_continuous() && (name, len) == (leaf.name, leaf.ranges()[0].len());
            if let Some(place) = numbers.iter().position(is_alike) {
                recast.set(leaf, 0, numbers.remove(place).2);
            }
        });
        recast
    }

    /// A continuous leaf's number. `side` says which of the leaf's two values has the same layout as `self`.
    pub fn get(&self, leaf: &Leaf, side: usize) -> DVec4 {
        let (mut axes, range) = ([0.0; 4], leaf.ranges()[side].clone());
        axes[..range.len()].copy_from_slice(&self.numbers[range]);
        axes.into()
    }

    #[inline]
    pub fn set(&mut self, leaf: &Leaf, side: usize, number: DVec4) {
        let numbers = &mut self.numbers[leaf.ranges()[side].clone()];
        for (axis, own) in number.to_array().into_iter().enumerate() {
            numbers.get_mut(axis).into_iter().for_each(|number| *number = own);
        }
    }
}

/// Interpolates or extrapolates one continuous leaf. `None` if its number stays as it is.
#[inline]
fn blend(leaf: &Leaf, [from, to]: [DVec4; 2], span: InterpolationSpan) -> Option<DVec4> {
    let InterpolationSpan { span_s, elapsed_s, .. } = span;
    let beyond_s = elapsed_s - span_s;
    // A rotation's zero spin is ignored, as the game may not fill that field in.
    let rates = leaf.rates().filter(|rates| leaf.kind != LeafKind::Rotation || *rates != [DVec4::ZERO; 2]);
    let expected = rates.map_or(DVec4::ZERO, |[leaving, arriving]| (leaving + arriving) / 2.0 * span_s);
    let is_winding = leaf.is_past_half_turn(expected * 2.0);
    // A body that is held in place may still have a speed.
    if !leaf.differs() && (span_s > 0.0 || beyond_s == 0.0) && !leaf.is_past_half_turn(expected) {
        return None;
    }
    // The ends do not say how many turns lie between them, so what spins fast goes as far as its rates say, and then the
    // shortest way from there.
    let wound = if is_winding { expected } else { DVec4::ZERO };
    let (rest, t) = (leaf.way(if is_winding { leaf.moved(from, wound) } else { from }, to), span.fraction());
    let (way, is_curved) =
        (wound + rest, !span.is_predicted && leaf.tuning.blend.is_none_or(|blend| blend == Blend::Hermite));
    let blended = match rates {
        Some([_, rate]) if beyond_s > 0.0 || span_s == 0.0 => leaf.moved(to, rate * beyond_s),
        None if beyond_s > 0.0 && span_s > 0.0 && !leaf.is_rate => leaf.moved(to, way * (beyond_s / span_s).min(1.0)),
        _ if beyond_s >= 0.0 || span_s == 0.0 => return None,
        // Turns about different axes do not add up as vectors.
        _ if leaf.kind == LeafKind::Rotation => leaf.moved(leaf.moved(from, wound * t), rest * t),
        Some([leaving, arriving]) if is_curved => {
            let bend = (leaving * (1.0 - t) - arriving * t) * span_s + way * (2.0 * t - 1.0);
            leaf.moved(from, way * t + bend * t * (1.0 - t))
        }
        _ => leaf.moved(from, way * t),
    };
    Some(blended).filter(|number| number.is_finite())
}
