//! The packet that is being written, and the quick way to add records that are like its last, as nearly all are.

use super::replication_state::{ReplicationState, ShortNumber};
use crate::base::FastPath;
use crate::codec::{BitWriter, Code};
use crate::link::{MAX_DATAGRAM_BITS, PacketNumber, TrafficCounters};
use crate::messages::{Alias, MAX_HEAD_BITS, RecordHeads, Stamp};
use crate::schema::COUNTERS_PER_BLOCK;
use crate::server::delta_cache::{InlineDelta, RunKey};
use crate::server::world::VersionId;
use crate::value::View;

/// With this many aliases ahead that count up, a loop that relies on that pays for stopping at the next gap.
const LONG_COUNT: usize = 32;

/// Each gets its version as it is written.
type Records = [(Alias, VersionId)];

pub(super) struct RecordPacker {
    pub number: ShortNumber,
    pub heads: RecordHeads,
    /// The view of the last record, and the run key of inline deltas that have its stamp.
    last: Option<(View, RunKey)>,
    /// Of the runs since that changed, which are not yet counted.
    costs: [u16; COUNTERS_PER_BLOCK],
}

impl RecordPacker {
    pub fn new(number: PacketNumber) -> Self {
        Self { number: number.into(), heads: RecordHeads::default(), last: None, costs: [0; _] }
    }

    /// Takes note of a record that was written in another way, with its run key if it was inline.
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

    /// Writes records, whose aliases rise, for as long as each is an inline delta like the last. Returns how many.
    #[inline(always)]
    pub fn write_run(
        &mut self,
        records: &mut Records,
        states: &mut [ReplicationState],
        inline_deltas: &[InlineDelta],
        out: &mut BitWriter,
    ) -> usize {
        let next = self.heads.next_alias();
        match records.get(LONG_COUNT).is_some_and(|&(alias, _)| alias == next + LONG_COUNT as Alias) {
            true => self.write_alike::<true>(records, states, inline_deltas, out),
            false => self.write_alike::<false>(records, states, inline_deltas, out),
        }
    }

    /// It is apart from its caller so that its state can stay in registers.
    #[inline(never)]
    fn write_alike<const COUNTS_UP: bool>(
        &mut self,
        records: &mut Records,
        states: &mut [ReplicationState],
        inline_deltas: &[InlineDelta],
        out: &mut BitWriter,
    ) -> usize {
        let Self { number, mut heads, last: Some((view, run_key)), mut costs } = *self else { return 0 };
        // It takes only what the other way would, or where a packet ends would tell what other clients are sent.
        let mut burst = out.burst(MAX_DATAGRAM_BITS - MAX_HEAD_BITS);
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
