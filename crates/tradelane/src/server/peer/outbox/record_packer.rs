//! The fast path for writing a run of records that have the same stamp as the one before, as nearly all do.

use super::replication_state::{ReplicationState, ShortNumber};
use crate::base::FastPath;
use crate::codec::{BitWriter, Code};
use crate::link::{PacketNumber, TrafficCounters};
use crate::messages::{Alias, MAX_HEAD_BITS, RecordHeads, Stamp};
use crate::schema::COUNTERS_PER_BLOCK;
use crate::server::delta_cache::{InlineDelta, RunKey};
use crate::server::world::VersionId;
use crate::value::View;

/// With this many consecutive aliases ahead, the loop that assumes them is worth having to stop at the next gap.
const LONG_ALIAS_RUN: usize = 32;

/// The version is a placeholder until the record is written.
type Records = [(Alias, VersionId)];

/// The state of the records in the packet that is being written.
pub(super) struct RecordPacker {
    pub number: ShortNumber,
    pub heads: RecordHeads,
    /// How long the packet may get, less room for one record's head.
    pub until_bits: usize,
    /// The view of the last record, and the run key of inline deltas that have its stamp.
    last: Option<(View, RunKey)>,
    /// The costs of the runs since `last` changed, which are not yet in the traffic counters.
    costs: [u16; COUNTERS_PER_BLOCK],
}

impl RecordPacker {
    pub fn new(number: PacketNumber, max_datagram_bits: usize) -> Self {
        let until_bits = max_datagram_bits - MAX_HEAD_BITS;
        Self { number: number.into(), heads: RecordHeads::default(), until_bits, last: None, costs: [0; _] }
    }

    /// Notes a record that the general path wrote, with its run key if it was inline.
    #[inline(always)]
    pub fn follow(&mut self, stamp: Stamp, run_key: Option<RunKey>, counters: &mut TrafficCounters) {
        let run_key = run_key.or_else(|| self.last?.1.stamped(stamp.age, stamp.span_code));
        let last = run_key.filter(|run_key| run_key.serves(stamp.view)).map(|run_key| (stamp.view, run_key));
        if last != self.last {
            self.count_costs(counters);
            self.last = last;
        }
    }

    #[inline]
    pub fn count_costs(&mut self, counters: &mut TrafficCounters) {
        if let Some((_, run_key)) = self.last.filter(|_| self.costs[0] > 0) {
            counters.add_cost_block(&run_key.costs(std::mem::take(&mut self.costs)));
        }
    }

    /// Writes records, whose aliases ascend, for as long as each is an inline delta with the last run key. Returns how many.
    #[inline(always)]
    pub fn write_run(
        &mut self,
        records: &mut Records,
        states: &mut [ReplicationState],
        inline_deltas: &[InlineDelta],
        out: &mut BitWriter,
    ) -> usize {
        let next = self.heads.next_alias();
        match records.get(LONG_ALIAS_RUN).is_some_and(|&(alias, _)| alias == next + LONG_ALIAS_RUN as Alias) {
            true => self.write_alike::<true>(records, states, inline_deltas, out),
            false => self.write_alike::<false>(records, states, inline_deltas, out),
        }
    }

    /// Kept out of line so that its state can stay in registers.
    #[inline(never)]
    fn write_alike<const COUNTS_UP: bool>(
        &mut self,
        records: &mut Records,
        states: &mut [ReplicationState],
        inline_deltas: &[InlineDelta],
        out: &mut BitWriter,
    ) -> usize {
        let Self { number, mut heads, until_bits, last: Some((view, run_key)), mut costs } = *self else { return 0 };
        // The limit matches the general path's. Otherwise, where a packet ends would leak what other clients are sent.
        let mut burst = out.burst(until_bits);
        let mut write = |(alias, sent): &mut (Alias, VersionId)| {
            let head = if COUNTS_UP { heads.alike_and_next(*alias)? } else { heads.alike(*alias)? };
            let state = states.get_mut(*alias as usize).filter(|state| state.is_routine(view))?;
            let inline = inline_deltas.get(VersionId::index_or_zero(state.baseline))?;
            if inline.run_key != run_key
                || head.len + inline.code().len > Code::MAX_BITS
                || !FastPath::RecordRun.is_on()
            {
                return None;
            }
            burst.put(head.then(inline.code()))?;
            heads.pass(*alias);
            costs = std::array::from_fn(|place| costs[place] + u16::from(inline.costs[place]));
            (state.last_sent_in, *sent) = (number, inline.new);
            Some(())
        };
        let written = records.iter_mut().position(|record| write(record).is_none()).unwrap_or(records.len());
        (self.heads, self.costs) = (heads, costs);
        written
    }
}
