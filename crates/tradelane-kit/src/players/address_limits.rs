//! Limits on what one address may take of a server.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use tradelane::subscriber_of;

/// Limits for each IPv4 address, and each [IPv6 prefix](subscriber_of). Operators are exempt.
///
/// An address may log in four times [`players`](Self::players) at once, and then twice a second. Twice `players` of those logins may be by
/// newcomers, whose records the server keeps for good, and then one a minute.
#[doc(alias("rate limit", "per-IP limit"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct AddressLimits {
    /// The most players at once, with those whose seats are held. 64 by default, so that a LAN party behind one router fits.
    pub players: u16,
    /// Whether the limits hold for loopback too. They do not by default, as bots and proxies come from there.
    pub includes_loopback: bool,
}

impl Default for AddressLimits {
    fn default() -> Self {
        Self { players: 64, includes_loopback: false }
    }
}

impl AddressLimits {
    /// What an address is counted under, unless no limit holds for it.
    pub(super) fn subscriber(self, address: Option<SocketAddr>) -> Option<IpAddr> {
        Some(subscriber_of(address?.ip())).filter(|subscriber| self.includes_loopback || !subscriber.is_loopback())
    }

    pub(super) fn logins(self) -> RateLimiter {
        RateLimiter::new(Duration::from_millis(500), u32::from(self.players) * 4)
    }

    pub(super) fn newcomers(self) -> RateLimiter {
        RateLimiter::new(Duration::from_secs(60), u32::from(self.players) * 2)
    }
}

/// A leaky bucket for each address, by the generic cell rate algorithm (GCRA).
pub(super) struct RateLimiter {
    interval: Duration,
    burst: u32,
    /// When each address's bucket is empty again.
    empty_at: BTreeMap<IpAddr, Duration>,
    prune_at_len: usize,
}

impl RateLimiter {
    fn new(interval: Duration, burst: u32) -> Self {
        Self { interval, burst, empty_at: BTreeMap::new(), prune_at_len: 0 }
    }

    /// How long an address must wait, if it must.
    pub fn wait(&self, subscriber: IpAddr, now: Duration) -> Option<Duration> {
        let backlog = self.empty_at.get(&subscriber)?.saturating_sub(now) + self.interval;
        backlog.checked_sub(self.interval * self.burst).filter(|wait| !wait.is_zero())
    }

    pub fn count(&mut self, subscriber: IpAddr, now: Duration) {
        if self.empty_at.len() >= self.prune_at_len {
            self.empty_at.retain(|_, empty_at| *empty_at > now);
            self.prune_at_len = self.empty_at.len() * 2;
        }
        let empty_at = self.empty_at.entry(subscriber).or_default();
        *empty_at = now.max(*empty_at) + self.interval;
    }
}
