//! A server's address as a player types it.

use std::fmt;
use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::num::NonZeroU16;
use std::str::FromStr;

use crate::error::QuicError;
use crate::key::{Fingerprint, Trust};

/// Where a server is and, if known, its key: `HOST:PORT` or `HOST:PORT#FINGERPRINT`.
///
/// The host is a name, an IPv4 address, or an IPv6 address in brackets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServerAddress {
    host_and_port: String,
    key: Option<Fingerprint>,
}

impl ServerAddress {
    /// An address that trusts only the server with this key.
    pub fn new(address: SocketAddr, key: Fingerprint) -> Self {
        Self { host_and_port: address.to_string(), key: Some(key) }
    }

    /// The address without any key.
    pub fn host_and_port(&self) -> &str {
        &self.host_and_port
    }

    /// The key in the address, or any key if it has none.
    pub fn trust(&self) -> Trust {
        self.key.map_or(Trust::AnyKey, Trust::Key)
    }

    /// Looks the host up in DNS, which may block. Returns at least one address, in the order to try: IPv4 and IPv6 in
    /// turn.
    pub fn resolve_all(&self) -> Result<Vec<SocketAddr>, QuicError> {
        let found = self.host_and_port.to_socket_addrs().map(interleave_families);
        let found = found.and_then(|all| if all.is_empty() { Err(io::ErrorKind::NotFound.into()) } else { Ok(all) });
        found.map_err(|cause| QuicError::Resolve { host: self.host_and_port.clone(), cause })
    }

    /// The first address of [`resolve_all`](Self::resolve_all), for showing or for a tool that takes only one.
    pub fn resolve(&self) -> Result<SocketAddr, QuicError> {
        Ok(self.resolve_all()?[0])
    }
}

/// Keeps the system's order within each family (RFC 8305, section 4). IPv4 leads, as its packets are 20 bytes shorter.
fn interleave_families(addresses: impl Iterator<Item = SocketAddr>) -> Vec<SocketAddr> {
    let (ipv4, ipv6): (Vec<_>, Vec<_>) = addresses.partition(SocketAddr::is_ipv4);
    (0..ipv4.len().max(ipv6.len())).flat_map(|rank| [ipv4.get(rank), ipv6.get(rank)]).flatten().copied().collect()
}

impl FromStr for ServerAddress {
    type Err = QuicError;

    fn from_str(text: &str) -> Result<Self, QuicError> {
        let (host_and_port, key) =
            text.trim().split_once('#').map_or((text.trim(), None), |(rest, key)| (rest, Some(key)));
        let is_name =
            |host: &str| !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        let is_valid = host_and_port.rsplit_once(':').is_some_and(|(host, port)| {
            port.parse::<NonZeroU16>().is_ok() && (is_name(host) || host_and_port.parse::<SocketAddr>().is_ok())
        });
        if !is_valid {
            return Err(QuicError::BadAddress(text.into()));
        }
        Ok(Self { host_and_port: host_and_port.into(), key: key.map(str::parse).transpose()? })
    }
}

impl fmt::Display for ServerAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.host_and_port)?;
        self.key.map_or(Ok(()), |key| write!(f, "#{key}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_names_addresses_take_turns_by_family() {
        let parse = |list: &'static str| list.split(' ').map(|address| address.parse::<SocketAddr>().unwrap());
        let ordered = interleave_families(parse("[::3]:1 [::1]:1 [::2]:1 127.0.0.2:1 127.0.0.1:1"));
        assert!(ordered.into_iter().eq(parse("127.0.0.2:1 [::3]:1 127.0.0.1:1 [::1]:1 [::2]:1")));
    }
}
