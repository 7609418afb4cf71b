//! When the server's ticks and sends are due.

use std::time::Duration;

use super::delta_cache::Round;
use crate::base::{MAX_CATCH_UP, Tick, Time, nanos};
use crate::link::Rates;
use crate::messages::Calendar;
use crate::schema::Schema;

/// The server's fixed-timestep clock.
pub(crate) struct Ticker {
    pub rates: Rates,
    /// The last tick that was due.
    pub tick: Tick,
    /// The last tick that the game was given. Ticks that are due during a pause are skipped.
    pub last_run: Tick,
    pub calendar: Calendar,
    pub now: Time,
    /// The caller's clock at tick zero, in nanoseconds. It moves when missed time is skipped.
    origin: Option<i64>,
    /// Whether a tick has run since the last send, so that writes still belong to it.
    pub is_open: bool,
    last_beat: u64,
}

impl Ticker {
    pub fn new(rates: Rates, tick: Tick) -> Self {
        Self {
            rates,
            tick,
            last_run: tick,
            calendar: Calendar::default(),
            now: Time::ZERO,
            origin: None,
            is_open: false,
            last_beat: rates.server_send.beat_at(tick, rates.tick),
        }
    }

    pub fn set_time(&mut self, now: Time) {
        self.now = self.now.max(now);
        let if_on_time = self.now.nanos() - self.rates.tick.due_nanos(self.tick);
        let furthest_behind = nanos(MAX_CATCH_UP + self.rates.tick.interval());
        self.origin = Some(self.origin.map_or(if_on_time, |origin| origin.max(if_on_time - furthest_behind)));
    }

    fn due_at(&self, tick: Tick) -> Option<Time> {
        Some(Time::from_nanos(self.origin? + self.rates.tick.due_nanos(tick)))
    }

    pub fn next_due_at(&self) -> Option<Time> {
        self.due_at(self.tick.next())
    }

    pub fn is_next_due(&self) -> bool {
        self.next_due_at().is_some_and(|due| due <= self.now)
    }

    pub fn advance(&mut self) -> Option<Tick> {
        self.is_next_due().then_some(())?;
        self.tick = self.tick.next();
        self.is_open = true;
        Some(self.tick)
    }

    pub fn round<'a>(&self, schema: &'a Schema) -> Round<'a> {
        Round { tick: self.tick, tick_rate: self.rates.tick, schema }
    }

    /// How long ago the last tick was due.
    pub fn lateness(&self) -> Duration {
        self.due_at(self.tick).map_or(Duration::ZERO, |due| self.now.since(due))
    }

    /// The tick that a write made now belongs to.
    #[inline]
    pub fn write_tick(&self) -> Tick {
        if self.is_open { self.tick } else { self.tick.next() }
    }

    /// Ends the tick, and says whether its state is to be sent.
    pub fn close(&mut self) -> bool {
        self.is_open = false;
        let beat = self.rates.server_send.beat_at(self.tick, self.rates.tick);
        std::mem::replace(&mut self.last_beat, beat) != beat
    }
}
