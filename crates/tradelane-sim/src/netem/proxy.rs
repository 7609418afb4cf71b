//! Carrying datagrams between real sockets, through a pair of pipes for each client.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, IoSliceMut};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use mio::net::UdpSocket;
use mio::{Events, Interest, Poll, Token};
use quinn_udp::{RecvMeta, Transmit, UdpSocketState};
use tradelane::Time;
use tradelane_sim::{Link, Pipe};

/// Beyond this, a new client's packets are dropped. Each takes a socket.
const MAX_CLIENTS: usize = 1000;
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
const UDP_AND_IP_BYTES: usize = 28;
/// Keeps a flood on one socket from holding up the other sockets, or deliveries that are due.
const MAX_READS_PER_TURN: usize = 256;
const LISTENER: Token = Token(0);

/// One client's socket to the server, and its pipe in each direction.
struct Route {
    client: SocketAddr,
    /// The address of this host that the client writes to, and takes answers from.
    local_ip: Option<IpAddr>,
    /// The server tells clients apart by this socket's port.
    socket: UdpSocket,
    up: Pipe,
    down: Pipe,
    last_received_at: Time,
}

pub struct Proxy {
    poll: Poll,
    listener: UdpSocket,
    listener_state: UdpSocketState,
    server: SocketAddr,
    link: Link,
    seed: u64,
    routes: BTreeMap<Token, Route>,
    tokens: BTreeMap<SocketAddr, Token>,
    routes_opened: usize,
    has_warned: bool,
    started: Instant,
}

impl Proxy {
    pub fn bind(listen: SocketAddr, server: SocketAddr, link: Link, seed: u64) -> Result<Self> {
        ensure!(server.port() != 0, "--to needs the server's port, which is not 0");
        let mut listener = UdpSocket::bind(listen).with_context(|| format!("cannot listen on {listen}"))?;
        let listener_state = UdpSocketState::new((&listener).into())?;
        let own = listener.local_addr()?;
        let is_own_host = own.ip() == server.ip()
            || server.ip().is_unspecified()
            || (own.ip().is_unspecified() && UdpSocket::bind(SocketAddr::new(server.ip(), 0)).is_ok());
        ensure!(!is_own_host || own.port() != server.port(), "--to {server} is this proxy itself: name the server");
        let poll = Poll::new()?;
        poll.registry().register(&mut listener, LISTENER, Interest::READABLE)?;
        let (routes, tokens, routes_opened, has_warned) = Default::default();
        Ok(Self {
            poll,
            listener,
            listener_state,
            server,
            link,
            seed,
            routes,
            tokens,
            routes_opened,
            has_warned,
            started: Instant::now(),
        })
    }

    pub fn address(&self) -> Result<SocketAddr> {
        Ok(self.listener.local_addr()?)
    }

    fn now(&self) -> Time {
        self.started.elapsed().into()
    }

    pub fn run(&mut self, duration: Option<Duration>) -> Result<()> {
        let (end, mut events) =
            (duration.map(|duration| self.now() + duration), Events::with_capacity(MAX_CLIENTS + 1));
        let (mut readable, mut buffer) = (Vec::new(), vec![0; usize::from(u16::MAX)]);
        while end.is_none_or(|end| self.now() < end) {
            let arrivals =
                self.routes.values().flat_map(|route| [&route.up, &route.down]).filter_map(Pipe::next_arrival);
            let wait = arrivals.chain(end).min().map_or(IDLE_TIMEOUT, |due| due.since(self.now()));
            match self.poll.poll(&mut events, Some(if readable.is_empty() { wait } else { Duration::ZERO })) {
                Err(cause) if cause.kind() == ErrorKind::Interrupted => continue,
                other => other.context("cannot wait for packets")?,
            }
            readable.extend(events.iter().map(|event| event.token()));
            readable.sort_unstable();
            readable.dedup();
            readable.retain(|&token| (0..MAX_READS_PER_TURN).all(|_| self.read(token, &mut buffer)));
            self.deliver();
        }
        Ok(())
    }

