//! The calls that every system has.

use std::io;

use mio::net::UdpSocket;

use super::{Calls, Packet};

#[derive(Default)]
pub(crate) struct OneByOne;

impl Calls for OneByOne {
    const MOST: usize = 1;

    fn send(&mut self, socket: &UdpSocket, packets: &[Packet]) -> io::Result<usize> {
        socket.send_to(packets[0].bytes(), packets[0].address).map(|_| 1)
    }

    fn receive(&mut self, socket: &UdpSocket, packets: &mut [Packet]) -> io::Result<usize> {
        (packets[0].len, packets[0].address) = socket.recv_from(&mut packets[0].room)?;
        Ok(1)
    }
}
