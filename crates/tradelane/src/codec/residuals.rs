//! The entropy code for residuals: the errors of a guess at a vector of two or three numbers.
//!
//! One symbol gives the lengths in bits of all the errors, and their bits follow. Axes tend to be alike
//! in size, or else to stay at zero, and a joint symbol gains from both. The codes are fixed, since
//! codes that were learned from play would tell a client about what it cannot see.

use std::sync::OnceLock;

use super::bits::{BitReader, BitWriter, Code, Malformed, bit_length, unzigzag, zigzag};
use super::huffman::Huffman;

/// An error has from 0 to 12 bits. If any axis has more, the whole vector takes the escape code.
const LENGTHS: usize = 13;
const ESCAPE_WIDTH_BITS: u32 = 6;
/// An axis is *quiet* if its value or rate is within this many steps of zero. Such an axis tends to stay there.
const QUIET_STEPS: u64 = 3;
const MAX_ERROR: i64 = (1 << (LENGTHS - 1)) - 1;

/// Indexed by `error + MAX_ERROR`. An entry is `payload << 4 | length`. The payload is the error's magnitude without
/// its top bit, which the length implies, and with the sign as its lowest bit.
static PAYLOADS: [u16; 2 * MAX_ERROR as usize + 1] = {
    let (mut payloads, mut error) = ([0; _], -MAX_ERROR);
    while error <= MAX_ERROR {
        let signed = error.unsigned_abs() << 1 | (error < 0) as u64;
        let len = (signed | 1).ilog2();
        payloads[(error + MAX_ERROR) as usize] = ((signed & !(1 << len)) << 4 | len as u64) as u16;
        error += 1;
    }
    payloads
};

/// The relative odds that each length is the longest of a vector's errors, by [`Basis`].
const LONGEST_ODDS: [[u64; LENGTHS]; 2] =
    [[1, 3, 3, 4, 6, 10, 16, 24, 16, 12, 6, 2, 1], [16, 32, 18, 14, 8, 4, 2, 1, 1, 1, 1, 1, 1]];
/// The odds for an axis that is not quiet, by how much shorter than the longest its error is. Past the end they are 1.
const ACTIVE_ODDS: [u64; 6] = [16, 11, 7, 4, 3, 2];
/// The odds for a quiet axis, by the length of its error. Past the end they are 1.
const QUIET_ODDS: [u64; 3] = [33, 7, 3];

/// What a guess was made from.
#[derive(Clone, Copy)]
pub(super) enum Basis {
    /// The old value.
    Baseline,
    /// The old value, moved at its rate.
    DeadReckoning,
}

/// Codes the errors of a guess at `N` axes, with the Huffman table for the guess's basis and quiet axes.
#[derive(Clone, Copy)]
pub(super) struct ResidualCoder<const N: usize> {
    basis: Basis,
    /// A bit mask of the quiet axes.
    quiet: usize,
}

#[inline]
pub(super) fn is_quiet(steps: i64) -> bool {
    (steps as u64).wrapping_add(QUIET_STEPS) <= 2 * QUIET_STEPS
}

impl<const N: usize> ResidualCoder<N> {
    const ESCAPE: usize = LENGTHS.pow(N as u32);

    #[inline]
    pub fn new(basis: Basis, is_quiet: [bool; N]) -> Self {
        Self { basis, quiet: is_quiet.iter().rfold(0, |mask, &is_quiet| mask * 2 + usize::from(is_quiet)) }
    }

