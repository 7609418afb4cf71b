//! Odds that are learned as a chunk is coded. All of it is integers, so every platform learns the same.

use super::range::{Chance, Coder};

const CERTAIN: i32 = 1 << 16;
/// Log-odds are in 4,096ths, and are looked up in steps of a 32nd, as far as ±8.
pub(super) const UNIT: i32 = 1 << 12;
const STEP: i32 = UNIT / 32;
const STEPS: usize = 512;
/// What a weight counts as having learned at first, and at most, in sums of `p (1 − p)`.
const FIRST_EVIDENCE: i32 = 3 * CERTAIN;
const MOST_EVIDENCE: i32 = 64 * CERTAIN;

/// The logistic function.
const CHANCES: [Chance; STEPS] = {
    // e^(−1/32), and the odds against at the middle of the first step above zero, both over 2^32.
    const RATIO: u64 = 4_162_825_044;
    let (mut chances, mut against, mut step) = ([0; STEPS], 4_228_380_000u64, 0);
    while step < STEPS / 2 {
        let chance = ((1 << 48) / ((1 << 32) + against)) as Chance;
        (chances[STEPS / 2 + step], chances[STEPS / 2 - 1 - step]) = (chance, chance.wrapping_neg());
        (against, step) = ((against * RATIO) >> 32, step + 1);
    }
    chances
};

/// How often the answer has been yes.
#[derive(Clone, Copy)]
pub(super) struct Tally {
    /// In 2^24ths.
    share: i32,
    count: i32,
}

impl Tally {
    /// As if it had `count` answers behind it.
    pub const fn new(percent: i32, count: i32) -> Self {
        Self { share: (percent << 24) / 100, count }
    }

    /// It forgets answers that are more than about `memory` back.
    #[inline]
    pub fn ask(&mut self, coder: &mut impl Coder, truth: bool, memory: i32) -> bool {
        let is_yes = coder.answer(truth, (self.share >> 8).clamp(4, CERTAIN - 4) as Chance);
        let error = (i32::from(is_yes) << 24) - self.share;
        self.count = memory.min(self.count + 1);
        self.share += error >> self.count.ilog2();
        is_yes
    }
}

/// What one circumstance adds to the log-odds of a yes.
#[derive(Clone, Copy, Default)]
pub(super) struct Weight {
    value: i32,
    evidence: i32,
}

/// Asks a question at the odds that the chosen weights add up to, and moves each towards the answer.
#[inline]
pub(super) fn ask<const N: usize>(
    coder: &mut impl Coder,
    truth: bool,
    prior: i32,
    weights: &mut [Weight],
    chosen: [usize; N],
) -> bool {
    let sum = chosen.iter().fold(prior, |sum, &place| sum + weights[place].value);
    let chance = CHANCES[(sum.div_euclid(STEP) + STEPS as i32 / 2).clamp(0, STEPS as i32 - 1) as usize];
    let is_yes = coder.answer(truth, chance);
    let (error, chance) = (i32::from(is_yes) * CERTAIN - i32::from(chance), i32::from(chance));
    let evidence = (chance * (CERTAIN - chance)) >> 16;
    for place in chosen {
        let weight = &mut weights[place];
        weight.evidence = MOST_EVIDENCE.min(weight.evidence + evidence);
        weight.value += error * UNIT / (weight.evidence + FIRST_EVIDENCE);
    }
    is_yes
}