    /// Returns whether the socket may have more.
    fn read(&mut self, token: Token, buffer: &mut [u8]) -> bool {
        let outcome =
            if token == LISTENER { self.read_from_client(buffer) } else { self.read_from_server(token, buffer) };
        // Any other error reports that an earlier packet found no listener.
        !outcome.is_err_and(|cause| cause.kind() == ErrorKind::WouldBlock)
    }

    fn read_from_server(&mut self, token: Token, buffer: &mut [u8]) -> io::Result<()> {
        let now = self.now();
        let route = self.routes.get_mut(&token).ok_or(ErrorKind::WouldBlock)?;
        let len = route.socket.recv(buffer)?;
        route.down.push(now, &buffer[..len]);
        Ok(())
    }

    fn read_from_client(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        let (mut messages, Self { listener, listener_state, .. }) = ([RecvMeta::default()], &*self);
        listener.try_io(|| listener_state.recv(listener.into(), &mut [IoSliceMut::new(buffer)], &mut messages))?;
        let ([RecvMeta { addr: from, len, stride, dst_ip, .. }], now) = (messages, self.now());
        let pushed = self.route_for(from).map(|route| {
            (route.last_received_at, route.local_ip) = (now, dst_ip);
            // The system may join several datagrams into one message.
            buffer[..len].chunks(stride.max(1)).for_each(|datagram| route.up.push(now, datagram));
        });
        if let Err(cause) = pushed
            && !std::mem::replace(&mut self.has_warned, true)
        {
            eprintln!("warning: dropping the packets of {from}, and of others like it: {cause:#}");
        }
        Ok(())
    }

    fn route_for(&mut self, client: SocketAddr) -> Result<&mut Route> {
        if !self.tokens.contains_key(&client) {
            ensure!(self.routes.len() < MAX_CLIENTS, "the proxy carries at most {MAX_CLIENTS} clients");
            let local: IpAddr = match self.server.ip() {
                loopback if loopback.is_loopback() => loopback,
                IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
                IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
            };
            let mut socket = UdpSocket::bind(SocketAddr::new(local, 0)).context("cannot open a socket")?;
            socket.connect(self.server).with_context(|| format!("cannot reach {}", self.server))?;
            self.routes_opened += 1;
            let token = Token(self.routes_opened);
            self.poll.registry().register(&mut socket, token, Interest::READABLE)?;
            let [up, down] = [0, 1].map(|way| {
                let mut pipe = Pipe::new(self.link, self.seed.rotate_left(32) ^ (token.0 as u64 * 2 + way));
                pipe.overhead_bytes = UDP_AND_IP_BYTES;
                pipe
            });
            self.routes.insert(token, Route { client, local_ip: None, socket, up, down, last_received_at: self.now() });
            self.tokens.insert(client, token);
        }
        self.routes.get_mut(&self.tokens[&client]).context("a client's route is gone")
    }

    /// A packet that a socket will not take is lost, as it would be on a network.
    fn deliver(&mut self) {
        let now = self.now();
        self.routes.retain(|_, Route { client, local_ip, socket, up, down, last_received_at }| {
            std::iter::from_fn(|| up.pop(now)).for_each(|(_, datagram)| _ = socket.send(&datagram));
            while let Some((_, contents)) = &down.pop(now) {
                let answer =
                    Transmit { destination: *client, ecn: None, contents, segment_size: None, src_ip: *local_ip };
                _ = self.listener_state.try_send((&self.listener).into(), &answer);
            }
            let has_expired =
                now.since(*last_received_at) > IDLE_TIMEOUT && up.next_arrival().or(down.next_arrival()).is_none();
            if has_expired {
                self.tokens.remove(client);
            }
            !has_expired
        });
    }
}
