//! What the engine asks of a network.

use core::net::SocketAddr;
use std::fmt;
use std::time::Duration;

use super::path::{PathProperties, USUAL_OVERHEAD_BYTES};

/// Carries unreliable datagrams between a server and its clients.
///
/// Datagrams may be lost, repeated or reordered, but must arrive whole, unaltered and from the peer
/// named. None is longer than [`path_to`](Self::path_to) allows. No method
/// may block. A client's transport has one peer, which is the server.
#[doc(alias("backend", "socket"))]
pub trait Transport: Send + Sync + 'static {
    /// The next thing that happened, if any. The engine polls until this is `None`, so a transport
    /// must bound what it queues.
    fn poll(&mut self) -> Option<TransportEvent<'_>>;

    /// Sends a datagram, or drops it if it cannot go out soon. Keep the order of the calls, across peers too: a server puts last
    /// what a full link should drop.
    fn send(&mut self, peer: PeerId, datagram: &[u8]);

    /// Ends a batch of calls to [`send`](Self::send) and [`close`](Self::close).
    fn flush(&mut self) {}

    /// Ends the connection. The engine has no more use for events about this peer.
    fn close(&mut self, peer: PeerId);

    /// What the wire adds to each datagram, which counts towards the budget: 68 bytes unless overridden.
    /// `None` says that there is no wire, so that neither the budget nor congestion control applies.
    fn overhead_bytes(&self) -> Option<usize> {
        Some(USUAL_OVERHEAD_BYTES)
    }

    /// What the way to one peer is like: by default, as over UDP with [`overhead_bytes`](Self::overhead_bytes). Override it if
    /// datagrams must be shorter, if the transport is reliable or has congestion control, if peers differ, or if it wraps another.
    ///
    /// The engine asks once, just after the peer's [`Connected`](TransportEvent::Connected).
    fn path_to(&self, peer: PeerId) -> PathProperties {
        let _ = peer;
        PathProperties { overhead_bytes: self.overhead_bytes(), ..PathProperties::default() }
    }

    /// Has a client's new transport, which has not been polled yet, connect to another server than it was made for. The arguments
    /// are those of a [`Referral`](crate::Referral). Returns false if this kind of transport cannot, as by default.
    fn redirect(&mut self, address: &str, url: &str) -> bool {
        let _ = (address, url);
        false
    }
}

impl Transport for Box<dyn Transport> {
    fn poll(&mut self) -> Option<TransportEvent<'_>> {
        (**self).poll()
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        (**self).send(peer, datagram);
    }

    fn flush(&mut self) {
        (**self).flush();
    }

    fn close(&mut self, peer: PeerId) {
        (**self).close(peer);
    }

    fn overhead_bytes(&self) -> Option<usize> {
        (**self).overhead_bytes()
    }

    fn path_to(&self, peer: PeerId) -> PathProperties {
        (**self).path_to(peer)
    }

    fn redirect(&mut self, address: &str, url: &str) -> bool {
        (**self).redirect(address, url)
    }
}

/// A transport's own name for one connection, which it never gives to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PeerId(pub u64);

/// A value that both ends of one connection share, and no other connection has.
///
/// Credentials that sign or hash it cannot be replayed or relayed over another connection. So it must follow from
/// randomness that both ends contribute, and from who they are. Export it from the session's keys, or see the `own_transport`
/// example.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ChannelBinding(pub [u8; 32]);

impl ChannelBinding {
    /// A binding for a transport within one process, where nobody can listen in. It is predictable, so over any network it
    /// would let logins be replayed.
    pub fn from_serial(serial: u64) -> Self {
        let mut bytes = [0; 32];
        bytes[..8].copy_from_slice(&serial.to_le_bytes());
        Self(bytes)
    }
}

impl fmt::Debug for ChannelBinding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ChannelBinding(..)")
    }
}

/// What a transport reports.
#[derive(Debug)]
pub enum TransportEvent<'a> {
    /// A connection is ready for datagrams.
    Connected {
        /// Its name from now on.
        peer: PeerId,
        /// Passed on to the login hook and the client's credentials.
        binding: ChannelBinding,
        /// Where the peer is, if the transport has addresses.
        address: Option<SocketAddr>,
    },
    /// A datagram arrived.
    Datagram {
        /// Its sender.
        peer: PeerId,
        /// Its payload.
        bytes: &'a [u8],
        /// How long ago it arrived, or zero if unknown. This keeps the wait for a frame out of round trip times.
        waited: Duration,
    },
    /// A connection ended, or could not be made.
    Closed {
        /// The connection.
        peer: PeerId,
        /// Why.
        cause: CloseCause,
    },
}

/// Why a transport's connection ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CloseCause {
    /// The peer closed it or went away.
    Gone,
    /// The peer did not answer.
    TimedOut,
    /// The server has no room for another connection.
    Full,
    /// The server proved another identity than the one that the client trusts.
    WrongServerKey {
        /// The fingerprint that the client trusts.
        expected: String,
        /// The fingerprint of the key that the server showed.
        found: String,
    },
    /// Anything else, in words for a player.
    Failed(String),
}
