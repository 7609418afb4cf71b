//! The binding's private schedules. Their queries match disabled entities too.

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;

/// A private schedule, which exists only once it has a system.
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Phase {
    /// Runs when the app becomes a server.
    StartServer,
    /// Puts predicted values back over the server's values that have just arrived.
    ShowPredicted,
    /// Gives the client each body's `Controls`.
    ClientInput,
    /// Gives the server its host's `Controls`.
    HostInput,
    /// Gives the server each body's `Drive`.
    ServerInput,
    /// The part of Bevy's fixed step that runs `NetTick`.
    Tick,
    /// Looks at predicted components before they step.
    BeforeStep,
    /// Steps predicted components.
    Step,
    /// Inserts and removes `Simulated`.
    SelectSimulated,
    /// Loads inputs, and a client's predicted values, before `Simulate`.
    BeforeSimulate,
    /// Commits the values that `Simulate` has written.
    AfterSimulate,
    /// Drops the messages that a replay has written.
    AfterReplay,
    /// Gives a host's client the server's newest values of what a guest would predict.
    HostDraw,
    /// Moves the `DrawOrigin`, and finds the entities that have a new parent.
    BeforeDraw,
    /// Updates `Drawn` and `DrawnPose`.
    Draw,
    /// Puts drawn values in `Transform`.
    Smooth,
    /// Puts the real values back in `Transform`.
    Unsmooth,
    /// Looks at predicted components before a frame's changes are sent.
    BeforeSend,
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
