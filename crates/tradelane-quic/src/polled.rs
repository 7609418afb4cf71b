//! A client's transport that does its work on the game's thread.

use std::net::SocketAddr;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use bytes::Bytes;
use tradelane::{PathProperties, PeerId, Transport, TransportEvent};

use crate::endpoint::Endpoint;
use crate::error::QuicError;
use crate::key::{SeenKey, Trust};
use crate::paths::Paths;
use crate::socket::ReceiveBuffer;
use crate::sockets::Sockets;

/// Like a client's [`QuicTransport`](crate::QuicTransport), but with no thread, for a process with hundreds of clients.
///
/// The socket is read only in `poll`. So arrival times are unknown, and round trips include the wait for a frame.
#[doc(alias = "headless client", alias = "load test")]
pub struct PolledQuicClient {
    /// The mutex is never locked, and is there only to make quinn's state `Sync`.
    endpoint: Mutex<Endpoint>,
    sockets: Sockets,
    seen_key: SeenKey,
    incoming: ReceiveBuffer,
    /// Whether the game is still polling the events of the last socket read.
    is_in_batch: bool,
    /// The datagram that the last polled event borrows.
    polled: Bytes,
    paths: Paths,
}

fn endpoint_mut(endpoint: &mut Mutex<Endpoint>) -> &mut Endpoint {
    endpoint.get_mut().unwrap_or_else(PoisonError::into_inner)
}

impl PolledQuicClient {
    /// As [`QuicTransport::connect`](crate::QuicTransport::connect). The handshake advances only during `poll`.
    pub fn connect(server: SocketAddr, trust: Trust) -> Result<Self, QuicError> {
        Self::connect_to_any(&[server], trust)
    }

    /// As [`QuicTransport::connect_to_any`](crate::QuicTransport::connect_to_any).
    pub fn connect_to_any(servers: &[SocketAddr], trust: Trust) -> Result<Self, QuicError> {
        let seen_key = SeenKey::default();
        let (sockets, endpoint) = Sockets::dial(servers, trust, seen_key.clone())?;
        let (endpoint, incoming) = (endpoint.into(), ReceiveBuffer::for_one_message());
        Ok(Self {
            endpoint,
            sockets,
            seen_key,
            incoming,
            is_in_batch: false,
            polled: Bytes::new(),
            paths: Paths::default(),
        })
    }

    /// A handle that will tell the server's key. Take it before giving the transport away.
    pub fn seen_key(&self) -> SeenKey {
        self.seen_key.clone()
    }
}

impl Transport for PolledQuicClient {
    fn poll(&mut self) -> Option<TransportEvent<'_>> {
        let endpoint = endpoint_mut(&mut self.endpoint);
        if !self.is_in_batch {
            self.sockets.read_into(endpoint, &mut self.incoming);
            endpoint.on_timers(Instant::now(), &mut self.sockets);
        }
        self.is_in_batch = !endpoint.events.is_empty();
        let event = endpoint.events.pop_front()?;
        self.paths.on_event(&event);
        Some(event.into_event(&mut self.polled))
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        endpoint_mut(&mut self.endpoint).send(
            Instant::now(),
            peer,
            Bytes::copy_from_slice(datagram),
            &mut self.sockets,
        );
    }

    fn close(&mut self, peer: PeerId) {
        endpoint_mut(&mut self.endpoint).close(Instant::now(), peer, &mut self.sockets);
    }

    fn path_to(&self, peer: PeerId) -> PathProperties {
        self.paths.get(peer)
    }
}

impl Drop for PolledQuicClient {
    fn drop(&mut self) {
        endpoint_mut(&mut self.endpoint).close_all(Instant::now(), &mut self.sockets);
    }
}
