//! Two real QUIC endpoints over simulated links, in virtual time.

mod dialling;
mod network;
mod restarts;
mod threads;

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use tradelane::limits::MAX_DATAGRAM_BYTES;
use tradelane::{CloseCause, PeerId, Time};
use tradelane_sim::{Link, Pipe, WIRE_OVERHEAD_BYTES};

use crate::dial::Dial;
use crate::endpoint::{Endpoint, MAX_CONNECTIONS, MAX_UNVALIDATED_HANDSHAKES, OwnedEvent};
use crate::session::{PacketSink, Path};
use crate::tuning::SERVER_CONNECTION_ID_BYTES;
use crate::{SeenKey, ServerKey, Trust};

const STEP: Duration = Duration::from_millis(1);
const UDP_AND_IP_BYTES: u64 = 28;

/// A client on a network that sends no ICMP errors.
fn client(now: Instant, server: SocketAddr, trust: Trust) -> Endpoint {
    Endpoint::client(Dial::new(now, &[server], trust, SeenKey::default(), Box::new(|_| None)))
}

struct PipeSink {
    pipe: Pipe,
    now: Time,
}

impl PacketSink for PipeSink {
    fn transmit(&mut self, _: Path, packet: &[u8]) {
        self.pipe.push(self.now, packet);
    }
}

struct End {
    endpoint: Endpoint,
    address: SocketAddr,
    sink: PipeSink,
}

impl End {
    fn peer(&self) -> Option<PeerId> {
        self.endpoint.events.iter().find_map(|event| match event {
            OwnedEvent::Connected { peer, .. } => Some(*peer),
            _ => None,
        })
    }

    fn udp_bytes_sent(&self) -> u64 {
        let stats = self.sink.pipe.stats();
        stats.wire_bytes - stats.sent * WIRE_OVERHEAD_BYTES as u64
    }

    fn receive_from(&mut self, other: &mut Self, clock: Instant, now: Time) {
        self.sink.now = now;
        while let Some((_, packet)) = other.sink.pipe.pop(now) {
            self.endpoint.on_packet(clock, Path { remote: other.address, local_ip: None }, &packet, &mut self.sink);
        }
        self.endpoint.on_timers(clock, &mut self.sink);
    }

    fn send(&mut self, clock: Instant, datagram: Vec<u8>) {
        self.endpoint.send(clock, self.peer().unwrap(), datagram.into(), &mut self.sink);
    }
}

struct Pair {
    server: End,
    client: End,
    start: Instant,
    elapsed: Duration,
}

impl Pair {
    fn new(key: &ServerKey, trust: Trust, link: Link, seed: u64) -> Self {
        Self::with_ids_of(SERVER_CONNECTION_ID_BYTES, key, trust, link, seed)
    }

    fn with_ids_of(id_bytes: usize, key: &ServerKey, trust: Trust, link: Link, seed: u64) -> Self {
        let end = |endpoint, port, seed| End {
            endpoint,
            address: ([127, 0, 0, 1], port).into(),
            sink: PipeSink { pipe: Pipe::new(link, seed), now: Time::ZERO },
        };
        let endpoint = Endpoint::server(key, ([127, 0, 0, 1], 1).into(), id_bytes, None).unwrap();
        let (start, server) = (Instant::now(), end(endpoint, 1, seed * 2));
        let client = end(client(start, server.address, trust), 2, seed * 2 + 1);
        Self { server, client, start, elapsed: Duration::ZERO }
    }

    fn connected(link: Link, seed: u64) -> Option<Self> {
        let mut pair = Self::new(&ServerKey::generate().unwrap(), Trust::AnyKey, link, seed);
        while pair.server.peer().and(pair.client.peer()).is_none() && pair.elapsed < Duration::from_secs(10) {
            pair.step();
        }
        pair.server.peer().and(pair.client.peer()).map(|_| pair)
    }

    fn clock(&self) -> Instant {
        self.start + self.elapsed
    }

    fn step(&mut self) {
        self.elapsed += STEP;
        let (clock, now) = (self.clock(), self.elapsed.into());
        self.server.receive_from(&mut self.client, clock, now);
        self.client.receive_from(&mut self.server, clock, now);
    }

    fn run(&mut self, time: Duration) {
        (0..time.as_millis()).for_each(|_| self.step());
    }

