//! What QUIC, UDP and IP add to the datagrams of each peer.

use rustc_hash::FxHashSet;
use tradelane::PeerId;

use crate::endpoint::OwnedEvent;

/// An IPv6 header has 40 bytes, and an IPv4 header 20.
const IPV6_EXTRA_BYTES: usize = 20;

/// The peers that are connected over IPv6.
#[derive(Default)]
pub(crate) struct Ipv6Peers(FxHashSet<PeerId>);

impl Ipv6Peers {
    /// Call with every event that the game polls.
    pub fn on_event(&mut self, event: &OwnedEvent) {
        match *event {
            // An IPv6 socket shows an IPv4 peer as `::ffff:a.b.c.d`.
            OwnedEvent::Connected { peer, address, .. } if address.ip().to_canonical().is_ipv6() => {
                _ = self.0.insert(peer)
            }
            OwnedEvent::Closed { peer, .. } => self.forget(peer),
            _ => {}
        }
    }

    pub fn forget(&mut self, peer: PeerId) {
        self.0.remove(&peer);
    }

    /// The header bytes of a datagram to this peer, beyond those of IPv4.
    pub fn extra_bytes(&self, peer: PeerId) -> usize {
        if self.0.contains(&peer) { IPV6_EXTRA_BYTES } else { 0 }
    }
}
