//! A link conditioner: a real transport with a link's faults on top, so that a player can feel them.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};

use tradelane::{ChannelBinding, CloseCause, PathKind, PathProperties, PeerId, Time, Transport, TransportEvent};

use crate::link::Link;
use crate::pipe::{Pipe, WIRE_OVERHEAD_BYTES};

/// In a pipe, each datagram is prefixed with its peer's id.
const PEER_BYTES: usize = size_of::<u64>();

/// Changes the faults of an [`Impaired`] transport, also after the transport is given to a client. Clones share the
/// setting.
#[derive(Clone, Default)]
pub struct LinkSwitch(Arc<Mutex<Option<Link>>>);

impl LinkSwitch {
    /// Applies to both directions from now on. `None` adds no faults. Packets in flight are not affected.
    pub fn set(&self, link: impl Into<Option<Link>>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = link.into();
    }

    /// What was last set.
    pub fn get(&self) -> Option<Link> {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Wraps a client's transport, and delays, drops and repeats its datagrams. Making the connection is not impaired.
///
/// Datagrams move on only when the transport is polled or flushed, so delays are only as exact as the main loop is
/// quick.
#[doc(alias = "link conditioner", alias = "network conditioner", alias = "lag simulation", alias = "fake lag")]
pub struct Impaired<T> {
    inner: T,
    clock: Box<dyn Fn() -> Time + Send + Sync>,
    switch: LinkSwitch,
    incoming: Pipe,
    outgoing: Pipe,
    /// Close events, held back until the datagrams before them are delivered, since those may give the reason.
    closed: Vec<(PeerId, CloseCause)>,
    /// Peers to close once the outgoing pipe is empty.
    closing: Vec<PeerId>,
    polled: Vec<u8>,
}

fn add_peer_prefix(peer: PeerId, datagram: &[u8]) -> Vec<u8> {
    [&peer.0.to_le_bytes(), datagram].concat()
}

fn split_peer_prefix(packet: &[u8]) -> (PeerId, &[u8]) {
    let (peer, datagram) = packet.split_first_chunk().expect("it was labelled");
    (PeerId(u64::from_le_bytes(*peer)), datagram)
}

impl<T: Transport> Impaired<T> {
    /// A transport with the faults that `switch` is set to, drawn from `seed`. `clock` is any monotonic clock.
    pub fn new(inner: T, switch: &LinkSwitch, seed: u64, clock: impl Fn() -> Time + Send + Sync + 'static) -> Self {
        let [incoming, outgoing] = [seed, !seed].map(|seed| {
            let mut pipe = Pipe::new(Link::default(), seed);
            pipe.overhead_bytes = WIRE_OVERHEAD_BYTES - PEER_BYTES;
            pipe
        });
        let (closed, closing, polled) = Default::default();
        Self { inner, clock: Box::new(clock), switch: switch.clone(), incoming, outgoing, closed, closing, polled }
    }

    fn link(&self) -> Link {
        self.switch.get().unwrap_or(Link { limit_packets: usize::MAX, ..Link::default() })
    }

    /// Moves the inner transport's datagrams into the incoming pipe. Stops at a new connection, and returns it.
    fn poll_inner(&mut self, now: Time) -> Option<(PeerId, ChannelBinding, Option<SocketAddr>)> {
        self.incoming.link = self.link();
        loop {
            match self.inner.poll()? {
                TransportEvent::Connected { peer, binding, address } => return Some((peer, binding, address)),
                TransportEvent::Datagram { peer, bytes, waited } => {
                    self.incoming
                        .push(now.since(Time::ZERO).saturating_sub(waited).into(), &add_peer_prefix(peer, bytes));
                }
                TransportEvent::Closed { peer, cause } => self.closed.push((peer, cause)),
            }
        }
    }
}

impl<T: Transport> Transport for Impaired<T> {
    fn poll(&mut self) -> Option<TransportEvent<'_>> {
        let now = (self.clock)();
        if let Some((peer, binding, address)) = self.poll_inner(now) {
            return Some(TransportEvent::Connected { peer, binding, address });
        }
        if let Some((arrival, packet)) = self.incoming.pop(now) {
            self.polled = packet;
            let (peer, bytes) = split_peer_prefix(&self.polled);
            return Some(TransportEvent::Datagram { peer, bytes, waited: now.since(arrival) });
        }
        self.flush();
        let (peer, cause) = self.closed.pop_if(|_| self.incoming.next_arrival().is_none())?;
        Some(TransportEvent::Closed { peer, cause })
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        self.outgoing.link = self.link();
        self.outgoing.push((self.clock)(), &add_peer_prefix(peer, datagram));
    }

    fn flush(&mut self) {
        while let Some((_, packet)) = self.outgoing.pop((self.clock)()) {
            let (peer, datagram) = split_peer_prefix(&packet);
            self.inner.send(peer, datagram);
        }
        if self.outgoing.next_arrival().is_none() {
            self.closing.drain(..).for_each(|peer| self.inner.close(peer));
        }
        self.inner.flush();
    }

    fn close(&mut self, peer: PeerId) {
        self.closing.push(peer);
    }

    fn overhead_bytes(&self) -> Option<usize> {
        self.inner.overhead_bytes()
    }

    fn path_to(&self, peer: PeerId) -> PathProperties {
        let path = self.inner.path_to(peer);
        // The switch can make a reliable transport lose datagrams at any time.
        PathProperties {
            kind: if path.kind == PathKind::Reliable { PathKind::CongestionControlled } else { path.kind },
            ..path
        }
    }

    fn redirect(&mut self, address: &str, url: &str) -> bool {
        self.inner.redirect(address, url)
    }
}
