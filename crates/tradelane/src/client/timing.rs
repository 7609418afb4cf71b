//! Which tick a client is on, and what it knows of the server's.

use std::time::Duration;

use crate::base::{Hertz, MAX_CATCH_UP, Tick, Time, nanos};
use crate::link::{ClockSync, Rates};
use crate::messages::Calendar;
use crate::sim::FrameTime;

/// If the server turns out to be further behind than this, ticks start again from there.
const MAX_WAIT_FOR_SERVER: Duration = Duration::from_millis(500);

/// A client's clock, and where it is in its frame and tick.
#[derive(Default)]
pub(crate) struct Timing {
    /// The caller's time.
    pub now: Time,
    /// `None` until the server's offer has come.
    pub clock: Option<ClockSync>,
    pub calendar: Calendar,
    /// The newest tick that the server is known to have run.
    pub heard: Tick,
    /// The last tick that the client ran.
    pub tick: Option<Tick>,
    /// The last tick of the last pause.
    pub resumed_on: Tick,
    /// Whether the client has joined and knows the server's clock.
    pub is_playing: bool,
    /// Whether the game is running `tick`.
    pub is_in_tick: bool,
    /// Whether this frame may still have a replay.
    pub may_replay: bool,
    /// Whether the game has run a replay since it last asked for a tick.
    pub has_replayed: bool,
}

impl Timing {
    pub fn rates(&self) -> Option<Rates> {
        self.clock.as_ref().map(|clock| clock.rates)
    }

    pub fn present(&self) -> Option<FrameTime> {
        let clock = self.clock.as_ref()?;
        Some(FrameTime { moment: clock.predicted_moment()?, now: self.now, rate: clock.rates.tick })
    }

    /// The tick rate, for use within a tick. Until the rate is known this is a placeholder, and no tick runs.
    pub fn rate(&self) -> Hertz {
        self.rates().map_or(Hertz::new(1), |rates| rates.tick)
    }

    /// Whether ticks must stop and start afresh, because the game is paused or the server has fallen far behind.
    pub fn must_restart(&self, due: Tick) -> bool {
        let lead = self.tick.map_or(0, |tick| tick.since(due.max(self.heard)));
        self.calendar.is_paused || lead > self.rate().ticks_in(MAX_WAIT_FOR_SERVER)
    }

    /// Returns the last tick that counts as run. A client that is far behind skips to just before `due`.
    pub fn catch_up(&mut self, due: Tick) -> Tick {
        let last = self.tick.filter(|&last| due.since(last) <= self.rate().ticks_in(MAX_CATCH_UP).max(1));
        *self.tick.insert(last.or(due.checked_earlier_by(1)).unwrap_or_default().max(self.heard))
    }

    /// An input for this tick or an earlier one would be late even if it took no time to travel.
    pub fn passed_tick(&self) -> Option<Tick> {
        let clock = self.clock.as_ref()?;
        // A tick of slack, for a server that runs a little behind its schedule.
        let estimate = clock.server_time().and_then(|time| clock.rates.tick.tick_at(nanos(time)).checked_earlier_by(1));
        Some(estimate.unwrap_or_default().max(self.heard))
    }
}
