//! Limits on what one address may take of a server.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use tradelane::subscriber_of;

use crate::rate_limiter::RateLimiter;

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

    pub(super) fn logins(self) -> RateLimiter<IpAddr> {
        RateLimiter::new(Duration::from_millis(500), u32::from(self.players) * 4)
    }

    pub(super) fn newcomers(self) -> RateLimiter<IpAddr> {
        RateLimiter::new(Duration::from_secs(60), u32::from(self.players) * 2)
    }
}
