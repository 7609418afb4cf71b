//! What the server and its clients agree on.

pub mod blocks;
pub mod map;

use tradelane::{Action, Protocol, Replicate};
use tradelane_kit::{Armour, Bolt, Character, Fire, Fixture, Gait, Handling, Prop, PropShape, Ship, Station};

/// How near a character must be to a ship's centre to board it.
pub const BOARDING_REACH_M: f64 = 12.0;

/// What a player's character asks for. The first three name a ship or a station as their target.
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ask {
    /// To take the helm of a ship that nobody flies.
    Pilot,
    /// To stand on a ship's deck.
    Ride,
    Dock,
    Launch,
    /// To get out of a ship that has landed.
    Leave,
    /// To have the server fly the ship into the nearest lane, or to stop that.
    Autopilot(bool),
}

impl Action for Ask {}

/// On a ship that players can fly.
#[derive(Replicate, Clone, Copy, Default, PartialEq)]
#[cfg_attr(feature = "server", derive(bevy_ecs::component::Component))]
pub struct Helm {
    pub is_taken: bool,
}

/// What a fixture, or a character that is no player's, looks like.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "server", derive(bevy_ecs::component::Component))]
pub enum Model {
    #[default]
    Creature,
    Lift,
    Turret,
}

pub fn protocol() -> Protocol {
    let module = Protocol::new().module("sandbox", env!("CARGO_PKG_VERSION")).settings::<Gait>().settings::<Handling>();
    let bodies =
        module.predicted::<Character>().predicted::<Ship>().predicted::<Bolt>().posed::<Fixture>().posed::<Prop>();
    let parts = bodies.component::<Armour>().component::<Helm>().component::<Model>().component::<PropShape>();
    tradelane_voxel::declare(parts.component::<Station>().action::<Ask>().action::<Fire>())
}
