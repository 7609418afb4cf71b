//! Linux's `sendmmsg` and `recvmmsg`.

use std::io::{self, IoSlice, IoSliceMut};
use std::net::SocketAddr;
use std::os::fd::AsRawFd;

use mio::net::UdpSocket;
use nix::sys::socket::{MsgFlags, MultiHeaders, SockaddrStorage, recvmmsg, sendmmsg};

use super::{BATCH, Calls, Packet};

/// Each direction has its own headers, because sending points them at addresses that do not last.
pub(crate) struct Batched {
    sending: MultiHeaders<SockaddrStorage>,
    receiving: MultiHeaders<SockaddrStorage>,
}

impl Default for Batched {
    fn default() -> Self {
        Self { sending: MultiHeaders::preallocate(BATCH, None), receiving: MultiHeaders::preallocate(BATCH, None) }
    }
}

fn to_std(address: SockaddrStorage) -> Option<SocketAddr> {
    address.as_sockaddr_in().map(|&v4| v4.into()).or_else(|| address.as_sockaddr_in6().map(|&v6| v6.into()))
}

impl Calls for Batched {
    const MOST: usize = BATCH;

    fn send(&mut self, socket: &UdpSocket, packets: &[Packet]) -> io::Result<usize> {
        let slices: [_; BATCH] = std::array::from_fn(|n| [IoSlice::new(packets.get(n).map_or(&[], Packet::bytes))]);
        let addresses: [_; BATCH] = std::array::from_fn(|n| packets.get(n).map(|packet| packet.address.into()));
        let (slices, flags) = (&slices[..packets.len()], MsgFlags::empty());
        Ok(sendmmsg(socket.as_raw_fd(), &mut self.sending, slices, &addresses[..], [], flags)?.count())
    }

    fn receive(&mut self, socket: &UdpSocket, packets: &mut [Packet]) -> io::Result<usize> {
        let mut rooms = packets.iter_mut().map(|packet| packet.room.as_mut_slice());
        let mut slices: [_; BATCH] = std::array::from_fn(|_| [IoSliceMut::new(rooms.next().unwrap_or_default())]);
        let mut messages = recvmmsg(socket.as_raw_fd(), &mut self.receiving, &mut slices, MsgFlags::empty(), None)?;
        let arrivals: [_; BATCH] =
            std::array::from_fn(|_| messages.next().map(|message| (message.bytes, message.address.and_then(to_std))));
        let mut count = 0;
        for (packet, (len, address)) in packets.iter_mut().zip(arrivals.into_iter().flatten()) {
            // QUIC ignores an empty packet.
            (packet.len, packet.address) = address.map_or((0, packet.address), |address| (len, address));
            count += 1;
        }
        Ok(count)
    }
}
