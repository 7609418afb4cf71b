//! Connecting to one server, again and again, and pinning its key.

use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail};
use tradelane::{PathProperties, PeerId, Transport, TransportEvent};
use tradelane_quic::{Fingerprint, KnownServers, QuicTransport, Redirectable, ServerAddress, Trust};

use crate::client::Profile;

struct Target {
    address: ServerAddress,
    resolved: Vec<SocketAddr>,
    known: KnownServers,
    trust: Trust,
    /// The key that the first connection saw. Later ones accept no other.
    seen: OnceLock<Fingerprint>,
    pin_error: OnceLock<String>,
}

/// Makes transports to one server, and pins its key on first use. They can be redirected to the servers that it names. Get one from [`Profile::dialer`](crate::Profile::dialer).
#[derive(Clone)]
pub struct Dialer(Arc<Target>);

impl Dialer {
    pub(in crate::client) fn new(profile: &Profile, address: &ServerAddress) -> Result<Self> {
        let (address, known) = (address.clone(), profile.known_servers());
        let (trust, resolved) = (known.trust(&address)?, address.resolve_all()?);
        Ok(Self(Arc::new(Target {
            address,
            resolved,
            known,
            trust,
            seen: OnceLock::new(),
            pin_error: OnceLock::new(),
        })))
    }

    /// Starts a connection.
    pub fn connect(&self) -> Result<impl Transport + use<>> {
        let target = self.0.clone();
        let first = move || {
            let trust = target.seen.get().copied().map_or(target.trust, Trust::Key);
            Ok(Pinning { inner: QuicTransport::connect_to_any(&target.resolved, trust)?, target })
        };
        Ok(Redirectable::new(first, QuicTransport::connect_to_any))
    }

    /// Fails if the server's key could not be written to the profile. That is logged too.
    pub fn check_pinned(&self) -> Result<()> {
        self.0.pin_error.get().map_or(Ok(()), |cause| bail!("{cause}"))
    }
}

struct Pinning {
    inner: QuicTransport,
    target: Arc<Target>,
}

impl Transport for Pinning {
    fn poll(&mut self) -> Option<TransportEvent<'_>> {
        let Target { address, known, seen, pin_error, .. } = &*self.target;
        if seen.get().is_none()
            && let Some(key) = self.inner.seen_key().get()
            && let Err(cause) = known.pin(address, *seen.get_or_init(|| key))
        {
            let message = pin_error.get_or_init(|| format!("cannot keep the server's key: {cause}"));
            tracing::error!("{message}");
        }
        self.inner.poll()
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        self.inner.send(peer, datagram);
    }

    fn flush(&mut self) {
        self.inner.flush();
    }

    fn close(&mut self, peer: PeerId) {
        self.inner.close(peer);
    }

    fn path_to(&self, peer: PeerId) -> PathProperties {
        self.inner.path_to(peer)
    }
}
