//! The recent past: what a client draws of other entities, and the server's rebuilding of that.
//!
//! Both go through a [`Stretch`] and a [`Drawing`], so that given the same two states they get the same value.

mod drawing;
mod glance;
mod handover;
#[cfg(feature = "hitboxes")]
mod hitbox;
mod left_out;
mod moment;
mod pace;
mod playback;
mod scene;
mod stretch;
mod timeline;

pub(crate) use drawing::Drawing;
pub(crate) use glance::Glance;
#[cfg(feature = "hitboxes")]
pub use hitbox::{Hit, Hitbox, Ray, Touch, Volume};
pub(crate) use left_out::LeftOutArena;
pub(crate) use moment::Moment;
pub(crate) use pace::Pace;
pub(crate) use playback::Playback;
pub use scene::Scene;
pub(crate) use scene::{Entities, Stage};
pub(crate) use stretch::{State, Stretch};
pub(crate) use timeline::Sent;
