//! What the engine is told about the path to each peer.

use std::net::SocketAddr;

use rustc_hash::FxHashMap;
use tradelane::{PathProperties, PeerId};

use crate::endpoint::OwnedEvent;

/// An IPv6 header has 40 bytes, and an IPv4 header 20.
const IPV6_EXTRA_BYTES: usize = 20;

/// The path to a peer whose datagrams start with `prefix_bytes`, and take at most `room_bytes` with them.
pub(crate) fn path_to(address: SocketAddr, prefix_bytes: usize, room_bytes: usize) -> PathProperties {
    let usual = PathProperties::default();
    // An IPv6 socket shows an IPv4 peer as `::ffff:a.b.c.d`.
    let extra_bytes = prefix_bytes + if address.ip().to_canonical().is_ipv6() { IPV6_EXTRA_BYTES } else { 0 };
    PathProperties {
        overhead_bytes: usual.overhead_bytes.map(|bytes| bytes + extra_bytes),
        max_datagram_bytes: usual.max_datagram_bytes.min(room_bytes.saturating_sub(prefix_bytes)),
        ..usual
    }
}

/// The paths of the connected peers, where they are not the usual one.
#[derive(Default)]
pub(crate) struct Paths(FxHashMap<PeerId, PathProperties>);

impl Paths {
    /// Call with every event that the game polls.
    pub fn on_event(&mut self, event: &OwnedEvent) {
        match *event {
            OwnedEvent::Connected { peer, path, .. } if path != PathProperties::default() => {
                _ = self.0.insert(peer, path)
            }
            OwnedEvent::Closed { peer, .. } => self.forget(peer),
            _ => {}
        }
    }

    pub fn forget(&mut self, peer: PeerId) {
        self.0.remove(&peer);
    }

    pub fn get(&self, peer: PeerId) -> PathProperties {
        self.0.get(&peer).copied().unwrap_or_default()
    }
}
