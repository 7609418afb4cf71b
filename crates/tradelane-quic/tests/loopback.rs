//! The engine over real sockets. These wait for outcomes, and assert nothing about how long they take.

use std::net::{SocketAddr, UdpSocket};
use std::time::{Duration, Instant};

use tradelane::{
    Client, ClientConfig, Credentials, Disconnect, MemoryTransport, PeerId, Protocol, Refusal, Replicate, Server,
    ServerConfig, Status, Transport, TransportEvent,
};
use tradelane_quic::{PolledQuicClient, QuicError, QuicTransport, ServerAddress, ServerKey, Trust};
use tradelane_sim::{Impaired, LinkSwitch};

#[derive(Replicate, Default, Debug, PartialEq)]
struct Sign(String);

fn protocol() -> Protocol {
    Protocol::new().component::<Sign>()
}

fn host(key: &ServerKey) -> (Server, SocketAddr) {
    host_at("127.0.0.1:0", key)
}

fn host_at(address: &str, key: &ServerKey) -> (Server, SocketAddr) {
    let listener = QuicTransport::listen(address.parse().unwrap(), key).unwrap();
    let (address, mut server) = (listener.local_address(), Server::new(protocol(), ServerConfig::default()).unwrap());
    server.add_transport(listener);
    (server, address)
}

struct Clock(Instant);

