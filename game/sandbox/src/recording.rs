//! What the game's recordings start with, and making their files.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tradelane::{Digest, PROTOCOL_VERSION};
use tradelane_record::Recorder;
use tradelane_voxel::ViewDistance;

use crate::cli::PlayArgs;

pub const GAME: &str = "tradelane-sandbox";

#[derive(Serialize, Deserialize)]
pub struct Opening {
    pub build: String,
    pub subject: Subject,
}

/// Whose recording it is.
#[derive(Serialize, Deserialize)]
pub enum Subject {
    /// Its inputs are [`Feed`](crate::serve::Feed)s.
    #[cfg(feature = "server")]
    Server(crate::serve::Origin),
    /// Its inputs are [`Moment`]s.
    Bot { name: String, play: PlayArgs, seed: u64, timeout: Duration },
    /// Its inputs are [`Move`](crate::player::Move)s.
    Player { name: String, view: ViewDistance, at: Duration },
}

/// What a bot is told.
#[derive(Serialize, Deserialize, Clone, Copy)]
pub enum Moment {
    At(Duration),
    Leave,
}

/// A replay is exact only on the same.
pub fn this_build() -> String {
    let (version, os, arch) = (env!("CARGO_PKG_VERSION"), std::env::consts::OS, std::env::consts::ARCH);
    format!("{version} with protocol {PROTOCOL_VERSION} on {os} {arch}")
}

/// Where a recording goes.
pub type Sink = Box<dyn Write + Send>;

/// It never replaces a file. Only its owner can read it, as it holds what players said.
pub fn create(path: &Path) -> Result<Sink> {
    let mut options = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.write(true).create_new(true).open(path);
    Ok(Box::new(file.with_context(|| format!("cannot record to {}", path.display()))?))
}

/// A recorder, if there is one.
#[derive(Clone, Default)]
pub struct Tape(Option<Recorder>);

impl Tape {
    pub fn start(sink: Option<Sink>, subject: impl FnOnce() -> Subject) -> Result<Self> {
        let start = |sink| Recorder::start(sink, GAME, &Opening { build: this_build(), subject: subject() });
        Ok(Self(sink.map(start).transpose().context("cannot record")?))
    }

    pub fn tap(&self, transport: impl tradelane::Transport) -> Box<dyn tradelane::Transport> {
        match &self.0 {
            Some(recorder) => Box::new(recorder.tap(transport)),
            None => Box::new(transport),
        }
    }

    pub fn tap_login(&self, config: tradelane::ClientConfig) -> tradelane::ClientConfig {
        self.0.iter().fold(config, |config, recorder| recorder.tap_login(config))
    }

    pub fn begin<I: Serialize>(&self, input: impl FnOnce() -> I) {
        if let Some(recorder) = &self.0 {
            recorder.begin(&input());
        }
    }

    /// The game matters more than its recording, so it goes on if that fails.
    pub fn end(&mut self, state: impl FnOnce() -> Digest) {
        if let Some(Err(cause)) = self.0.as_ref().map(|recorder| recorder.end(state())) {
            eprintln!("warning: the recording has stopped: {cause}");
            self.0 = None;
        }
    }
}
