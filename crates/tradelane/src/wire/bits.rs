//! Reading and writing bits, least significant first.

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
pub(super) fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

#[inline]
pub(super) fn unzigzag(code: u64) -> i64 {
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
    /// What fits in a word beside the rest of a byte.
    pub const MAX_BITS: u32 = 56;
    /// How many values have a short varint of order zero.
    pub const SHORT_VARINTS: u32 = 1 << (UNARY_CLASSES - 1);

    #[inline]
    pub const fn then(self, next: Self) -> Self {
        Self { bits: self.bits | next.bits << self.len, len: self.len + next.len }
    }

    /// The first bits of `bytes`.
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

/// Where a writer is.
#[derive(Clone, Copy, Default)]
struct End {
    bits: usize,
    /// What is written of the last byte, unless that is whole.
    last_byte: u64,
}

impl End {
    /// Moves past `code`. Returns the word to store, and its first byte.
    #[inline(always)]
    fn pass(&mut self, code: Code) -> (usize, [u8; 8]) {
        debug_assert!(code.len <= Code::MAX_BITS && code.bits >> code.len == 0);
        let (at, offset) = (self.bits / 8, self.bits as u32 % 8);
        let word = self.last_byte | code.bits << offset;
        *self = Self { bits: self.bits + code.len as usize, last_byte: word >> ((offset + code.len) & Code::MAX_BITS) };
        (at, word.to_le_bytes())
    }
}

#[derive(Default)]
pub(crate) struct BitWriter {
    /// Runs on past what is written, so that every write is one store of a whole word.
    bytes: Vec<u8>,
    end: End,
}

/// Writes many codes up to a limit, with no more than a few registers.
pub(crate) struct Burst<'a> {
    /// Up to the limit.
    bytes: &'a mut [u8],
    end: End,
    writers_end: &'a mut End,
}

impl Burst<'_> {
    /// `None`, with nothing written, near the limit.
    #[inline(always)]
    pub fn put(&mut self, code: Code) -> Option<()> {
        let place = self.bytes.get_mut(self.end.bits / 8..self.end.bits / 8 + 8)?;
        place.copy_from_slice(&self.end.pass(code).1);
        Some(())
    }

    /// Likewise, both or neither.
    #[inline(always)]
    pub fn put_both(&mut self, first: Code, second: Code) -> Option<()> {
        self.bytes.get(self.end.bits / 8 + 16)?;
        self.put(first).and(self.put(second))
    }
}

impl Drop for Burst<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        *self.writers_end = self.end;
    }
}

impl BitWriter {
    pub fn clear(&mut self) {
        self.end = End::default();
    }

    #[inline]
    pub fn len_bits(&self) -> usize {
        self.end.bits
    }

    #[inline]
    pub fn put(&mut self, code: Code) {
        let (at, word) = self.end.pass(code);
        match self.bytes.get_mut(at..at + 8) {
            Some(place) => place.copy_from_slice(&word),
            None => self.grow_for(at, word),
        }
    }

    #[cold]
    fn grow_for(&mut self, at: usize, word: [u8; 8]) {
        self.bytes.resize((at * 2).max(64), 0);
        self.bytes[at..at + 8].copy_from_slice(&word);
    }

    #[inline]
    pub fn burst(&mut self, until_bits: usize) -> Burst<'_> {
        if self.bytes.len() < until_bits / 8 {
            self.bytes.resize(until_bits / 8, 0);
        }
        Burst { bytes: &mut self.bytes[..until_bits / 8], end: self.end, writers_end: &mut self.end }
    }

    /// Writes the low `count` bits of `value`.
    #[inline]
    pub fn write(&mut self, value: u64, count: u32) {
        if count <= Code::MAX_BITS {
            self.put(Code { bits: low_bits(value, count), len: count });
        } else {
            self.write_long(value, count);
        }
    }

    fn write_long(&mut self, value: u64, count: u32) {
        self.put(Code { bits: low_bits(value, 32), len: 32 });
        self.put(Code { bits: low_bits(value >> 32, count - 32), len: count - 32 });
    }

    /// Returns `flag`, so that a condition can be written and acted on at once.
    #[inline]
    pub fn write_flag(&mut self, flag: bool) -> bool {
        self.put(Code { bits: flag.into(), len: 1 });
        flag
    }

    /// Writes a code of `order + 1` bits for a value below `2^order`, and two more per doubling.
    #[inline]
    pub fn write_varint(&mut self, value: u64, order: u32) {
        if value >> order < Code::SHORT_VARINTS.into() && order <= 32 {
            self.put(Code::short_varint(value, order));
        } else {
            self.write_long_varint(value, order);
        }
    }

    fn write_long_varint(&mut self, value: u64, order: u32) {
        let class = bit_length(value >> order);
        if class < UNARY_CLASSES {
            self.write(1 << class, class + 1);
        } else {
            let escape = u64::from(class - UNARY_CLASSES) << UNARY_CLASSES;
            self.write(escape, UNARY_CLASSES + ESCAPE_BITS);
        }
        self.write(value, order + class.saturating_sub(1));
    }

    /// Writes one of `count` choices in as few bits as may be. The first ones get the shorter codes.
    #[inline(always)]
    pub fn write_choice(&mut self, choice: usize, count: usize) {
        let (len, short_codes) = choice_codes(count);
        match choice.checked_sub(short_codes) {
            None => self.write(choice as u64, len),
            Some(beyond) => self.write((short_codes + beyond / 2) as u64 | (beyond as u64 % 2) << len, len + 1),
        }
    }

    /// Appends the first `count` bits of `bytes`.
    pub fn append(&mut self, bytes: &[u8], count: usize) {
        for done in (0..count).step_by(Code::MAX_BITS as usize) {
            self.put(Code::starting(&bytes[done / 8..], (count - done).min(Code::MAX_BITS as usize) as u32));
        }
    }

    pub fn write_bytes(&mut self, bytes: &[u8]) {
        self.append(bytes, bytes.len() * 8);
    }

    /// Pads with zeros to a whole byte. Writing may go on afterwards.
    #[inline]
    pub fn finish(&mut self) -> &[u8] {
        self.end = End { bits: self.end.bits.next_multiple_of(8), last_byte: 0 };
        self.finished()
    }

    /// The whole bytes that are written.
    #[inline]
    pub fn finished(&self) -> &[u8] {
        &self.bytes[..self.end.bits / 8]
    }

    /// What is written from byte `at` on, followed by bytes that mean nothing.
    #[inline]
    pub fn bytes_from(&self, at: usize) -> &[u8] {
        &self.bytes[at..]
    }
}

