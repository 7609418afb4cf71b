//! What a game calls: `Protocol`, the traits for prediction, and the methods of `Server` and `Client`.
//!
//! These methods turn a game's types into type ids and words. The server and the client below them know no game's types.

mod action;
mod binding;
mod client;
#[cfg(test)]
mod fast_path_tests;
mod predicted;
mod presence;
mod protocol;
mod rejoin;
mod server;

pub use action::Action;
pub use predicted::Predicted;
pub use presence::{Departure, Presence};
pub use protocol::Protocol;
pub use rejoin::Rejoin;
pub use server::{Player, ServerStats};
