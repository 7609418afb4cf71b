//! Dating the actions that reach the server late.

use std::time::Duration;

use tradelane::{Request, Server, Tick};

/// An action that arrives later than this is judged as if it were this late.
const MAX_LATE: Duration = Duration::from_secs(1);

/// The tick that an action counts as done on, and how long ago that is.
pub(crate) fn effective_tick(request: &Request, server: &Server) -> (Tick, Duration) {
    let rate = server.tick_rate();
    let late = request.ticks_late().min(rate.ticks_in(MAX_LATE));
    (server.tick().earlier_by(late), rate.time_of(Tick(late)))
}
