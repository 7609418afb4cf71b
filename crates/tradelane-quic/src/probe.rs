//! Finding out that an address is closed, from the ICMP errors that come back.
//!
//! Only a connected UDP socket receives ICMP errors on every system. A client's own socket is not connected, as that
//! would tie the socket to one local address, and prevent connection migration. So each probe has a socket of its own.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io::{self, ErrorKind};
use std::net::{SocketAddr, UdpSocket};

use crate::socket::local_address_for;

/// Too short to be a QUIC packet, so a server ignores it.
const PROBE: [u8; 1] = [0];

/// Why an address cannot be reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unreachable {
    PortClosed,
    NoRoute,
}

/// The sockets of the probes that are under way.
#[derive(Default)]
pub(crate) struct Probes(BTreeMap<SocketAddr, UdpSocket>);

impl Probes {
    /// Sends a probe. Returns any error from this probe or an earlier one, without waiting.
    pub fn probe(&mut self, address: SocketAddr) -> Option<Unreachable> {
        let unreachable = match self.send_and_read(address).err()?.kind() {
            // Windows reports a closed port as `ConnectionReset`.
            ErrorKind::ConnectionRefused | ErrorKind::ConnectionReset => Unreachable::PortClosed,
            ErrorKind::NetworkUnreachable
            | ErrorKind::HostUnreachable
            | ErrorKind::NetworkDown
            | ErrorKind::AddrNotAvailable
            | ErrorKind::PermissionDenied => Unreachable::NoRoute,
            _ => return None,
        };
        self.0.remove(&address);
        Some(unreachable)
    }

    fn send_and_read(&mut self, address: SocketAddr) -> io::Result<()> {
        let socket = match self.0.entry(address) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let socket = UdpSocket::bind(local_address_for(address))?;
                socket.set_nonblocking(true)?;
                socket.connect(address)?;
                entry.insert(socket)
            }
        };
        socket.send(&PROBE)?;
        socket.recv(&mut [0]).map(drop)
    }
}
