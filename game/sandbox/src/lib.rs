//! Tradelane's reference game: its rules, its server, its bots, and a person's side of it with no window.
//!
//! A front end starts a [`Game`]. In each frame it gives that the player's [`Controls`] and [`Deed`]s, and shows the
//! [`Frame`] that it gets back. This library is there for `tradelane-play`, and changes with the game.

mod bots;
mod cli;
mod console;
mod player;
mod recording;
#[cfg(feature = "server")]
mod replay;
mod rules;
#[cfg(feature = "server")]
mod serve;
mod stop;

pub use cli::{DEFAULT_PORT, duration, listen_address, run, server_address};
pub use player::{
    Cockpit, Controls, Deed, Form, Frame, Happening, LitChunk, Me, NetSample, Offer, Person, Picture, Portion, Profile,
    Session, Stage, TestLink, Thing,
};
#[cfg(feature = "server")]
pub use player::{Destination, Game};
pub use rules::blocks::{FACING, KINDS, Kinds};
pub use rules::items::{Bag, Item};
pub use rules::map::{DAY, STATION_RADIUS_M, STATIONS, hour_at, lanes};
pub use rules::shows::{Burst, Capsule};
pub use rules::{Model, Nameplate};
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub use serve::fuzzing;
#[cfg(feature = "server")]
pub use serve::{Guests, Hosting, ListenServer};
pub use stop::Stop;
