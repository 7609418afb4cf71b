//! Adaptive probabilities, learned as a chunk is coded. The arithmetic is all integer, so every platform agrees.

use super::range::{Coder, Probability};

const CERTAIN: i32 = 1 << 16;
/// Log-odds are in 4,096ths, and are looked up in steps of a 32nd, as far as ±8.
pub(super) const UNIT: i32 = 1 << 12;
const STEP: i32 = UNIT / 32;
const STEPS: usize = 512;
/// A weight's initial and greatest evidence, as sums of `p (1 − p)`. More evidence means a lower learning rate.
const FIRST_EVIDENCE: i32 = 3 * CERTAIN;
const MOST_EVIDENCE: i32 = 64 * CERTAIN;

/// The logistic function, from a step of log-odds to a probability.
const LOGISTIC: [Probability; STEPS] = {
    // e^(−1/32), and the odds against at the middle of the first step above zero, both over 2^32.
    const RATIO: u64 = 4_162_825_044;
    let (mut table, mut against, mut step) = ([0; STEPS], 4_228_380_000u64, 0);
    while step < STEPS / 2 {
        let probability = ((1 << 48) / ((1 << 32) + against)) as Probability;
        (table[STEPS / 2 + step], table[STEPS / 2 - 1 - step]) = (probability, probability.wrapping_neg());
        (against, step) = ((against * RATIO) >> 32, step + 1);
    }
    table
};

/// A running estimate of the probability that a bit is 1.
#[derive(Clone, Copy)]
pub(super) struct AdaptiveBit {
    /// In 2^24ths.
    estimate: i32,
    count: i32,
}

impl AdaptiveBit {
    /// Starts at `percent`, weighted as if `count` bits had been seen.
    pub const fn new(percent: i32, count: i32) -> Self {
        Self { estimate: (percent << 24) / 100, count }
    }

    /// Codes one bit and updates the estimate, which forgets bits that are more than about `memory` back.
    #[inline]
    pub fn code(&mut self, coder: &mut impl Coder, actual: bool, memory: i32) -> bool {
        let bit = coder.code_bit(actual, (self.estimate >> 8).clamp(4, CERTAIN - 4) as Probability);
        let error = (i32::from(bit) << 24) - self.estimate;
        self.count = memory.min(self.count + 1);
        self.estimate += error >> self.count.ilog2();
        bit
    }
}

/// What one context adds to the log-odds of a 1.
#[derive(Clone, Copy, Default)]
pub(super) struct Weight {
    value: i32,
    evidence: i32,
}

/// Logistic context mixing: codes one bit at the log-odds that `prior` and the chosen weights add up to, and then moves
/// each of those weights towards the bit.
#[inline]
pub(super) fn code_mixed<const N: usize>(
    coder: &mut impl Coder,
    actual: bool,
    prior: i32,
    weights: &mut [Weight],
    chosen: [usize; N],
) -> bool {
    let sum = chosen.iter().fold(prior, |sum, &index| sum + weights[index].value);
    let probability = LOGISTIC[(sum.div_euclid(STEP) + STEPS as i32 / 2).clamp(0, STEPS as i32 - 1) as usize];
    let bit = coder.code_bit(actual, probability);
    let (error, probability) = (i32::from(bit) * CERTAIN - i32::from(probability), i32::from(probability));
    let evidence = (probability * (CERTAIN - probability)) >> 16;
    for index in chosen {
        let weight = &mut weights[index];
        weight.evidence = MOST_EVIDENCE.min(weight.evidence + evidence);
        weight.value += error * UNIT / (weight.evidence + FIRST_EVIDENCE);
    }
    bit
}
