//! A binary arithmetic coder. The caller gives a probability with each bit.

/// The probability of a 1, in 65,536ths.
pub(super) type Probability = u16;

/// An encoder or a decoder, so that one model serves both.
pub(super) trait Coder {
    /// An encoder writes `actual` and returns it. A decoder ignores `actual`, and returns the bit that was written.
    fn code_bit(&mut self, actual: bool, probability: Probability) -> bool;
}

/// Both ends are included.
struct Range {
    low: u32,
    high: u32,
}

impl Range {
    const WHOLE: Self = Self { low: 0, high: u32::MAX };

    /// The last value that decodes as a 1.
    #[inline]
    fn split(&self, probability: Probability) -> u32 {
        self.low + ((u64::from(self.high - self.low) * u64::from(probability)) >> 16) as u32
    }

    /// Calls `emit` with each byte that the two ends now share.
    #[inline]
    fn narrow(&mut self, split: u32, bit: bool, mut emit: impl FnMut(u8)) {
        if bit {
            self.high = split
        } else {
            self.low = split + 1
        }
        while (self.low ^ self.high) >> 24 == 0 {
            emit((self.low >> 24) as u8);
            (self.low, self.high) = (self.low << 8, self.high << 8 | 0xff);
        }
    }
}

pub(super) struct Encoder {
    range: Range,
    bytes: Vec<u8>,
}

impl Encoder {
    pub fn new() -> Self {
        Self { range: Range::WHOLE, bytes: Vec::new() }
    }

    /// One more byte is enough, as a decoder reads zeros after it.
    pub fn finish(mut self) -> Vec<u8> {
        self.bytes.push((self.range.low >> 24) as u8 + 1);
        self.bytes
    }
}

impl Coder for Encoder {
    #[inline]
    fn code_bit(&mut self, actual: bool, probability: Probability) -> bool {
        self.range.narrow(self.range.split(probability), actual, |byte| self.bytes.push(byte));
        actual
    }
}

pub(super) struct Decoder<'a> {
    range: Range,
    /// The four bytes from `position` on.
    window: u32,
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Decoder<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let window = u32::from_be_bytes(std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0)));
        Self { range: Range::WHOLE, window, bytes, position: 0 }
    }

    /// Whether the bytes end as an encoder's would after the bits decoded so far.
    pub fn is_finished(&self) -> bool {
        self.bytes.get(self.position..) == Some(&[(self.range.low >> 24) as u8 + 1])
    }
}

impl Coder for Decoder<'_> {
    #[inline]
    fn code_bit(&mut self, _: bool, probability: Probability) -> bool {
        let split = self.range.split(probability);
        let bit = self.window <= split;
        self.range.narrow(split, bit, |_| {
            self.window = self.window << 8 | u32::from(self.bytes.get(self.position + 4).copied().unwrap_or(0));
            self.position += 1;
        });
        bit
    }
}
