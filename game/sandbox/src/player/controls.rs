//! A player's input: held controls, and one-off actions.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tradelane_kit::glam::Vec2;
use tradelane_kit::{Side, Slot};
use tradelane_voxel::ViewDistance;

use super::TestLink;
use crate::rules::trade::Order;

/// What is held down in one frame. The default does nothing.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq)]
pub struct Controls {
    /// Movement to the right and ahead, each from −1 to 1.
    #[serde(with = "Pair")]
    pub stick: Vec2,
    /// How far the view has turned to the left and up since the last frame. A ship turns to where its pilot looks.
    #[serde(with = "Pair")]
    pub turn_deg: Vec2,
    /// Jumps, or lifts a ship.
    pub rise: bool,
    /// Crouches, dives, or lowers a ship.
    pub sink: bool,
    /// Runs, or gives a ship thrust.
    pub hurry: bool,
    /// Charges a ship's cruise drive, and then cruises.
    pub cruise: bool,
    /// Digs, strikes, or fires a ship's gun.
    pub primary: bool,
    /// Places, opens, or fires a ship's launcher.
    pub secondary: bool,
}

impl Controls {
    /// Nothing is held.
    pub const NONE: Self = Self {
        stick: Vec2::ZERO,
        turn_deg: Vec2::ZERO,
        rise: false,
        sink: false,
        hurry: false,
        cruise: false,
        primary: false,
        secondary: false,
    };
}

/// How much of a stack.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Portion {
    /// The whole stack.
    All,
    /// Half of the stack, rounded up.
    Half,
    /// A single item.
    One,
}

impl Portion {
    pub(super) fn of(self, count: u16) -> u16 {
        match self {
            Self::All => count,
            Self::Half => count.div_ceil(2),
            Self::One => 1,
        }
    }
}

/// A one-off action of the player's. An action that does not apply at that moment is ignored.
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
pub enum Deed {
    /// Takes the [`Offer`](super::Offer) that is shown.
    Accept,
    /// Boards the nearest ship as a passenger.
    Ride,
    /// Switches the autopilot on or off.
    Autopilot,
    /// Respawns in a town.
    Respawn,
    /// Selects the slot whose item is held.
    Select(Slot),
    /// Takes some of a slot's stack on to the cursor.
    Take(Side, Slot, Portion),
    /// Puts some of the cursor's stack in a slot. What is displaced goes on the cursor.
    Put(Side, Slot, Portion),
    /// Moves a stack between the inventory and the open container, or else between the hotbar and the rest.
    Shift(Side, Slot),
    /// Drops some of a stack of the player's own.
    Drop(Slot, Portion),
    /// Puts away the cursor's stack, and closes any container or town's market.
    Close,
    /// Says a line, or runs a command.
    Type(String),
    /// Sets the view distance, as far as the server allows.
    See(ViewDistance),
    /// Adds simulated latency and loss to the connection.
    Feel(TestLink),
    /// Turns hitbox debugging on or off: the picture includes ghosts, and the server reports the hitboxes that it
    /// rewinds to.
    Inspect(bool),
    /// Loads or unloads the player's ship, as [`Me::cargo_move`](super::Me::cargo_move) says.
    MoveCargo,
    /// Trades with the market that is open.
    Trade(Order),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Vec2")]
struct Pair {
    x: f32,
    y: f32,
}

/// One step of a session's recording. Each variant is a call on the session.
#[derive(Serialize, Deserialize)]
pub(crate) enum Move {
    Frame(Duration, Controls, Vec<Deed>),
    KeepUp(Duration),
    Leave,
}
