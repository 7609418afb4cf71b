//! A client's attempts to reach its server.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn_proto::{ClientConfig, ConnectError, Connection, ConnectionHandle};
use tradelane::CloseCause;

use crate::key::{SERVER_NAME, SeenKey, Trust};
use crate::tls::{self, KeyVerifier};
use crate::tuning;

/// QUIC doubles its wait after each loss, so past this a fresh attempt is quicker. It is also
/// longer than any round trip that the engine can use.
pub(crate) const ATTEMPT_FOR: Duration = Duration::from_secs(4);

/// Where a client's socket is bound. It is on loopback if its server is.
pub(crate) fn local_address_for(server: SocketAddr) -> SocketAddr {
    let ip: IpAddr = match (server.is_ipv4(), server.ip().is_loopback()) {
        (true, true) => Ipv4Addr::LOCALHOST.into(),
        (true, false) => Ipv4Addr::UNSPECIFIED.into(),
        (false, true) => Ipv6Addr::LOCALHOST.into(),
        (false, false) => Ipv6Addr::UNSPECIFIED.into(),
    };
    (ip, 0).into()
}

pub(crate) struct Dial {
    server: SocketAddr,
    trust: Trust,
    seen: SeenKey,
    /// That of the latest attempt.
    verifier: Option<Arc<KeyVerifier>>,
}

impl Dial {
    pub fn new(server: SocketAddr, trust: Trust, seen: SeenKey) -> Self {
        Self { server, trust, seen, verifier: None }
    }

    pub fn attempt(
        &mut self,
        now: Instant,
        endpoint: &mut quinn_proto::Endpoint,
    ) -> Result<(ConnectionHandle, Connection), ConnectError> {
        let (crypto, verifier) = tls::client(self.trust);
        self.verifier = Some(verifier);
        let mut config = ClientConfig::new(crypto);
        config.transport_config(tuning::transport());
        endpoint.connect(now, config, self.server, SERVER_NAME)
    }

    pub fn on_connected(&self) {
        if let Some(&proven) = self.verifier.as_ref().and_then(|verifier| verifier.shown.get()) {
            self.seen.0.get_or_init(|| proven);
        }
    }

    /// The reason for a failed attempt, if it was the key.
    pub fn wrong_key(&self) -> Option<CloseCause> {
        let (Trust::Key(expected), found) = (self.trust, *self.verifier.as_ref()?.shown.get()?) else { return None };
        (found != expected)
            .then(|| CloseCause::WrongServerKey { expected: expected.to_string(), found: found.to_string() })
    }
}
