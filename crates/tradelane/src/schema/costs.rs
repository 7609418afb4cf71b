//! What values cost in bits, on the way to a connection's traffic counters.

/// Each type's counters start at a multiple of this, so that most types have one block of them.
pub(crate) const COUNTERS_PER_BLOCK: usize = 8;

/// Bits to add to one traffic counter.
#[derive(Clone, Copy)]
pub(crate) struct Cost {
    pub counter: u32,
    pub bits: u32,
}

/// Takes the costs of what is encoded.
pub(crate) trait Tally {
    fn add(&mut self, cost: Cost);

    /// Adds to the block of counters that starts at `first`. None is more than the first.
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

/// Costs for one block of counters, of no more than a packet holds. Adding two is one instruction.
#[derive(Clone, Copy, Default)]
pub(crate) struct CostBlock {
    pub number: u32,
    pub bits: [u16; COUNTERS_PER_BLOCK],
}

impl CostBlock {
    /// Both must have the same number.
    #[inline]
    pub fn add(&mut self, other: &Self) {
        self.bits = std::array::from_fn(|place| self.bits[place] + other.bits[place]);
    }
}

/// Packs the costs of the first type that it is given, and lists the rest.
pub(crate) struct PackingTally<'a> {
    pub block: Option<CostBlock>,
    pub rest: &'a mut Vec<Cost>,
}

impl Tally for PackingTally<'_> {
    fn add(&mut self, cost: Cost) {
        self.rest.push(cost);
    }

    #[inline]
    fn add_block(&mut self, first: u32, bits: [u32; COUNTERS_PER_BLOCK]) {
        if self.block.is_none() && bits[0] <= u16::MAX.into() {
            self.block =
                Some(CostBlock { number: first / COUNTERS_PER_BLOCK as u32, bits: bits.map(|bits| bits as u16) });
        } else {
            add_each(self, first, bits);
        }
    }
}
