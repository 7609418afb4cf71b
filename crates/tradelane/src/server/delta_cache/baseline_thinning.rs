//! Keeping clients on the same baselines when that saves much work.
//!
//! Clients whose acks take different times have different baselines, and each baseline costs one more encoding. While
//! that is most of a server's work, only every few rounds is a *keyframe*, whose versions become baselines.
//! Records are then a little longer, and many more are shared.

const ROUNDS_PER_KEYFRAME: u64 = 4;
/// An entity that keeps missing the keyframes takes any baseline after this many rounds.
pub(crate) const MAX_ROUNDS_WITHOUT_BASELINE: usize = 2 * ROUNDS_PER_KEYFRAME as usize + 1;
/// Fewer encodings than this in a round are not worth any bytes.
const MANY_ENCODINGS: usize = 1024;
/// Thinning hides whether it is still needed, so it lasts for this many rounds, and the need is then measured again.
const THINNED_ROUNDS: u64 = 256;

#[derive(Default)]
pub(crate) struct BaselineThinning {
    round: u64,
    thinned_until: u64,
    /// Entities that changed in the last round.
    changed: usize,
    has_mixed_baselines: bool,
}

impl BaselineThinning {
    /// `encoded` is the number of deltas with a baseline that the last round encoded.
    pub fn start_round(&mut self, encoded: usize, changed: usize) {
        let last_changed = std::mem::replace(&mut self.changed, changed);
        self.round += 1;
        self.has_mixed_baselines = encoded > last_changed + last_changed / 4;
        if encoded >= MANY_ENCODINGS && encoded > 2 * last_changed {
            self.thinned_until = self.round + THINNED_ROUNDS;
        }
    }

    pub fn is_keyframe(&self) -> bool {
        self.round >= self.thinned_until || self.round.is_multiple_of(ROUNDS_PER_KEYFRAME)
    }

    /// Whether an entity's watchers are likely to have different baselines.
    pub fn has_mixed_baselines(&self) -> bool {
        self.has_mixed_baselines
    }
}
