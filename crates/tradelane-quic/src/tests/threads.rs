//! A large send, on several threads.

use super::network::Outbox;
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
