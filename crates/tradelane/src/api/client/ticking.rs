//! A client's ticks and clocks.

use crate::base::{Clocks, Hertz, Tick};
use crate::client::Client;

impl Client {
    /// Starts the next tick if it is due. The client runs far enough ahead of the server for its inputs to arrive
    /// in time, stretching ticks by up to 5% to stay there, and jumping after a stall. No ticks run until it has
    /// joined, or while the game is paused.
    pub fn next_tick(&mut self) -> Option<Tick> {
        let session = &mut self.session;
        let has_moved = session.timing.is_in_tick || std::mem::take(&mut session.timing.has_replayed);
        session.close_tick();
        let (last, due) = (session.timing.tick?, session.timing.present()?.moment.tick());
        if due <= last || !session.connection.has_joined() {
            if has_moved {
                session.smooth_reparenting();
            }
            return None;
        }
        (session.timing.tick, session.timing.is_in_tick, session.timing.may_replay) = (Some(last.next()), true, false);
        session.timing.tick
    }

    /// The server's tick rate, once it is known.
    pub fn tick_rate(&self) -> Option<Hertz> {
        self.session.timing.rates().map(|rates| rates.tick)
    }

    /// The tick being predicted or replayed, or the last that was. `None` while no ticks run.
    pub fn tick(&self) -> Option<Tick> {
        self.session.predictor.replaying.or(self.session.timing.tick)
    }

    /// The server's clocks as of the last [`receive`](Self::receive), once the client has joined. They run smoothly,
    /// and are off by half of any difference between the two directions' delays. Game and world time step back when
    /// news of a pause arrives.
    pub fn clocks(&self) -> Option<Clocks> {
        let clock = self.session.timing.clock.as_ref().filter(|_| self.session.timing.is_playing)?;
        Some(self.session.timing.calendar.clocks(clock.server_time()?, clock.rates.tick))
    }

    /// Whether the server has paused the game.
    pub fn is_paused(&self) -> bool {
        self.session.timing.calendar.is_paused
    }
}
