//! Reading bits.

use super::{ESCAPE_BITS, Malformed, UNARY_CLASSES, choice_codes, load, low_bits};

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

    /// At least the next 57 bits, without consuming them. Bits past the end are zero.
    #[inline]
    pub(in crate::codec) fn peek(&self) -> u64 {
        load(self.bytes, self.position / 8) >> (self.position % 8)
    }

    #[inline]
    pub(in crate::codec) fn skip(&mut self, count: u32) -> Result<(), Malformed> {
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

    pub fn read_bytes(&mut self, count: usize, into: &mut impl Extend<u8>) -> Result<(), Malformed> {
        const AT_ONCE: usize = 4;
        for len in (0..count).step_by(AT_ONCE).map(|done| AT_ONCE.min(count - done)) {
            into.extend(self.read(8 * len as u32)?.to_le_bytes().into_iter().take(len));
        }
        Ok(())
    }
}
