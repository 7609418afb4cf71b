//! A UDP socket that moves packets in batches, with one system call for each where the system allows.

#[cfg(target_os = "linux")]
mod batched;
mod one_by_one;

use std::io;
use std::net::SocketAddr;

#[cfg(target_os = "linux")]
pub(crate) use batched::Batched as NativeCalls;
use mio::net::UdpSocket;
pub(crate) use one_by_one::OneByOne;
#[cfg(not(target_os = "linux"))]
pub(crate) use one_by_one::OneByOne as NativeCalls;
use socket2::{Domain, Type};

use crate::counts::SocketCounts;
use crate::session::Wire;

/// What the system is asked for, so that a tick's burst is not dropped. It may grant less.
const SOCKET_BUFFER_BYTES: usize = 4 << 20;
const BATCH: usize = 32;
const MAX_PACKET_BYTES: usize = 1500;

pub(crate) struct Packet {
    /// The other end.
    pub address: SocketAddr,
    len: usize,
    room: [u8; MAX_PACKET_BYTES],
}

impl Packet {
    pub fn blank() -> Self {
        Self { address: ([0; 4], 0).into(), len: 0, room: [0; MAX_PACKET_BYTES] }
    }

    pub fn blanks() -> Vec<Self> {
        (0..BATCH).map(|_| Self::blank()).collect()
    }

    pub fn bytes(&self) -> &[u8] {
        &self.room[..self.len]
    }
}

/// Each method is one system call, which deals with the first so many of at most [`BATCH`] packets. An error
/// is about the first.
pub(crate) trait Calls: Default {
    /// The most packets in one call.
    const MOST: usize;

    fn send(&mut self, socket: &UdpSocket, packets: &[Packet]) -> io::Result<usize>;

    fn receive(&mut self, socket: &UdpSocket, packets: &mut [Packet]) -> io::Result<usize>;
}

pub(crate) fn bind(address: SocketAddr) -> io::Result<UdpSocket> {
    let socket = socket2::Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    for resized in [socket.set_recv_buffer_size(SOCKET_BUFFER_BYTES), socket.set_send_buffer_size(SOCKET_BUFFER_BYTES)]
    {
        resized.unwrap_or_else(|cause| tracing::debug!("the socket keeps its default buffer: {cause}"));
    }
    // Windows takes no IPv4 on such a socket unless it is asked to.
    if address.is_ipv6() {
        socket.set_only_v6(false).unwrap_or_else(|cause| tracing::debug!("the socket takes only IPv6: {cause}"));
    }
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    Ok(UdpSocket::from_std(socket.into()))
}

pub(crate) struct Socket<C> {
    udp: UdpSocket,
    calls: C,
    outgoing: Vec<Packet>,
    /// How many of those wait for a flush.
    waiting: usize,
    pub counts: SocketCounts,
}

impl<C: Calls> Socket<C> {
    pub fn new(udp: UdpSocket) -> Self {
        Self { udp, calls: C::default(), outgoing: Packet::blanks(), waiting: 0, counts: SocketCounts::default() }
    }

    /// Returns what was read, and whether the socket has nothing more.
    pub fn receive<'a>(&mut self, into: &'a mut [Packet]) -> (&'a [Packet], bool) {
        self.counts.calls += 1;
        match self.calls.receive(&self.udp, into) {
            Ok(count) => {
                self.counts.packets_in += count as u64;
                (&into[..count], count < C::MOST)
            }
            Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => (&[], true),
            Err(cause) => {
                // Some systems report here that an earlier packet bounced, or that one was too long.
                tracing::debug!("cannot read a packet: {cause}");
                (&[], false)
            }
        }
    }

    pub fn flush(&mut self) {
        let mut rest = &self.outgoing[..std::mem::take(&mut self.waiting)];
        while let Some(first) = rest.first() {
            // A packet that cannot leave is a lost packet, and holds up no other.
            let sent = self.calls.send(&self.udp, rest).unwrap_or_else(|cause| {
                tracing::debug!("cannot send to {}: {cause}", first.address);
                0
            });
            self.counts.calls += 1;
            self.counts.packets_out += sent as u64;
            rest = &rest[sent.max(1)..];
        }
    }
}

impl<C: Calls> Wire for Socket<C> {
    fn transmit(&mut self, to: SocketAddr, bytes: &[u8]) {
        let packet = &mut self.outgoing[self.waiting];
        (packet.address, packet.len) = (to, bytes.len());
        packet.room[..bytes.len()].copy_from_slice(bytes);
        self.waiting += 1;
        if self.waiting == BATCH {
            self.flush();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use super::*;

    /// Returns the sender's counts.
    fn send_a_hundred<C: Calls>() -> SocketCounts {
        let [mut from, mut to] = [(); 2].map(|()| Socket::<C>::new(bind(([127, 0, 0, 1], 0).into()).unwrap()));
        let [source, target] = [&from, &to].map(|socket| socket.udp.local_addr().unwrap());
        let sent: Vec<_> = (0..100).map(|number| vec![number as u8; 1 + number * 3]).collect();
        for (number, bytes) in sent.iter().enumerate() {
            if number == 40 {
                // No system sends to port zero.
                from.transmit(([127, 0, 0, 1], 0).into(), &[1]);
            }
            from.transmit(target, bytes);
        }
        from.flush();

        let (mut room, mut arrived, started) = (Packet::blanks(), Vec::new(), Instant::now());
        while arrived.len() < sent.len() && started.elapsed() < Duration::from_secs(10) {
            let (packets, _) = to.receive(&mut room);
            assert!(packets.iter().all(|packet| packet.address == source));
            arrived.extend(packets.iter().map(|packet| packet.bytes().to_vec()));
        }
        assert_eq!(arrived, sent);
        assert!(matches!(to.receive(&mut room), ([], true)));
        assert_eq!((from.counts.packets_out, to.counts.packets_in), (100, 100));
        from.counts
    }

    #[test]
    fn packets_go_one_by_one_past_one_that_is_refused() {
        assert_eq!(send_a_hundred::<one_by_one::OneByOne>().calls, 101);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn packets_go_in_batches_past_one_that_is_refused() {
        assert_eq!(send_a_hundred::<batched::Batched>().calls, 6);
    }
}
