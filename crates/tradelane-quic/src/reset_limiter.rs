//! The rate limit on stateless resets, with which a restarted server tells clients that their connections are gone.

use std::collections::HashSet;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

/// Each address is sent at most one reset in this time. The client's other packets were mostly in flight already.
const WINDOW: Duration = Duration::from_millis(100);

/// Lets all the clients of a full server be reset at once, but bounds the resets that stray or forged packets cause.
pub(crate) struct ResetLimiter {
    addresses_per_window: usize,
    window_ends: Option<Instant>,
    answered: HashSet<SocketAddr>,
}

impl ResetLimiter {
    pub fn new(addresses_per_window: usize) -> Self {
        Self { addresses_per_window, window_ends: None, answered: HashSet::new() }
    }

    /// Whether a reset may go to this address now. If so, the reset is counted as sent.
    pub fn allows(&mut self, now: Instant, to: SocketAddr) -> bool {
        if self.window_ends.is_none_or(|end| end <= now) {
            self.window_ends = Some(now + WINDOW);
            self.answered.clear();
        }
        self.answered.len() < self.addresses_per_window && self.answered.insert(to)
    }
}
