//! A client's transport in a browser.

use std::time::Duration;

use tradelane::limits::MIN_DATAGRAM_BYTES;
use tradelane::{CloseCause, PathKind, PathProperties, PeerId, Transport, TransportEvent};
use wasm_bindgen::prelude::*;

use super::page;
use crate::binding::channel_binding;

const SERVER_PEER: PeerId = PeerId(0);
/// IPv4, UDP and QUIC, with HTTP/3's one byte.
const WEBTRANSPORT_OVERHEAD_BYTES: usize = 69;
/// IPv4, TCP with timestamps, a TLS record and a masked frame.
const WEBSOCKET_OVERHEAD_BYTES: usize = 80;

#[wasm_bindgen(module = "/src/browser/transport.js")]
extern "C" {
    /// `transport.js` describes its fields.
    type Event;
    #[wasm_bindgen(method, getter)]
    fn kind(this: &Event) -> String;
    #[wasm_bindgen(method, getter)]
    fn bytes(this: &Event) -> Vec<u8>;
    #[wasm_bindgen(method, getter)]
    fn text(this: &Event) -> Option<String>;
    #[wasm_bindgen(method, getter)]
    fn number(this: &Event) -> f64;

    fn connect(server: &str, min_datagram_bytes: usize) -> u32;
    fn poll(connection: u32) -> Option<Event>;
    fn send(connection: u32, datagram: &[u8]);
    fn close(connection: u32);
}

/// A client's transport in a browser. It tries WebTransport, and a WebSocket too if that has failed or has not connected in 2 s.
///
/// While one exists, the page's animation frames go on at 10 a second in a hidden tab, so that the game keeps its connection.
#[doc(alias = "WebTransport", alias = "WebSocket", alias = "wasm")]
#[derive(Debug)]
pub struct BrowserTransport {
    /// JavaScript's number for the connection. The object itself could not be `Send`.
    connection: u32,
    path: PathProperties,
    /// The datagram that the last polled event borrows.
    polled: Vec<u8>,
}

impl BrowserTransport {
    /// Starts connecting to the web address of a server, such as [`page::server`] or `https://game.example`. It returns at once, and
    /// the [`Client`](tradelane::Client) reports how joining went.
    pub fn connect(server: &str) -> Self {
        page::show_panics();
        page::keep_frames_coming();
        Self { connection: connect(server, MIN_DATAGRAM_BYTES), path: PathProperties::default(), polled: Vec::new() }
    }

    fn on_connected(&mut self, event: &Event, kind: PathKind, overhead_bytes: usize) -> TransportEvent<'static> {
        let nonces = event.bytes();
        let ([client_nonce, server_nonce], []) = nonces.as_chunks() else {
            return TransportEvent::Closed {
                peer: SERVER_PEER,
                cause: CloseCause::Failed("the server's greeting is not a nonce".into()),
            };
        };
        self.path =
            PathProperties { overhead_bytes: Some(overhead_bytes), max_datagram_bytes: event.number() as usize, kind };
        let binding = channel_binding(client_nonce, server_nonce, &event.text().unwrap_or_default());
        TransportEvent::Connected { peer: SERVER_PEER, binding, address: None }
    }
}

impl Transport for BrowserTransport {
    fn poll(&mut self) -> Option<TransportEvent<'_>> {
        let event = poll(self.connection)?;
        Some(match event.kind().as_str() {
            "datagram" => {
                self.polled = event.bytes();
                let waited = Duration::try_from_secs_f64(event.number() / 1000.0).unwrap_or_default();
                TransportEvent::Datagram { peer: SERVER_PEER, bytes: &self.polled, waited }
            }
            "webtransport" => self.on_connected(&event, PathKind::CongestionControlled, WEBTRANSPORT_OVERHEAD_BYTES),
            "websocket" => self.on_connected(&event, PathKind::Reliable, WEBSOCKET_OVERHEAD_BYTES),
            _ => TransportEvent::Closed {
                peer: SERVER_PEER,
                cause: event.text().map_or(CloseCause::Gone, CloseCause::Failed),
            },
        })
    }

    fn send(&mut self, _: PeerId, datagram: &[u8]) {
        send(self.connection, datagram);
    }

    fn close(&mut self, _: PeerId) {
        close(self.connection);
    }

    fn path_to(&self, _: PeerId) -> PathProperties {
        self.path
    }

    fn redirect(&mut self, _: &str, url: &str) -> bool {
        close(std::mem::replace(&mut self.connection, connect(url, MIN_DATAGRAM_BYTES)));
        true
    }
}

impl Drop for BrowserTransport {
    fn drop(&mut self) {
        close(self.connection);
        page::release_frames();
    }
}
