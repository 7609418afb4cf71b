//! A minimal UDP transport, as the baseline for QUIC.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::time::Duration;

use socket2::SockRef;
use tradelane::{PeerId, Transport, TransportEvent};

/// Room for a tick's arrivals, if the system grants it.
const RECEIVE_BUFFER_BYTES: usize = 4 << 20;

/// A peer's id is its port on loopback.
pub struct PlainServer {
    socket: UdpSocket,
    buffer: [u8; 1500],
}

impl PlainServer {
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        let socket = UdpSocket::bind(address)?;
        socket.set_nonblocking(true)?;
        SockRef::from(&socket).set_recv_buffer_size(RECEIVE_BUFFER_BYTES)?;
        Ok(Self { socket, buffer: [0; _] })
    }

    pub fn local_address(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }
}

impl Transport for PlainServer {
    fn poll(&mut self) -> Option<TransportEvent<'_>> {
        let (len, from) = self.socket.recv_from(&mut self.buffer).ok()?;
        let (peer, bytes) = (PeerId(from.port().into()), &self.buffer[..len]);
        Some(TransportEvent::Datagram { peer, bytes, waited: Duration::ZERO })
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        // The clients' counts show what was lost.
        self.socket.send_to(datagram, (Ipv4Addr::LOCALHOST, peer.0 as u16)).ok();
    }

    fn close(&mut self, _: PeerId) {}
}
