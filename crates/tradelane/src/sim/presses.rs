//! How an input is reused on ticks that have none of their own. A `press` field is true for one tick only.

use std::time::Duration;

use smallvec::SmallVec;

use crate::base::{Hertz, Tick};
use crate::codec::Shape;

/// The offsets in `input` of the `press` fields that are set in `other`.
fn pressed_in(shape: &Shape, input: &[i64], other: &[i64]) -> SmallVec<[usize; 8]> {
    let mut places = SmallVec::new();
    shape.each_leaf([input, other], &mut |leaf| {
        if leaf.tuning.is_press {
            let [own, others] = leaf.ranges();
            places.extend((other[others.start] != 0).then_some(own.start));
        }
    });
    places
}

pub(crate) fn release(shape: &Shape, input: &mut [i64]) {
    pressed_in(shape, input, input).into_iter().for_each(|place| input[place] = 0);
}

/// Sets in `input` the presses of `unused`, an input that no tick has used.
pub(crate) fn carry_over(shape: &Shape, unused: &[i64], input: &mut [i64]) {
    pressed_in(shape, input, unused).into_iter().for_each(|place| input[place] = 1);
}

/// Whether the input for the tick `given_for` is still repeated on `tick`, which has no input of its own.
pub(crate) fn stands_in(given_for: Tick, tick: Tick, tick_rate: Hertz) -> bool {
    const REPEAT_FOR: Duration = Duration::from_millis(100);
    tick.since(given_for) <= tick_rate.ticks_in(REPEAT_FOR)
}
