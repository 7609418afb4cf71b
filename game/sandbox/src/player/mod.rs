//! The headless client for a human player: input goes in, and what to draw comes out.

mod camera;
mod chat;
mod controls;
#[cfg(any(feature = "server", target_family = "wasm"))]
mod game;
mod guide;
mod happening;
mod items;
mod net_stats;
mod offer;
mod on_foot;
mod picture;
mod piloting;
mod session;
mod terrain_warning;
mod trading;

#[cfg(feature = "server")]
pub(crate) use controls::Move;
pub use controls::{Controls, Deed, Portion};
#[cfg(any(feature = "server", target_family = "wasm"))]
pub use game::{Destination, Game};
pub use guide::Hint;
pub use happening::Happening;
pub use net_stats::{NetSample, TestLink};
pub use offer::Offer;
pub use picture::{Cockpit, Form, Me, Person, Picture, Thing};
pub use session::{Frame, LitChunk, Session, Stage};
pub use terrain_warning::Hazard;
