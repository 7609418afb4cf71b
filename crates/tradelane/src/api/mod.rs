//! What a game calls: `Protocol`, the traits for prediction, and the methods of `Server` and `Client`.
//!
//! These methods turn a game's types into type ids and words. The server and the client below them know no game's types.

mod action;
mod binding;
mod client;
#[cfg(test)]
mod fast_path_tests;
mod predicted;
mod protocol;
mod server;

pub use action::Action;
pub use predicted::Predicted;
pub use protocol::Protocol;
pub use server::{Player, ServerStats};
