//! The start, the loop and the end of a player's program, alike on a desktop and in a browser.

use std::ops::ControlFlow;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use web_time::Instant;

use super::platform::{self, ServerAddress};

/// Whom a program was started to join, and as whom.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Launch {
    /// On a desktop, the first argument, if there is one. In a browser, the page's server.
    pub server: Option<ServerAddress>,
    /// On a desktop, the second argument, or `guest`. In a browser, `?name=` in the page's address, or a made-up name that the browser keeps.
    pub name: String,
}

impl Launch {
    /// Reads the program's arguments, or its page's address.
    pub fn read() -> Result<Self> {
        platform::launch()
    }
}

/// Calls `frame` at an interval, with the time since the start, until it breaks or fails. This is for a game with no loop of its own.
///
/// On a desktop it returns at the end. A page cannot wait, so there it returns at once, and an error is shown on the page.
pub fn run_frames(
    interval: Duration,
    mut frame: impl FnMut(Duration) -> Result<ControlFlow<()>> + 'static,
) -> Result<()> {
    let started = Instant::now();
    platform::repeat(interval, move || frame(started.elapsed()))
}

/// Ends `main`. An error goes to standard error, or in a browser onto the page.
pub fn exit_code(outcome: Result<()>) -> ExitCode {
    outcome.inspect_err(platform::show_error).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
