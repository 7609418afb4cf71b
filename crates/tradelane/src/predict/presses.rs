//! An input's `press` fields, which are true for one tick however frames and packets fall.

use smallvec::SmallVec;

use crate::wire::Shape;

/// The words of `input` that are presses, and are set in `other`.
fn pressed_in(shape: &Shape, input: &[i64], other: &[i64]) -> SmallVec<[usize; 8]> {
    let mut places = SmallVec::new();
    shape.each_leaf([input, other], &mut |leaf| {
        if leaf.feel.is_press {
            let [own, others] = leaf.ranges();
            places.extend((other[others.start] != 0).then_some(own.start));
        }
    });
    places
}

pub(crate) fn release(shape: &Shape, input: &mut [i64]) {
    pressed_in(shape, input, input).into_iter().for_each(|place| input[place] = 0);
}

/// Adds the presses of an input that no tick has used.
pub(crate) fn carry_over(shape: &Shape, unused: &[i64], input: &mut [i64]) {
    pressed_in(shape, input, unused).into_iter().for_each(|place| input[place] = 1);
}
