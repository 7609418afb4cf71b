//! The transport that native clients and browsers both join.

use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;

use hyper::body::Bytes;
use tokio::sync::mpsc;
use tradelane::{CloseCause, PathKind, PathProperties, PeerId, Transport, TransportEvent};
use tradelane_quic::{QuicTransport, ServerKey};

use super::config::{Certificate, Origin, WebConfig, WebError};
use super::connections::WebThread;
use super::gatekeeper::{Gatekeeper, host_of};
use super::http::FIRST_WEBSOCKET;
use super::websocket::{Event, MAX_UNPOLLED};

/// TCP with timestamps, a TLS record and a frame's header, with `[IPv4, IPv6]`.
const WEBSOCKET_OVERHEAD_BYTES: [usize; 2] = [78, 98];

struct WebSocket {
    outgoing: mpsc::Sender<Bytes>,
    is_ipv6: bool,
}

/// A server's transport for native clients and browsers together. Dropping it closes its connections and ends its threads.
///
/// Its UDP port takes native clients and WebTransport. Its TCP port serves the game's page, and takes WebSockets.
///
/// ```
/// use tradelane::{Protocol, Server, ServerConfig};
/// use tradelane_quic::ServerKey;
/// use tradelane_web::{WebConfig, WebServer};
///
/// let config = WebConfig::new("127.0.0.1:0".parse()?);
/// let transport = WebServer::listen("127.0.0.1:0".parse()?, &ServerKey::generate()?, config)?;
/// println!("Play at {}", transport.url());
/// let mut server = Server::new(Protocol::new(), ServerConfig::default())?;
/// server.add_transport(transport);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "WebTransport", alias = "WebSocket")]
pub struct WebServer {
    quic: QuicTransport,
    gatekeeper: Arc<Gatekeeper>,
    websockets: HashMap<PeerId, WebSocket>,
    events: mpsc::Receiver<Event>,
    /// How many of the WebSockets' events are left of this batch, while they are being polled. With batches, a flood cannot keep the
    /// game polling for ever.
    batch: Option<usize>,
    /// The datagram that the last polled event borrows.
    polled: Bytes,
    _thread: WebThread,
}

impl std::fmt::Debug for WebServer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("WebServer")
            .field("quic", &self.quic)
            .field("web_address", &self.web_address())
            .finish_non_exhaustive()
    }
}

impl WebServer {
    /// Listens on a UDP address as [`QuicTransport::listen`] does, and on the TCP address of `config`. With port 0 the system picks one.
    pub fn listen(udp_address: SocketAddr, key: &ServerKey, mut config: WebConfig) -> Result<Self, WebError> {
        if let Certificate::Files { key, .. } = &config.certificate {
            config.check_private(key)?;
            if let Some(url) = config.urls.first().filter(|_| config.urls.iter().all(|url| !url.is_https)) {
                return Err(WebError::Certificate(format!(
                    "with a certificate the page is served by HTTPS, so {url} must start with https"
                )));
            }
        }
        let address = config.listen;
        let socket_error = |cause| WebError::Socket { address, cause };
        let listener = TcpListener::bind(address).map_err(socket_error)?;
        config.listen = listener.local_addr().map_err(socket_error)?;
        let gatekeeper = Arc::new(Gatekeeper::new(config, key)?);
        let quic = QuicTransport::listen_with_browsers(udp_address, key, gatekeeper.clone())?;
        gatekeeper.udp_bound.get_or_init(|| quic.local_address());
        let (sender, events) = mpsc::channel(MAX_UNPOLLED);
        let _thread = WebThread::start(listener, gatekeeper.clone(), sender).map_err(socket_error)?;
        Ok(Self { quic, gatekeeper, websockets: HashMap::new(), events, batch: None, polled: Bytes::new(), _thread })
    }

    /// The UDP half, which has that socket's address and meter.
    pub fn quic(&self) -> &QuicTransport {
        &self.quic
    }

    /// The address that the TCP socket is bound to.
    pub fn web_address(&self) -> SocketAddr {
        self.gatekeeper.config.listen
    }

    /// Where the page is: the first of [`WebConfig::urls`], or else its address on this machine.
    pub fn url(&self) -> String {
        let (bound, is_https) = (self.web_address(), !self.gatekeeper.certificates.is_self_signed());
        let host = host_of(if bound.ip().is_unspecified() { Ipv4Addr::LOCALHOST.into() } else { bound.ip() });
        let origin = self.gatekeeper.config.urls.first().cloned().unwrap_or(Origin::new(is_https, host, bound.port()));
        format!("{origin}{}", origin.path)
    }

    fn poll_websockets(&mut self) -> Option<TransportEvent<'_>> {
        self.batch = self.batch.map(|left| left - 1);
        Some(match self.events.try_recv().ok()? {
            Event::Connected { peer, binding, address, outgoing } => {
                self.websockets.insert(peer, WebSocket { outgoing, is_ipv6: address.ip().to_canonical().is_ipv6() });
                TransportEvent::Connected { peer, binding, address: Some(address) }
            }
            Event::Datagram { peer, bytes, arrived, .. } => {
                self.polled = bytes;
                TransportEvent::Datagram { peer, bytes: &self.polled, waited: arrived.elapsed() }
            }
            Event::Closed(peer) => {
                self.websockets.remove(&peer);
                TransportEvent::Closed { peer, cause: CloseCause::Gone }
            }
        })
    }
}

impl Transport for WebServer {
    fn poll(&mut self) -> Option<TransportEvent<'_>> {
        if *self.batch.get_or_insert_with(|| self.events.len()) > 0 {
            return self.poll_websockets();
        }
        let event = self.quic.poll();
        self.batch.take_if(|_| event.is_none());
        event
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        if peer < FIRST_WEBSOCKET {
            self.quic.send(peer, datagram);
        } else if let Some(websocket) = self.websockets.get(&peer) {
            websocket.outgoing.try_send(Bytes::copy_from_slice(datagram)).ok();
        }
    }

    fn flush(&mut self) {
        self.quic.flush();
    }

    fn close(&mut self, peer: PeerId) {
        if peer < FIRST_WEBSOCKET { self.quic.close(peer) } else { _ = self.websockets.remove(&peer) }
    }

    fn path_to(&self, peer: PeerId) -> PathProperties {
        let Some(websocket) = self.websockets.get(&peer) else { return self.quic.path_to(peer) };
        let overhead_bytes = Some(WEBSOCKET_OVERHEAD_BYTES[usize::from(websocket.is_ipv6)]);
        PathProperties { overhead_bytes, kind: PathKind::Reliable, ..PathProperties::default() }
    }
}
