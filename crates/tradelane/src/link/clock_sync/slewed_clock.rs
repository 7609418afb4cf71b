//! A clock that follows a jumpy estimate smoothly.

use std::time::Duration;

use crate::base::{Time, nanos};

/// The clock normally slews by up to this share of real time, which players do not notice.
const USUAL_SLEW: f64 = 0.05;
const MAX_SLEW: f64 = 0.5;

/// What a clock does about errors of each size.
#[derive(Clone, Copy)]
pub(super) struct SlewPolicy {
    /// Beyond this error, the clock slews fast enough to remove most of the error in a second.
    pub hurries_beyond: Duration,
    pub jumps_ahead_beyond: Duration,
    pub jumps_back_beyond: Duration,
}

impl SlewPolicy {
    pub const JUMPS: Self =
        Self { hurries_beyond: Duration::ZERO, jumps_ahead_beyond: Duration::ZERO, jumps_back_beyond: Duration::ZERO };
}

/// An offset in nanoseconds from the caller's clock, or `None` until it is first steered.
#[derive(Clone, Copy, Default)]
pub(super) struct SlewedClock(Option<i64>);

impl SlewedClock {
    pub fn steer(&mut self, wanted: i64, elapsed: Duration, policy: SlewPolicy) {
        let slewed = -nanos(policy.jumps_back_beyond)..=nanos(policy.jumps_ahead_beyond);
        let error = self.0.map(|offset| wanted.saturating_sub(offset)).filter(|error| slewed.contains(error));
        self.0 = Some(error.map_or(wanted, |error| {
            let hurry = if error.abs() > nanos(policy.hurries_beyond) { error.abs() as f64 * 2e-9 } else { 0.0 };
            let most = (nanos(elapsed) as f64 * hurry.clamp(USUAL_SLEW, MAX_SLEW)) as i64;
            wanted - error + error.clamp(-most, most)
        }));
    }

    /// In nanoseconds after tick zero.
    pub fn read(self, now: Time) -> Option<i64> {
        Some(now.nanos().saturating_add(self.0?).max(0))
    }
}
