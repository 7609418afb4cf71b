//! The server's methods for ticks and clocks.

use std::time::Duration;

use crate::base::{Clocks, Hertz, MAX_WORLD_SPEED, Tick, Time};
use crate::error::SetupError;
use crate::link::Delivery;
use crate::messages::{Calendar, Handshake};
use crate::server::Server;

impl Server {
    /// Starts the next tick if it is due. A server that has fallen behind runs extra ticks to make
    /// up at most [`MAX_CATCH_UP`](crate::limits::MAX_CATCH_UP), and skips the rest of the time.
    pub fn next_tick(&mut self) -> Option<Tick> {
        if self.ticker.is_open && self.ticker.is_next_due() && self.frame_end.is_none() {
            self.end_unsent_tick();
        }
        let mut tick = self.ticker.advance()?;
        while self.ticker.calendar.is_paused {
            tick = self.ticker.advance()?;
        }
        self.schedule.forget_before(self.ticker.last_run.next());
        self.schedule.postpone_to(tick);
        self.before_step.clear();
        self.drivers.end_expired(tick, &mut self.world, &self.schema);
        self.ticker.last_run = tick;
        Some(tick)
    }

    /// When the next tick is due, on the clock given to [`receive`](Self::receive).
    pub fn next_tick_at(&self) -> Time {
        self.ticker.next_due_at().unwrap_or_default()
    }

    /// The tick being run, or the last that was due.
    pub fn tick(&self) -> Tick {
        self.ticker.tick
    }

    /// How often ticks are due.
    pub fn tick_rate(&self) -> Hertz {
        self.config.tick_rate
    }

    /// The shared clocks, as of this tick.
    pub fn clocks(&self) -> Clocks {
        self.ticker.calendar.clocks(self.tick_rate().time_of(self.tick()), self.tick_rate())
    }

    /// Stops or resumes game time. While it is paused, [`next_tick`](Self::next_tick) passes over the ticks that are
    /// due, here and on clients, and actions and commands wait. Joining, events and writes go on.
    pub fn set_paused(&mut self, is_paused: bool) {
        self.change_calendar(|calendar| calendar.is_paused = is_paused);
    }

    /// Whether the game is paused.
    pub fn is_paused(&self) -> bool {
        self.ticker.calendar.is_paused
    }

    /// Sets the world's clock, and how many times as fast as game time it runs from now on.
    pub fn set_world_clock(&mut self, time: Duration, speed: f64) -> Result<(), SetupError> {
        if !(0.0..=MAX_WORLD_SPEED).contains(&speed) {
            return Err(SetupError::WorldSpeed);
        }
        self.change_calendar(|calendar| (calendar.world, calendar.world_speed) = (time, speed));
        Ok(())
    }

    pub(in crate::api) fn change_calendar(&mut self, change: impl FnOnce(&mut Calendar)) {
        let before = self.ticker.calendar.at(self.tick(), self.tick_rate());
        let mut after = before;
        change(&mut after);
        if after != before {
            self.ticker.calendar = after;
            let message = Handshake::Calendar(after).encode();
            for player in self.peers.players_mut() {
                player.link.ordered_out.push(message.clone(), Delivery::Prompt);
            }
        }
    }
}
