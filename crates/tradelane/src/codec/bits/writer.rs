//! Writing bits.

use super::{Code, ESCAPE_BITS, UNARY_CLASSES, bit_length, low_bits};

/// A writer's position.
#[derive(Clone, Copy, Default)]
struct Cursor {
    bits: usize,
    /// The bits of the partly written last byte, if there is one.
    last_byte: u64,
}

impl Cursor {
    /// Advances past `code`. Returns the byte offset to store at, and the eight bytes to store.
    #[inline(always)]
    fn advance(&mut self, code: Code) -> (usize, [u8; 8]) {
        debug_assert!(code.len <= Code::MAX_BITS && code.bits >> code.len == 0);
        let (at, offset) = (self.bits / 8, self.bits as u32 % 8);
        let word = self.last_byte | code.bits << offset;
        *self = Self { bits: self.bits + code.len as usize, last_byte: word >> ((offset + code.len) & Code::MAX_BITS) };
        (at, word.to_le_bytes())
    }
}

#[derive(Default)]
pub(crate) struct BitWriter {
    /// Longer than what is written, so that every write is one store of a whole word.
    bytes: Vec<u8>,
    end: Cursor,
}

/// Writes many codes up to a size limit, with its state in registers. Dropping it updates the writer's position.
pub(crate) struct Burst<'a> {
    /// The writer's buffer, cut off at the limit.
    bytes: &'a mut [u8],
    /// The index of the partly written byte, whose bits are in `last_byte`.
    at: usize,
    last_byte: Code,
    writer_end: &'a mut Cursor,
}

impl Burst<'_> {
    /// Returns `None`, with nothing written, within eight bytes of the limit.
    #[inline(always)]
    pub fn put(&mut self, code: Code) -> Option<()> {
        let Code { bits, len } = self.last_byte.then(code);
        *self.bytes.get_mut(self.at..self.at + 8)?.as_mut_array()? = bits.to_le_bytes();
        self.at += len as usize / 8;
        self.last_byte = Code { bits: bits >> (len & Code::MAX_BITS), len: len % 8 };
        Some(())
    }
}

impl Drop for Burst<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        *self.writer_end = Cursor { bits: self.at * 8 + self.last_byte.len as usize, last_byte: self.last_byte.bits };
    }
}

impl BitWriter {
    pub fn clear(&mut self) {
        self.end = Cursor::default();
    }

    #[inline]
    pub fn len_bits(&self) -> usize {
        self.end.bits
    }

    #[inline]
    pub fn put(&mut self, code: Code) {
        let (at, word) = self.end.advance(code);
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
        let (at, last_byte) = (self.end.bits / 8, Code { bits: self.end.last_byte, len: self.end.bits as u32 % 8 });
        Burst { bytes: &mut self.bytes[..until_bits / 8], at, last_byte, writer_end: &mut self.end }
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
        self.put(Code::flag(flag));
        flag
    }

    /// Writes a code of `order + 1` bits for a value below `2^order`, and two more per doubling.
    #[inline]
    pub fn write_varint(&mut self, value: u64, order: u32) {
        if value >> order < u64::from(Code::SHORT_VARINTS) && order <= 32 {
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

    /// Appends the first `count` bits of `bytes`.
    #[inline]
    pub fn append(&mut self, mut bytes: &[u8], mut count: usize) {
        while count > Code::MAX_BITS as usize {
            self.put(Code::starting(bytes, Code::MAX_BITS));
            (bytes, count) = (&bytes[Code::MAX_BITS as usize / 8..], count - Code::MAX_BITS as usize);
        }
        self.put(Code::starting(bytes, count as u32));
    }

    pub fn write_bytes(&mut self, bytes: &[u8]) {
        self.append(bytes, bytes.len() * 8);
    }

    /// Pads with zeros to a whole byte. Writing may go on afterwards.
    #[inline]
    pub fn finish(&mut self) -> &[u8] {
        self.end = Cursor { bits: self.end.bits.next_multiple_of(8), last_byte: 0 };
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