/// The length of the shorter codes for one of `count` choices, and how many choices have one.
#[inline]
fn choice_codes(count: usize) -> (u32, usize) {
    (count.ilog2(), (2 << count.ilog2()) - count)
}

pub(crate) struct BitReader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> BitReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    #[inline]
    pub fn position_bits(&self) -> usize {
        self.position
    }

    #[inline]
    pub fn remaining_bits(&self) -> usize {
        self.bytes.len() * 8 - self.position
    }

    /// Whether only the zeros that fill the last byte are left.
    #[inline]
    pub fn at_padding(&self) -> bool {
        self.remaining_bits() < 8 && self.peek() == 0
    }

    /// At least the next 57 bits.
    #[inline]
    pub(super) fn peek(&self) -> u64 {
        load(self.bytes, self.position / 8) >> (self.position % 8)
    }

    #[inline]
    pub(super) fn skip(&mut self, count: u32) -> Result<(), Malformed> {
        if count as usize > self.remaining_bits() {
            return Err(Malformed::Truncated);
        }
        self.position += count as usize;
        Ok(())
    }

    #[inline]
    pub fn read(&mut self, count: u32) -> Result<u64, Malformed> {
        let mut value = self.peek();
        if count > 57 {
            let ninth = load(self.bytes, self.position / 8 + 8);
            value |= ninth.unbounded_shl(64 - (self.position % 8) as u32);
        }
        self.skip(count)?;
        Ok(low_bits(value, count))
    }

    #[inline]
    pub fn read_flag(&mut self) -> Result<bool, Malformed> {
        Ok(self.read(1)? == 1)
    }

    #[inline(always)]
    pub fn read_varint(&mut self, order: u32) -> Result<u64, Malformed> {
        let mut class = self.peek().trailing_zeros();
        if class < UNARY_CLASSES {
            self.skip(class + 1)?;
        } else {
            std::hint::cold_path();
            class = UNARY_CLASSES + (self.read(UNARY_CLASSES + ESCAPE_BITS)? >> UNARY_CLASSES) as u32;
        }
        if class + order > 64 {
            return Err(Malformed::TooLarge("a number"));
        }
        let count = order + class.saturating_sub(1);
        Ok(self.read(count)? | u64::from(class > 0) << count)
    }

    /// Reads a varint that must be less than `limit`; `what` names it in the error.
    #[inline]
    pub fn read_below(&mut self, limit: usize, order: u32, what: &'static str) -> Result<usize, Malformed> {
        let value = self.read_varint(order)?;
        if value < limit as u64 { Ok(value as usize) } else { Err(Malformed::OutOfRange(what)) }
    }

    #[inline]
    pub fn read_choice(&mut self, count: usize) -> Result<usize, Malformed> {
        let (len, short_codes) = choice_codes(count);
        let choice = self.read(len)? as usize;
        Ok(if choice < short_codes { choice } else { choice * 2 - short_codes + self.read(1)? as usize })
    }

    pub fn read_bytes(&mut self, count: usize) -> Result<Vec<u8>, Malformed> {
        (0..count).map(|_| self.read(8).map(|byte| byte as u8)).collect()
    }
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
            (0..count).for_each(|choice| out.write_choice(choice, count));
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
