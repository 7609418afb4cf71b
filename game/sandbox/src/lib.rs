//! Tradelane's reference game: its rules, its server, its bots, and a headless client for human players.
//!
//! A front end starts a [`Game`]. In each frame the front end passes in the player's [`Controls`] and [`Deed`]s, and
//! draws the [`Frame`] that comes back. This library exists for `tradelane-play`, and changes with the game.

#[cfg(not(target_family = "wasm"))]
mod bots;
#[cfg(not(target_family = "wasm"))]
mod cli;
mod player;
mod recording;
#[cfg(feature = "server")]
mod replay;
mod rules;
#[cfg(feature = "server")]
mod serve;

#[cfg(not(target_family = "wasm"))]
pub use cli::{run, run_with};
pub use player::{
    Cockpit, Controls, Deed, Form, Frame, Happening, Hazard, Hint, LitChunk, Me, NetSample, Offer, Person, Picture,
    Portion, Session, Stage, TestLink, Thing,
};
#[cfg(any(feature = "server", target_family = "wasm"))]
pub use player::{Destination, Game};
pub use rules::blocks::{FACING, KINDS, Kinds};
pub use rules::effects::{Burst, Capsule};
pub use rules::items::{Bag, Item};
pub use rules::map::{DAY, SPACE_FROM_M, STATION_NAMES, STATION_RADIUS_M, STATIONS, generator, hour_at, lanes};
pub use rules::market::{Good, Market, Site};
pub use rules::star_system::{JUMP_GATE, JUMP_GATE_RADIUS_M, StarSystem};
pub use rules::town::Town;
pub use rules::trade::{Account, MoveCargo, Order, ore_in};
pub use rules::{Model, Nameplate};
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub use serve::fuzzing;
#[cfg(feature = "server")]
pub use serve::{Guests, Hosting, ListenServer};
#[cfg(not(target_family = "wasm"))]
pub use tradelane_host::Stop;
pub use tradelane_host::parse::{DEFAULT_PORT, duration, listen_address, server_address};
pub use tradelane_host::{Launch, Profile, ServerAddress, exit_code};
