//! The wire format of inputs: for each body, a run of ticks, each coded against the one before.

use super::assets::Recipient;
use crate::base::{NetId, Tick};
use crate::codec::{BitReader, BitWriter, Elapsed, Malformed, TypeIndex};
use crate::link::{read_tick, write_tick};
use crate::schema::{Cost, Role, Schema};
use crate::value::View;

/// The most inputs in one run, which covers a second at any tick rate.
pub(crate) const MAX_RUN: usize = 256;
const COUNT_ORDER: u32 = 3;

/// The body that a run of inputs is for, and the inputs' type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct InputTarget {
    pub entity: NetId,
    pub input: TypeIndex,
}

pub(crate) fn write_run<'a>(
    target: InputTarget,
    first_tick: Tick,
    inputs: impl ExactSizeIterator<Item = &'a [i64]>,
    schema: &'a Schema,
    out: &mut BitWriter,
    costs: &mut Vec<Cost>,
) {
    target.entity.write(out);
    target.input.write(out);
    write_tick(first_tick, out);
    out.write_varint(inputs.len() as u64 - 1, COUNT_ORDER);
    let registered = &schema[target.input];
    inputs.fold(registered.default_words(View::Others), |previous, input| {
        registered.encode(View::Others, Some((previous, Elapsed::default())), input, out, costs);
        input
    });
}

/// Calls `each` for every input of one run.
pub(crate) fn read_run(
    near: Tick,
    schema: &Schema,
    input: &mut BitReader,
    sender: &mut Recipient,
    [previous, words, translated]: &mut [Vec<i64>; 3],
    mut each: impl FnMut(InputTarget, Tick, &[i64]),
) -> Result<(), Malformed> {
    let target = InputTarget { entity: NetId::read(input)?, input: schema.read_index(input, &[Role::Input])? };
    let first_tick = read_tick(near, input)?;
    let count = 1 + input.read_below(MAX_RUN, COUNT_ORDER, "the number of inputs")?;
    let registered = &schema[target.input];
    registered.default_words(View::Others).clone_into(previous);
    for offset in 0..count as u64 {
        let base = Some((previous.as_slice(), Elapsed::default()));
        registered.decode(View::Others, base, input, words, &mut sender.link.counted_in)?;
        if words.len() > max_input_words(registered.default_words(View::Others)) {
            return Err(Malformed::TooLarge("an input"));
        }
        translated.clone_from(words);
        sender.assets.translate_from_client(registered.shape(View::Others), translated, schema)?;
        each(target, first_tick + offset, translated);
        std::mem::swap(previous, words);
    }
    Ok(())
}

/// The most words in a decoded input. Without this limit, a run of small deltas could build up a huge input.
pub(crate) fn max_input_words(default: &[i64]) -> usize {
    default.len() + crate::base::MAX_INPUT_BYTES * 8
}
