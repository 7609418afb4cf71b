//! How often a connection's two sides tick and send.

use std::num::NonZeroU8;

use crate::base::Hertz;
use crate::value::{Adapter, Replicate};

/// Sends a rate as one byte.
pub(crate) struct PerSecond;

impl Adapter<Hertz> for PerSecond {
    type Wire = u8;

    fn to_wire(rate: &Hertz) -> u8 {
        rate.per_second()
    }

    fn from_wire(per_second: u8) -> Hertz {
        NonZeroU8::new(per_second).unwrap_or(NonZeroU8::MIN).into()
    }
}

/// A connection's tick rate and send rates. Neither send rate is above the tick rate.
#[derive(Replicate, Clone, Copy, Debug)]
pub(crate) struct Rates {
    #[replicate(with = PerSecond)]
    pub tick: Hertz,
    #[replicate(with = PerSecond)]
    pub server_send: Hertz,
    #[replicate(with = PerSecond)]
    pub client_send: Hertz,
}

impl Rates {
    /// The most ticks from one of the server's sends to the next.
    pub fn max_ticks_per_round(self) -> u64 {
        self.tick.per_second().div_ceil(self.server_send.per_second()).into()
    }
}
