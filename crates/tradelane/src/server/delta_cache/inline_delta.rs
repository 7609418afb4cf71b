//! Deltas of a few bytes, which nearly all are, in the form that is quickest to send.

use crate::codec::Code;
use crate::schema::{COUNTERS_PER_BLOCK, CostBlock};
use crate::server::world::VersionId;
use crate::value::View;

/// Counts rounds from one, and wraps back to one.
pub(super) type RoundNumber = u16;

/// One block of traffic counts, for a delta of under 256 bits.
type SmallCosts = [u8; COUNTERS_PER_BLOCK];

/// What records must have in common to be sent as one run: from the low bits up, the views that they are
/// for, their span code, their age, their block of costs and their round.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct RunKey(u64);

impl RunKey {
    const STAMP_PART_BITS: u32 = 15;
    const SPAN_AT: u32 = 2;
    const AGE_AT: u32 = Self::SPAN_AT + Self::STAMP_PART_BITS;
    const BLOCK_AT: u32 = Self::AGE_AT + Self::STAMP_PART_BITS;
    const ROUND_AT: u32 = Self::BLOCK_AT + u16::BITS;

    /// A key with an age and a span code of zero. `None` if the block's number does not fit in 16 bits.
    #[inline]
    pub fn of(round: RoundNumber, [others, owner]: [bool; 2], first_counter: u32) -> Option<Self> {
        let block = u16::try_from(first_counter as usize / COUNTERS_PER_BLOCK).ok()?;
        let views = u64::from(others) | u64::from(owner) << 1;
        Some(Self(u64::from(round) << Self::ROUND_AT | u64::from(block) << Self::BLOCK_AT | views))
    }

    /// This key with another age and span code. `None` if either is too large.
    #[inline]
    pub fn stamped(self, age: u64, span_code: u64) -> Option<Self> {
        let rest = self.0 & !((1 << Self::BLOCK_AT) - (1 << Self::SPAN_AT));
        ((age | span_code) >> Self::STAMP_PART_BITS == 0)
            .then_some(Self(rest | age << Self::AGE_AT | span_code << Self::SPAN_AT))
    }

    /// The key's own span code must be zero.
    #[inline]
    pub fn with_span_code(self, span_code: u16) -> Self {
        Self(self.0 | u64::from(span_code) << Self::SPAN_AT)
    }

    /// The age, as of the key's round, and the span code.
    #[inline]
    pub fn stamp(self) -> [u64; 2] {
        [Self::AGE_AT, Self::SPAN_AT].map(|at| (self.0 >> at) % (1 << Self::STAMP_PART_BITS))
    }

    #[inline]
    pub fn is_of(self, round: RoundNumber) -> bool {
        self.0 >> Self::ROUND_AT == u64::from(round)
    }

    #[inline]
    pub fn serves(self, view: View) -> bool {
        self.0 >> u32::from(view == View::Owner) & 1 == 1
    }

    /// The costs of deltas that have this run key.
    #[inline]
    pub fn costs(self, bits: [impl Into<u32>; COUNTERS_PER_BLOCK]) -> CostBlock {
        let block = (self.0 >> Self::BLOCK_AT) as u16;
        CostBlock { first: u32::from(block) * COUNTERS_PER_BLOCK as u32, bits: bits.map(Into::into) }
    }
}

/// A delta that fits in one [`Code`], has a baseline, and changes one component. The default belongs to no round.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub(crate) struct InlineDelta {
    bits: u64,
    len: u32,
    pub new: VersionId,
    pub run_key: RunKey,
    pub costs: SmallCosts,
}

const _: () = assert!(size_of::<InlineDelta>() == 32);

impl InlineDelta {
    #[inline]
    pub fn new(Code { bits, len }: Code, new: VersionId, run_key: RunKey, costs: SmallCosts) -> Self {
        Self { bits, len, new, run_key, costs }
    }

    #[inline]
    pub fn code(&self) -> Code {
        Code { bits: self.bits, len: self.len }
    }
}

impl Default for InlineDelta {
    fn default() -> Self {
        Self { bits: 0, len: 0, new: VersionId::PLACEHOLDER, run_key: RunKey::default(), costs: [0; _] }
    }
}
