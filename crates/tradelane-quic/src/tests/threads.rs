//! A large send, on several threads.

use super::network::{Network, Outbox};
use super::*;

#[test]
fn a_send_on_threads_gives_each_connection_its_own_datagrams_in_order() {
    let mut pair = Pair::connected(Link::clean(), 1).unwrap();
    let (peer, clock, bytes) = (pair.server.peer().unwrap(), pair.clock(), Vec::from_iter(0..=255));
    let ranges = || (0..200).map(|start| start..start + 50);
    // The second peer is not connected.
    let datagrams = ranges().flat_map(|range| [(peer, range), (PeerId(99), 0..1)]);
    let mut sinks = [(); 3].map(|()| Outbox(Vec::new()));
    pair.server.endpoint.send_on_threads(clock, (datagrams, &bytes), &mut sinks);

    let path = Path { remote: pair.server.address, local_ip: None };
    for (_, packet) in sinks.into_iter().flat_map(|sink| sink.0) {
        pair.client.endpoint.on_packet(clock, path, &packet, &mut pair.client.sink);
    }
    let received = pair.client.endpoint.events.iter().filter_map(|event| match event {
        OwnedEvent::Datagram { bytes, .. } => Some(bytes.to_vec()),
        _ => None,
    });
    assert!(received.eq(ranges().map(|range| bytes[range].to_vec())));
}

#[test]
fn a_large_send_keeps_the_order_between_connections() {
    let (mut network, server) = (Network::new(Link::clean()), SocketAddr::from(([127, 0, 0, 1], 1)));
    network.start_server(server, &ServerKey::generate().unwrap());
    for port in 2..5 {
        network.endpoints.insert(([127, 0, 0, 1], port).into(), client(network.clock(), server, Trust::AnyKey));
    }
    network.run(Duration::from_secs(1));
    let (clock, endpoint) = (network.clock(), network.endpoints.get_mut(&server).unwrap());
    let peers = Vec::from_iter(endpoint.events.iter().filter_map(|event| match event {
        OwnedEvent::Connected { peer, address, .. } => Some((*peer, *address)),
        _ => None,
    }));
    let (order, mut sinks) = ([2, 0, 1, 1, 2, 0, 2].map(|place| peers[place]), [Outbox::default()]);
    endpoint.send_on_threads(clock, (order.iter().map(|&(peer, _)| (peer, 0..100)), &[0; 100]), &mut sinks);
    assert_eq!(Vec::from_iter(sinks[0].0.iter().map(|&(to, _)| to)), order.map(|(_, address)| address));
}
