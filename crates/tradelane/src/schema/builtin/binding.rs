//! Components that bindings to game engines replicate by themselves. Every client knows them, so one
//! without that engine can still join.

use crate::base::{ClientId, MAX_PLAYER_NAME_BYTES};
use crate::value::{EntityRef, Replicate};

/// What everyone may know of a player.
#[derive(Replicate, Clone, Debug, Default, PartialEq, Eq)]
pub struct PlayerInfo {
    /// The player.
    pub client: Option<ClientId>,
    /// The name given at login.
    #[replicate(max_len = MAX_PLAYER_NAME_BYTES)]
    pub name: String,
    /// The player's round trip to the server.
    pub ping_ms: u16,
}

/// The entity that this one is a child of, in the game engine's hierarchy.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Parent(pub EntityRef);
