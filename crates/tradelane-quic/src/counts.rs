//! What a transport's socket has carried.

use std::sync::Arc;

use crate::queues::Shared;

/// Totals since a [`QuicTransport`](crate::QuicTransport) began.
#[doc(alias = "socket statistics")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SocketCounts {
    /// UDP packets received, including handshake packets and those that hold only acks.
    pub packets_in: u64,
    /// UDP packets sent, counted in the same way.
    pub packets_out: u64,
    /// The engine's datagrams that were received.
    pub datagrams_in: u64,
    /// The engine's datagrams that were sent.
    pub datagrams_out: u64,
    /// System calls that read or wrote the socket.
    pub calls: u64,
}

/// Reads a transport's [`SocketCounts`], also after the transport has been given away.
#[derive(Clone)]
pub struct SocketMeter(pub(crate) Arc<Shared>);

impl SocketMeter {
    /// The totals so far.
    pub fn read(&self) -> SocketCounts {
        self.0.queues().counts
    }
}
