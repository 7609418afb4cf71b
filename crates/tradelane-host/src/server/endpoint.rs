//! A server's QUIC socket.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::Result;
use tradelane_quic::{Fingerprint, QuicError, QuicTransport, ServerAddress, ServerKey, SocketMeter};

use crate::parse::DEFAULT_PORT;

/// Where a server listens.
pub struct Endpoint {
    /// The address that its socket is bound to.
    pub bound: SocketAddr,
    /// What players know it by.
    pub key: Fingerprint,
    pub(super) meter: SocketMeter,
}

impl Endpoint {
    /// With no address, it takes the default port on loopback, or a free port if that is taken.
    pub(super) fn open(chosen: Option<SocketAddr>, key: &ServerKey) -> Result<(Self, QuicTransport)> {
        let transport = match QuicTransport::listen(chosen.unwrap_or((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into()), key) {
            Err(QuicError::Socket { cause, .. }) if chosen.is_none() && cause.kind() == ErrorKind::AddrInUse => {
                tracing::warn!("Port {DEFAULT_PORT} is taken, so another is used");
                QuicTransport::listen((Ipv4Addr::LOCALHOST, 0).into(), key)
            }
            outcome => outcome,
        }?;
        Ok((Self { bound: transport.local_address(), key: key.fingerprint(), meter: transport.meter() }, transport))
    }

    /// Where this machine reaches the server.
    pub fn local_address(&self) -> SocketAddr {
        match self.bound {
            bound if !bound.ip().is_unspecified() => bound,
            SocketAddr::V4(bound) => (Ipv4Addr::LOCALHOST, bound.port()).into(),
            SocketAddr::V6(bound) => (Ipv6Addr::LOCALHOST, bound.port()).into(),
        }
    }

    /// The address that a player on this machine joins, with the key.
    pub fn address(&self) -> ServerAddress {
        ServerAddress::new(self.local_address(), self.key)
    }
}
