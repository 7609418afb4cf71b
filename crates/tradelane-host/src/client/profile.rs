//! A player's own folder.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tradelane::{ClientConfig, Transport};
use tradelane_kit::{Identity, PlayerKey, Roster, RosterError};

use super::platform::{self, Dialer, ServerAddress, read_or_make_key};

/// The folder with a person's keys, and the pinned keys of the servers joined so far.
///
/// In a browser the keys are in the site's local storage, under the paths that their files would have.
#[derive(Clone, Debug)]
pub struct Profile(pub PathBuf);

impl Profile {
    /// Fails if no server would accept `name`.
    pub fn check_name(name: &str) -> Result<(), RosterError> {
        Roster::default().admit(&Identity(String::new()), name)
    }

    /// The key for `name`, which is made on first use. Each name has its own key, so that two people can play from one
    /// folder.
    pub fn key(&self, name: &str) -> Result<PlayerKey> {
        Self::check_name(name)?;
        player_key(&self.0.join(format!("player-{}.key", name.to_ascii_lowercase())))
    }

    /// A client's default settings, for logging in under `name` with its [`key`](Self::key).
    pub fn login(&self, name: &str) -> Result<ClientConfig> {
        Ok(self.key(name)?.login_as(name))
    }

    /// The way to a server. On a desktop, this looks up the server's name and waits for that, and its key is pinned in this profile.
    pub fn dialer(&self, address: &ServerAddress) -> Result<Dialer> {
        Dialer::new(self, address)
    }

    /// A transport for a player who hosts a game. The server's key is kept in this profile, so that guests know it again. In a browser
    /// this is an error, as a page cannot listen.
    pub fn listen(&self, address: SocketAddr) -> Result<impl Transport + use<>> {
        platform::listen(address, &self.0.join("server.key"))
    }
}

/// The player's key in a file, which is made if there is none.
pub fn player_key(path: &Path) -> Result<PlayerKey> {
    PlayerKey::from_bytes(&read_or_make_key(path, "player", &PlayerKey::generate()?.to_bytes())?)
        .with_context(|| format!("cannot use {}", path.display()))
}
