//! What a game gives its host.

use std::time::Duration;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tradelane::{ClientId, Login, Server, ServerConfig};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Authenticator, Identity, KeyLogin, NameTaken};
use tradelane_monitor::Monitor;
use tradelane_store::{Format, Reader, Records, Snapshot};

use super::commands::Commands;
use super::handle::Handle;

/// The settings of a game that has none of its own.
#[derive(clap::Args, Serialize, Deserialize, Clone, Copy, Debug, Default)]
pub struct NoSettings {}

/// What a game starts from.
#[non_exhaustive]
pub struct Start<'a, S> {
    /// The game's own settings.
    pub settings: S,
    /// For the game's server, with the operator's limits. The game may change the rest, such as the tick rate.
    pub config: ServerConfig,
    /// The save, migrated, without the kinds that are read [on demand](Game::ON_DEMAND). A new world has no records of the game's.
    pub records: &'a Records,
    /// Reads any record by its key. Logins wait while a save is being written, so a read as a player joins does not wait for the disk to sync.
    pub saved: Reader,
    /// The game's way to its host.
    pub host: Handle,
}

/// A game's rules, as a dedicated server runs them. They use no clock, thread or file, so that they can be recorded and tested.
pub trait Game: Sized + 'static {
    /// The game's name, and the migrations of its saves. In capitals, the name also starts the names of its environment variables.
    const FORMAT: Format;
    /// The kinds of record that are too many to read at the start, such as players. Read them through [`Start::saved`].
    const ON_DEMAND: &'static [&'static str] = &[];
    /// The kinds of record that are named by a player's identity, and go with the player when it is [handed over](Handle::hand_over). They are
    /// read on demand too. Read them when the player joins, and keep them in memory until [`forget_player`](Self::forget_player).
    const CARRIED: &'static [&'static str] = &[];

    /// The game's own settings. Each field, with `#[arg(long)]`, is a flag, an environment variable and a key of `config.toml`, where its doc
    /// comment describes it.
    type Settings: clap::Args + Clone + Serialize + DeserializeOwned;

    /// Makes the world and its server, with no transport. Add any login hooks here.
    fn start(start: Start<Self::Settings>) -> Result<Self>;

    /// The game's server.
    fn server(&mut self) -> &mut Server;

    /// Runs one tick. It must poll its server's notices, which is when the host sees them too. An error stops the server, after a last save.
    fn tick(&mut self) -> Result<()> {
        while self.server().poll().is_some() {}
        Ok(())
    }

    /// Receives, runs the ticks that are due, and sends. A game with a loop of its own, such as a Bevy app, has this in place of `tick`.
    fn frame(&mut self, now: Duration) -> Result<()> {
        self.server().receive(now);
        while self.server().next_tick().is_some() {
            self.tick()?;
        }
        self.server().send();
        Ok(())
    }

    /// Puts what has changed in a snapshot, between two frames.
    fn save(&mut self, _snapshot: &mut Snapshot) {}

    /// Called when the last snapshot is on disk. Whatever is read on demand, and has not changed since, can be dropped.
    fn forget_saved(&mut self) {}

    /// Called when a player has left, and a snapshot from after that is on disk. Drop the player's [carried](Self::CARRIED) records from
    /// memory, as another world may change them now.
    fn forget_player(&mut self, _identity: &str) {}

    /// Who a login is from, unless a hook has given it an account. By default players have key pairs. Either way, that is the player's
    /// [`account`](tradelane::Player::account).
    fn identify(login: &Login) -> Result<Identity, String> {
        KeyLogin.identify(login)
    }

    /// Adds the game's own commands. Players can type commands and chat too, if the protocol has `Typed::declare`.
    fn add_commands(_commands: &mut Commands<Self>) -> Result<(), NameTaken> {
        Ok(())
    }

    /// Where a player is, for the command `nearby`.
    fn position(&self, _player: ClientId) -> Option<DVec3> {
        None
    }

    /// Called after each frame, for work to do on other threads.
    fn next_job(&mut self) -> Option<Job<Self>> {
        None
    }

    /// Sets the game's own metrics. It is called after each frame, if the server has a monitor.
    fn measure(&mut self, _monitor: &mut Monitor) {}
}

type Finish<G> = Box<dyn FnOnce(&mut G) + Send>;

/// Work for another thread. A recording has the order in which jobs finished, and a replay does them again.
pub struct Job<G> {
    pub(super) number: u64,
    work: Box<dyn FnOnce() -> Finish<G> + Send>,
}

/// A [`Job`] that has been run.
pub struct Finished<G> {
    pub(super) number: u64,
    pub(super) finish: Finish<G>,
}

impl<G: 'static> Job<G> {
    /// `work` runs on another thread, and `finish` gives its result to the game before a later frame.
    pub fn new<R: Send + 'static>(work: impl FnOnce() -> R + Send + 'static, finish: fn(&mut G, R)) -> Self {
        let work = move || -> Finish<G> {
            let result = work();
            Box::new(move |game| finish(game, result))
        };
        Self { number: 0, work: Box::new(work) }
    }

    /// Does the work.
    pub fn run(self) -> Finished<G> {
        Finished { number: self.number, finish: (self.work)() }
    }
}
