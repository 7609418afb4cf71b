//! The thread that joins an endpoint to its socket, and the queues between it and the game.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use bytes::Bytes;
use mio::net::UdpSocket;
use mio::{Events, Interest, Poll, Token, Waker};
use socket2::{Domain, Socket, Type};
use tradelane::PeerId;

use crate::endpoint::{Endpoint, Happening};
use crate::session::Wire;

/// What the system is asked for, so that a tick's burst is not dropped. It may grant less.
const SOCKET_BUFFER_BYTES: usize = 4 << 20;
/// Packets read before the game's own get a turn.
const READS_PER_TURN: usize = 256;
/// With this much unread by the game, datagrams are dropped and newcomers refused.
const MAX_UNPOLLED: usize = 32_768;
/// So that one peer cannot take all of that.
const MAX_UNPOLLED_PER_PEER: usize = 2048;
/// With this much unsent, the game's datagrams are dropped.
pub(crate) const MAX_UNSENT: usize = 32_768;

pub(crate) enum Command {
    Send(PeerId, Bytes),
    Close(PeerId),
    Stop,
}

#[derive(Default)]
pub(crate) struct Queues {
    pub commands: Vec<Command>,
    happenings: VecDeque<Happening>,
    datagrams_from: BTreeMap<PeerId, usize>,
}

impl Queues {
    /// `into` is empty.
    pub fn take_happenings(&mut self, into: &mut VecDeque<Happening>) {
        std::mem::swap(&mut self.happenings, into);
        self.datagrams_from.clear();
    }

    fn add(&mut self, happening: Happening) {
        if let Happening::Datagram { peer, .. } = happening {
            let count = self.datagrams_from.entry(peer).or_default();
            *count += 1;
            if *count > MAX_UNPOLLED_PER_PEER || self.happenings.len() >= MAX_UNPOLLED {
                return;
            }
        }
        self.happenings.push_back(happening);
    }
}

pub(crate) struct Shared {
    queues: Mutex<Queues>,
    waker: Waker,
}

impl Shared {
    pub fn queues(&self) -> MutexGuard<'_, Queues> {
        self.queues.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn wake(&self) {
        if let Err(cause) = self.waker.wake() {
            tracing::error!("cannot wake the network thread: {cause}");
        }
    }
}

impl Wire for UdpSocket {
    fn transmit(&mut self, to: SocketAddr, packet: &[u8]) {
        // A packet that cannot leave is a lost packet.
        if let Err(cause) = self.send_to(packet, to) {
            tracing::debug!("cannot send to {to}: {cause}");
        }
    }
}

pub(crate) struct Driver {
    endpoint: Endpoint,
    pub socket: UdpSocket,
    poll: Poll,
    pub shared: Arc<Shared>,
}

impl Driver {
    pub fn bind(address: SocketAddr, endpoint: Endpoint) -> io::Result<Self> {
        let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
        for resized in
            [socket.set_recv_buffer_size(SOCKET_BUFFER_BYTES), socket.set_send_buffer_size(SOCKET_BUFFER_BYTES)]
        {
            resized.unwrap_or_else(|cause| tracing::debug!("the socket keeps its default buffer: {cause}"));
        }
        socket.set_nonblocking(true)?;
        socket.bind(&address.into())?;
        let (mut socket, poll) = (UdpSocket::from_std(socket.into()), Poll::new()?);
        poll.registry().register(&mut socket, Token(0), Interest::READABLE)?;
        let shared = Arc::new(Shared { queues: Mutex::default(), waker: Waker::new(poll.registry(), Token(1))? });
        Ok(Self { endpoint, socket, poll, shared })
    }

    pub fn run(mut self) {
        let (mut events, mut commands) = (Events::with_capacity(2), Vec::new());
        loop {
            let is_read_out = self.read_some();
            std::mem::swap(&mut commands, &mut self.shared.queues().commands);
            for command in commands.drain(..) {
                match command {
                    Command::Send(peer, datagram) => {
                        self.endpoint.send(Instant::now(), peer, datagram, &mut self.socket)
                    }
                    Command::Close(peer) => self.endpoint.close(Instant::now(), peer, &mut self.socket),
                    Command::Stop => return self.endpoint.close_all(Instant::now(), &mut self.socket),
                }
            }
            self.endpoint.on_timers(Instant::now(), &mut self.socket);
            self.hand_over();

            let wait = self.endpoint.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if is_read_out
                && let Err(cause) = self.poll.poll(&mut events, wait)
                && cause.kind() != io::ErrorKind::Interrupted
            {
                return tracing::error!("the network thread has stopped: {cause}");
            }
        }
    }

    /// Returns whether the socket has nothing more.
    fn read_some(&mut self) -> bool {
        let mut buffer = [0; 1500];
        for _ in 0..READS_PER_TURN {
            match self.socket.recv_from(&mut buffer) {
                Ok((len, from)) => self.endpoint.on_packet(Instant::now(), from, &buffer[..len], &mut self.socket),
                Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => return true,
                // Some systems report here that an earlier packet bounced, or that one was too long.
                Err(cause) => tracing::debug!("cannot read a packet: {cause}"),
            }
        }
        false
    }

    fn hand_over(&mut self) {
        let mut queues = self.shared.queues();
        self.endpoint.happenings.drain(..).for_each(|happening| queues.add(happening));
        self.endpoint.is_accepting = queues.happenings.len() < MAX_UNPOLLED;
    }
}
