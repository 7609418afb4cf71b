//! A clock that follows a jumpy estimate smoothly.

use std::time::Duration;

use crate::base::{Time, nanos};

/// It runs this much fast or slow, which nobody sees.
const SLEW: f64 = 0.05;
const MOST_HURRY: f64 = 0.5;

/// What a clock does about errors of each size.
#[derive(Clone, Copy)]
pub(super) struct SlewPolicy {
    /// Beyond this, it runs so as to lose most of the error in a second.
    pub hurries_beyond: Duration,
    pub jumps_ahead_beyond: Duration,
    pub jumps_back_beyond: Duration,
}

impl SlewPolicy {
    pub const JUMPS: Self =
        Self { hurries_beyond: Duration::ZERO, jumps_ahead_beyond: Duration::ZERO, jumps_back_beyond: Duration::ZERO };
}

/// Reads as the client's clock and an offset.
#[derive(Clone, Copy, Default)]
pub(super) struct SlewedClock(Option<i64>);

impl SlewedClock {
    pub fn steer(&mut self, wanted: i64, elapsed: Duration, policy: SlewPolicy) {
        let slewed = -nanos(policy.jumps_back_beyond)..=nanos(policy.jumps_ahead_beyond);
        let error = self.0.map(|offset| wanted.saturating_sub(offset)).filter(|error| slewed.contains(error));
        self.0 = Some(error.map_or(wanted, |error| {
            let hurry = if error.abs() > nanos(policy.hurries_beyond) { error.abs() as f64 * 2e-9 } else { 0.0 };
            let most = (nanos(elapsed) as f64 * hurry.clamp(SLEW, MOST_HURRY)) as i64;
            wanted - error + error.clamp(-most, most)
        }));
    }

    /// In nanoseconds after tick zero.
    pub fn read(self, now: Time) -> Option<i64> {
        Some(now.nanos().saturating_add(self.0?).max(0))
    }
}
