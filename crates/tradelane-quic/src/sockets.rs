//! The sockets of one endpoint. A server has one, and a client one for each kind of address that it may try.

use std::net::SocketAddr;
use std::time::Instant;

use crate::counts::SocketCounts;
use crate::dial::Dial;
use crate::endpoint::Endpoint;
use crate::error::QuicError;
use crate::key::{SeenKey, Trust};
use crate::probe::Probes;
use crate::session::{PacketSink, Path};
use crate::socket::{ReceiveBuffer, Socket, local_address_for};

/// Packets read from one socket before anything else gets a turn, so that a flood holds nothing up for long.
const READS_PER_TURN: usize = 256;

pub(crate) struct Sockets {
    /// Never empty.
    pub all: Vec<Socket>,
    pub counts: SocketCounts,
}

impl Sockets {
    pub fn listen(address: SocketAddr) -> Result<Self, QuicError> {
        Ok(Self { all: vec![Socket::bind(address)?], counts: SocketCounts::default() })
    }

    /// A client's sockets and its endpoint. Addresses of a kind that this machine lacks, such as IPv6, are passed over.
    pub fn dial(servers: &[SocketAddr], trust: Trust, seen: SeenKey) -> Result<(Self, Endpoint), QuicError> {
        let (mut sockets, mut error) = (Self { all: Vec::new(), counts: SocketCounts::default() }, None);
        for &server in servers {
            if sockets.socket_index_for(server).is_none() {
                match Socket::bind(local_address_for(server)) {
                    Ok(socket) => sockets.all.push(socket),
                    Err(cause) => error = error.or(Some(cause)),
                }
            }
        }
        if sockets.all.is_empty() {
            return Err(error.unwrap_or(QuicError::NoAddress));
        }
        let usable: Vec<_> =
            servers.iter().copied().filter(|&server| sockets.socket_index_for(server).is_some()).collect();
        let mut probes = Probes::default();
        let dial = Dial::new(Instant::now(), &usable, trust, seen, Box::new(move |address| probes.probe(address)));
        Ok((sockets, Endpoint::client(dial)))
    }

    /// The index of the client's socket for this server.
    fn socket_index_for(&self, server: SocketAddr) -> Option<usize> {
        index_for(&self.all, server)
    }

    /// Calls `send` with a sink for each of some threads.
    pub fn share(&mut self, threads: usize, send: impl FnOnce(&mut [SocketSink])) {
        let mut counts = vec![SocketCounts::default(); threads];
        send(&mut Vec::from_iter(counts.iter_mut().map(|counts| SocketSink { all: &self.all, counts })));
        for SocketCounts { calls, packets_out, .. } in counts {
            self.counts.calls += calls;
            self.counts.packets_out += packets_out;
        }
    }

    /// The address of the first socket.
    pub fn local_address(&self) -> SocketAddr {
        self.all[0].local_address
    }

    /// Passes the endpoint up to about [`READS_PER_TURN`] packets from each socket. Returns whether all are drained.
    pub fn read_into(&mut self, endpoint: &mut Endpoint, buffer: &mut ReceiveBuffer) -> bool {
        let mut are_sockets_drained = true;
        for index in 0..self.all.len() {
            let (mut reads, mut is_socket_drained) = (0, false);
            while !is_socket_drained && reads < READS_PER_TURN {
                is_socket_drained = self.all[index].receive(buffer);
                let (now, mut packets) = (Instant::now(), 0);
                for (path, packet) in buffer.packets() {
                    endpoint.on_packet(now, path, packet, self);
                    packets += 1;
                }
                self.counts.calls += 1;
                self.counts.packets_in += packets as u64;
                reads += packets.max(1);
            }
            are_sockets_drained &= is_socket_drained;
        }
        are_sockets_drained
    }
}

fn index_for(sockets: &[Socket], server: SocketAddr) -> Option<usize> {
    sockets.iter().position(|socket| socket.local_address.ip() == local_address_for(server).ip())
}

/// One thread's way out through the sockets.
pub(crate) struct SocketSink<'a> {
    all: &'a [Socket],
    counts: &'a mut SocketCounts,
}

impl PacketSink for Sockets {
    fn transmit(&mut self, path: Path, packet: &[u8]) {
        SocketSink { all: &self.all, counts: &mut self.counts }.transmit(path, packet);
    }
}

impl PacketSink for SocketSink<'_> {
    fn transmit(&mut self, path: Path, packet: &[u8]) {
        let socket = match self.all {
            [only] => only,
            all => &all[index_for(all, path.remote).unwrap_or(0)],
        };
        self.counts.calls += 1;
        match socket.send(path, packet) {
            Ok(()) => self.counts.packets_out += 1,
            // A packet that cannot leave is a lost packet, and holds up no other.
            Err(cause) => tracing::debug!("cannot send to {}: {cause}", path.remote),
        }
    }
}
