//! Cross traffic: a download that competes for a bottleneck, with the congestion control of TCP Reno (RFC 5681).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use tradelane::Time;

/// A segment's size on the wire, headers included.
pub(crate) const SEGMENT_BYTES: u64 = 1500;
/// From RFC 6928.
const INITIAL_WINDOW: f64 = 10.0;
const MIN_WINDOW: f64 = 2.0;
/// A receiver's buffer of 6 MB, which is Linux's largest by default.
const MAX_WINDOW: f64 = 4000.0;

/// The moment at which the sender learns what became of a segment.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Feedback {
    pub at: Time,
    pub sent_at: Time,
    pub is_lost: bool,
}

pub(crate) struct TcpFlow {
    /// The congestion window, in segments.
    window: f64,
    is_in_slow_start: bool,
    /// When the window was last halved. Losses of segments sent before then are part of the same congestion event.
    halved_at: Option<Time>,
    in_flight: BinaryHeap<Reverse<Feedback>>,
}

impl TcpFlow {
    pub fn new() -> Self {
        Self { window: INITIAL_WINDOW, is_in_slow_start: true, halved_at: None, in_flight: BinaryHeap::new() }
    }

    pub fn may_send(&self) -> bool {
        self.in_flight.len() < self.window as usize
    }

    pub fn on_sent(&mut self, feedback: Feedback) {
        self.in_flight.push(Reverse(feedback));
    }

    pub fn next_feedback_at(&self) -> Option<Time> {
        self.in_flight.peek().map(|Reverse(feedback)| feedback.at)
    }

    /// Applies the earliest feedback to the window, and returns the bytes acked.
    pub fn take_feedback(&mut self) -> u64 {
        let Some(Reverse(Feedback { at, sent_at, is_lost })) = self.in_flight.pop() else { return 0 };
        let is_of_this_window = self.halved_at.is_none_or(|halved_at| sent_at > halved_at);
        if is_of_this_window && is_lost {
            (self.window, self.is_in_slow_start) = ((self.window / 2.0).max(MIN_WINDOW), false);
            self.halved_at = Some(at);
        } else if is_of_this_window {
            self.window = (self.window + if self.is_in_slow_start { 1.0 } else { self.window.recip() }).min(MAX_WINDOW);
        }
        if is_lost { 0 } else { SEGMENT_BYTES }
    }
}
