//! The code for rotations.
//!
//! A quantised quaternion lies on the surface of a four-dimensional cube: its *main* part is `scale`,
//! and the other three place it on that face. A new rotation is placed on its baseline's face, with the
//! neighbouring faces unfolded around it, so that crossing an edge costs no more than any other step.

use super::bits::{BitReader, BitWriter, Code, Malformed};
use super::numbers::vector_at;
use super::residuals::{Basis, ResidualCoder, is_quiet};

type Quaternion = [i64; 4];

/// The first axis whose part `is_main`, or else the last.
#[inline]
fn main_axis(rotation: &Quaternion, is_main: impl Fn(i64) -> bool) -> usize {
    (0..3).fold(8u32, |found, axis| found | u32::from(is_main(rotation[axis])) << axis).trailing_zeros() as usize
}

/// Picks one of `q` and `-q`, which are the same rotation, so that equal rotations compare equal.
#[inline]
pub(crate) fn canonical_rotation(rotation: Quaternion, scale: i64) -> Quaternion {
    // The first part that is at full scale, chosen without indexing, so that the parts can stay in registers.
    let [x, y, z, w] = rotation;
    let or_else = |part: i64, later: i64| if part.abs() == scale { part } else { later };
    let sign = or_else(x, or_else(y, or_else(z, w))) >> 63;
    [(x ^ sign) - sign, (y ^ sign) - sign, (z ^ sign) - sign, (w ^ sign) - sign]
}

/// Of `q` and `-q`, the one whose part on `axis` is not negative.
#[inline]
fn facing(rotation: Quaternion, axis: usize) -> Quaternion {
    let sign = rotation[axis % 4] >> 63;
    rotation.map(|part| (part ^ sign) - sign)
}

/// The cube face that a baseline is on. `guess` is the baseline's position on that face.
struct Face {
    main: usize,
    scale: i64,
    guess: [i64; 3],
    coder: ResidualCoder<3>,
}

#[inline]
fn minor_parts(rotation: &Quaternion, main: usize) -> [i64; 3] {
    [1, 2, 3].map(|offset| rotation[(main + offset) % 4])
}

impl Face {
    #[inline(always)]
    fn of(base: Option<&[i64]>, scale: i64) -> Self {
        let identity = [0, 0, 0, scale];
        let rotation = base.map_or(&identity, |base| vector_at(base, 0));
        debug_assert_eq!(canonical_rotation(*rotation, scale), *rotation);
        let main = main_axis(rotation, |part| part == scale);
        let guess = minor_parts(rotation, main);
        Self {
            main,
            scale,
            guess,
            coder: ResidualCoder::new(Basis::Baseline, guess.map(|part| base.is_some() && is_quiet(part))),
        }
    }

    #[inline(always)]
    fn errors(&self, place: [i64; 3]) -> [i64; 3] {
        [place[0] - self.guess[0], place[1] - self.guess[1], place[2] - self.guess[2]]
    }

    /// The position of `rotation` in this face's coordinates. On a neighbouring face, one coordinate exceeds `scale`.
    #[inline]
    fn unfold(&self, rotation: &Quaternion) -> [i64; 3] {
        let rotation = facing(*rotation, self.main);
        let (mut place, beyond_edge) = (minor_parts(&rotation, self.main), self.scale - rotation[self.main % 4]);
        if beyond_edge > 0
            && let Some(part) = place.iter_mut().find(|part| part.abs() == self.scale)
        {
            *part += beyond_edge * part.signum();
        }
        place
    }

    /// The inverse of `unfold`. `None` if `place` is on neither this face nor a neighbour.
    #[inline(always)]
    fn fold(&self, place: [i64; 3]) -> Option<Quaternion> {
        let mut rotation = [self.scale; 4];
        for (offset, part) in (1..).zip(place) {
            let kept = part.clamp(-self.scale, self.scale);
            if kept != part {
                let beyond_edge = i64::try_from(part.abs_diff(kept)).ok().filter(|&steps| steps <= self.scale)?;
                (rotation[self.main % 4] == self.scale).then(|| rotation[self.main % 4] -= beyond_edge)?;
            }
            rotation[(self.main + offset) % 4] = kept;
        }
        Some(canonical_rotation(rotation, self.scale))
    }
}

pub(super) fn write(out: &mut BitWriter, scale: i64, base: Option<&[i64]>, new: &[i64]) {
    let face = Face::of(base, scale);
    face.coder.write(face.errors(face.unfold(vector_at(new, 0))), out);
}

/// The bits that [`write`] gives if the rotation is still on its baseline's face, or else [`Code::TOO_LONG`].
#[inline(never)]
pub(super) fn code(scale: i64, base: &Quaternion, new: &Quaternion) -> Code {
    let face = Face::of(Some(base), scale);
    if new[face.main % 4] == scale { face.coder.code(face.errors(minor_parts(new, face.main))) } else { Code::TOO_LONG }
}

#[inline(always)]
pub(super) fn read(input: &mut BitReader, scale: i64, base: Option<&[i64]>) -> Result<Quaternion, Malformed> {
    let face = Face::of(base, scale);
    let errors = face.coder.read(input)?;
    face.fold([0, 1, 2].map(|axis| face.guess[axis].wrapping_add(errors[axis])))
        .ok_or(Malformed::OutOfRange("a rotation"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rotation_of_a_coarse_cube_is_read_back_from_every_other() {
        let all = (0..5i64.pow(4)).map(|n| [1, 5, 25, 125].map(|unit| n / unit % 5 - 2));
        let all: Vec<_> = all.filter(|parts| parts.contains(&2) && canonical_rotation(*parts, 2) == *parts).collect();
        for base in all.iter().map(|base| Some(base.as_slice())).chain([None]) {
            let mut out = BitWriter::default();
            all.iter().for_each(|new| write(&mut out, 2, base, new));
            let mut input = BitReader::new(out.finish());
            all.iter().for_each(|new| assert_eq!(read(&mut input, 2, base), Ok(*new)));
        }
    }

    #[test]
    fn a_place_beyond_the_neighbouring_faces_is_no_rotation() {
        let face = Face::of(None, 10);
        assert_eq!(face.fold([-13, 4, 10]), Some([10, -4, -10, -7]));
        assert!([[21, 0, 0], [11, 11, 0], [0, 0, i64::MIN]].iter().all(|&place| face.fold(place).is_none()));
    }
}
