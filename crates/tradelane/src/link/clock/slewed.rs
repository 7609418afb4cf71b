//! A clock that follows a jumpy estimate smoothly.

use std::time::Duration;

use crate::time::{Time, nanos};

/// It runs at most this much fast or slow, which nobody sees.
const SLEW: f64 = 0.05;

/// Reads as the client's clock and an offset.
#[derive(Clone, Copy, Default)]
pub(super) struct Slewed(Option<i64>);

impl Slewed {
    /// An error beyond `jump_beyond` is jumped over. With `hurries`, a smaller one is gone in about a second.
    pub fn steer(&mut self, wanted: i64, elapsed: Duration, jump_beyond: Duration, hurries: bool) {
        let error = self.0.map(|offset| wanted.saturating_sub(offset));
        self.0 = Some(match error.filter(|error| error.unsigned_abs() <= nanos(jump_beyond) as u64) {
            Some(error) => {
                let slew = if hurries { (error.abs() as f64 * 2e-9).clamp(SLEW, 0.5) } else { SLEW };
                let most = (nanos(elapsed) as f64 * slew) as i64;
                wanted - error + error.clamp(-most, most)
            }
            None => wanted,
        });
    }

    /// In nanoseconds after tick zero.
    pub fn read(self, now: Time) -> Option<i64> {
        Some(now.nanos().saturating_add(self.0?).max(0))
    }
}
