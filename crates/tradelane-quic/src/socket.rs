//! A UDP socket that tells which of the host's addresses a packet came to, and can answer from that address.

use std::io::{self, IoSliceMut};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use mio::net::UdpSocket;
use quinn_udp::{BATCH_SIZE, RecvMeta, Transmit, UdpSocketState};
use socket2::{Domain, Type};

use crate::error::QuicError;
use crate::session::Path;

/// The send and receive buffer size to ask for, so that a tick's burst is not dropped. The system may grant less.
const SOCKET_BUFFER_BYTES: usize = 4 << 20;
/// Longer packets are dropped. QUIC tells peers to send none, and each would take its length in the game's queue.
const MAX_PACKET_BYTES: usize = 1500;
/// Linux may join consecutive packets from one sender into a message this long (generic receive offload).
const MAX_MESSAGE_BYTES: usize = u16::MAX as usize;

/// The address to bind a client's socket to: loopback if the server is on loopback, and otherwise unspecified.
pub(crate) fn local_address_for(server: SocketAddr) -> SocketAddr {
    let ip: IpAddr = match (server.is_ipv4(), server.ip().is_loopback()) {
        (true, true) => Ipv4Addr::LOCALHOST.into(),
        (true, false) => Ipv4Addr::UNSPECIFIED.into(),
        (false, true) => Ipv6Addr::LOCALHOST.into(),
        (false, false) => Ipv6Addr::UNSPECIFIED.into(),
    };
    (ip, 0).into()
}

/// Room for the messages of one system call.
pub(crate) struct ReceiveBuffer {
    bytes: Vec<u8>,
    messages: Vec<RecvMeta>,
    /// How many of the messages the last call filled.
    filled: usize,
}

impl ReceiveBuffer {
    /// A client gets few packets at a time.
    pub fn for_one_message() -> Self {
        Self::new(1)
    }

    /// For a server, which reads with `recvmmsg`. The buffer takes 2 MiB on Linux.
    pub fn for_a_batch() -> Self {
        // On other systems, a call may return one message though more are waiting.
        Self::new(if cfg!(any(target_os = "linux", target_os = "android")) { BATCH_SIZE } else { 1 })
    }

    fn new(messages: usize) -> Self {
        Self { bytes: vec![0; messages * MAX_MESSAGE_BYTES], messages: vec![RecvMeta::default(); messages], filled: 0 }
    }

    /// The packets of the last call.
    pub fn packets(&self) -> impl Iterator<Item = (Path, &[u8])> {
        let messages = self.messages[..self.filled].iter().zip(self.bytes.chunks(MAX_MESSAGE_BYTES));
        messages.filter(|(message, _)| (1..=MAX_PACKET_BYTES).contains(&message.stride)).flat_map(|(message, bytes)| {
            let path = Path { remote: message.addr, local_ip: message.dst_ip };
            bytes[..message.len].chunks(message.stride).map(move |packet| (path, packet))
        })
    }
}

pub(crate) struct Socket {
    pub udp: UdpSocket,
    pub local_address: SocketAddr,
    state: UdpSocketState,
}

impl Socket {
    pub fn bind(address: SocketAddr) -> Result<Self, QuicError> {
        Self::try_bind(address).map_err(|cause| QuicError::Socket { address, cause })
    }

    fn try_bind(address: SocketAddr) -> io::Result<Self> {
        let socket = socket2::Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
        for resized in
            [socket.set_recv_buffer_size(SOCKET_BUFFER_BYTES), socket.set_send_buffer_size(SOCKET_BUFFER_BYTES)]
        {
            resized.unwrap_or_else(|cause| tracing::debug!("the socket keeps its default buffer: {cause}"));
        }
        // On Windows, an IPv6 socket is dual-stack only on request.
        if address.is_ipv6() {
            socket.set_only_v6(false).unwrap_or_else(|cause| tracing::debug!("the socket takes only IPv6: {cause}"));
        }
        // Set up before `bind`, so that even the first packet is marked with its destination address. This also makes
        // the socket non-blocking.
        let state = UdpSocketState::new((&socket).into())?;
        socket.bind(&address.into())?;
        let udp = UdpSocket::from_std(socket.into());
        Ok(Self { local_address: udp.local_addr()?, udp, state })
    }

