//! Limiting how often something may happen.

use std::collections::BTreeMap;
use std::time::Duration;

/// A leaky bucket for each key, by the generic cell rate algorithm (GCRA).
pub(crate) struct RateLimiter<K> {
    interval: Duration,
    burst: u32,
    /// When each key's bucket is empty again.
    empty_at: BTreeMap<K, Duration>,
    prune_at_len: usize,
}

impl<K: Ord> RateLimiter<K> {
    /// Allows one in each `interval`, with bursts of up to `burst`.
    pub fn new(interval: Duration, burst: u32) -> Self {
        Self { interval, burst, empty_at: BTreeMap::new(), prune_at_len: 0 }
    }

    /// How long a key must wait, if it must.
    pub fn wait(&self, key: K, now: Duration) -> Option<Duration> {
        let backlog = self.empty_at.get(&key)?.saturating_sub(now) + self.interval;
        backlog.checked_sub(self.interval * self.burst).filter(|wait| !wait.is_zero())
    }

    pub fn count(&mut self, key: K, now: Duration) {
        if self.empty_at.len() >= self.prune_at_len {
            self.empty_at.retain(|_, empty_at| *empty_at > now);
            self.prune_at_len = self.empty_at.len() * 2;
        }
        let empty_at = self.empty_at.entry(key).or_default();
        *empty_at = now.max(*empty_at) + self.interval;
    }
}
