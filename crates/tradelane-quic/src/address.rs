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
    /// The address that leads to one server only.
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

    /// Looks the host up, which may block. IPv4 is preferred.
    pub fn resolve(&self) -> Result<SocketAddr, QuicError> {
        let best = |found: std::vec::IntoIter<SocketAddr>| {
            found.min_by_key(SocketAddr::is_ipv6).ok_or(io::ErrorKind::NotFound.into())
        };
        let address = self.host_and_port.to_socket_addrs().and_then(best);
        address.map_err(|cause| QuicError::Resolve { host: self.host_and_port.clone(), cause })
    }
}

impl FromStr for ServerAddress {
    type Err = QuicError;

    fn from_str(text: &str) -> Result<Self, QuicError> {
        let (place, key) = text.trim().split_once('#').map_or((text.trim(), None), |(place, key)| (place, Some(key)));
        let is_name =
            |host: &str| !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        let is_valid = place.rsplit_once(':').is_some_and(|(host, port)| {
            port.parse::<NonZeroU16>().is_ok() && (is_name(host) || place.parse::<SocketAddr>().is_ok())
        });
        if !is_valid {
            return Err(QuicError::BadAddress(text.into()));
        }
        Ok(Self { host_and_port: place.into(), key: key.map(str::parse).transpose()? })
    }
}

impl fmt::Display for ServerAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.host_and_port)?;
        self.key.map_or(Ok(()), |key| write!(f, "#{key}"))
    }
}
