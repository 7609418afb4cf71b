//! The binding's private schedules. Their queries match disabled entities too.

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;

/// A private schedule, which exists only once it has a system.
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Phase {
    /// Puts predicted values back over the server's values that have just arrived.
    ShowPredicted,
    /// Gives the client each body's `Controls`.
    ClientInput,
    /// Gives the server each body's `Drive`.
    ServerInput,
    /// Steps predicted components.
    Step,
    /// A tick of a listen server's own client, which leaves the world alone.
    HostTick,
    /// Inserts and removes `Simulated`.
    SelectSimulated,
    /// Loads inputs, and a client's predicted values, before `Simulate`.
    BeforeSimulate,
    /// Commits the values that `Simulate` has written.
    AfterSimulate,
    /// Moves the `DrawOrigin`, once a frame.
    MoveOrigin,
    /// Updates `Drawn` and `DrawnPose`.
    Draw,
    /// Gives the server a frame's changes to components and positions.
    Capture,
    /// Gives the server a frame's events and changes to audiences, and sends.
    SyncAndSend,
    /// Gives a client the changes to `from = owner` fields.
    OwnerWrites,
}

impl Phase {
    pub fn run(self, world: &mut World) {
        world.try_run_schedule(self).ok();
    }
}
