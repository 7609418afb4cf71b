//! What the server and its clients agree on.

use tradelane::Protocol;
use tradelane_kit::{Character, FlatGround, Gait, Surroundings};

pub fn protocol() -> Protocol {
    let module = Protocol::new().module("sandbox", env!("CARGO_PKG_VERSION"));
    module.settings::<Gait>().predicted::<Character>()
}

pub fn surroundings(gait: Gait) -> Surroundings {
    Surroundings::new(FlatGround::default(), gait)
}
