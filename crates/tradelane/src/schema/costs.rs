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
    #[inline]
    fn add(&mut self, cost: Cost) {
        let (number, place) = (cost.counter / COUNTERS_PER_BLOCK as u32, cost.counter as usize % COUNTERS_PER_BLOCK);
        let block = self.block.get_or_insert(CostBlock { number, ..CostBlock::default() });
        match u16::try_from(u32::from(block.bits[place]) + cost.bits) {
            Ok(sum) if block.number == number => block.bits[place] = sum,
            _ => self.rest.push(cost),
        }
    }
}
