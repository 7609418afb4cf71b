//! What a player asks for.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tradelane_kit::glam::Vec2;
use tradelane_kit::{Side, Slot};
use tradelane_voxel::ViewDistance;

use super::TestLink;

/// What is held down in one frame. The default does nothing.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq)]
pub struct Controls {
    /// To the right and ahead, each from −1 to 1.
    #[serde(with = "Pair")]
    pub stick: Vec2,
    /// To the left and up, since the last frame. A ship turns to where its pilot looks.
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
    /// The whole of it.
    All,
    /// Rounded up.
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

/// What a player does once. One that makes no sense just then is passed over.
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
pub enum Deed {
    /// Takes the [`Offer`](super::Offer) that is shown.
    Accept,
    /// Boards the nearest ship as a passenger.
    Ride,
    /// Switches the autopilot on or off.
    Autopilot,
    /// Lives again, in a town.
    Respawn,
    /// Holds a slot.
    Select(Slot),
    /// Takes some of a slot's stack on to the cursor.
    Take(Side, Slot, Portion),
    /// Puts some of the cursor's stack in a slot. What is displaced goes on the cursor.
    Put(Side, Slot, Portion),
    /// Moves a stack between the inventory and the open container, or else between the hotbar and the rest.
    Shift(Side, Slot),
    /// Drops some of a stack of the player's own.
    Drop(Slot, Portion),
    /// Puts away the cursor's stack, and closes any container.
    Close,
    /// Says a line, or runs a command.
    Type(String),
    /// Sees this far, if the server allows it.
    See(ViewDistance),
    /// Adds a link's faults to the connection.
    Feel(TestLink),
    /// Has the picture include ghosts, and the server tell what it rewinds to.
    Inspect(bool),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Vec2")]
struct Pair {
    x: f32,
    y: f32,
}

/// One step of a session's recording. Each is a call of the session's.
#[derive(Serialize, Deserialize)]
pub(crate) enum Move {
    Frame(Duration, Controls, Vec<Deed>),
    KeepUp(Duration),
    Leave,
}
