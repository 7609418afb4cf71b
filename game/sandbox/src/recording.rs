//! What the game's recordings start with.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tradelane_voxel::ViewDistance;

pub const GAME: &str = "tradelane-sandbox";

/// What was recorded, with the arguments needed to start it again.
#[derive(Serialize, Deserialize)]
pub enum Subject {
    /// A server. The recorded inputs are [`Feed`](tradelane_host::Feed)s.
    #[cfg(feature = "server")]
    Host(tradelane_host::Origin<crate::serve::Rules>),
    /// A server, as version 0.1.0 recorded it. The inputs are the same.
    #[cfg(feature = "server")]
    Server(crate::serve::FirstOrigin),
    /// The recorded inputs are [`Moment`]s.
    #[cfg(not(target_family = "wasm"))]
    Bot { name: String, play: crate::cli::PlayArgs, seed: u64, timeout: Duration },
    /// The recorded inputs are [`Move`](crate::player::Move)s.
    Player { name: String, view: ViewDistance, at: Duration },
}

/// One step of a bot's recording: a frame at a given time, or the call to leave.
#[cfg(not(target_family = "wasm"))]
#[derive(Serialize, Deserialize, Clone, Copy)]
pub enum Moment {
    At(Duration),
    Leave,
}
