//! The time of a client's frame.

use crate::base::{Hertz, Moment, Time};

/// This frame, on the clock of the client's ticks and on its own.
#[derive(Clone, Copy)]
pub(crate) struct FrameTime {
    pub moment: Moment,
    pub now: Time,
    pub rate: Hertz,
}
