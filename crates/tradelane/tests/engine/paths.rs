//! Transports that declare short datagrams, congestion control of their own, or that they are reliable.

use std::sync::{Arc, Mutex};

use tradelane::limits::{MAX_DATAGRAM_BYTES, MIN_DATAGRAM_BYTES};
use tradelane::{
    Client, ClientConfig, ClientNotice, Hertz, NetId, PathKind, PathProperties, PeerId, Replicate, Server,
    ServerConfig, Status, To, Transport, TransportEvent,
};
use tradelane_sim::{Link, Network, SimTransport};

use crate::support::*;

/// What one end has sent.
#[derive(Default)]
struct Outflow {
    datagrams: Vec<Vec<u8>>,
    /// While this is `Some`, datagrams wait in it, as behind a lost TCP segment.
    stalled: Option<Vec<Vec<u8>>>,
    /// The stall is over, and these go before any others.
    released: Vec<Vec<u8>>,
}

struct Declaring {
    inner: SimTransport,
    path: PathProperties,
    outflow: Arc<Mutex<Outflow>>,
}

impl Transport for Declaring {
    fn poll(&mut self) -> Option<TransportEvent<'_>> {
        self.outflow.lock().unwrap().released.drain(..).for_each(|datagram| self.inner.send(PeerId(1), &datagram));
        self.inner.poll()
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        let mut outflow = self.outflow.lock().unwrap();
        outflow.datagrams.push(datagram.into());
        match &mut outflow.stalled {
            Some(waiting) => waiting.push(datagram.into()),
            None => self.inner.send(peer, datagram),
        }
    }

    fn close(&mut self, peer: PeerId) {
        self.inner.close(peer);
    }

    fn path_to(&self, _: PeerId) -> PathProperties {
        self.path
    }
}

#[derive(Replicate)]
struct Footstep(u32);

struct Pair {
    network: Network,
    server: Server,
    client: Client,
    down: Arc<Mutex<Outflow>>,
    up: Arc<Mutex<Outflow>>,
    /// Entities whose `Count` is the server's tick.
    clocks: Vec<NetId>,
}

impl Pair {
    fn new([down_path, up_path]: [PathProperties; 2], link: Link) -> Self {
        let (network, [down, up]) = (Network::new(1), <[Arc<Mutex<Outflow>>; 2]>::default());
        let protocol = protocol().unreliable_server_event::<Footstep>();
        let mut server = Server::new(protocol.clone(), ServerConfig::default()).unwrap();
        server.add_transport(Declaring { inner: network.listen(), path: down_path, outflow: down.clone() });
        let transport = Declaring { inner: network.connect(link).0, path: up_path, outflow: up.clone() };
        let client = Client::new(protocol, ClientConfig::default(), transport).unwrap();
        let mut pair = Self { network, server, client, down, up, clocks: Vec::new() };
        pair.run(180);
        pair
    }

    /// Returns the client's notices.
    fn run(&mut self, frames: u32) -> Vec<ClientNotice> {
        let mut heard = Vec::new();
        for _ in 0..frames {
            self.network.advance(Hertz::new(60).interval());
            self.server.receive(self.network.now());
            while let Some(tick) = self.server.next_tick() {
                self.clocks.iter().for_each(|&clock| self.server.set(clock, &Count(tick.0 as u32)).unwrap());
                if !self.clocks.is_empty() {
                    self.server.send_event(To::All, &Footstep(tick.0 as u32)).unwrap();
                }
            }
            self.server.send();
            self.client.receive(self.network.now());
            heard.extend(notices(&mut self.client));
            self.client.send();
        }
        heard
    }
}

fn with_datagrams_of(max_datagram_bytes: usize) -> PathProperties {
    PathProperties { max_datagram_bytes, ..Default::default() }
}

fn of_kind(kind: PathKind) -> [PathProperties; 2] {
    [PathProperties { kind, ..Default::default() }; 2]
}

