//! A clock that follows a jumpy estimate smoothly.

use std::time::Duration;

use crate::time::{Time, nanos};

/// It runs this much fast or slow, which nobody sees.
const SLEW: f64 = 0.05;
const MOST_HURRY: f64 = 0.5;

/// What a clock does about errors of each size.
#[derive(Clone, Copy)]
pub(super) struct Temper {
    /// Beyond this, it runs so as to lose most of the error in a second.
    pub hurries_beyond: Duration,
    pub jumps_ahead_beyond: Duration,
    pub jumps_back_beyond: Duration,
}

impl Temper {
    pub const JUMPS: Self =
        Self { hurries_beyond: Duration::ZERO, jumps_ahead_beyond: Duration::ZERO, jumps_back_beyond: Duration::ZERO };
}

/// Reads as the client's clock and an offset.
#[derive(Clone, Copy, Default)]
pub(super) struct Slewed(Option<i64>);

impl Slewed {
    pub fn steer(&mut self, wanted: i64, elapsed: Duration, temper: Temper) {
        let slewed = -nanos(temper.jumps_back_beyond)..=nanos(temper.jumps_ahead_beyond);
        let error = self.0.map(|offset| wanted.saturating_sub(offset)).filter(|error| slewed.contains(error));
        self.0 = Some(error.map_or(wanted, |error| {
            let hurry = if error.abs() > nanos(temper.hurries_beyond) { error.abs() as f64 * 2e-9 } else { 0.0 };
            let most = (nanos(elapsed) as f64 * hurry.clamp(SLEW, MOST_HURRY)) as i64;
            wanted - error + error.clamp(-most, most)
        }));
    }

    /// In nanoseconds after tick zero.
    pub fn read(self, now: Time) -> Option<i64> {
        Some(now.nanos().saturating_add(self.0?).max(0))
    }
}
