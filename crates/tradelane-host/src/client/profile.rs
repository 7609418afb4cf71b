//! A player's own folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tradelane_kit::{Identity, PlayerKey, Roster, RosterError};
use tradelane_quic::KnownServers;
use tradelane_store::read_or_make_key;

/// The folder with a person's keys, and the pinned keys of the servers joined so far.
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

    /// Where servers' keys are pinned.
    pub fn known_servers(&self) -> KnownServers {
        KnownServers(self.0.join("known_servers"))
    }
}

pub(crate) fn player_key(path: &Path) -> Result<PlayerKey> {
    PlayerKey::from_bytes(&read_or_make_key(path, "player", &PlayerKey::generate()?.to_bytes())?)
        .with_context(|| format!("cannot use {}", path.display()))
}
