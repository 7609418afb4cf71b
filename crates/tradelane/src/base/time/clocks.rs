//! The clocks that a server shares with its clients.

use std::time::Duration;

/// The three shared clocks at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Clocks {
    /// Since the server's tick zero. It never stops, but leaves out time that a stalled server skipped.
    pub real: Duration,
    /// Runs like `real`, but stands still while the game is paused. It starts at zero, or where a
    /// [binding](crate::Server::start_game_clock_at) has set it.
    pub game: Duration,
    /// The time within the world, as for day and night. It follows game time, at a speed that the server sets.
    pub world: Duration,
}

/// Names one of the [`Clocks`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClockKind {
    /// [`Clocks::real`]
    Real,
    /// [`Clocks::game`]
    Game,
    /// [`Clocks::world`]
    World,
}

impl Clocks {
    /// The reading of one clock.
    pub fn read(self, clock: ClockKind) -> Duration {
        [self.real, self.game, self.world][clock as usize]
    }
}