    /// Makes one system call. Returns whether the socket is drained.
    pub fn receive(&self, into: &mut ReceiveBuffer) -> bool {
        let mut chunks = into.bytes.chunks_mut(MAX_MESSAGE_BYTES);
        let mut slices: [_; BATCH_SIZE] = std::array::from_fn(|_| IoSliceMut::new(chunks.next().unwrap_or_default()));
        let slices = &mut slices[..into.messages.len()];
        // On Windows, mio reports a socket as readable again only after it has seen `WouldBlock` itself.
        let outcome = self.udp.try_io(|| self.state.recv((&self.udp).into(), slices, &mut into.messages));
        into.filled = *outcome.as_ref().unwrap_or(&0);
        match outcome {
            Ok(filled) => filled < into.messages.len(),
            Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => true,
            Err(cause) => {
                // Some systems report here that an earlier packet bounced.
                tracing::debug!("cannot read a packet: {cause}");
                false
            }
        }
    }

    pub fn send(&self, path: Path, contents: &[u8]) -> io::Result<()> {
        // A socket that is bound to one address sends from it anyway.
        let src_ip = path.local_ip.filter(|_| self.local_address.ip().is_unspecified());
        let transmit = Transmit { destination: path.remote, ecn: None, contents, segment_size: None, src_ip };
        self.state.try_send((&self.udp).into(), &transmit)
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use super::*;

    fn path_to(socket: &Socket) -> Path {
        Path { remote: socket.local_address, local_ip: None }
    }

    fn receive(socket: &Socket, mut buffer: ReceiveBuffer, count: usize) -> Vec<(Path, Vec<u8>)> {
        let (mut arrived, started) = (Vec::new(), Instant::now());
        while arrived.len() < count && started.elapsed() < Duration::from_secs(10) {
            socket.receive(&mut buffer);
            arrived.extend(buffer.packets().map(|(path, packet)| (path, packet.to_vec())));
        }
        assert!(socket.receive(&mut buffer) && buffer.packets().count() == 0);
        arrived
    }

    #[test]
    fn packets_arrive_in_order_past_those_that_are_refused_empty_or_too_long() {
        for buffer in [ReceiveBuffer::for_one_message(), ReceiveBuffer::for_a_batch()] {
            let [from, to] = [(); 2].map(|()| Socket::bind(([127, 0, 0, 1], 0).into()).unwrap());
            let back = Path { remote: from.local_address, local_ip: Some(to.local_address.ip()) };
            let sent: Vec<_> = (0..100).map(|number| (back, vec![number as u8; 1 + number * 3])).collect();
            for (number, (_, bytes)) in sent.iter().enumerate() {
                if number == 40 {
                    // No system sends to port zero.
                    from.send(Path { remote: ([127, 0, 0, 1], 0).into(), local_ip: None }, &[1]).unwrap_err();
                    from.send(path_to(&to), &[]).unwrap();
                    from.send(path_to(&to), &[0; MAX_PACKET_BYTES + 1]).unwrap();
                }
                from.send(path_to(&to), bytes).unwrap();
            }
            assert_eq!(receive(&to, buffer, sent.len()), sent);
        }
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn packets_that_the_system_has_joined_are_parted_and_keep_their_addresses() {
        let bind = |address: &str| Socket::bind(address.parse().unwrap());
        // Some containers have no IPv6.
        let ipv6 = bind("[::1]:0").and_then(|from| Ok((from, bind("[::1]:0")?))).ok();
        for (from, to) in [(bind("127.0.0.1:0").unwrap(), bind("127.0.0.1:0").unwrap())].into_iter().chain(ipv6) {
            // On loopback, packets sent with segmentation offload (GSO) arrive as one message.
            let contents: Vec<u8> = (0..=250).cycle().take(1200 * 40 + 7).collect();
            let (destination, segment_size) = (to.local_address, Some(1200));
            let transmit = Transmit { destination, ecn: None, contents: &contents, segment_size, src_ip: None };
            from.state.try_send((&from.udp).into(), &transmit).unwrap();
            let back = Path { remote: from.local_address, local_ip: Some(destination.ip()) };
            let expected: Vec<_> = contents.chunks(1200).map(|packet| (back, packet.to_vec())).collect();
            assert!(receive(&to, ReceiveBuffer::for_one_message(), 41) == expected);
        }
    }
}
