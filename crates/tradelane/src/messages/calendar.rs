//! The server's shared clocks, as it tells them to clients.

use std::time::Duration;

use crate::base::{Clocks, Hertz, MAX_WORLD_SPEED, Tick};
use crate::value::Replicate;

/// The clocks' readings at their last change of speed, time or pause. Any later reading follows from these.
#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
pub(crate) struct Calendar {
    pub since: Tick,
    pub game: Duration,
    pub world: Duration,
    pub world_speed: f64,
    pub is_paused: bool,
}

impl Default for Calendar {
    fn default() -> Self {
        Self { since: Tick(0), game: Duration::ZERO, world: Duration::ZERO, world_speed: 1.0, is_paused: false }
    }
}

impl Calendar {
    pub fn clocks(&self, real: Duration, tick_rate: Hertz) -> Clocks {
        let ran = if self.is_paused { Duration::ZERO } else { real.saturating_sub(tick_rate.time_of(self.since)) };
        // A peer may have sent any speed.
        let speed = if (0.0..=MAX_WORLD_SPEED).contains(&self.world_speed) { self.world_speed } else { 0.0 };
        let in_world = if speed == 1.0 { ran } else { ran.mul_f64(speed) };
        Clocks { real, game: self.game.saturating_add(ran), world: self.world.saturating_add(in_world) }
    }

    /// The same clocks, stated as of `tick`, so that a change applies from there.
    pub fn at(&self, tick: Tick, tick_rate: Hertz) -> Self {
        let Clocks { game, world, .. } = self.clocks(tick_rate.time_of(tick), tick_rate);
        Self { since: tick, game, world, ..*self }
    }
}
