//! When a round of packets is due, how much each client gets of it, and in which order.

use super::upstream::Upstream;
use crate::base::{Bandwidth, ClientSlot, MAX_DATAGRAM_BYTES, Time, USUAL_OVERHEAD_BYTES};
use crate::server::config::ServerConfig;
use crate::server::peer::{PacketBuffers, Peer, Peers, RoundOutcome, RoundTerms};
use crate::server::ticker::Ticker;

/// The state that the sending of packets keeps from one round to the next.
#[derive(Default)]
pub(crate) struct RoundScheduler {
    pub upstream: Upstream,
    pub buffers: PacketBuffers,
    pub last_round_at: Time,
    pub order: RoundOrder,
}

impl RoundScheduler {
    pub fn new(upstream: Option<Bandwidth>) -> Self {
        Self { upstream: Upstream::new(upstream), ..Self::default() }
    }

    /// Shares out the upstream.
    pub fn plan(&mut self, sends_state: bool, peers: &Peers, ticker: &Ticker, config: &ServerConfig) -> RoundTerms {
        let (now, interval, lateness) = (ticker.now, ticker.rates.server_send.interval(), ticker.lateness());
        let adapts_to_links = config.adapts_to_links;
        let terms = RoundTerms { now, interval, lateness, sends_state, adapts_to_links, fair_share: f64::INFINITY };
        let demands =
            peers.iter().filter(|peer| peer.endpoint.overhead_bytes.is_some()).map(|peer| peer.demand(&terms));
        self.last_round_at = now;
        let fair_share = self.upstream.start_round(now, interval, MAX_DATAGRAM_BYTES + USUAL_OVERHEAD_BYTES, demands);
        RoundTerms { fair_share, ..terms }
    }
}

#[derive(Default)]
pub(crate) struct RoundOrder {
    /// The first client that found the upstream used up in the last round. It goes first in the next.
    first_skipped: Option<ClientSlot>,
    rounds: usize,
    backlogged: Vec<ClientSlot>,
}

impl RoundOrder {
    /// Calls `write` for each client, and returns the clients that are too slow to be kept.
    ///
    /// Behind a shared bottleneck, a client with little traffic should not wait for backlogged ones. So backlogged
    /// clients go last, in rotation.
    pub fn visit(&mut self, peers: &mut Peers, mut write: impl FnMut(&mut Peer) -> RoundOutcome) -> Vec<ClientSlot> {
        let (first_skipped, mut too_slow) = (self.first_skipped.take(), Vec::new());
        let mut write = |peer: &mut Peer| match write(peer) {
            RoundOutcome::Done => {}
            RoundOutcome::Skipped => _ = self.first_skipped.get_or_insert(peer.slot),
            RoundOutcome::TooSlow => too_slow.push(peer.slot),
        };
        let first = first_skipped.map_or(0, ClientSlot::index);
        for slot in peers.slots().skip(first).chain(peers.slots().take(first)) {
            peers.prefetch_after(slot);
            match peers.get_mut(slot) {
                Some(peer) if peer.budget.is_backlogged && first_skipped.is_none() => self.backlogged.push(slot),
                Some(peer) => write(peer),
                None => {}
            }
        }
        self.rounds += 1;
        let turn = self.rounds.checked_rem(self.backlogged.len()).unwrap_or(0);
        self.backlogged.rotate_left(turn);
        self.backlogged.drain(..).for_each(|slot| write(&mut peers[slot]));
        too_slow
    }
}
