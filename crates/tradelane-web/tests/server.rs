//! The server's TCP port, over loopback. `game/dots` has the tests with real browsers.

use std::io::{ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{self, Message, WebSocket};
use tradelane::limits::MAX_DATAGRAM_BYTES;
use tradelane::{ChannelBinding, PathKind, PeerId, Transport, TransportEvent};
use tradelane_quic::ServerKey;
use tradelane_web::limits::{HANDSHAKE_TIMEOUT, MAX_HEAD_BYTES};
use tradelane_web::{WebConfig, WebServer, channel_binding};

fn listen(configure: impl FnOnce(&mut WebConfig)) -> WebServer {
    let mut config = WebConfig::new("127.0.0.1:0".parse().unwrap());
    configure(&mut config);
    WebServer::listen("127.0.0.1:0".parse().unwrap(), &ServerKey::generate().unwrap(), config).unwrap()
}

fn dial(server: &WebServer) -> TcpStream {
    let stream = TcpStream::connect(server.web_address()).unwrap();
    stream.set_read_timeout(Some(HANDSHAKE_TIMEOUT * 3)).map(|()| stream).unwrap()
}

/// The whole response.
fn get(server: &WebServer, path: &str, headers: &str) -> String {
    let (mut stream, mut response) = (dial(server), Vec::new());
    _ = write!(stream, "GET {path} HTTP/1.1\r\nConnection: close\r\n{headers}\r\n");
    _ = stream.read_to_end(&mut response);
    String::from_utf8(response).unwrap()
}

/// A WebSocket from a page, whose client takes the server to be `name`. Or else the status that refuses it.
fn open(server: &WebServer, [page, name]: [&str; 2], forwarded_for: &str) -> Result<WebSocket<TcpStream>, u16> {
    let mut request =
        format!("ws://any.example/tradelane?nonce={}&server={name}", "07".repeat(32)).into_client_request().unwrap();
    request.headers_mut().insert("origin", page.parse().unwrap());
    request.headers_mut().insert("x-forwarded-for", forwarded_for.parse().unwrap());
    match tungstenite::client(request, dial(server)) {
        Ok((socket, _)) => Ok(socket),
        Err(tungstenite::HandshakeError::Failure(tungstenite::Error::Http(response))) => {
            Err(response.status().as_u16())
        }
        Err(other) => panic!("{other}"),
    }
}

fn wait_for<T>(server: &mut WebServer, mut find: impl FnMut(TransportEvent) -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        match server.poll().map(&mut find) {
            Some(Some(found)) => return found,
            Some(None) => {}
            None => std::thread::sleep(Duration::from_millis(1)),
        }
        assert!(started.elapsed().as_secs() < 60, "gave up waiting");
    }
}

fn join(server: &mut WebServer, forwarded_for: &str) -> (WebSocket<TcpStream>, PeerId, ChannelBinding, SocketAddr) {
    let socket = open(server, [&server.url(); 2].map(String::as_str), forwarded_for).unwrap();
    let (peer, binding, address) = wait_for(server, |event| match event {
        TransportEvent::Connected { peer, binding, address } => Some((peer, binding, address?)),
        _ => None,
    });
    (socket, peer, binding, address)
}

#[test]
fn a_websocket_carries_datagrams_and_both_ends_have_one_binding_that_no_other_has() {
    let mut server = listen(|_| {});
    let ((mut socket, peer, binding, _), (.., other_binding, _)) = (join(&mut server, ""), join(&mut server, ""));
    let nonce = socket.read().unwrap().into_data()[..].try_into().unwrap();
    assert!(binding == channel_binding(&[7; 32], &nonce, &server.url()) && binding != other_binding);
    assert_eq!(server.path_to(peer).kind, PathKind::Reliable);

    socket.send(Message::binary(vec![1; MAX_DATAGRAM_BYTES])).unwrap();
    let heard = wait_for(&mut server, |event| {
        if let TransportEvent::Datagram { bytes, .. } = event { Some(bytes.to_vec()) } else { None }
    });
    assert_eq!(heard, [1; MAX_DATAGRAM_BYTES]);
    server.send(peer, b"last words");
    server.close(peer);
    assert_eq!(
        [socket.read().unwrap(), socket.read().unwrap()],
        [Message::binary(&b"last words"[..]), Message::Close(None)]
    );
}

#[test]
fn a_message_that_is_too_long_or_is_text_ends_its_connection() {
    let mut server = listen(|_| {});
    for message in [Message::binary(vec![1; MAX_DATAGRAM_BYTES + 1]), Message::text("hello")] {
        let (mut socket, peer, ..) = join(&mut server, "");
        socket.send(message).unwrap();
        assert!(wait_for(&mut server, |event| Some(
            matches!(event, TransportEvent::Closed { peer: closed, .. } if closed == peer)
        )));
    }
}

