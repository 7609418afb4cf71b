//! The handle that a game gives to its server or client.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::Arc;
use std::thread::JoinHandle;

use bytes::Bytes;
use tradelane::{PathProperties, PeerId, Transport, TransportEvent};

use crate::address::ServerAddress;
use crate::counts::SocketMeter;
use crate::driver::{self, Started};
use crate::endpoint::{Endpoint, OwnedEvent};
use crate::error::QuicError;
use crate::key::{SeenKey, ServerKey, Trust};
use crate::paths::Paths;
use crate::queues::{Command, Commands, Shared};
use crate::socket::ReceiveBuffer;
use crate::sockets::Sockets;
use crate::tuning::SERVER_CONNECTION_ID_BYTES;
use crate::webtransport::Acceptor;

/// A server's or a client's UDP socket. Dropping it closes its connections and ends its thread.
///
/// A server holds at most 4,096 connections, and refuses more as full. If the game stops polling, up to 2,048 datagrams
/// from each peer and 32,768 in all are queued, and later ones are dropped. With 16 connections or more, packets are
/// read in batches, which delays a packet by about a millisecond at most.
#[doc(alias = "UDP", alias = "socket", alias = "encryption")]
pub struct QuicTransport {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
    local_address: SocketAddr,
    seen_key: SeenKey,
    unflushed: Commands,
    /// The events being polled. They are taken a batch at a time, so that a flood cannot keep the game polling for
    /// ever.
    batch: VecDeque<OwnedEvent>,
    is_in_batch: bool,
    /// The datagram that the last polled event borrows.
    polled: Bytes,
    paths: Paths,
}

impl std::fmt::Debug for QuicTransport {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("QuicTransport").field("local_address", &self.local_address).finish_non_exhaustive()
    }
}

impl QuicTransport {
    /// A server's transport. With port 0 the system picks one.
    ///
    /// After a server is killed, a new server with the same address and key tells the old clients at once that their
    /// connections are lost (QUIC's stateless reset).
    #[doc(alias = "bind")]
    pub fn listen(address: SocketAddr, key: &ServerKey) -> Result<Self, QuicError> {
        Self::open(address, key, None)
    }

    /// Like [`listen`](Self::listen), and browsers can join on the same port. Games use `tradelane_web::WebServer`, which calls this.
    pub fn listen_with_browsers(
        address: SocketAddr,
        key: &ServerKey,
        browsers: Arc<dyn Acceptor>,
    ) -> Result<Self, QuicError> {
        Self::open(address, key, Some(browsers))
    }

    fn open(address: SocketAddr, key: &ServerKey, browsers: Option<Arc<dyn Acceptor>>) -> Result<Self, QuicError> {
        let sockets = Sockets::listen(address)?;
        let endpoint = Endpoint::server(key, sockets.local_address(), SERVER_CONNECTION_ID_BYTES, browsers)?;
        Self::start(sockets, endpoint, ReceiveBuffer::for_a_batch(), SeenKey::default())
    }

    /// A client's transport. It returns at once, and the [`Client`](tradelane::Client) reports how joining went.
    ///
    /// While there is no answer, the transport keeps trying until it is dropped. If the network reports that the port
    /// is closed or unreachable, the transport gives up after 1.5 s.
    pub fn connect(server: SocketAddr, trust: Trust) -> Result<Self, QuicError> {
        Self::connect_to_any(&[server], trust)
    }

    /// Like [`connect`](Self::connect), to a server that has several addresses. They are tried in order, 250 ms apart,
    /// and the first to finish a handshake is kept. Joining fails only if every address fails.
    #[doc(alias = "Happy Eyeballs", alias = "dual stack")]
    pub fn connect_to_any(servers: &[SocketAddr], trust: Trust) -> Result<Self, QuicError> {
        let seen_key = SeenKey::default();
        let (sockets, endpoint) = Sockets::dial(servers, trust, seen_key.clone())?;
        Self::start(sockets, endpoint, ReceiveBuffer::for_one_message(), seen_key)
    }

    /// Like [`connect_to_any`](Self::connect_to_any), to an address as a person types it. Blocks during the DNS lookup.
    pub fn join(server: &ServerAddress) -> Result<Self, QuicError> {
        Self::connect_to_any(&server.resolve_all()?, server.trust())
    }

    fn start(
        sockets: Sockets,
        endpoint: Endpoint,
        incoming: ReceiveBuffer,
        seen_key: SeenKey,
    ) -> Result<Self, QuicError> {
        let local_address = sockets.local_address();
        let Started { thread, shared } = driver::start(sockets, endpoint, incoming)
            .map_err(|cause| QuicError::Socket { address: local_address, cause })?;
        Ok(Self {
            shared,
            local_address,
            thread: Some(thread),
            seen_key,
            unflushed: Commands::default(),
            batch: VecDeque::new(),
            is_in_batch: false,
            polled: Bytes::new(),
            paths: Paths::default(),
        })
    }

    /// The address that the socket is bound to. A client that tries both IPv4 and IPv6 has a socket for each, and this is
    /// the first.
    pub fn local_address(&self) -> SocketAddr {
        self.local_address
    }

    /// On a client, a handle that will tell the server's key. Take it before giving the transport away.
    pub fn seen_key(&self) -> SeenKey {
        self.seen_key.clone()
    }

    /// A handle that tells what the socket has carried. Take it before giving the transport away.
    pub fn meter(&self) -> SocketMeter {
        SocketMeter(self.shared.clone())
    }
}

impl Transport for QuicTransport {
    fn poll(&mut self) -> Option<TransportEvent<'_>> {
        if !self.is_in_batch {
            self.shared.queues().take_events(&mut self.batch);
        }
        self.is_in_batch = !self.batch.is_empty();
        let event = self.batch.pop_front()?;
        self.paths.on_event(&event);
        Some(event.into_event(&mut self.polled))
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        self.unflushed.list.push(Command::Send(peer, datagram.len()));
        self.unflushed.bytes.extend_from_slice(datagram);
    }

    fn flush(&mut self) {
        if !self.unflushed.list.is_empty() {
            self.shared.queues().commands.take_from(&mut self.unflushed);
            self.shared.wake();
        }
    }

    fn close(&mut self, peer: PeerId) {
        self.unflushed.list.push(Command::Close(peer));
        self.paths.forget(peer);
    }

    fn path_to(&self, peer: PeerId) -> PathProperties {
        self.paths.get(peer)
    }
}

impl Drop for QuicTransport {
    fn drop(&mut self) {
        self.unflushed.list.push(Command::Stop);
        self.flush();
        if self.thread.take().is_some_and(|thread| thread.join().is_err()) {
            tracing::error!("the network thread panicked");
        }
    }
}
