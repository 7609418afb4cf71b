//! Codes for integers, floats, vectors and rotations, each writer beside its reader.

use super::bits::{BitReader, BitWriter, Malformed, bit_length, unzigzag, zigzag};
use super::shape::{Grid, IntRange, MAX_AXES};

pub(super) type Vector = [i64; MAX_AXES];

/// A vector says which of these its varints have.
const VECTOR_ORDERS: [u32; 4] = [1, 3, 5, 7];
/// Integers of a range this narrow are cheaper whole than as a difference.
const WHOLE_INT_BITS: u32 = 8;
const INT_ORDER: u32 = 2;

/// Writes the errors of a guess. Axes share one order, as they tend to be alike in size. An axis
/// guessed to be zero has a flag of its own, since in flat motion it stays there.
#[inline]
fn write_errors(out: &mut BitWriter, guess: &[i64], errors: &[i64]) {
    if let [error] = errors {
        return out.write_varint(zigzag(*error), INT_ORDER);
    }
    let mut codes = [0; MAX_AXES];
    let (mut count, mut total_bits) = (0, 0);
    for (&guessed, &error) in guess.iter().zip(errors) {
        if guessed != 0 || out.write_flag(error != 0) {
            codes[count] = zigzag(error);
            total_bits += bit_length(codes[count]);
            count += 1;
        }
    }
    if count > 0 {
        let choice = (total_bits.saturating_sub(1) as usize / (2 * count)).min(3);
        out.write(choice as u64, 2);
        codes[..count].iter().for_each(|&code| out.write_varint(code, VECTOR_ORDERS[choice]));
    }
}

fn read_errors(input: &mut BitReader, guess: &[i64]) -> Result<Vector, Malformed> {
    let mut errors = Vector::default();
    if guess.len() == 1 {
        errors[0] = unzigzag(input.read_varint(INT_ORDER)?);
        return Ok(errors);
    }
    let mut coded = [false; MAX_AXES];
    for (axis, &guessed) in guess.iter().enumerate() {
        coded[axis] = guessed != 0 || input.read_flag()?;
    }
    if coded.contains(&true) {
        let order = VECTOR_ORDERS[input.read(2)? as usize];
        for axis in (0..MAX_AXES).filter(|&axis| coded[axis]) {
            errors[axis] = unzigzag(input.read_varint(order)?);
        }
    }
    Ok(errors)
}

#[inline]
pub(super) fn write_stepped(out: &mut BitWriter, grid: &Grid, guess: Option<&[i64]>, new: &[i64]) {
    let guess = guess.unwrap_or(&[0; MAX_AXES][..new.len()]);
    let mut errors = Vector::default();
    for (axis, &value) in new.iter().enumerate() {
        errors[axis] = value.wrapping_sub(guess[axis]);
        if grid.wraps {
            let turn = i128::from(grid.max - grid.min + 1);
            let half = turn / 2;
            errors[axis] = ((i128::from(value) - i128::from(guess[axis]) + half).rem_euclid(turn) - half) as i64;
        }
    }
    write_errors(out, guess, &errors[..new.len()]);
}

pub(super) fn read_stepped(
    input: &mut BitReader,
    grid: &Grid,
    axes: usize,
    guess: Option<&[i64]>,
) -> Result<Vector, Malformed> {
    let guess = guess.unwrap_or(&[0; MAX_AXES][..axes]);
    let mut values = read_errors(input, guess)?;
    for (value, &guessed) in values.iter_mut().zip(guess) {
        if grid.wraps {
            let from_min = i128::from(*value) + i128::from(guessed) - i128::from(grid.min);
            *value = grid.min + from_min.rem_euclid((grid.max - grid.min + 1).into()) as i64;
        } else {
            *value = value.wrapping_add(guessed);
        }
        if !(grid.min..=grid.max).contains(value) {
            return Err(Malformed::OutOfRange("a stepped number"));
        }
    }
    Ok(values)
}

/// The axis that is exactly `scale`.
fn main_axis(rotation: &[i64], scale: i64) -> usize {
    rotation.iter().position(|part| part.abs() == scale).unwrap_or(3)
}

