//! Telling tail drop from random loss, by where in a round the lost packets are.
//!
//! A round leaves as one burst. A policer or a full queue drops the end of it, whoever else overloads the link. Random loss
//! takes a round's first packet as often as any other.

use crate::base::Time;

/// The number of rounds that are judged together.
const BLOCK_ROUNDS: f64 = 128.0;
/// First packets must be spared by this many standard deviations.
const SIGNIFICANCE: f64 = 4.0;

#[derive(Default)]
pub(super) struct TailDropDetector {
    last_sent_at: Time,
    rounds: f64,
    first_packets_lost: f64,
    packets: f64,
    lost: f64,
}

impl TailDropDetector {
    /// Call this for each packet, in the order sent. After a block of rounds that shows tail drop, returns the loss of their first
    /// packets, which is the most that can be random.
    pub fn add(&mut self, sent_at: Time, is_lost: bool) -> Option<f64> {
        let is_first = std::mem::replace(&mut self.last_sent_at, sent_at) != sent_at;
        (self.packets, self.lost) = (self.packets + 1.0, self.lost + f64::from(is_lost));
        self.rounds += f64::from(is_first);
        self.first_packets_lost += f64::from(is_first && is_lost);
        if self.rounds < BLOCK_ROUNDS {
            return None;
        }
        let block = std::mem::replace(self, Self { last_sent_at: sent_at, ..Self::default() });
        let loss = block.lost / block.packets;
        let (expected, variance) = (BLOCK_ROUNDS * loss, BLOCK_ROUNDS * loss * (1.0 - loss) + 1.0);
        (expected - block.first_packets_lost > SIGNIFICANCE * variance.sqrt())
            .then_some(block.first_packets_lost / BLOCK_ROUNDS)
    }
}
