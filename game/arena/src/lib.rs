//! A small top-down shooter: its rules, its server and its players, with no window.
//!
//! Both sides share the [`state`], the [`map`], the [`physics`] and the [`shooting`]. The server runs a
//! [`referee`], and each client a [`pilot`], which a person or a [`bot`] steers. A [`host`] puts a server on a thread.

pub mod bot;
pub mod host;
pub mod map;
pub mod physics;
pub mod pilot;
pub mod referee;
pub mod shooting;
pub mod state;

/// The game's vector, which is rapier's. It is in metres, with y down the screen.
pub use rapier2d::math::Vector as Vec2;
