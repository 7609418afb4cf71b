//! The sizes in bits of coded values, collected for a connection's traffic counters.

/// Each type's counters start at a multiple of this, so that most types have one block of them.
pub(crate) const COUNTERS_PER_BLOCK: usize = 8;

/// Bits to add to one traffic counter.
#[derive(Clone, Copy)]
pub(crate) struct Cost {
    pub counter: u32,
    pub bits: u32,
}

/// Collects the costs of what is encoded or decoded.
pub(crate) trait Tally {
    fn add(&mut self, cost: Cost);

    /// Adds to the block of counters that starts at `first`. No entry of `bits` exceeds `bits[0]`.
    fn add_block(&mut self, first: u32, bits: [u32; COUNTERS_PER_BLOCK]) {
        add_each(self, first, bits);
    }
}

fn add_each(tally: &mut (impl Tally + ?Sized), first: u32, bits: [u32; COUNTERS_PER_BLOCK]) {
    (first..).zip(bits).filter(|&(_, bits)| bits > 0).for_each(|(counter, bits)| tally.add(Cost { counter, bits }));
}

impl Tally for Vec<Cost> {
    #[inline]
    fn add(&mut self, cost: Cost) {
        self.push(cost);
    }
}

/// The costs of a value. Those of a few fields take no allocation.
pub(crate) type Costs = smallvec::SmallVec<[Cost; 6]>;

impl Tally for Costs {
    #[inline]
    fn add(&mut self, cost: Cost) {
        self.push(cost);
    }
}

/// Costs for one block of counters.
#[derive(Clone, Copy)]
pub(crate) struct CostBlock {
    /// The first counter.
    pub first: u32,
    pub bits: [u32; COUNTERS_PER_BLOCK],
}

impl Tally for Vec<CostBlock> {
    /// Merges into the last block if that has the counter. The last block is then never another value's: each value
    /// ends by pushing its type's first block, and that block's counters never go through `add`.
    fn add(&mut self, Cost { counter, bits }: Cost) {
        let place = counter as usize % COUNTERS_PER_BLOCK;
        let first = counter - place as u32;
        if self.last().is_none_or(|last| last.first != first) {
            self.add_block(first, [0; _]);
        }
        self.last_mut().expect("one was there or was added").bits[place] += bits;
    }

    #[inline]
    fn add_block(&mut self, first: u32, bits: [u32; COUNTERS_PER_BLOCK]) {
        self.push(CostBlock { first, bits });
    }
}
