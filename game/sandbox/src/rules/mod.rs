//! The protocol and rules that the server and its clients share.

pub mod blocks;
pub mod effects;
pub mod items;
pub mod map;
pub mod market;
pub mod physics;
pub mod star_system;
pub mod town;
pub mod trade;

use effects::{Burst, Rewound, Scored, Shot, Swung, WatchRewinds, Wrecked};
use items::{Bag, Item, Wield};
use map::LandSeed;
use market::Market;
use star_system::StarSystem;
use trade::{Account, MoveCargo, Trade};
use tradelane::{Action, Protocol, Replicate};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Armour, Bolt, Character, Fire, Fixture, Gait, Handling, Prop, PropShape, Ship, Station};
use tradelane_kit::{Carried, Died, Health, Held, Loot, PickUp, Roster, Select, Sound, Toss, Transfer, Typed};

/// How near a character must be to a ship's centre to board it.
pub const BOARDING_REACH_M: f64 = 12.0;
/// How near a character must be to a town's counter to trade.
pub const COUNTER_REACH_M: f64 = 7.0;

/// A request from a player's character. `Pilot`, `Ride` and `Dock` name a ship or a station as their target.
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ask {
    /// To take the helm of a ship that is the player's, or that is nobody's and so becomes the player's.
    Pilot,
    /// To stand on a ship's deck.
    Ride,
    Dock,
    Launch,
    /// To get out of a ship that has landed.
    Leave,
    /// To turn the autopilot on or off. The autopilot flies the ship into the nearest lane.
    Autopilot(bool),
    /// To drop out of a lane before its end.
    LeaveLane,
    /// To close the open container.
    Close,
    /// To respawn in a town.
    Respawn,
    /// To go through the jump gate.
    Jump,
}

impl Action for Ask {}

/// Marks a ship that players can fly.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "server", derive(bevy_ecs::component::Component))]
pub struct Helm {
    pub is_taken: bool,
}

/// What a fixture or a non-player character looks like.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "server", derive(bevy_ecs::component::Component))]
pub enum Model {
    /// A harmless animal that walks about.
    #[default]
    Creature,
    /// A platform that rises and sinks.
    Lift,
    /// The gun turret of a patrol ship.
    Turret,
}

/// The name of the player whom a character or a ship belongs to.
#[derive(Replicate, Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "server", derive(bevy_ecs::component::Component))]
pub struct Nameplate(#[replicate(max_len = Roster::MAX_NAME_BYTES)] pub String);

/// On a player's character, where that player's ship is, however far away. It is not kept up while the player flies it.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "server", derive(bevy_ecs::component::Component))]
pub struct ShipBeacon(#[replicate(to = owner, step = 0.5)] pub Option<DVec3>);

pub fn protocol() -> Protocol {
    let module = Protocol::new().module("sandbox", env!("CARGO_PKG_VERSION")).settings::<Gait>().settings::<Handling>();
    let bodies =
        module.predicted::<Character>().predicted::<Ship>().predicted::<Bolt>().posed::<Fixture>().posed::<Prop>();
    let parts = bodies.component::<Armour>().component::<Helm>().component::<Model>().component::<PropShape>();
    let space = parts.component::<Station>().action::<Ask>().action::<Fire>();
    let items = space.ordered_component::<Carried<Bag>>().ordered_component::<Bag>().ordered_component::<Loot<Item>>();
    let moves = items.action::<Transfer<Item>>().action::<Select<Item>>().action::<PickUp<Bag>>().action::<Toss<Bag>>();
    let life = moves.action::<Wield>().component::<Held<Item>>().component::<Health>().server_event::<Died>();
    let sights = life.component::<Nameplate>().component::<Burst>().delayed_server_event::<Sound>();
    let passing = sights.delayed_server_event::<Shot>().unreliable_server_event::<Shot>();
    let passing = passing.delayed_server_event::<Swung>().unreliable_server_event::<Swung>();
    let hits = passing.server_event::<Scored>().client_event::<WatchRewinds>().server_event::<Rewound>();
    let ships = hits.component::<ShipBeacon>().server_event::<Wrecked>().settings::<LandSeed>();
    let trade = ships.ordered_component::<Account>().ordered_component::<Market>().action::<Trade>();
    Typed::declare(tradelane_voxel::declare(trade.action::<MoveCargo>().settings::<StarSystem>()))
}