    /// Both ends send 30 datagrams a second, each holding the time at which it was sent.
    fn exchange_datagrams(&mut self, datagrams: u32, bytes: usize) {
        for _ in 0..datagrams {
            let mut datagram = (self.elapsed.as_millis() as u64).to_le_bytes().to_vec();
            datagram.resize(bytes, 0);
            let clock = self.clock();
            self.server.send(clock, datagram.clone());
            self.client.send(clock, datagram);
            self.run(Duration::from_millis(33));
        }
    }
}

#[test]
fn every_handshake_finishes_at_half_loss() {
    let failed: Vec<_> = (0..500).filter(|&seed| Pair::connected(Link::lossy(), seed).is_none()).collect();
    assert_eq!(failed, []);
}

/// As when a crowd joins at once: the server answers late, and then its socket is full for a while.
#[test]
fn a_handshake_finishes_as_soon_as_an_overloaded_server_reads_again() {
    let mut pair = Pair::new(&ServerKey::generate().unwrap(), Trust::AnyKey, Link::default(), 1);
    pair.client.sink.pipe.link = "delay 1500ms".parse().unwrap();
    pair.run(Duration::from_millis(10));
    pair.client.sink.pipe.link = Link::cut();
    pair.run(Duration::from_secs(7));
    assert!(pair.client.peer().is_some() && pair.server.peer().is_none());

    pair.client.sink.pipe.link = Link::default();
    pair.run(Duration::from_millis(300));
    assert!(pair.server.peer().is_some());

    pair.run(Duration::from_secs(2));
    let sent = pair.client.sink.pipe.stats().sent;
    pair.run(Duration::from_secs(5));
    assert_eq!(pair.client.sink.pipe.stats().sent, sent, "the repeats have stopped");
}

#[test]
fn datagrams_never_queue_at_half_loss() {
    let mut pair = Pair::connected("delay 100ms loss 50%".parse().unwrap(), 1).unwrap();
    pair.exchange_datagrams(1000, MAX_DATAGRAM_BYTES);
    let delays = pair.client.endpoint.events.iter().filter_map(|event| match event {
        OwnedEvent::Datagram { bytes, arrived, .. } => {
            Some((*arrived - pair.start).as_millis() as u64 - u64::from_le_bytes(*bytes.first_chunk().unwrap()))
        }
        _ => None,
    });
    let delays: Vec<_> = delays.collect();
    assert!((440..560).contains(&delays.len()), "{} of 1000 arrived", delays.len());
    assert_eq!(delays.iter().max(), Some(&100));
}

#[test]
fn acks_ride_on_datagrams_within_the_overhead_that_the_simulator_counts() {
    // The default link has no delay, as on a home network.
    for link in [Link::default(), Link::clean(), Link::typical()] {
        check_overhead(&mut Pair::connected(link, 1).unwrap());
    }
}

/// On a 32-bit machine, every test here has 5-byte connection ids.
#[test]
fn the_longer_ids_of_a_32_bit_server_fit_the_overhead_and_the_longest_datagram() {
    let mut pair = Pair::with_ids_of(5, &ServerKey::generate().unwrap(), Trust::AnyKey, Link::clean(), 1);
    pair.run(Duration::from_secs(1));
    check_overhead(&mut pair);
    pair.exchange_datagrams(30, MAX_DATAGRAM_BYTES);
    pair.run(Duration::from_secs(1));
    let is_longest =
        |one: &&OwnedEvent| matches!(one, OwnedEvent::Datagram { bytes, .. } if bytes.len() == MAX_DATAGRAM_BYTES);
    assert_eq!(pair.server.endpoint.events.iter().filter(is_longest).count(), 30);
}

fn check_overhead(pair: &mut Pair) {
    pair.exchange_datagrams(60, 20);
    let sent = |end: &End| (end.sink.pipe.stats().sent, end.udp_bytes_sent());
    let before = [&pair.server, &pair.client].map(sent);
    pair.exchange_datagrams(300, 20);
    for ((packets, bytes), (packets_before, bytes_before)) in
        [&pair.server, &pair.client].map(sent).into_iter().zip(before)
    {
        assert!(packets - packets_before <= 303, "{} packets for 300 datagrams", packets - packets_before);
        let overhead = (bytes - bytes_before) / 300 - 20 + UDP_AND_IP_BYTES;
        assert!(overhead <= WIRE_OVERHEAD_BYTES as u64, "{overhead} B");
    }
}

