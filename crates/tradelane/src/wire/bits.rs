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

pub(super) fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

pub(super) fn unzigzag(code: u64) -> i64 {
    (code >> 1) as i64 ^ -((code & 1) as i64)
}

pub(super) fn bit_length(value: u64) -> u32 {
    u64::BITS - value.leading_zeros()
}

fn low_bits(value: u64, count: u32) -> u64 {
    value & !u64::MAX.unbounded_shl(count)
}

/// The eight bytes at `at`, with zeros for any past the end.
#[inline]
fn load(bytes: &[u8], at: usize) -> u64 {
    let rest = bytes.get(at..).unwrap_or_default();
    match rest.first_chunk() {
        Some(chunk) => u64::from_le_bytes(*chunk),
        None => rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

#[derive(Default)]
pub(crate) struct BitWriter {
    bytes: Vec<u8>,
    /// The bits after `bytes`; always fewer than 64.
    pending: u64,
    pending_bits: u32,
}

impl BitWriter {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.pending = 0;
        self.pending_bits = 0;
    }

    pub fn len_bits(&self) -> usize {
        self.bytes.len() * 8 + self.pending_bits as usize
    }

    /// Writes the low `count` bits of `value`.
    #[inline]
    pub fn write(&mut self, value: u64, count: u32) {
        let value = low_bits(value, count);
        self.pending |= value << self.pending_bits;
        let total = self.pending_bits + count;
        if total >= 64 {
            self.bytes.extend_from_slice(&self.pending.to_le_bytes());
            self.pending = value.unbounded_shr(64 - self.pending_bits);
        }
        self.pending_bits = total % 64;
    }

    /// Returns `flag`, so that a condition can be written and acted on at once.
    #[inline]
    pub fn write_flag(&mut self, flag: bool) -> bool {
        self.write(flag.into(), 1);
        flag
    }

    /// Writes a code of `order + 1` bits for a value below `2^order`, and two more per doubling.
    #[inline]
    pub fn write_varint(&mut self, value: u64, order: u32) {
        let class = bit_length(value >> order);
        if class < UNARY_CLASSES {
            self.write(1 << class, class + 1);
        } else {
            let escape = u64::from(class - UNARY_CLASSES) << UNARY_CLASSES;
            self.write(escape, UNARY_CLASSES + ESCAPE_BITS);
        }
        self.write(value, order + class.saturating_sub(1));
    }

    /// Appends the first `count` bits of `bytes`.
    #[inline]
    pub fn append(&mut self, bytes: &[u8], count: usize) {
        for done in (0..count).step_by(64) {
            self.write(load(bytes, done / 8), (count - done).min(64) as u32);
        }
    }

    pub fn write_bytes(&mut self, bytes: &[u8]) {
        self.append(bytes, bytes.len() * 8);
    }

    /// Pads with zeros to a whole byte. Writing may go on afterwards.
    pub fn finish(&mut self) -> &[u8] {
        let end = self.len_bits().div_ceil(8);
        self.bytes.extend_from_slice(&self.pending.to_le_bytes());
        self.bytes.truncate(end);
        self.pending = 0;
        self.pending_bits = 0;
        &self.bytes
    }

    /// Everything up to the last [`finish`](Self::finish).
    pub fn finished(&self) -> &[u8] {
        &self.bytes
    }
}

pub(crate) struct BitReader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> BitReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    pub fn position_bits(&self) -> usize {
        self.position
    }

    pub fn remaining_bits(&self) -> usize {
        self.bytes.len() * 8 - self.position
    }

    /// Whether only the zeros that fill the last byte are left.
    pub fn at_padding(&self) -> bool {
        self.remaining_bits() < 8 && self.peek() == 0
    }

    /// At least the next 57 bits.
    #[inline]
    fn peek(&self) -> u64 {
        load(self.bytes, self.position / 8) >> (self.position % 8)
    }

    #[inline]
    pub fn read(&mut self, count: u32) -> Result<u64, Malformed> {
        if count as usize > self.remaining_bits() {
            return Err(Malformed::Truncated);
        }
        let mut value = self.peek();
        if count > 57 {
            let ninth = load(self.bytes, self.position / 8 + 8);
            value |= ninth.unbounded_shl(64 - (self.position % 8) as u32);
        }
        self.position += count as usize;
        Ok(low_bits(value, count))
    }

    #[inline]
    pub fn read_flag(&mut self) -> Result<bool, Malformed> {
        Ok(self.read(1)? == 1)
    }

    #[inline]
    pub fn read_varint(&mut self, order: u32) -> Result<u64, Malformed> {
        let mut class = self.peek().trailing_zeros();
        if class < UNARY_CLASSES {
            self.read(class + 1)?;
        } else {
            class = UNARY_CLASSES + (self.read(UNARY_CLASSES + ESCAPE_BITS)? >> UNARY_CLASSES) as u32;
        }
        if class + order > 64 {
            return Err(Malformed::TooLarge("a number"));
        }
        let count = order + class.saturating_sub(1);
        Ok(self.read(count)? | u64::from(class > 0) << count)
    }

    /// Reads a varint that must be less than `limit`; `what` names it in the error.
    pub fn read_below(&mut self, limit: usize, order: u32, what: &'static str) -> Result<usize, Malformed> {
        let value = self.read_varint(order)?;
        if value < limit as u64 { Ok(value as usize) } else { Err(Malformed::OutOfRange(what)) }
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
    fn a_varint_past_64_bits_or_the_end_is_an_error() {
        assert_eq!(BitReader::new(&[0, 0xFC, 0xFF]).read_varint(0), Err(Malformed::TooLarge("a number")));
        assert_eq!(BitReader::new(&[0]).read_varint(0), Err(Malformed::Truncated));
    }
}
