//! What a player was looking at: two ticks that its client had states for, and the moment that it drew.

use crate::base::{Moment, Tick};
use crate::codec::{BitReader, BitWriter, Malformed, unzigzag, zigzag};

const AGE_ORDER: u32 = Moment::BITS + 4;
const TICKS_ORDER: u32 = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ViewTime {
    /// The two ticks that the client blended. `at` is after both if the client extrapolated.
    pub ticks: [Tick; 2],
    pub at: Moment,
}

impl ViewTime {
    /// The view time that a client would have if no packet were lost.
    pub fn plain(at: Moment, max_ticks_per_round: u64) -> Self {
        Self { ticks: [at.tick(), at.tick() + max_ticks_per_round], at }
    }

    /// The indices, among `count` ascending ticks, of the two that `at` is between, or else of the last two.
    pub fn places(count: usize, tick: impl Fn(usize) -> Tick, at: Moment) -> [usize; 2] {
        let later = (0..count).find(|&place| tick(place) > at.tick()).unwrap_or(count - 1);
        [later.saturating_sub(1), later]
    }

    pub fn write(self, near: Tick, out: &mut BitWriter) {
        out.write_varint(zigzag(Moment::from(near).0.wrapping_sub(self.at.0) as i64), AGE_ORDER);
        for tick in self.ticks {
            out.write_varint(zigzag(tick.0.wrapping_sub(self.at.tick().0) as i64), TICKS_ORDER);
        }
    }

    pub fn read(near: Tick, input: &mut BitReader) -> Result<Self, Malformed> {
        let at = Moment(Moment::from(near).0.saturating_sub_signed(unzigzag(input.read_varint(AGE_ORDER)?)));
        let mut tick = || Ok(Tick(at.tick().0.saturating_add_signed(unzigzag(input.read_varint(TICKS_ORDER)?))));
        Ok(Self { ticks: [tick()?, tick()?], at })
    }
}
