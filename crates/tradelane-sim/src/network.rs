//! A virtual clock, and transports whose datagrams go through faulty pipes.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tradelane::{ChannelBinding, PeerId, Time, Transport, TransportEvent};

use crate::bottleneck::Bottleneck;
use crate::link::Link;
use crate::pipe::{Pipe, PipeStats};

/// One way along a [`Cable`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the client to the server.
    Up = 0,
    /// From the server to the client.
    Down = 1,
}

/// One direction of a [`Cable`].
struct OneWay {
    pipe: Pipe,
    /// Whether the receiving end is still open.
    is_open: bool,
    recording: Option<Vec<Vec<u8>>>,
}

struct NetworkState {
    now: Time,
    rng: Pcg64Mcg,
    /// Each client's cable, indexed by [`Direction`].
    cables: BTreeMap<PeerId, [OneWay; 2]>,
    connected: u64,
    /// Clients that the server has not been told of.
    unannounced: VecDeque<PeerId>,
}

/// The clock and the links between one server and its clients. Clones share them.
///
/// A connection exists at once, and closing one tells the other end nothing. So the engine's own
/// handshake and disconnect messages are tested, and a transport's are not.
#[doc(alias = "virtual network", alias = "mock transport")]
#[derive(Clone)]
pub struct Network(Arc<Mutex<NetworkState>>);

impl Network {
    /// A network with no clients, at time zero. All faults follow from `seed`.
    pub fn new(seed: u64) -> Self {
        let rng = Pcg64Mcg::seed_from_u64(seed);
        Self(Arc::new(Mutex::new(NetworkState {
            now: Time::ZERO,
            rng,
            cables: BTreeMap::new(),
            connected: 0,
            unannounced: VecDeque::new(),
        })))
    }

    fn state(&self) -> MutexGuard<'_, NetworkState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The virtual time.
    pub fn now(&self) -> Time {
        self.state().now
    }

    /// Moves the virtual time on.
    pub fn advance(&self, by: Duration) {
        self.state().now += by;
    }

    /// The server's transport. Take only one.
    pub fn listen(&self) -> SimTransport {
        SimTransport::new(self.clone(), None)
    }

    /// A client's transport with `link` in both directions, and a handle on that link.
    pub fn connect(&self, link: Link) -> (SimTransport, Cable) {
        let mut state = self.state();
        state.connected += 1;
        let peer = PeerId(state.connected);
        let ways =
            [(); 2].map(|()| OneWay { pipe: Pipe::new(link, state.rng.random()), is_open: true, recording: None });
        state.cables.insert(peer, ways);
        state.unannounced.push_back(peer);
        (SimTransport::new(self.clone(), Some(peer)), Cable { network: self.clone(), peer })
    }

    /// A function that [listens](Self::listen), for a program that opens its own transport.
    pub fn listener(&self) -> impl Fn() -> SimTransport + Send + Sync + use<> {
        let network = self.clone();
        move || network.listen()
    }

    /// A function that [connects](Self::connect) over `link` each time that it is called.
    pub fn connector(&self, link: Link) -> impl Fn() -> SimTransport + Send + Sync + use<> {
        let network = self.clone();
        move || network.connect(link).0
    }

    /// The link of each client that is connected, oldest first.
    pub fn cables(&self) -> Vec<Cable> {
        self.state().cables.keys().map(|&peer| Cable { network: self.clone(), peer }).collect()
    }
}

/// A handle on one client's link. Once both ends have closed, the handle does nothing and its counts are zero.
#[derive(Clone)]
pub struct Cable {
    network: Network,
    peer: PeerId,
}

impl Cable {
    fn with_one_way<R: Default>(&self, direction: Direction, act: impl FnOnce(&mut OneWay, Time) -> R) -> R {
        let NetworkState { cables, now, .. } = &mut *self.network.state();
        cables.get_mut(&self.peer).map(|ways| act(&mut ways[direction as usize], *now)).unwrap_or_default()
    }

    /// Changes the faults of both directions.
    pub fn set(&self, link: Link) {
        self.set_one_way(Direction::Up, link);
        self.set_one_way(Direction::Down, link);
    }

    /// Changes the faults of one direction.
    pub fn set_one_way(&self, direction: Direction, link: Link) {
        self.with_one_way(direction, |one_way, _| one_way.pipe.link = link);
    }

    /// Changes the faults of both directions later, at each of some times from now.
    pub fn schedule(&self, changes: impl IntoIterator<Item = (Duration, Link)>) {
        for change in changes {
            [Direction::Up, Direction::Down].into_iter().for_each(|way| self.schedule_one_way(way, [change]));
        }
    }

