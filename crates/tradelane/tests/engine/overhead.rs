//! Peers whose datagrams take different numbers of bytes on the wire, as over IPv4 and IPv6.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tradelane::{
    Bandwidth, Client, ClientConfig, Hertz, PathProperties, PeerId, Server, ServerConfig, Time, Transport,
    TransportEvent,
};
use tradelane_sim::{Link, Network, SimTransport};

use crate::support::*;

fn wire_overhead(peer: PeerId) -> usize {
    if peer.0.is_multiple_of(4) { 68 } else { 88 }
}

/// Three of its peers in four have IPv6's headers.
struct DualStack {
    inner: SimTransport,
    network: Network,
    /// When each datagram left, and its bytes on the wire.
    sent: Arc<Mutex<Vec<(Time, usize)>>>,
}

impl Transport for DualStack {
    fn poll(&mut self) -> Option<TransportEvent<'_>> {
        self.inner.poll()
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        self.sent.lock().unwrap().push((self.network.now(), datagram.len() + wire_overhead(peer)));
        self.inner.send(peer, datagram);
    }

    fn close(&mut self, peer: PeerId) {
        self.inner.close(peer);
    }

    fn path_to(&self, peer: PeerId) -> PathProperties {
        PathProperties { overhead_bytes: Some(wire_overhead(peer)), ..Default::default() }
    }
}

#[test]
fn the_upstream_limit_holds_with_peers_over_ipv4_and_ipv6() {
    let (network, sent, limit) = (Network::new(1), Arc::default(), Bandwidth::from_kbit_per_s(512));
    let mut server = Server::new(protocol(), ServerConfig { upstream: Some(limit), ..Default::default() }).unwrap();
    server.add_transport(DualStack { inner: network.listen(), network: network.clone(), sent: Arc::clone(&sent) });
    let mut clients =
        [(); 8].map(|()| Client::new(protocol(), ClientConfig::default(), network.connect(Link::clean()).0).unwrap());
    let pilots = [(); 50].map(|()| server.spawn().unwrap());
    for _ in 0..600 {
        network.advance(Hertz::new(60).interval());
        server.receive(network.now());
        while let Some(tick) = server.next_tick() {
            let pilot = Pilot { name: format!("{:>48}", tick.0), ..Default::default() };
            pilots.iter().for_each(|&entity| server.set(entity, &pilot).unwrap());
        }
        server.send();
        for client in &mut clients {
            client.receive(network.now());
            client.send();
        }
    }
    let sent = sent.lock().unwrap();
    let second_from = |first: usize| {
        let within = sent[first..].iter().take_while(|(at, _)| at.since(sent[first].0) < Duration::from_secs(1));
        within.map(|&(_, bytes)| bytes).sum::<usize>()
    };
    let busiest = (0..sent.len()).map(second_from).max().unwrap() as f64 / limit.bytes_per_s() as f64;
    println!("the busiest second has {busiest:.3} of the limit");
    assert!((0.9..=1.0).contains(&busiest));
}
