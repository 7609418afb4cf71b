//! Reusable gameplay for Tradelane, built on its public API alone: a [`Character`], a [`Ship`], [`Prop`]s, an
//! [`Inventory`], [`Health`], a [`Roster`] of players, chat and commands. Each part can be used without the rest.
//!
//! The rules are plain functions that collide through a trait, so they run the same on a server, in
//! a client's prediction and in its replays. Units are metres, seconds and degrees, and y is up. With the feature
//! `voxel`, a voxel world's `Blocks` are both a [`Collision`] and a [`Scenery`].
//!
//! ```
//! use tradelane::{Hertz, Predicted, Step, Tick};
//! use tradelane_kit::{Character, CharacterInput, FlatGround, Gait, Surroundings};
//!
//! let surroundings = Surroundings::new(FlatGround::default(), Gait::default());
//! let (mut character, input) = (Character::default(), CharacterInput { forward: 1.0, ..Default::default() });
//! for tick in 0..60 {
//!     character.step(&input, &mut Step::new(Tick(tick), Hertz::new(60), &surroundings));
//! }
//! assert!(character.position.z < -4.5);
//! ```

mod character;
mod collision;
mod combat;
#[cfg(feature = "commands")]
mod console;
mod fixture;
mod health;
mod interaction;
mod items;
mod late_actions;
mod players;
mod props;
mod rate_limiter;
mod route;
mod ship;
mod sound;
#[cfg(feature = "voxel")]
mod terrain;

pub use character::{
    BodyPart, Character, CharacterCommand, CharacterInput, Deck, Footstep, Gait, Jumped, Landed, Look, Mode,
    Surroundings,
};
pub use collision::{Collision, Figure, FlatGround, Scenery, Slide};
pub use combat::{Armour, Bolt, Discharge, Fire, Guns, Misfire, Strike, Weapon, first_hit};
#[cfg(feature = "commands")]
pub use console::{
    Caller, Chat, ChatLine, CommandLine, CommandList, CommandSet, Filter, Host, NameTaken, Reply, Typed, Voice,
    WordList,
};
pub use fixture::Fixture;
pub use glam;
pub use health::{Cause, Died, Health};
pub use interaction::{Aim, Grip, Hands, Misuse, Use, Verb};
pub use items::{
    Carried, Exchange, Held, Inventory, Item, ItemError, Lids, Loot, PickUp, Place, Select, Side, Slot, Slots, Stack,
    Toss, Transfer,
};
pub use players::{
    AddressLimits, Authenticator, Departure, Gate, Identity, Member, Permission, Presence, Rejoin, Roster, RosterError,
};
#[cfg(feature = "identity")]
pub use players::{KeyError, KeyLogin, PlayerKey};
#[cfg(feature = "store")]
pub use players::{RosterChange, SharedRoster};
#[cfg(feature = "rapier")]
pub use props::PropWorld;
pub use props::{Prop, PropShape};
pub use route::Route;
pub use ship::{
    Berth, Bumped, Flight, Handling, LaneTrip, Rebound, Ship, ShipCommand, ShipInput, ShipPart, Space, Station,
    TradeLane,
};
pub use sound::Sound;
