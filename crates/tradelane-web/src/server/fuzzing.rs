//! The two handshakes, fed from memory, for the project's fuzzer.

use std::io::Cursor;
use std::sync::{Arc, LazyLock};

use hyper::header::ORIGIN;
use tokio::sync::mpsc;
use tradelane_quic::ServerKey;
use tradelane_quic::webtransport::{Acceptor, Answer};
use web_transport_proto::ConnectRequest;

use super::WebConfig;
use super::gatekeeper::Gatekeeper;
use super::http::{Ends, Site};
use super::websocket::{Event, MAX_UNPOLLED};

const SITE: &str = "http://localhost:8080";

static GATEKEEPER: LazyLock<Arc<Gatekeeper>> = LazyLock::new(|| {
    let config = WebConfig { root: "no such folder".into(), ..WebConfig::new(([127, 0, 0, 1], 8080).into()) };
    Gatekeeper::new(config, &ServerKey::generate().expect("there are random numbers")).expect("the key is P-256").into()
});

fn good_path() -> String {
    format!("/tradelane?server={SITE}&nonce={}", "5a".repeat(32))
}

/// Returns whether a session opens for the bytes of a request's stream.
pub fn feed_http3(bytes: &[u8]) -> bool {
    matches!(GATEKEEPER.answer(bytes, None), Answer::Accept { .. })
}

/// A request that opens a session.
pub fn http3_request() -> Vec<u8> {
    let (url, mut bytes) =
        (url::Url::parse(&format!("https://localhost{}", good_path())).expect("it is a URL"), Vec::new());
    ConnectRequest::new(url)
        .with_header(ORIGIN, SITE.parse().expect("it is ASCII"))
        .encode(&mut bytes)
        .expect("it is short");
    bytes
}

/// Returns whether all that a TCP connection sends leads to a WebSocket with a datagram.
pub fn feed_tcp(bytes: &[u8]) -> bool {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().build().expect("a runtime needs no socket");
    let ((sender, mut events), loopback) = (mpsc::channel(MAX_UNPOLLED), [127, 0, 0, 1].into());
    let stream = tokio::io::join(Cursor::new(bytes.to_vec()), tokio::io::sink());
    let site = Site::new(GATEKEEPER.clone(), sender);
    runtime.block_on(async {
        let serve = async move { site.serve(stream, Ends { remote: (loopback, 1).into(), local_ip: loopback }).await };
        let listen = async {
            let (mut held, mut has_datagram) = (None, false);
            while let Some(event) = events.recv().await {
                has_datagram |= matches!(event, Event::Datagram { .. });
                held.get_or_insert(event);
            }
            has_datagram
        };
        futures_util::future::join(serve, listen).await.1
    })
}

/// A request for directions, the upgrade to a WebSocket, a ping, and a datagram in two frames.
pub fn websocket_conversation() -> Vec<u8> {
    let upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==";
    let requests = format!(
        "GET /tradelane.json?server={SITE} HTTP/1.1\r\n\r\nGET {} HTTP/1.1\r\nOrigin: {SITE}\r\nX-Forwarded-For: 192.0.2.1\r\n{upgrade}\r\n\r\n",
        good_path()
    );
    [requests.as_bytes(), &[0x89, 0x80, 1, 2, 3, 4], &[0x02, 0x81, 1, 2, 3, 4, 9], &[0x80, 0x82, 1, 2, 3, 4, 9, 9]]
        .concat()
}
