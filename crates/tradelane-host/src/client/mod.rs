//! A player's half: its keys, and a connection that pins the server's key and resumes by itself.

mod connection;
mod dialer;
mod profile;

pub use connection::Connection;
pub use dialer::Dialer;
pub use profile::{Profile, player_key};
use tradelane::{ClientConfig, Credentials};

/// A client's default settings, for logging in with a token from the game's backend. `token` is called for each connection, so it can give a
/// fresh one. The token names the player.
pub fn login_with_token(token: impl Fn() -> String + Send + Sync + 'static) -> ClientConfig {
    ClientConfig { credentials: Credentials::new(move |_| token().into()), ..ClientConfig::default() }
}