    #[inline(always)]
    fn huffman(self) -> &'static Huffman {
        static BUILT: [[OnceLock<Huffman>; 16]; 2] = [const { [const { OnceLock::new() }; 16] }; 2];
        let built = &BUILT[self.basis as usize][(1 << N | self.quiet) % 16];
        built.get().unwrap_or_else(|| self.build(built))
    }

    #[cold]
    #[inline(never)]
    fn build(self, place: &OnceLock<Huffman>) -> &Huffman {
        place.get_or_init(|| Huffman::new(&self.weights()))
    }

    #[inline]
    fn lengths(mut symbol: usize) -> [usize; N] {
        [(); N].map(|()| {
            let length = symbol % LENGTHS;
            symbol /= LENGTHS;
            length
        })
    }

    /// The longest length in a symbol, and the symbol's odds among the symbols with that longest length.
    fn odds(self, symbol: usize) -> (usize, u64) {
        let lengths = Self::lengths(symbol);
        let longest = lengths.into_iter().max().unwrap_or(0);
        let of_axis = |(axis, length): (usize, usize)| match self.quiet >> axis & 1 {
            0 => ACTIVE_ODDS.get(longest - length).unwrap_or(&1) + u64::from(length == 0),
            _ => *QUIET_ODDS.get(length).unwrap_or(&1),
        };
        (longest, lengths.into_iter().enumerate().map(of_axis).product())
    }

    fn weights(self) -> Vec<u64> {
        let (odds, mut sums) = ((0..Self::ESCAPE).map(|symbol| self.odds(symbol)), [0; LENGTHS]);
        odds.clone().for_each(|(longest, odds)| sums[longest] += odds);
        let by_longest = LONGEST_ODDS[self.basis as usize].map(|odds| odds << 24);
        let whole: u64 = by_longest.iter().sum();
        // The floor bounds the length of a code.
        let weights = odds.map(|(longest, odds)| (by_longest[longest] * odds / sums[longest]).max(whole >> 17));
        weights.chain([whole / 32]).collect()
    }

    #[inline]
    pub fn write(self, errors: [i64; N], out: &mut BitWriter) {
        match self.code(errors) {
            code if code.len <= Code::MAX_BITS => out.put(code),
            _ => self.write_escaped(errors, out),
        }
    }

    /// [`Code::TOO_LONG`] if the errors need the escape code.
    #[inline(always)]
    pub fn code(self, errors: [i64; N]) -> Code {
        let huffman = self.huffman();
        let (mut symbol, mut payload) = (0, Code::default());
        for axis in (0..N).rev() {
            let Some(&packed) =
                usize::try_from(errors[axis].wrapping_add(MAX_ERROR)).ok().and_then(|place| PAYLOADS.get(place))
            else {
                return Code::TOO_LONG;
            };
            let len = u32::from(packed % 16);
            symbol = symbol * LENGTHS + len as usize;
            payload = Code { bits: (packed / 16).into(), len }.then(payload);
        }
        huffman.code(symbol).then(payload)
    }

    #[cold]
    fn write_escaped(self, errors: [i64; N], out: &mut BitWriter) {
        let codes = errors.map(zigzag);
        let width = bit_length(codes.iter().fold(0, |all, code| all | code));
        out.put(self.huffman().code(Self::ESCAPE));
        out.write(u64::from(width - 1), ESCAPE_WIDTH_BITS);
        for code in codes {
            if out.write_flag(code != 0) {
                out.write(code, width);
            }
        }
    }

    #[inline(always)]
    pub fn read(self, input: &mut BitReader) -> Result<[i64; N], Malformed> {
        let bits = input.peek();
        let (symbol, mut used) = self.huffman().symbol(bits);
        if symbol == Self::ESCAPE {
            input.skip(used)?;
            return Self::read_escaped(input);
        }
        let errors = Self::lengths(symbol).map(|len| {
            let signed = (bits >> used) & ((1 << len) - 1) | 1 << len;
            used += len as u32;
            let size = (signed >> 1) as i64;
            if signed & 1 == 1 { -size } else { size }
        });
        input.skip(used).map(|()| errors)
    }

    #[cold]
    fn read_escaped(input: &mut BitReader) -> Result<[i64; N], Malformed> {
        let (width, mut errors) = (1 + input.read(ESCAPE_WIDTH_BITS)? as u32, [0; N]);
        for error in &mut errors {
            if input.read_flag()? {
                *error = unzigzag(input.read(width)?);
            }
        }
        Ok(errors)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check_every_code<const N: usize>() {
        let of_length = |length: usize| [(1i64 << length) / 2, 1 - (1 << length)];
        let short = (0..ResidualCoder::<N>::ESCAPE).map(ResidualCoder::<N>::lengths);
        let short = short.flat_map(|lengths| [0, 1].map(|end| lengths.map(|length| of_length(length)[end])));
        let long =
            [4096, -4096, i64::MIN, i64::MAX].map(|error| std::array::from_fn(|axis| error / [1, 5000, 3][axis]));
        let cases: Vec<[i64; N]> = short.chain(long).collect();
        for (basis, quiet) in (0..1 << N).flat_map(|quiet| [(Basis::Baseline, quiet), (Basis::DeadReckoning, quiet)]) {
            let (coder, mut out) = (ResidualCoder::<N> { basis, quiet }, BitWriter::default());
            cases.iter().for_each(|&errors| coder.write(errors, &mut out));
            let mut input = BitReader::new(out.finish());
            cases.iter().for_each(|&errors| assert_eq!(coder.read(&mut input), Ok(errors)));
            assert!(input.at_padding());
        }
    }

    #[test]
    fn errors_of_every_length_are_read_back_in_every_code() {
        check_every_code::<2>();
        check_every_code::<3>();
    }
}
