//! A perfect link within one process, for single player and a listen server's own player.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::transport::{ChannelBinding, CloseCause, PeerId, Transport, TransportEvent};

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
    Datagram(Vec<u8>),
    Closed,
}

/// The queue of each end that still exists, under the end's `client`.
type Hub = BTreeMap<Option<PeerId>, VecDeque<(PeerId, Item)>>;

fn lock(hub: &Mutex<Hub>) -> MutexGuard<'_, Hub> {
    hub.lock().unwrap_or_else(PoisonError::into_inner)
}

impl MemoryTransport {
    /// A server's end, and the way to connect to it.
    pub fn listen() -> (Self, MemoryConnector) {
        let hub = Arc::new(Mutex::new(Hub::from([(None, VecDeque::new())])));
        (Self { hub: hub.clone(), client: None, polled: Vec::new() }, MemoryConnector(hub))
    }

    fn pass(&self, peer: PeerId, item: Item) {
        let other_end = self.client.is_none().then_some(peer);
        if let Some(queue) = lock(&self.hub).get_mut(&other_end)
            && (queue.len() < MAX_QUEUED || !matches!(item, Item::Datagram(_)))
        {
            queue.push_back((peer, item));
        }
    }
}

impl MemoryConnector {
    /// A new connection's client end.
    pub fn connect(&self) -> MemoryTransport {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let peer = PeerId(SERIAL.fetch_add(1, Ordering::Relaxed));
        let mut hub = lock(&self.0);
        let listening = hub.get_mut(&None).map(|queue| queue.push_back((peer, Item::Connected))).is_some();
        hub.insert(Some(peer), VecDeque::from([(peer, if listening { Item::Connected } else { Item::Closed })]));
        MemoryTransport { hub: self.0.clone(), client: Some(peer), polled: Vec::new() }
    }
}

impl Transport for MemoryTransport {
    fn poll(&mut self) -> Option<TransportEvent<'_>> {
        let (peer, item) = lock(&self.hub).get_mut(&self.client)?.pop_front()?;
        Some(match item {
            Item::Connected => {
                TransportEvent::Connected { peer, binding: ChannelBinding::from_serial(peer.0), address: None }
            }
            Item::Closed => TransportEvent::Closed { peer, cause: CloseCause::Gone },
            Item::Datagram(bytes) => {
                self.polled = bytes;
                TransportEvent::Datagram { peer, bytes: &self.polled, waited: Duration::ZERO }
            }
        })
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        self.pass(peer, Item::Datagram(datagram.to_vec()));
    }

    fn close(&mut self, peer: PeerId) {
        self.pass(peer, Item::Closed);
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