#[test]
fn only_allowed_pages_join_and_only_under_the_servers_own_names() {
    let server = listen(|config| {
        config.urls = vec!["HTTPS://Game.example:443/play/".parse().unwrap()];
        config.origins = vec!["https://portal.example".parse().unwrap()];
    });
    let (own, local) = ("https://game.example", &*format!("http://localhost:{}", server.web_address().port()));
    let status = |page, name| open(&server, [page, name], "").err();
    assert_eq!([status(own, own), status(local, local), status("https://portal.example", own)], [None; 3]);
    for other in [
        "https://other.example",
        "http://game.example",
        "https://game.example:444",
        "https://a.game.example",
        "null",
        "",
    ] {
        assert_eq!([status(other, own), status(own, other)], [Some(403); 2], "{other}");
    }
    assert_eq!(status(own, "https://portal.example"), Some(403));
    assert_eq!(server.url(), "https://game.example/play/");

    let open_to_all = listen(|config| config.origins = vec!["*".parse().unwrap()]);
    let status = |page, name| open(&open_to_all, [page, name], "").err();
    let name = open_to_all.url();
    assert_eq!([status("null", &name), status(own, own)], [None, Some(403)]);
}

#[test]
fn a_browser_is_sent_to_a_udp_port_that_it_can_reach() {
    let server = listen(|config| config.urls = vec!["https://game.example".parse().unwrap()]);
    let directions = |name: &str| get(&server, &format!("/tradelane.json?server={name}"), "");
    let local = directions(&format!("http://localhost:{}", server.web_address().port()));
    assert!(local.contains(&format!("\"webtransport\":\"https://{}\"", server.quic().local_address())), "{local}");
    assert!(directions("https://game.example").contains("\"webtransport\":null"));
    assert!(directions("https://other.example").ends_with("--web-url https://other.example\n"));
}

#[test]
fn a_players_address_is_the_last_that_is_not_a_proxys() {
    let mut server = listen(|config| config.proxies = vec!["10.0.0.0/8".parse().unwrap()]);
    for (forwarded_for, address) in [
        ("", "127.0.0.1"),
        ("192.0.2.1", "192.0.2.1"),
        ("203.0.113.9, 192.0.2.1, 10.1.1.1", "192.0.2.1"),
        ("10.1.1.1, 192.0.2.1:4000", "192.0.2.1"),
        ("junk,2001:db8::1", "2001:db8::1"),
    ] {
        assert_eq!(join(&mut server, forwarded_for).3.ip().to_string(), address);
    }
}

#[test]
fn files_are_served_compressed_and_nothing_hidden_or_outside_is() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("web");
    let server = listen(|config| config.root = root.clone());
    assert!(get(&server, "/", "").contains("tradelane-web build"));

    std::fs::create_dir(&root).unwrap();
    for (name, text) in
        [("a.wasm", "plain"), ("a.wasm.br", "brotli"), ("a.wasm.gz", "gzip"), (".env", "secret"), ("../key", "secret")]
    {
        std::fs::write(root.join(name), text).unwrap();
    }
    for (accepted, body) in [("identity", "plain"), ("gzip, deflate", "gzip"), ("gzip, deflate, br, zstd", "brotli")] {
        let response = get(&server, "/a.wasm", &format!("Accept-Encoding: {accepted}\r\n"));
        assert!(
            response.ends_with(body) && response.contains("application/wasm") && response.contains("no-cache"),
            "{response}"
        );
    }
    for path in ["/.env", "/%2eenv", "/%2F.env", "/../key", "/%2e%2e/key", "/..%2fkey", "/%00"] {
        assert!(get(&server, path, "").starts_with("HTTP/1.1 404"), "{path}");
    }
}

#[test]
fn a_head_that_is_too_long_or_too_slow_ends_its_connection() {
    let server = listen(|_| {});
    let with_cookie = |bytes| get(&server, "/", &format!("Cookie: {}\r\n", "a".repeat(bytes)));
    assert!(with_cookie(MAX_HEAD_BYTES / 2).starts_with("HTTP/1.1 404"));
    assert!(!with_cookie(MAX_HEAD_BYTES * 2).starts_with("HTTP/1.1 404"));

    let mut slow = dial(&server);
    slow.write_all(b"GET / HTTP/1.1\r\n").unwrap();
    let outcome = slow.read_to_end(&mut Vec::new());
    assert!(!outcome.is_err_and(|cause| matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut)));
}
