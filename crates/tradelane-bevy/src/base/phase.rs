//! The binding's private schedules. Their queries match disabled entities too.

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;

/// One exists only once it has a system.
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Phase {
    /// Puts predicted values back over those that have just arrived.
    ShowPredicted,
    /// Gives the client its controls.
    ClientInput,
    /// Gives the server its own inputs.
    ServerInput,
    /// Steps predicted components.
    Step,
    /// A tick of a listen server's own client, which leaves the world alone.
    HostTick,
    /// Says what is simulated.
    SelectSimulated,
    /// Before the game's simulation.
    BeforeSimulate,
    /// After it.
    AfterSimulate,
    /// Moves the origin, once a frame.
    MoveOrigin,
    /// Updates what is drawn.
    Draw,
    /// Gives the server a frame's changes to components and positions.
    Capture,
    /// Gives it the changes to audiences, and the events, and sends.
    SyncAndSend,
    /// Gives a client the changes to `from = owner` fields.
    OwnerWrites,
}

impl Phase {
    pub fn run(self, world: &mut World) {
        world.try_run_schedule(self).ok();
    }
}
