//! A server's sockets.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::Result;
use tradelane::Transport;
use tradelane_quic::{Fingerprint, QuicError, QuicTransport, ServerAddress, ServerKey, SocketMeter};
use tradelane_web::{WebConfig, WebError, WebServer};

use crate::parse::DEFAULT_PORT;

/// Where a server listens.
pub struct Endpoint {
    /// The address that its socket is bound to.
    pub bound: SocketAddr,
    /// What players know it by.
    pub key: Fingerprint,
    /// Where browsers open the game, if they can join.
    pub page: Option<String>,
    pub(super) meter: SocketMeter,
}

impl Endpoint {
    /// With no address, it takes the default port on loopback, or a free port if that is taken.
    pub(super) fn open(
        chosen: Option<SocketAddr>,
        key: &ServerKey,
        web: Option<&WebConfig>,
    ) -> Result<(Self, Box<dyn Transport>)> {
        let opened = match Self::open_at(chosen.unwrap_or((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into()), key, web) {
            Err(WebError::Quic(QuicError::Socket { cause, .. }))
                if chosen.is_none() && cause.kind() == ErrorKind::AddrInUse =>
            {
                tracing::warn!("Port {DEFAULT_PORT} is taken, so another is used");
                Self::open_at((Ipv4Addr::LOCALHOST, 0).into(), key, web)
            }
            outcome => outcome,
        }?;
        web.inspect(|web| opened.0.warn_of_gaps(web));
        Ok(opened)
    }

    fn open_at(
        address: SocketAddr,
        key: &ServerKey,
        web: Option<&WebConfig>,
    ) -> Result<(Self, Box<dyn Transport>), WebError> {
        let describe = |quic: &QuicTransport, page| Self {
            bound: quic.local_address(),
            key: key.fingerprint(),
            page,
            meter: quic.meter(),
        };
        Ok(match web {
            Some(config) => {
                let both = WebServer::listen(address, key, config.clone())?;
                (describe(both.quic(), Some(both.url())), Box::new(both))
            }
            None => {
                let quic = QuicTransport::listen(address, key)?;
                (describe(&quic, None), Box::new(quic))
            }
        })
    }

    fn warn_of_gaps(&self, web: &WebConfig) {
        if !web.root.join("index.html").is_file() {
            tracing::warn!("There is no page to serve in {}: `tradelane-web build` makes one", web.root.display());
        }
        let is_public = !web.listen.ip().is_loopback() || !web.urls.is_empty();
        if is_public && self.bound.ip().is_loopback() && web.udp_address.is_none() {
            tracing::warn!(
                "Browsers on other machines will use WebSockets, as UDP is on loopback: --listen 0.0.0.0:{} opens it",
                self.bound.port()
            );
        }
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
