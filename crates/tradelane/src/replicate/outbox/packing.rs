//! The packet that is being written, and the quick way to add records that are like its last, as nearly all are.

use super::track::{ShortNumber, Track};
use crate::link::{Counters, MAX_DATAGRAM_BITS, PacketNumber};
use crate::replicate::cache::{Brief, Likeness};
use crate::replicate::record::{Alias, Heads, MAX_HEAD_BITS, Stamp};
use crate::replicate::versions::VersionId;
use crate::schema::COUNTERS_PER_BLOCK;
use crate::value::View;
use crate::wire::{BitWriter, Code};

/// With this many aliases ahead that count up, a loop that relies on that pays for stopping at the next gap.
const LONG_COUNT: usize = 32;

/// Each gets its version as it is written.
type Records = [(Alias, VersionId)];

pub(super) struct Packing {
    pub number: ShortNumber,
    pub heads: Heads,
    /// The view of the last record, and the likeness of briefs that have its stamp.
    last: Option<(View, Likeness)>,
    /// Of the runs since that changed, which are not yet counted.
    costs: [u16; COUNTERS_PER_BLOCK],
}

impl Packing {
    pub fn new(number: PacketNumber) -> Self {
        Self { number: number.into(), heads: Heads::default(), last: None, costs: [0; _] }
    }

    /// Takes note of a record that was written in another way, with its likeness if it was brief.
    #[inline(always)]
    pub fn follow(&mut self, stamp: Stamp, likeness: Option<Likeness>, counters: &mut Counters) {
        let likeness = likeness.or_else(|| self.last?.1.stamped(stamp.age, stamp.span_code));
        let last = likeness.filter(|likeness| likeness.serves(stamp.view)).map(|likeness| (stamp.view, likeness));
        if last != self.last {
            self.count_costs(counters);
            self.last = last;
        }
    }

    #[inline]
    pub fn count_costs(&mut self, counters: &mut Counters) {
        if let Some((_, likeness)) = self.last.filter(|_| self.costs[0] > 0) {
            counters.add_cost_block(&likeness.costs(std::mem::take(&mut self.costs)));
        }
    }

    /// Writes records, whose aliases rise, for as long as each is a brief like the last. Returns how many.
    #[inline(always)]
    pub fn write_run(
        &mut self,
        records: &mut Records,
        tracks: &mut [Track],
        briefs: &[Brief],
        out: &mut BitWriter,
    ) -> usize {
        let next = self.heads.next_alias();
        match records.get(LONG_COUNT).is_some_and(|&(alias, _)| alias == next + LONG_COUNT as Alias) {
            true => self.write_alike::<true>(records, tracks, briefs, out),
            false => self.write_alike::<false>(records, tracks, briefs, out),
        }
    }

    /// It is apart from its caller so that its state can stay in registers.
    #[inline(never)]
    fn write_alike<const COUNTS_UP: bool>(
        &mut self,
        records: &mut Records,
        tracks: &mut [Track],
        briefs: &[Brief],
        out: &mut BitWriter,
    ) -> usize {
        let Self { number, mut heads, last: Some((view, likeness)), mut costs } = *self else { return 0 };
        // It takes only what the other way would, or where a packet ends would tell what other clients are sent.
        let mut burst = out.burst(MAX_DATAGRAM_BITS - MAX_HEAD_BITS);
        let mut write = |(alias, sent): &mut (Alias, VersionId)| {
            let head = if COUNTS_UP { heads.alike_and_next(*alias)? } else { heads.alike(*alias)? };
            let track = tracks.get_mut(*alias as usize).filter(|track| track.is_routine(view))?;
            let brief = briefs.get(VersionId::index_or_zero(track.baseline))?;
            if brief.likeness != likeness || head.len + brief.code().len > Code::MAX_BITS {
                return None;
            }
            burst.put(head.then(brief.code()))?;
            heads.pass(*alias);
            costs = std::array::from_fn(|place| costs[place] + u16::from(brief.costs[place]));
            (track.last_sent_in, *sent) = (number, brief.new);
            Some(())
        };
        let written = records.iter_mut().position(|record| write(record).is_none()).unwrap_or(records.len());
        (self.heads, self.costs) = (heads, costs);
        written
    }
}