impl Clock {
    fn run_until(&self, server: &mut Server, clients: &mut [Client], is_done: impl Fn(&Server, &[Client]) -> bool) {
        while !is_done(server, clients) {
            assert!(self.0.elapsed() < Duration::from_secs(60), "gave up waiting");
            server.receive(self.0.elapsed());
            while server.next_tick().is_some() {}
            server.send();
            for client in clients.iter_mut() {
                client.receive(self.0.elapsed());
                client.send();
            }
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}

#[test]
fn guests_over_quic_and_a_host_in_memory_share_a_server_until_it_shuts_down() {
    let key = ServerKey::from_pkcs8(&ServerKey::generate().unwrap().to_pkcs8()).unwrap();
    let (mut server, address) = host(&key);
    let (listener, connector) = MemoryTransport::listen();
    server.add_transport(listener);
    server.on_login(|login| if login.credentials == login.binding.0 { Ok(()) } else { Err("unbound".into()) });
    let (sign, text) = (server.spawn().unwrap(), Sign("long ".repeat(2000)));
    server.set(sign, &text).unwrap();

    let config = ClientConfig { credentials: Credentials::new(|binding| binding.0.into()), ..Default::default() };
    let transport = QuicTransport::connect(address, Trust::AnyKey).unwrap();
    let seen_key = transport.seen_key();
    let mut clients = [
        Client::new(protocol(), config.clone(), transport).unwrap(),
        Client::new(protocol(), config.clone(), PolledQuicClient::connect(address, Trust::AnyKey).unwrap()).unwrap(),
        Client::new(protocol(), config, connector.connect()).unwrap(),
    ];
    let clock = Clock(Instant::now());
    clock.run_until(&mut server, &mut clients, |_, clients| clients.iter().all(|client| client.contains(sign)));
    assert_eq!(clients[0].get(sign), Some(text));
    assert_eq!(seen_key.get(), Some(key.fingerprint()));

    server.shutdown();
    clock.run_until(&mut server, &mut clients, |server, clients| {
        server.is_drained() && clients.iter().all(Client::is_drained)
    });
    assert!(clients.iter().all(|client| *client.status() == Status::Disconnected(Disconnect::Shutdown)));
}

#[test]
fn a_server_with_another_key_is_refused() {
    let (actual, trusted) = (ServerKey::generate().unwrap(), ServerKey::generate().unwrap().fingerprint());
    let (mut server, address) = host(&actual);
    let typed: ServerAddress =
        format!(" localhost:{}#{}\r\n", address.port(), trusted.to_string().to_uppercase()).parse().unwrap();
    let transport = QuicTransport::join(&typed).unwrap();
    let mut clients = [Client::new(protocol(), ClientConfig::default(), transport).unwrap()];
    Clock(Instant::now()).run_until(&mut server, &mut clients, |_, clients| clients[0].is_drained());
    let refusal = Refusal::WrongServerKey { expected: trusted.to_string(), found: actual.fingerprint().to_string() };
    assert_eq!(*clients[0].status(), Status::Refused(refusal));
}

#[test]
fn bad_addresses_keys_and_ports_are_errors() {
    for text in ["", "localhost", "localhost:0", ":7450", "::1:7450", "a b:7450", "quic://host:7450", "host:65536"] {
        assert!(matches!(text.parse::<ServerAddress>(), Err(QuicError::BadAddress(_))), "{text:?}");
    }
    assert!(matches!("[::1]:7450#abc".parse::<ServerAddress>(), Err(QuicError::BadFingerprint(_))));
    assert!(matches!(ServerKey::from_pkcs8(b"not a key"), Err(QuicError::Key(_))));
    assert!(matches!(QuicTransport::connect_to_any(&[], Trust::AnyKey), Err(QuicError::NoAddress)));

    let key = ServerKey::generate().unwrap();
    let (_server, taken) = host(&key);
    assert!(matches!(QuicTransport::listen(taken, &key), Err(QuicError::Socket { address, .. }) if address == taken));
}

#[test]
fn the_games_thread_allocates_for_no_datagram() {
    let mut transport = QuicTransport::listen("127.0.0.1:0".parse().unwrap(), &ServerKey::generate().unwrap()).unwrap();
    let (meter, started) = (transport.meter(), Instant::now());
    let counted = allocation_counter::measure(|| {
        for round in 1..=50 {
            (0..100).for_each(|peer| transport.send(PeerId(peer), &[0; 300]));
            transport.flush();
            while meter.read().datagrams_out < round * 100 {
                assert!(started.elapsed() < Duration::from_secs(60), "gave up waiting");
                std::thread::yield_now();
            }
        }
    });
    // Its few buffers have to grow.
    assert!((1..25).contains(&counted.count_total), "{counted:?} for 5,000 datagrams");
}

/// Some containers have no IPv6, not even on loopback.
fn has_ipv6() -> bool {
    UdpSocket::bind("[::1]:0").is_ok()
}

fn has_joined(client: &Client) -> bool {
    assert!(!matches!(client.status(), Status::Refused(_)), "{:?}", client.status());
    matches!(client.status(), Status::Joined(_))
}

/// Only Linux has all of 127.0.0.0/8 on loopback.
#[test]
#[cfg(target_os = "linux")]
fn a_server_on_every_address_answers_from_the_one_that_it_was_asked_at() {
    let key = ServerKey::generate().unwrap();
    for wildcard in ["0.0.0.0:0"].into_iter().chain(has_ipv6().then_some("[::]:0")) {
        let (mut server, bound) = host_at(wildcard, &key);
        let mut clients = [[127, 0, 0, 1], [127, 0, 1, 1], [127, 0, 2, 1]].map(|ip| {
            let transport = QuicTransport::connect((ip, bound.port()).into(), Trust::AnyKey).unwrap();
            Client::new(protocol(), ClientConfig::default(), transport).unwrap()
        });
        Clock(Instant::now()).run_until(&mut server, &mut clients, |_, clients| clients.iter().all(has_joined));
    }
}

/// A socket that is connected to itself. Its port is closed to everybody else, and no other program can take it.
fn closed_port(ip: &str) -> UdpSocket {
    let socket = UdpSocket::bind(format!("{ip}:0")).unwrap();
    socket.connect(socket.local_addr().unwrap()).unwrap();
    socket
}

/// One of each kind of transport.
fn clients_of(servers: &[SocketAddr]) -> [Client; 2] {
    let (threaded, polled) = (
        QuicTransport::connect_to_any(servers, Trust::AnyKey),
        PolledQuicClient::connect_to_any(servers, Trust::AnyKey),
    );
    [
        Client::new(protocol(), ClientConfig::default(), threaded.unwrap()).unwrap(),
        Client::new(protocol(), ClientConfig::default(), polled.unwrap()).unwrap(),
    ]
}

#[test]
fn a_client_joins_past_silent_closed_and_invalid_addresses_of_either_family() {
    let (key, silent) = (ServerKey::generate().unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let loopbacks: Vec<_> = ["127.0.0.1"].into_iter().chain(has_ipv6().then_some("[::1]")).collect();
    let closed: Vec<_> = loopbacks.iter().map(|ip| closed_port(ip)).collect();
    for ip in &loopbacks {
        let (mut server, address) = host_at(&format!("{ip}:0"), &key);
        let mut servers = vec![silent.local_addr().unwrap(), "127.0.0.1:0".parse().unwrap()];
        servers.extend(closed.iter().map(|socket| socket.local_addr().unwrap()).chain([address]));
        let mut clients = clients_of(&servers);
        Clock(Instant::now()).run_until(&mut server, &mut clients, |_, clients| clients.iter().all(has_joined));
    }
}

#[test]
fn a_client_is_told_that_a_port_is_closed_and_does_not_time_out() {
    let mut unused = Server::new(protocol(), ServerConfig::default()).unwrap();
    for socket in ["127.0.0.1"].into_iter().chain(has_ipv6().then_some("[::1]")).map(closed_port) {
        let closed = socket.local_addr().unwrap();
        let mut clients = clients_of(&[closed]);
        Clock(Instant::now()).run_until(&mut unused, &mut clients, |_, clients| clients.iter().all(Client::is_drained));
        let why = format!("nothing is listening at {closed}: check the port, and that the server is running");
        let expected = Status::Refused(Refusal::Interrupted(Disconnect::Network(why)));
        clients.iter().for_each(|client| assert_eq!(*client.status(), expected));
    }
}

#[test]
fn a_server_on_both_families_knows_an_ipv4_player_by_its_ipv4_address() {
    let (mut server, address) =
        host_at(if has_ipv6() { "[::]:0" } else { "0.0.0.0:0" }, &ServerKey::generate().unwrap());
    let transport = QuicTransport::connect(([127, 0, 0, 1], address.port()).into(), Trust::AnyKey).unwrap();
    let mut clients = [Client::new(protocol(), ClientConfig::default(), transport).unwrap()];
    Clock(Instant::now()).run_until(&mut server, &mut clients, |server, _| server.players().count() == 1);
    assert_eq!(server.players().next().unwrap().address().unwrap().ip().to_string(), "127.0.0.1");
}

#[test]
fn ipv6_peers_count_twenty_bytes_more_at_both_ends_and_through_wrappers() {
    let everywhere = if has_ipv6() { "[::]:0" } else { "127.0.0.1:0" };
    let mut listener = QuicTransport::listen(everywhere.parse().unwrap(), &ServerKey::generate().unwrap()).unwrap();
    let (port, started) = (listener.local_address().port(), Instant::now());
    for (ip, expected) in [("127.0.0.1", 68)].into_iter().chain(has_ipv6().then_some(("[::1]", 88))) {
        let address = format!("{ip}:{port}").parse().unwrap();
        let threaded: Box<dyn Transport> = Box::new(QuicTransport::connect(address, Trust::AnyKey).unwrap());
        let mut impaired = Impaired::new(threaded, &LinkSwitch::default(), 1, move || started.elapsed().into());
        let (mut polled, mut overheads) = (PolledQuicClient::connect(address, Trust::AnyKey).unwrap(), Vec::new());
        while overheads.len() < 4 {
            assert!(started.elapsed() < Duration::from_secs(60), "gave up waiting");
            for transport in [&mut listener as &mut dyn Transport, &mut impaired, &mut polled] {
                if let Some(TransportEvent::Connected { peer, .. }) = transport.poll() {
                    overheads.push(transport.path_to(peer).overhead_bytes);
                }
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        assert_eq!(overheads, [Some(expected); 4]);
    }
}
