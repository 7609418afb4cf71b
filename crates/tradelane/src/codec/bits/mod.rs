//! Bits, least significant first, and what their writer and reader have in common.

mod reader;
mod writer;

pub(crate) use reader::BitReader;
pub(crate) use writer::BitWriter;

/// What was wrong with a peer's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Malformed {
    #[error("the data ends early")]
    Truncated,
    #[error("{0} is out of range")]
    OutOfRange(&'static str),
    #[error("{0} is too large")]
    TooLarge(&'static str),
    #[error("{0} was not expected")]
    Unexpected(&'static str),
}

/// A varint's class is unary up to here and binary beyond, which bounds its length.
const UNARY_CLASSES: u32 = 10;
const ESCAPE_BITS: u32 = 6;

#[inline]
pub(crate) fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

#[inline]
pub(crate) fn unzigzag(code: u64) -> i64 {
    (code >> 1) as i64 ^ -((code & 1) as i64)
}

#[inline]
pub(super) const fn bit_length(value: u64) -> u32 {
    u64::BITS - value.leading_zeros()
}

#[inline]
fn low_bits(value: u64, count: u32) -> u64 {
    value & !u64::MAX.unbounded_shl(count)
}

/// The eight bytes at `at`, with zeros for any past the end.
#[inline]
fn load(bytes: &[u8], at: usize) -> u64 {
    let rest = bytes.get(at..).unwrap_or_default();
    match rest.first_chunk() {
        Some(chunk) => u64::from_le_bytes(*chunk),
        None => load_last(rest),
    }
}

#[cold]
fn load_last(rest: &[u8]) -> u64 {
    rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// Up to [`Code::MAX_BITS`] bits, which are written in one go. Those above `len` are zero.
#[derive(Clone, Copy, Default)]
pub(crate) struct Code {
    pub bits: u64,
    pub len: u32,
}

impl Code {
    /// The most that fits in a 64-bit store together with a partly written byte.
    pub const MAX_BITS: u32 = 56;
    /// Says that a value needs the general path. Any code longer than [`MAX_BITS`](Self::MAX_BITS) means the same.
    pub const TOO_LONG: Self = Self { bits: 0, len: u64::BITS };
    /// How many values have a short varint of order zero.
    pub const SHORT_VARINTS: u32 = 1 << (UNARY_CLASSES - 1);

    #[inline]
    pub const fn then(self, next: Self) -> Self {
        Self { bits: self.bits | next.bits << self.len, len: self.len + next.len }
    }

    #[inline]
    pub const fn flag(flag: bool) -> Self {
        Self { bits: flag as u64, len: 1 }
    }

    /// The truncated binary code for one of `count` choices. The first choices get the shorter codes.
    #[inline]
    pub fn choice(choice: usize, count: usize) -> Self {
        let (len, short_codes) = choice_codes(count);
        match choice.checked_sub(short_codes) {
            None => Self { bits: choice as u64, len },
            Some(beyond) => Self { bits: (short_codes + beyond / 2) as u64, len }.then(Self::flag(beyond % 2 == 1)),
        }
    }

    /// The first `len` bits of `bytes`.
    #[inline]
    pub fn starting(bytes: &[u8], len: u32) -> Self {
        Self { bits: low_bits(load(bytes, 0), len), len }
    }

    /// The varint of a value for which `value >> order` is below [`SHORT_VARINTS`](Self::SHORT_VARINTS).
    #[inline]
    pub const fn short_varint(value: u64, order: u32) -> Self {
        let class = bit_length(value >> order);
        let len = order + class.saturating_sub(1);
        Self { bits: 1 << class, len: class + 1 }.then(Self { bits: value & ((1 << len) - 1), len })
    }
}

/// The length of the shorter codes for one of `count` choices, and how many choices have one.
#[inline]
fn choice_codes(count: usize) -> (u32, usize) {
    (count.ilog2(), (2 << count.ilog2()) - count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_width_and_order_survives_every_alignment() {
        let values = (0..64).flat_map(|bit| [(1u64 << bit) - 1, 1 << bit]).chain([u64::MAX]);
        for (value, offset) in values.flat_map(|value| (0..9).map(move |offset| (value, offset))) {
            let mut out = BitWriter::default();
            out.write(0, offset);
            out.write(value, 64);
            (0..63).for_each(|order| out.write_varint(value, order));

            let mut input = BitReader::new(out.finish());
            input.read(offset).unwrap();
            assert_eq!(input.read(64), Ok(value));
            for order in 0..63 {
                assert_eq!(input.read_varint(order), Ok(value));
            }
            assert!(input.at_padding());
        }
    }

    #[test]
    fn every_choice_is_read_back_and_every_code_is_a_choice() {
        for count in 1..70 {
            let mut out = BitWriter::default();
            (0..count).for_each(|choice| out.put(Code::choice(choice, count)));
            let mut input = BitReader::new(out.finish());
            assert!((0..count).all(|choice| input.read_choice(count) == Ok(choice)));
            assert!((0..=u8::MAX).all(|byte| BitReader::new(&[byte]).read_choice(count).unwrap() < count));
        }
    }

    #[test]
    fn a_varint_past_64_bits_or_the_end_is_an_error() {
        assert_eq!(BitReader::new(&[0, 0xFC, 0xFF]).read_varint(0), Err(Malformed::TooLarge("a number")));
        assert_eq!(BitReader::new(&[0]).read_varint(0), Err(Malformed::Truncated));
    }
}
