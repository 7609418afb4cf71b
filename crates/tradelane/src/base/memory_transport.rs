//! A perfect link within one process, for single player and a listen server's own player.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::transport::{ChannelBinding, CloseCause, PeerId, Transport, TransportEvent};

/// The longest queue for an end that is not being polled. Beyond it, new datagrams are dropped.
const MAX_QUEUED: usize = 16_384;

/// One end of in-memory connections.
///
/// ```
/// use tradelane::{Client, ClientConfig, MemoryTransport, Protocol, Server, ServerConfig};
///
/// let (listener, connector) = MemoryTransport::listen();
/// let mut server = Server::new(Protocol::new(), ServerConfig::default())?;
/// server.add_transport(listener);
/// let client = Client::new(Protocol::new(), ClientConfig::named("host"), connector.connect())?;
/// # Ok::<(), tradelane::SetupError>(())
/// ```
pub struct MemoryTransport {
    hub: Arc<Mutex<Hub>>,
    /// `None` at the server's end.
    client: Option<PeerId>,
    polled: Vec<u8>,
}

/// Makes clients' ends for one [`MemoryTransport::listen`].
#[derive(Clone)]
pub struct MemoryConnector(Arc<Mutex<Hub>>);

enum QueuedEvent {
    Connected,
    /// A datagram of this length, whose bytes are next in `Queue::bytes`.
    Datagram(usize),
    Closed,
}

#[derive(Default)]
struct Queue {
    items: VecDeque<(PeerId, QueuedEvent)>,
    bytes: VecDeque<u8>,
}

/// The incoming queue of each live end, keyed by that end's `MemoryTransport::client`.
type Hub = BTreeMap<Option<PeerId>, Queue>;

fn lock(hub: &Mutex<Hub>) -> MutexGuard<'_, Hub> {
    hub.lock().unwrap_or_else(PoisonError::into_inner)
}

impl MemoryTransport {
    /// A server's end, and the way to connect to it.
    pub fn listen() -> (Self, MemoryConnector) {
        let hub = Arc::new(Mutex::new(Hub::from([(None, Queue::default())])));
        (Self { hub: hub.clone(), client: None, polled: Vec::new() }, MemoryConnector(hub))
    }

    fn push_to_other_end(&self, peer: PeerId, item: QueuedEvent, bytes: &[u8]) {
        let other_end = self.client.is_none().then_some(peer);
        if let Some(queue) = lock(&self.hub).get_mut(&other_end)
            && (queue.items.len() < MAX_QUEUED || !matches!(item, QueuedEvent::Datagram(_)))
        {
            queue.items.push_back((peer, item));
            queue.bytes.extend(bytes);
        }
    }
}

impl MemoryConnector {
    /// A new connection's client end.
    pub fn connect(&self) -> MemoryTransport {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let peer = PeerId(SERIAL.fetch_add(1, Ordering::Relaxed));
        let mut hub = lock(&self.0);
        let listening = hub.get_mut(&None).map(|queue| queue.items.push_back((peer, QueuedEvent::Connected))).is_some();
        hub.entry(Some(peer))
            .or_default()
            .items
            .push_back((peer, if listening { QueuedEvent::Connected } else { QueuedEvent::Closed }));
        MemoryTransport { hub: self.0.clone(), client: Some(peer), polled: Vec::new() }
    }
}

impl Transport for MemoryTransport {
    fn poll(&mut self) -> Option<TransportEvent<'_>> {
        let mut hub = lock(&self.hub);
        let queue = hub.get_mut(&self.client)?;
        let (peer, item) = queue.items.pop_front()?;
        Some(match item {
            QueuedEvent::Connected => {
                TransportEvent::Connected { peer, binding: ChannelBinding::from_serial(peer.0), address: None }
            }
            QueuedEvent::Closed => TransportEvent::Closed { peer, cause: CloseCause::Gone },
            QueuedEvent::Datagram(len) => {
                self.polled.clear();
                self.polled.extend(queue.bytes.drain(..len));
                TransportEvent::Datagram { peer, bytes: &self.polled, waited: Duration::ZERO }
            }
        })
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        self.push_to_other_end(peer, QueuedEvent::Datagram(datagram.len()), datagram);
    }

    fn close(&mut self, peer: PeerId) {
        self.push_to_other_end(peer, QueuedEvent::Closed, &[]);
    }

    fn overhead_bytes(&self) -> Option<usize> {
        None
    }
}

impl Drop for MemoryTransport {
    fn drop(&mut self) {
        lock(&self.hub).remove(&self.client);
        let peers = match self.client {
            Some(peer) => vec![peer],
            None => lock(&self.hub).keys().flatten().copied().collect(),
        };
        peers.into_iter().for_each(|peer| self.close(peer));
    }
}