/// Picks one of `q` and `-q`, which are the same rotation, so that equal rotations compare equal.
#[inline]
pub(crate) fn canonical_rotation(rotation: Vector, scale: i64) -> Vector {
    let sign = rotation[main_axis(&rotation, scale)].signum();
    rotation.map(|part| part * sign)
}

/// The three other parts of `rotation`, once it is rescaled to make `main` its main axis.
#[inline]
fn minor_parts(rotation: &[i64], main: usize, scale: i64) -> [i64; 3] {
    let part = |n: usize| rotation[(main + 1 + n) % 4];
    match rotation[main] {
        divisor if divisor == scale => [0, 1, 2].map(part),
        0 => [0; 3],
        divisor => [0, 1, 2].map(|n| (part(n) * scale / divisor).clamp(-scale, scale)),
    }
}

#[inline]
pub(super) fn write_rotation(out: &mut BitWriter, scale: i64, base: Option<&[i64]>, new: &[i64]) {
    let identity = [0, 0, 0, scale];
    let base = base.unwrap_or(&identity);
    let main = main_axis(new, scale);
    if out.write_flag(main != main_axis(base, scale)) {
        out.write(main as u64, 2);
    }
    let (guess, parts) = (minor_parts(base, main, scale), minor_parts(new, main, scale));
    write_errors(out, &guess, &[0, 1, 2].map(|n| parts[n] - guess[n]));
}

pub(super) fn read_rotation(input: &mut BitReader, scale: i64, base: Option<&[i64]>) -> Result<Vector, Malformed> {
    let identity = [0, 0, 0, scale];
    let base = base.unwrap_or(&identity);
    let main = if input.read_flag()? { input.read(2)? as usize } else { main_axis(base, scale) };
    let guess = minor_parts(base, main, scale);
    let errors = read_errors(input, &guess)?;
    let mut rotation = [scale; 4];
    for n in 0..3 {
        let part = guess[n].wrapping_add(errors[n]);
        if !(-scale..=scale).contains(&part) {
            return Err(Malformed::OutOfRange("a rotation"));
        }
        rotation[(main + 1 + n) % 4] = part;
    }
    Ok(canonical_rotation(rotation, scale))
}

pub(super) fn write_int(out: &mut BitWriter, range: IntRange, base: Option<i64>, new: i64) {
    let width = bit_length(range.span());
    let step = zigzag(new.wrapping_sub(base.unwrap_or(range.nearest_zero())));
    // A varint is twice as long as its value, so from half the width on it no longer pays.
    if width <= WHOLE_INT_BITS || out.write_flag(bit_length(step) > width / 2 + 1) {
        out.write(new.wrapping_sub(range.min as i64) as u64, width);
    } else {
        out.write_varint(step, INT_ORDER);
    }
}

pub(super) fn read_int(input: &mut BitReader, range: IntRange, base: Option<i64>) -> Result<i64, Malformed> {
    let width = bit_length(range.span());
    let value = if width <= WHOLE_INT_BITS || input.read_flag()? {
        (range.min as i64).wrapping_add(input.read(width)? as i64)
    } else {
        base.unwrap_or(range.nearest_zero()).wrapping_add(unzigzag(input.read_varint(INT_ORDER)?))
    };
    if range.contains(value) { Ok(value) } else { Err(Malformed::OutOfRange("an integer")) }
}

/// Writes the bits of an unquantised float that differ from its baseline's.
pub(super) fn write_float(out: &mut BitWriter, bits: u32, base: i64, new: i64) {
    let flipped = (base ^ new) as u64;
    if out.write_flag(flipped != 0) {
        let top = bit_length(flipped) - 1;
        out.write(top.into(), bits.ilog2());
        out.write(flipped, top);
    }
}

pub(super) fn read_float(input: &mut BitReader, bits: u32, base: i64) -> Result<i64, Malformed> {
    if !input.read_flag()? {
        return Ok(base);
    }
    let top = input.read(bits.ilog2())? as u32;
    Ok(base ^ (input.read(top)? | 1 << top) as i64)
}
