//! A player's entities on the server, from joining through any reconnections to leaving.

mod components;
mod lifecycle;
mod sync;

pub use components::{Connection, Leaving, Lingering, PlayerCharacter, Rejoined, Rooms, Viewpoints};
pub use lifecycle::{Connections, PlayerSettings};
pub(crate) use lifecycle::{drop_all, end_lingering, follow_characters, kick_if_despawned, on_joined, on_left};
pub(crate) use sync::{sync_viewpoints_and_rooms, update_pings};
