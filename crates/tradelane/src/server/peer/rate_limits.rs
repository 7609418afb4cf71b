//! Telling a client that floods or lies from one on a bad link.

use std::time::Duration;

use crate::base::{FLOOD_BURST, Hertz, LIE_BURST, MAX_DATAGRAMS_PER_SEND, Time};
use crate::messages::{Disconnect, Offence};
use crate::server::config::ServerConfig;

/// A client that is still joining sends about this often, whatever its rate.
const JOINING_RATE: Hertz = Hertz::new(34);

/// A leaky bucket: how far a client is ahead of a rate.
#[derive(Default)]
struct LeakyBucket {
    count: f64,
    as_of: Time,
}

impl LeakyBucket {
    /// Counts one more, and says whether that is within `burst` of the rate.
    fn admits(&mut self, now: Time, per_s: f64, burst: Duration) -> bool {
        self.count = (self.count - now.since(self.as_of).as_secs_f64() * per_s).max(0.0) + 1.0;
        self.as_of = self.as_of.max(now);
        self.count <= per_s * burst.as_secs_f64()
    }
}

/// One client's flood limits. Each method takes the arrival time, so what piles up while the server stalls is not a flood.
#[derive(Default)]
pub(crate) struct RateLimits {
    datagrams: LeakyBucket,
    messages: LeakyBucket,
    lies: LeakyBucket,
}

fn check_limit(is_within_limit: bool, offence: Offence) -> Result<(), Disconnect> {
    if is_within_limit { Ok(()) } else { Err(Disconnect::Misbehaved(offence)) }
}

impl RateLimits {
    pub fn count_datagram(&mut self, arrived: Time, send_rate: Hertz) -> Result<(), Disconnect> {
        let per_s = f64::from(send_rate.max(JOINING_RATE).per_second()) * MAX_DATAGRAMS_PER_SEND as f64;
        check_limit(self.datagrams.admits(arrived, per_s, FLOOD_BURST), Offence::PacketFlood)
    }

    /// An outage holds reliable messages back for up to the timeout, and then they come all at once.
    pub fn count_message(&mut self, arrived: Time, config: &ServerConfig) -> Result<(), Disconnect> {
        check_limit(
            self.messages.admits(arrived, config.max_client_messages_per_s.into(), config.timeout),
            Offence::MessageFlood,
        )
    }

    /// Counts a packet's inputs, or its messages, with something that was not the client's to send. A burst is allowed, as an honest
    /// client sends these for a round trip after an entity changes owner.
    pub fn count_lie(&mut self, arrived: Time, send_rate: Hertz) -> Result<(), Disconnect> {
        check_limit(self.lies.admits(arrived, f64::from(send_rate.per_second()) / 2.0, LIE_BURST), Offence::Lies)
    }

    pub fn last_heard_at(&self) -> Time {
        self.datagrams.as_of
    }
}
