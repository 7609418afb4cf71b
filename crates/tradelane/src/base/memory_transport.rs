//! A perfect link within one process, for single player and a listen server's own player.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::transport::{ChannelBinding, CloseCause, PeerId, Transport, TransportEvent};

/// Datagrams that wait for an end which is not being polled. Beyond it, new ones are dropped.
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

enum Item {
    Connected,
    /// The next so many bytes.
    Datagram(usize),
    Closed,
}

#[derive(Default)]
struct Queue {
    items: VecDeque<(PeerId, Item)>,
    bytes: VecDeque<u8>,
}

/// The queue of each end that still exists, under the end's `client`.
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

    fn pass(&self, peer: PeerId, item: Item, bytes: &[u8]) {
        let other_end = self.client.is_none().then_some(peer);
        if let Some(queue) = lock(&self.hub).get_mut(&other_end)
            && (queue.items.len() < MAX_QUEUED || !matches!(item, Item::Datagram(_)))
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
        let listening = hub.get_mut(&None).map(|queue| queue.items.push_back((peer, Item::Connected))).is_some();
        hub.entry(Some(peer))
            .or_default()
            .items
            .push_back((peer, if listening { Item::Connected } else { Item::Closed }));
        MemoryTransport { hub: self.0.clone(), client: Some(peer), polled: Vec::new() }
    }
}

impl Transport for MemoryTransport {
    fn poll(&mut self) -> Option<TransportEvent<'_>> {
        let mut hub = lock(&self.hub);
        let queue = hub.get_mut(&self.client)?;
        let (peer, item) = queue.items.pop_front()?;
        Some(match item {
            Item::Connected => {
                TransportEvent::Connected { peer, binding: ChannelBinding::from_serial(peer.0), address: None }
            }
            Item::Closed => TransportEvent::Closed { peer, cause: CloseCause::Gone },
            Item::Datagram(len) => {
                self.polled.clear();
                self.polled.extend(queue.bytes.drain(..len));
                TransportEvent::Datagram { peer, bytes: &self.polled, waited: Duration::ZERO }
            }
        })
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        self.pass(peer, Item::Datagram(datagram.len()), datagram);
    }

    fn close(&mut self, peer: PeerId) {
        self.pass(peer, Item::Closed, &[]);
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
