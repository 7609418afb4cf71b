//! A server that is killed, and stateless resets from the one that takes its place.

use std::net::{IpAddr, Ipv4Addr};

use super::network::{Network, Outbox};
use super::*;

const SERVER: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 1);

fn address_of(player: usize) -> SocketAddr {
    ([127, 0, 0, 2], player as u16).into()
}

fn dial(network: &mut Network, player: usize) {
    network.endpoints.insert(address_of(player), client(network.clock(), SERVER, Trust::AnyKey));
}

/// Each player sends the shortest of datagrams about 30 times a second, and dials again if its connection ends. Returns the
/// time until all are connected to the server that is running, or `None` after ten seconds.
fn play_until_all_are_in(network: &mut Network, players: usize) -> Option<Duration> {
    let began = network.elapsed;
    for step in 0..Duration::from_secs(10).as_millis() / Network::STEP.as_millis() {
        if network.endpoints[&SERVER].connections() == players {
            return Some(network.elapsed - began);
        }
        network.step();
        for player in (step as usize % 7..players).step_by(7) {
            let address = address_of(player);
            match network.endpoints[&address].events.back() {
                Some(OwnedEvent::Closed { cause, .. }) => {
                    assert_eq!(*cause, CloseCause::Gone);
                    dial(network, player);
                }
                _ => network
                    .act(address, |client, clock, outbox| client.send(clock, PeerId(0), Vec::new().into(), outbox)),
            }
        }
    }
    None
}

fn connected_network(players: usize, key: &ServerKey, link: &str) -> Network {
    let mut network = Network::new(link.parse().unwrap());
    network.start_server(SERVER, key);
    (0..players).for_each(|player| dial(&mut network, player));
    play_until_all_are_in(&mut network, players).unwrap();
    network.run(Duration::from_secs(1));
    network
}

fn time_to_return(players: usize, link: &str) -> Option<Duration> {
    let key = ServerKey::generate().unwrap();
    let mut network = connected_network(players, &key, link);
    network.start_server(SERVER, &ServerKey::from_pkcs8(&key.to_pkcs8()).unwrap());
    play_until_all_are_in(&mut network, players).inspect(|time| println!("{players} are back after {time:?}"))
}

#[test]
fn five_hundred_players_are_back_soon_after_a_killed_servers_restart() {
    assert!(time_to_return(500, "delay 50ms").unwrap() < Duration::from_millis(600));
    assert!(time_to_return(500, "delay 50ms loss 10%").unwrap() < Duration::from_secs(2));
}

#[test]
#[ignore = "it makes 4,096 connections twice"]
fn all_the_players_of_a_full_server_are_back_soon_after_its_restart() {
    assert!(time_to_return(MAX_CONNECTIONS, "delay 50ms").unwrap() < Duration::from_millis(600));
}

#[test]
fn a_server_with_another_key_or_at_another_address_cannot_reset_a_connection() {
    let (key, other_key) = (ServerKey::generate().unwrap(), ServerKey::generate().unwrap());
    for (other_key, bound) in [(&other_key, SERVER), (&key, ([127, 0, 0, 1], 2).into())] {
        let mut network = connected_network(1, &key, "delay 50ms");
        network.endpoints.insert(SERVER, Endpoint::server(other_key, bound, SERVER_CONNECTION_ID_BYTES, None).unwrap());
        let answers = |network: &Network| network.pipes[&(SERVER, address_of(0))].stats().sent;
        let before = answers(&network);
        assert_eq!(play_until_all_are_in(&mut network, 1), None);
        assert!(answers(&network) > before + 50);
    }
}

#[test]
fn stray_packets_draw_few_resets_and_each_is_shorter_than_its_cause() {
    let mut server =
        Endpoint::server(&ServerKey::generate().unwrap(), SERVER, SERVER_CONNECTION_ID_BYTES, None).unwrap();
    let (start, stray) = (Instant::now(), [0x40; 30]);
    let mut resets_for = |after_ms: u64, senders: usize| {
        let (now, mut outbox) = (start + Duration::from_millis(after_ms), Outbox::default());
        for packet in 0..10_000 {
            server.on_packet(now, Path { remote: address_of(packet % senders), local_ip: None }, &stray, &mut outbox);
        }
        assert!(outbox.0.iter().all(|(_, reset)| reset.len() < stray.len()));
        outbox.0.len()
    };
    assert_eq!([resets_for(0, 1), resets_for(99, 1), resets_for(100, 10_000)], [1, 0, MAX_CONNECTIONS]);
}
