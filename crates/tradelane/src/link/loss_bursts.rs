//! How much likelier a packet is to be lost right after another was.

/// The number of losses that the estimate is averaged over.
const MEMORY: f32 = 256.0;

#[derive(Default)]
pub(super) struct LossBursts {
    was_lost: bool,
    /// Decaying counts of the packets that followed a loss, and of those among them that were lost too.
    after_loss: f32,
    lost_again: f32,
}

/// A link's loss in one direction.
#[derive(Clone, Copy)]
pub(crate) struct Loss {
    pub share: f32,
    /// A lower bound on the chance of a loss right after a loss.
    pub again: f32,
}

impl LossBursts {
    /// Must be called for each packet, in order.
    #[inline]
    pub fn add(&mut self, is_lost: bool) {
        if std::mem::replace(&mut self.was_lost, is_lost) {
            self.after_loss += 1.0 - self.after_loss / MEMORY;
            self.lost_again += f32::from(is_lost) - self.lost_again / MEMORY;
        }
    }

    pub fn with_share(&self, share: f32) -> Loss {
        let count = self.after_loss.max(1.0);
        Loss { share, again: self.lost_again / count - count.sqrt().recip() }
    }
}

impl Loss {
    /// How many packets in a row it takes for the chance of losing them all to fall to `unlikely`.
    pub fn packets_for(self, unlikely: f32) -> f32 {
        let again = self.again.max(self.share).clamp(1e-9, 0.99);
        1.0 + (unlikely / self.share).min(1.0).log(again).ceil()
    }
}
