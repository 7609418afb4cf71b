//! When a round of packets is due, how much each client gets of it, and in which order.

use super::fair_queue::FairQueue;
use super::thread_state::ThreadStates;
use super::upstream::Upstream;
use crate::base::{Bandwidth, ClientSlot, MAX_DATAGRAM_BYTES, Time, USUAL_OVERHEAD_BYTES};
use crate::server::config::ServerConfig;
use crate::server::peer::{Peers, RoundOutcome, RoundTerms};
use crate::server::ticker::Ticker;

/// The state that the sending of packets keeps from one round to the next.
#[derive(Default)]
pub(crate) struct RoundScheduler {
    pub upstream: Upstream,
    pub threads: ThreadStates,
    /// The records that the last round sent.
    pub records_sent: usize,
    pub last_round_at: Time,
    pub order: RoundOrder,
    pub fair_queue: FairQueue,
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
            peers.iter().filter(|peer| peer.link.path.overhead_bytes.is_some()).map(|peer| peer.demand(&terms));
        self.last_round_at = now;
        let fair_share = self.upstream.start_round(now, interval, MAX_DATAGRAM_BYTES + USUAL_OVERHEAD_BYTES, demands);
        RoundTerms { fair_share, ..terms }
    }
}

/// The order in which clients' packets are written, and so take from the upstream.
#[derive(Default)]
pub(crate) struct RoundOrder {
    /// The first client that found the upstream used up in the last round. It goes first in the next.
    first_skipped: Option<ClientSlot>,
    /// Whether any client was congested or skipped in the last round.
    pub was_contended: bool,
    rounds: usize,
    backlogged: Vec<ClientSlot>,
}

impl RoundOrder {
    /// Calls `write` for each slot, and returns the clients that are too slow to be kept.
    ///
    /// A client with little traffic should not find the upstream used up by backlogged ones. So backlogged
    /// clients go last, in rotation. If its second argument is true, `write` must skip such a client and return `None`.
    pub fn visit(
        &mut self,
        slot_count: usize,
        mut write: impl FnMut(ClientSlot, bool) -> Option<RoundOutcome>,
    ) -> Vec<ClientSlot> {
        let (first_skipped, mut too_slow) = (self.first_skipped.take(), Vec::new());
        let mut is_any_congested = false;
        let mut write = |slot, defers_backlogged| {
            write(slot, defers_backlogged).inspect(|outcome| match outcome {
                RoundOutcome::Done => {}
                RoundOutcome::Congested => is_any_congested = true,
                RoundOutcome::Skipped => _ = self.first_skipped.get_or_insert(slot),
                RoundOutcome::TooSlow => too_slow.push(slot),
            })
        };
        let first = first_skipped.map_or(0, |slot| slot.0);
        let slots = (first..slot_count as u32).chain(0..first).map(ClientSlot);
        self.backlogged.extend(slots.filter(|&slot| write(slot, first_skipped.is_none()).is_none()));
        self.rounds += 1;
        let turn = self.rounds.checked_rem(self.backlogged.len()).unwrap_or(0);
        self.backlogged.rotate_left(turn);
        self.backlogged.drain(..).for_each(|slot| _ = write(slot, false));
        self.was_contended = is_any_congested || self.first_skipped.is_some();
        too_slow
    }
}