#[test]
fn everything_arrives_in_datagrams_no_longer_than_each_side_declared() {
    for sizes in [[MIN_DATAGRAM_BYTES; 2], [1100, 1024], [900, 1100], [65_000; 2]] {
        let mut pair = Pair::new(sizes.map(with_datagrams_of), Link::rough());
        let text = |bytes: usize| String::from_iter((0..bytes).map(|place| char::from(33 + (place * 37 % 89) as u8)));
        // Records of every size around that of a packet, and a crowd of small ones.
        let pilots = Vec::from_iter((500..1200).step_by(10).map(|bytes| {
            let (entity, pilot) = (pair.server.spawn().unwrap(), Pilot { name: text(bytes), ..Default::default() });
            pair.server.set(entity, &pilot).map(|()| (entity, pilot)).unwrap()
        }));
        pair.clocks = Vec::from_iter((0..1500).map(|_| pair.server.spawn().unwrap()));
        (0..200).for_each(|number| pair.client.send_event(&Say(text(100 + number))).unwrap());
        let mut said = 0;
        for _ in 0..900 {
            pair.run(1);
            said +=
                server_notices(&mut pair.server).iter().filter(|one| format!("{one:?}").starts_with("Event")).count();
        }
        assert_eq!(said, 200);
        assert!(pilots.into_iter().all(|(entity, pilot)| pair.client.get(entity) == Some(pilot)));
        for (outflow, size) in [&pair.down, &pair.up].into_iter().zip(sizes) {
            let longest = outflow.lock().unwrap().datagrams.iter().map(Vec::len).max().unwrap();
            let allowed = size.min(MAX_DATAGRAM_BYTES);
            assert!((allowed * 3 / 4..=allowed).contains(&longest), "{longest} B of {size}");
        }
    }
}

#[test]
fn datagrams_too_short_for_the_engine_are_a_refusal_that_says_so() {
    for sizes in [[MIN_DATAGRAM_BYTES - 1, 1100], [1100, MIN_DATAGRAM_BYTES - 1]] {
        let pair = Pair::new(sizes.map(with_datagrams_of), Link::clean());
        let Status::Refused(refusal) = pair.client.status() else { panic!("{}", pair.client.status()) };
        assert!(refusal.to_string().contains("datagrams of 799 B, and the engine needs 800 B"), "{refusal}");
    }
}

#[test]
fn a_message_is_repeated_less_the_more_that_the_transport_does() {
    let copies = [PathKind::Plain, PathKind::CongestionControlled, PathKind::Reliable].map(|kind| {
        let mut pair = Pair::new(of_kind(kind), Link::clean());
        let texts = ["tiny one", "a message that is longer than thirty-two bytes"];
        texts.iter().for_each(|&text| pair.client.send_event(&Say(text.into())).unwrap());
        pair.run(60);
        texts.map(|text| occurrences(&pair.up.lock().unwrap().datagrams, text).min(2))
    });
    assert_eq!(copies, [[2, 2], [2, 1], [1, 1]]);
}

/// Stalls the way down, and then runs for half a second. Returns how often the client got a state or a footstep from within the stall.
fn stale_after_a_stall(kind: PathKind, stall_frames: u32) -> usize {
    let mut pair = Pair::new(of_kind(kind), Link::clean());
    pair.clocks = Vec::from_iter((0..200).map(|_| pair.server.spawn().unwrap()));
    pair.run(300);
    let stalled_on = pair.server.tick().0 as u32;
    pair.down.lock().unwrap().stalled = Some(Vec::new());
    pair.run(stall_frames / 2);
    pair.server.send_event(To::All, &Say("still delivered".into())).unwrap();
    pair.run(stall_frames / 2);
    let resumed_on = pair.server.tick().0 as u32;
    {
        let mut down = pair.down.lock().unwrap();
        down.released = down.stalled.take().unwrap();
    }

    // The server cannot know of the stall for a round trip and a margin.
    let (stall, mut stale, mut said) = (stalled_on + 18..resumed_on, 0, 0);
    let ticks_shown =
        |pair: &Pair| Vec::from_iter(pair.clocks.iter().map(|&clock| pair.client.get::<Count>(clock).unwrap().0));
    for _ in 0..30 {
        for notice in pair.run(1) {
            let ClientNotice::Event(event) = notice else { continue };
            stale += usize::from(event.get().is_some_and(|Footstep(tick)| stall.contains(tick)));
            said += usize::from(event.get::<Say>().is_some());
        }
        stale += ticks_shown(&pair).iter().filter(|tick| stall.contains(tick)).count();
    }
    let is_in_the_present = ticks_shown(&pair).iter().all(|&tick| tick > resumed_on);
    assert!(kind != PathKind::Reliable || (is_in_the_present && said == 1), "{:?} after {stall:?}", ticks_shown(&pair));
    stale
}

#[test]
fn behind_a_stalled_stream_the_server_queues_no_stale_state_and_then_skips_to_the_present() {
    for stall_frames in [60, 180, 600] {
        assert_eq!(stale_after_a_stall(PathKind::Reliable, stall_frames), 0);
        assert!(stale_after_a_stall(PathKind::Plain, stall_frames) > 0, "it takes the declaration");
    }
}
