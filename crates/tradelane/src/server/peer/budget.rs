//! One client's share of a round, and how that is divided among the lanes.
//!
//! Under contention the ordered lane gets up to half of the share, bulk an eighth, and entities the rest. What one of them
//! leaves goes to the others.

use crate::base::{Bandwidth, MAX_DATAGRAM_BYTES, USUAL_OVERHEAD_BYTES};

/// However large the budget, what does not fit in this many packets waits for the next round.
pub(super) const MAX_PACKETS_PER_ROUND: usize = 128;
pub(super) const MAX_BYTES_PER_ROUND: f64 =
    (MAX_PACKETS_PER_ROUND * (MAX_DATAGRAM_BYTES + USUAL_OVERHEAD_BYTES)) as f64;
pub(super) const ORDERED_SHARE: f64 = 0.5;
pub(super) const BULK_SHARE: f64 = 0.125;

/// One client's part of the budget, in wire bytes. Each credit can be overdrawn by one item, so that
/// an item larger than a round's share still goes.
#[derive(Default)]
pub(crate) struct ClientBudget {
    /// The limit that the client asked for.
    pub asked: Option<Bandwidth>,
    /// The client's share of the last round. `None` if nothing limited it.
    pub granted: Option<f64>,
    pub credit: f64,
    pub ordered_credit: f64,
    pub bulk_credit: f64,
    /// A moving average of the bytes spent in a round.
    pub used: f64,
    /// Whether the last round left data waiting.
    pub is_backlogged: bool,
}

/// A round's payload for each lane, in bits.
pub(super) struct Allotment {
    pub ordered: usize,
    pub records: usize,
    pub bulk: usize,
    /// What is left over, for the ordered lane first and then bulk.
    pub spare: usize,
    /// Whether unreliable events wanted more than there was.
    pub dropped_events: bool,
}

/// Charges `used` bits to a lane's own allotment, and then to the spare. All but the spare's part comes off the lane's
/// credit, which may go negative.
pub(super) fn charge(used: usize, own: &mut usize, spare: &mut usize, credit: &mut f64) {
    let from_spare = used.saturating_sub(*own).min(*spare);
    *own = own.saturating_sub(used);
    *spare -= from_spare;
    *credit -= (used - from_spare) as f64;
}

/// How much of the server's upstream a round may still take, in wire bytes.
pub(crate) struct UpstreamRoom {
    /// The room under the limit for the last second.
    in_second: f64,
    /// The room that keeps the overdraft within one round's worth.
    in_round: f64,
    pub spent_bytes: usize,
}

impl UpstreamRoom {
    pub fn new(in_second: f64, in_round: f64) -> Self {
        Self { in_second, in_round, spent_bytes: 0 }
    }

    /// Whether a full packet fits. With no `overhead_bytes` the transport is in-process, and takes none of the upstream.
    pub fn fits_packet(&self, overhead_bytes: Option<usize>) -> bool {
        overhead_bytes.is_none_or(|overhead| {
            (self.spent_bytes + MAX_DATAGRAM_BYTES + overhead) as f64 <= self.in_second
                && (self.spent_bytes as f64) < self.in_round
        })
    }
}
