//! Telling which addresses belong together.

use core::net::{IpAddr, Ipv6Addr};

/// A home or a site is given a whole IPv6 prefix, which is usually this long.
const IPV6_PREFIX_BITS: u32 = 56;

/// What limits for each address count by: an IPv4 address, or the first address of an IPv6 prefix of 56 bits. A loopback address
/// stays as it is.
#[doc(alias("IP address", "prefix"))]
pub fn subscriber_of(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(v6) if !v6.is_loopback() => {
            Ipv6Addr::from_bits(v6.to_bits() & !(u128::MAX >> IPV6_PREFIX_BITS)).into()
        }
        other => other,
    }
}
