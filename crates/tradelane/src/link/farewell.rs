//! Ending a connection so that the peer gets the last events and the reason, even under heavy loss.

use std::time::Duration;

use super::control::Control;
use crate::time::Time;

/// The longest wait for the ordered lane to empty, and then for the peer to answer.
const PATIENCE: Duration = Duration::from_secs(1);
const REPEAT_EVERY: Duration = Duration::from_millis(30);

pub(crate) enum FarewellStep<'a> {
    /// Go on sending packets.
    Flush,
    Say(&'a [u8]),
    Wait,
    /// Close the transport's connection.
    Done,
}

pub(crate) struct Farewell {
    datagram: Vec<u8>,
    flush_until: Time,
    /// The first and the last time that the reason was sent.
    said: Option<(Time, Time)>,
}

impl Farewell {
    /// With `flush`, what is on the ordered lane goes first.
    pub fn new(now: Time, last_word: &Control, flush: bool) -> Self {
        Self { datagram: last_word.encode(), flush_until: if flush { now + PATIENCE } else { now }, said: None }
    }

    pub fn is_flushing(&self, now: Time) -> bool {
        self.said.is_none() && now < self.flush_until
    }

    pub fn step(&mut self, now: Time, lane_is_empty: bool) -> FarewellStep<'_> {
        match self.said {
            None if self.is_flushing(now) && !lane_is_empty => FarewellStep::Flush,
            Some((first, _)) if now.since(first) >= PATIENCE => FarewellStep::Done,
            Some((_, last)) if now.since(last) < REPEAT_EVERY => FarewellStep::Wait,
            said => {
                self.said = Some((said.map_or(now, |(first, _)| first), now));
                FarewellStep::Say(&self.datagram)
            }
        }
    }
}