#[test]
fn an_unproven_address_is_sent_at_most_three_times_what_came_from_it() {
    let mut pair = Pair::new(&ServerKey::generate().unwrap(), Trust::AnyKey, Link::default(), 1);
    pair.server.sink.pipe.link = Link::cut();
    for _ in 0..20_000 {
        pair.step();
        assert!(pair.server.udp_bytes_sent() <= 3 * pair.client.udp_bytes_sent());
    }
    assert!(pair.server.udp_bytes_sent() > 3600);
}

#[test]
fn a_client_keeps_trying_until_its_server_can_be_reached() {
    let mut pair = Pair::new(&ServerKey::generate().unwrap(), Trust::AnyKey, Link::cut(), 1);
    pair.run(Duration::from_secs(30));
    (pair.server.sink.pipe.link, pair.client.sink.pipe.link) = (Link::clean(), Link::clean());
    pair.run(Duration::from_secs(3));
    assert!(pair.server.peer().and(pair.client.peer()).is_some());
}

#[test]
fn a_connection_survives_a_change_of_the_clients_address() {
    let mut pair = Pair::connected(Link::clean(), 1).unwrap();
    pair.exchange_datagrams(30, 20);
    pair.client.address.set_port(3);
    pair.server.endpoint.events.truncate(1);
    pair.exchange_datagrams(60, 20);
    let after = &pair.server.endpoint.events.make_contiguous()[1..];
    assert!(after.len() >= 55 && after.iter().all(|event| matches!(event, OwnedEvent::Datagram { .. })));
}

#[test]
fn another_key_is_refused_and_named() {
    let (actual, trusted) = (ServerKey::generate().unwrap(), ServerKey::generate().unwrap().fingerprint());
    let mut pair = Pair::new(&actual, Trust::Key(trusted), Link::clean(), 1);
    pair.run(Duration::from_secs(10));
    let expected =
        CloseCause::WrongServerKey { expected: trusted.to_string(), found: actual.fingerprint().to_string() };
    assert!(
        matches!(&*pair.client.endpoint.events.make_contiguous(), [OwnedEvent::Closed { cause, .. }] if *cause == expected)
    );
    assert!(pair.server.endpoint.events.is_empty());
}

impl Pair {
    /// Another client starts to connect, from a port of its own.
    fn dial_again(&mut self, port: u16) {
        (self.client.endpoint, self.client.address) =
            (client(self.clock(), self.server.address, Trust::AnyKey), ([127, 0, 0, 1], port).into());
        [&mut self.client, &mut self.server].into_iter().for_each(|end| end.sink.pipe = Pipe::new(Link::default(), 1));
    }
}

#[test]
fn with_many_handshakes_unfinished_a_newcomer_proves_its_address_and_still_gets_in() {
    let mut pair = Pair::new(&ServerKey::generate().unwrap(), Trust::AnyKey, Link::default(), 1);
    let answers = (10..).take(MAX_UNVALIDATED_HANDSHAKES + 1).map(|port| {
        pair.dial_again(port);
        let (clock, End { endpoint, sink, .. }) = (pair.clock(), &mut pair.client);
        endpoint.on_timers(clock, sink);
        pair.server.receive_from(&mut pair.client, clock, Time::ZERO);
        pair.server.udp_bytes_sent()
    });
    assert_eq!(answers.take_while(|&bytes| bytes > 1000).count(), MAX_UNVALIDATED_HANDSHAKES);
    pair.run(Duration::from_millis(20));
    assert!(pair.client.peer().is_some());
}

#[test]
#[ignore = "it makes 4,096 connections"]
fn a_server_with_all_its_connections_refuses_the_next_as_full() {
    let mut pair = Pair::new(&ServerKey::generate().unwrap(), Trust::AnyKey, Link::default(), 1);
    let gets_in = |&port: &u16| {
        pair.dial_again(port);
        pair.run(Duration::from_millis(4));
        pair.client.peer().is_some()
    };
    assert_eq!((10..9000).take_while(gets_in).count(), MAX_CONNECTIONS);
    assert!(matches!(pair.client.endpoint.events[0], OwnedEvent::Closed { cause: CloseCause::Full, .. }));
}