    /// Like [`schedule`](Self::schedule), for one direction.
    pub fn schedule_one_way(&self, direction: Direction, changes: impl IntoIterator<Item = (Duration, Link)>) {
        for (after, link) in changes {
            self.with_one_way(direction, |one_way, now| one_way.pipe.schedule(now + after, link));
        }
    }

    /// Routes one direction's packets through a bottleneck, which other cables may share or which may follow a trace.
    pub fn set_bottleneck(&self, direction: Direction, bottleneck: &Bottleneck) {
        self.with_one_way(direction, |one_way, _| one_way.pipe.set_bottleneck(bottleneck));
    }

    /// Sends a datagram as though that direction's sender had, to test what bad bytes do.
    pub fn inject(&self, direction: Direction, datagram: &[u8]) {
        self.with_one_way(direction, |one_way, now| one_way.pipe.push(now, datagram));
    }

    /// Starts keeping every datagram that is sent in a direction, lost or not.
    pub fn record(&self, direction: Direction) {
        self.with_one_way(direction, |one_way, _| one_way.recording = Some(Vec::new()));
    }

    /// The datagrams kept since the last call.
    pub fn take_recorded(&self, direction: Direction) -> Vec<Vec<u8>> {
        self.with_one_way(direction, |one_way, _| one_way.recording.as_mut().map(std::mem::take).unwrap_or_default())
    }

    /// See [`Pipe::take_queue_waits`].
    pub fn take_queue_waits(&self, direction: Direction) -> Vec<Duration> {
        self.with_one_way(direction, |one_way, _| one_way.pipe.take_queue_waits())
    }

    /// What has become of a direction's packets.
    pub fn stats(&self, direction: Direction) -> PipeStats {
        self.with_one_way(direction, |one_way, _| one_way.pipe.stats())
    }
}

/// A server's or a client's end of a [`Network`].
pub struct SimTransport {
    network: Network,
    /// `None` at the server's end.
    client: Option<PeerId>,
    is_announced: bool,
    /// Datagrams that have arrived, each with how long it has waited.
    arrived: VecDeque<(Duration, PeerId, Vec<u8>)>,
    polled: Vec<u8>,
}

impl SimTransport {
    fn new(network: Network, client: Option<PeerId>) -> Self {
        Self { network, client, is_announced: false, arrived: VecDeque::new(), polled: Vec::new() }
    }

    /// The directions in which this end receives and sends.
    fn directions(&self) -> (usize, usize) {
        let (up, down) = (Direction::Up as usize, Direction::Down as usize);
        if self.client.is_some() { (down, up) } else { (up, down) }
    }

    fn collect_arrivals(&mut self) {
        let (inward, _) = self.directions();
        let NetworkState { cables, now, .. } = &mut *self.network.state();
        let peers = self.client.map_or(PeerId(0)..=PeerId(u64::MAX), |peer| peer..=peer);
        for (&peer, ways) in cables.range_mut(peers) {
            while let Some((arrival, payload)) = ways[inward].pipe.pop(*now) {
                self.arrived.extend(ways[inward].is_open.then_some((now.since(arrival), peer, payload)));
            }
        }
        self.arrived.make_contiguous().sort_by_key(|(waited, ..)| std::cmp::Reverse(*waited));
    }
}

impl Transport for SimTransport {
    fn poll(&mut self) -> Option<TransportEvent<'_>> {
        if self.arrived.is_empty() {
            let newcomer = match self.client {
                Some(peer) => (!std::mem::replace(&mut self.is_announced, true)).then_some(peer),
                None => self.network.state().unannounced.pop_front(),
            };
            if let Some(peer) = newcomer {
                return Some(TransportEvent::Connected {
                    peer,
                    binding: ChannelBinding::from_serial(peer.0),
                    address: None,
                });
            }
            self.collect_arrivals();
        }
        let (waited, peer);
        (waited, peer, self.polled) = self.arrived.pop_front()?;
        Some(TransportEvent::Datagram { peer, bytes: &self.polled, waited })
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        let (_, outward) = self.directions();
        let NetworkState { cables, now, .. } = &mut *self.network.state();
        let Some(one_way) = cables.get_mut(&peer).map(|ways| &mut ways[outward]) else { return };
        one_way.recording.iter_mut().for_each(|recording| recording.push(datagram.to_vec()));
        if one_way.is_open {
            one_way.pipe.push(*now, datagram);
        }
    }

    fn close(&mut self, peer: PeerId) {
        let (inward, outward) = self.directions();
        let cables = &mut self.network.state().cables;
        let Some(ways) = cables.get_mut(&peer) else { return };
        ways[inward].is_open = false;
        if !ways[outward].is_open {
            cables.remove(&peer);
        }
    }
}

impl Drop for SimTransport {
    fn drop(&mut self) {
        if let Some(peer) = self.client {
            self.close(peer);
        }
    }
}
