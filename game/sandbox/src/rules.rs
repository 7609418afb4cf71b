//! What the server and its clients agree on.

use tradelane::{Protocol, Replicate};
use tradelane_kit::{Character, FlatGround, Gait, Surroundings};

/// The name over a character's head.
#[derive(Replicate, Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "server", derive(bevy_ecs::component::Component))]
pub struct NameTag(#[replicate(max_len = tradelane::limits::MAX_PLAYER_NAME_BYTES)] pub String);

pub fn protocol() -> Protocol {
    let module = Protocol::new().module("sandbox", env!("CARGO_PKG_VERSION"));
    module.settings::<Gait>().predicted::<Character>().component::<NameTag>()
}

pub fn surroundings(gait: Gait) -> Surroundings {
    Surroundings::new(FlatGround::default(), gait)
}
