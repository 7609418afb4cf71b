//! The time of a client's frame.

use crate::base::{Hertz, Moment, Time};

/// A frame's time: `moment` on the clock of the client's predicted ticks, and `now` on the caller's clock.
#[derive(Clone, Copy)]
pub(crate) struct FrameTime {
    pub moment: Moment,
    pub now: Time,
    pub rate: Hertz,
}
