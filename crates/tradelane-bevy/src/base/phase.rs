//! The binding's private schedules. Their queries match disabled entities too.

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;

/// One exists only once it has a system.
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Phase {
    /// Puts predicted values back over those that have just arrived.
    Show,
    /// Gives the client its controls.
    Hand,
    /// Gives the server its own inputs.
    Drive,
    /// Steps predicted components.
    Step,
    /// A tick of a listen server's own client, which leaves the world alone.
    Host,
    /// Says what is simulated.
    Choose,
    /// Before the game's simulation.
    Load,
    /// After it.
    Commit,
    /// Moves the origin, once a frame.
    Centre,
    /// Updates what is drawn.
    Draw,
    /// Gives the server a frame's changes to components and positions.
    Capture,
    /// Gives it the changes to audiences, and the events, and sends.
    Audience,
    /// Gives a client the changes to `from = owner` fields.
    Propose,
}

impl Phase {
    pub fn run(self, world: &mut World) {
        world.try_run_schedule(self).ok();
    }
}
