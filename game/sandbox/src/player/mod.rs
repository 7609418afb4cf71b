//! A person's side of the game, with no window: what the player asks for goes in, and what there is to show comes out.

mod afoot;
mod controls;
#[cfg(feature = "server")]
mod game;
mod happening;
mod helm;
mod items;
mod meter;
mod offer;
mod picture;
mod profile;
mod session;
mod sight;
mod talk;

#[cfg(feature = "server")]
pub(crate) use controls::Move;
pub use controls::{Controls, Deed, Portion};
#[cfg(feature = "server")]
pub use game::{Destination, Game};
pub use happening::Happening;
pub use meter::{NetSample, TestLink};
pub use offer::Offer;
pub use picture::{Cockpit, Form, Me, Person, Picture, Thing};
pub use profile::Profile;
pub(crate) use profile::player_key;
pub use session::{Frame, LitChunk, Session, Stage};
