//! The queueing delay that a sender aims for.
//!
//! The slower a flow is, the higher it aims, as in Swift (Kumar et al., 2020). Flows that see one queue therefore settle at one
//! rate, and a flow that overestimates the queue slows down but never stops.

use super::delay::{DelayEstimator, MOST_ORDERLY_NOISE_S, NOISE_PER_JITTER, OWN_SWING_S};
use super::{INITIAL_RATE, SLOW_RATE};

/// The *unit* is the target at the initial rate. It is this many rounds, since a round goes out as one burst, within
/// the bounds `UNIT_S`. Both sides see the queues of both directions, so a side that aimed lower than the other would
/// starve.
const UNIT_ROUNDS: f64 = 1.65;
const UNIT_S: [f64; 2] = [0.055, 0.075];
/// The target falls by this share of the unit with each doubling of the rate, from `MOST_SHARE` down to `LEAST_SHARE`.
const FALL_PER_DOUBLING: f64 = 0.135;
const LEAST_SHARE: f64 = 0.2;
const MOST_SHARE: f64 = 1.2;
/// Reordering adds its noise to the target. It also makes flows disagree about the queue, so that addition falls with the rate
/// twice as steeply, down to this share.
const LEAST_NOISE_SHARE: f64 = 0.6;
/// However slow it is, a flow keeps this many bytes queued. This is FAST TCP's α.
const LEAST_QUEUED_BYTES: f64 = 700.0;

/// A link whose capacity swings gets a *reserve* of extra queue to keep it busy, up to this.
const MOST_RESERVE_S: f64 = 0.05;
/// A flow of this rate gets half of its reserve, because on a slow link the swings are those of single packets.
const HALF_RESERVE_RATE: f64 = 500_000.0;
const RESERVE_PER_SWING: f64 = 4.0;
/// On a link that is fast enough for a reserve, a flow's own packets cause up to this much jitter.
const OWN_FAST_JITTER_S: f64 = 0.004;

/// On a slow link that loses packets, the target is lower by twice the loss, down to this share.
const LEAST_LOSSY_SHARE: f64 = 0.55;

/// Below this share of what the game's states need, each of the first two halvings of the rate adds to the target:
/// `SQUEEZED_S_PER_HALVING`, and the noise of any reordering.
const SQUEEZED_SHARE: f64 = 0.9;
const SQUEEZED_S_PER_HALVING: f64 = 0.075;

/// What the target depends on.
pub(super) struct Target<'a> {
    pub delay: &'a DelayEstimator,
    pub rate: f64,
    /// What the sender has lately needed besides bulk.
    pub needed_rate: f64,
    /// The time between rounds.
    pub spacing_s: f64,
    pub random_loss: f64,
}

impl Target<'_> {
    /// What this flow aims for.
    pub fn own_s(&self) -> f64 {
        let share = (1.0 - FALL_PER_DOUBLING * (self.rate / INITIAL_RATE).log2()).max(LEAST_SHARE);
        // A fast flow never aims higher than a slow one beside it, which it would starve.
        let by_rate_s = (self.unit_s() * share + self.reserve_s()).min(self.unit_s() * MOST_SHARE);
        let noise_share = (share * 2.0 - LEAST_NOISE_SHARE).max(LEAST_NOISE_SHARE);
        let steady_s = by_rate_s.max(LEAST_QUEUED_BYTES / self.rate) + self.delay.reordering_noise_s() * noise_share;
        steady_s * self.lossy_share() + self.squeezed_s()
    }

    /// The highest target that another Tradelane flow would usually have on this link.
    pub fn highest_s(&self) -> f64 {
        self.unit_s() * MOST_SHARE + self.delay.reordering_noise_s()
    }

    fn unit_s(&self) -> f64 {
        (self.spacing_s * UNIT_ROUNDS).clamp(UNIT_S[0], UNIT_S[1])
    }

    fn reserve_s(&self) -> f64 {
        let noise_s = ((self.delay.jitter_s() - OWN_FAST_JITTER_S) * NOISE_PER_JITTER).clamp(0.0, MOST_ORDERLY_NOISE_S);
        let variation_s = (self.delay.swing_s() - OWN_SWING_S).max(noise_s);
        (variation_s * RESERVE_PER_SWING).min(MOST_RESERVE_S) * self.rate / (self.rate + HALF_RESERVE_RATE)
    }

    /// The ack after lost packets releases a burst, which by itself is a long queue on a slow link.
    fn lossy_share(&self) -> f64 {
        let is_bursty = self.rate < SLOW_RATE && self.delay.is_orderly();
        if is_bursty { (1.0 - self.random_loss * 2.0).max(LEAST_LOSSY_SHARE) } else { 1.0 }
    }

    /// The extra target of a flow whose states do not fit its rate. Bulk backs off for any queue, but states only for a
    /// long queue, or for one that a probe has shown to be their own.
    fn squeezed_s(&self) -> f64 {
        let shortfall = self.needed_rate * SQUEEZED_SHARE / self.rate;
        let per_halving_s = SQUEEZED_S_PER_HALVING + self.delay.reordering_noise_s();
        if shortfall > 1.0 { shortfall.log2().min(2.0) * per_halving_s } else { 0.0 }
    }
}
