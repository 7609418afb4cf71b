//! A binary arithmetic coder. Each answer has odds of its own.

/// The chance of a yes, in 65,536ths.
pub(super) type Chance = u16;

/// One side of a conversation, so that one model serves both.
pub(super) trait Coder {
    /// An encoder writes `truth` and returns it. A decoder passes it over, and returns what was written.
    fn answer(&mut self, truth: bool, chance: Chance) -> bool;
}

/// Both ends are included.
struct Range {
    low: u32,
    high: u32,
}

impl Range {
    const WHOLE: Self = Self { low: 0, high: u32::MAX };

    /// The last value that means yes.
    #[inline]
    fn split(&self, chance: Chance) -> u32 {
        self.low + ((u64::from(self.high - self.low) * u64::from(chance)) >> 16) as u32
    }

    /// Calls `settled` with each byte that the two ends now share.
    #[inline]
    fn narrow(&mut self, split: u32, is_yes: bool, mut settled: impl FnMut(u8)) {
        if is_yes {
            self.high = split
        } else {
            self.low = split + 1
        }
        while (self.low ^ self.high) >> 24 == 0 {
            settled((self.low >> 24) as u8);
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
    fn answer(&mut self, truth: bool, chance: Chance) -> bool {
        self.range.narrow(self.range.split(chance), truth, |byte| self.bytes.push(byte));
        truth
    }
}

pub(super) struct Decoder<'a> {
    range: Range,
    /// The four bytes from `settled` on.
    window: u32,
    bytes: &'a [u8],
    settled: usize,
}

impl<'a> Decoder<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let window = u32::from_be_bytes(std::array::from_fn(|place| bytes.get(place).copied().unwrap_or(0)));
        Self { range: Range::WHOLE, window, bytes, settled: 0 }
    }

    /// Whether the bytes end as an encoder's would after these answers.
    pub fn is_finished(&self) -> bool {
        self.bytes.get(self.settled..) == Some(&[(self.range.low >> 24) as u8 + 1])
    }
}

impl Coder for Decoder<'_> {
    #[inline]
    fn answer(&mut self, _: bool, chance: Chance) -> bool {
        let split = self.range.split(chance);
        let is_yes = self.window <= split;
        self.range.narrow(split, is_yes, |_| {
            self.window = self.window << 8 | u32::from(self.bytes.get(self.settled + 4).copied().unwrap_or(0));
            self.settled += 1;
        });
        is_yes
    }
}
