//! The bots that play from a server's own process.

use std::path::Path;
use std::thread::{self, JoinHandle};

use anyhow::{Result, anyhow};
use tradelane_host::{Endpoint, Stop};
use tradelane_quic::Trust;

use crate::bots::BotGroup;
use crate::cli::PlayArgs;

/// Bots on their own thread. They play until the server tells them that it has shut down.
pub struct OwnBots(JoinHandle<Result<()>>);

impl OwnBots {
    pub fn start(server: &Endpoint, bots: (u16, PlayArgs), world: Option<&Path>) -> Result<Self> {
        let profile = world.map(|folder| folder.join("bots"));
        let mut group =
            BotGroup::connect(&[server.local_address()], Trust::Key(server.key), bots, profile.as_deref(), None)?;
        Ok(Self(thread::spawn(move || group.play(&Stop::default(), |_| Ok(())))))
    }

    pub fn wait(self) -> Result<()> {
        self.0.join().map_err(|_| anyhow!("the bots' thread panicked"))?
    }
}
