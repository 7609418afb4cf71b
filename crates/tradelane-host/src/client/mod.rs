//! A player's half: its keys, and a connection that pins the server's key and resumes by itself.

mod connection;
#[cfg_attr(target_family = "wasm", path = "browser.rs")]
#[cfg_attr(not(target_family = "wasm"), path = "desktop/mod.rs")]
mod platform;
mod profile;
mod program;

pub use connection::Connection;
#[cfg(all(feature = "server", not(target_family = "wasm")))]
pub(crate) use platform::server_key;
pub use platform::{Dialer, ServerAddress};
pub use profile::{Profile, player_key};
pub use program::{Launch, exit_code, run_frames};
use tradelane::{ClientConfig, Credentials};

/// A client's default settings, for logging in with a token from the game's backend. `token` is called for each connection, so it can give a
/// fresh one. The token names the player.
pub fn login_with_token(token: impl Fn() -> String + Send + Sync + 'static) -> ClientConfig {
    ClientConfig { credentials: Credentials::new(move |_| token().into()), ..ClientConfig::default() }
}
