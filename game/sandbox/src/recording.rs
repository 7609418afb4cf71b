//! The header of the game's recordings, and creating and writing their files.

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

/// What was recorded, with the arguments needed to start it again.
#[derive(Serialize, Deserialize)]
pub enum Subject {
    /// The recorded inputs are [`Feed`](crate::serve::Feed)s.
    #[cfg(feature = "server")]
    Server(crate::serve::Origin),
    /// The recorded inputs are [`Moment`]s.
    Bot { name: String, play: PlayArgs, seed: u64, timeout: Duration },
    /// The recorded inputs are [`Move`](crate::player::Move)s.
    Player { name: String, view: ViewDistance, at: Duration },
}

/// One step of a bot's recording: a frame at a given time, or the call to leave.
#[derive(Serialize, Deserialize, Clone, Copy)]
pub enum Moment {
    At(Duration),
    Leave,
}

/// The version, protocol and platform. A replay is exact only on the build that recorded it.
pub fn this_build() -> String {
    let (version, os, arch) = (env!("CARGO_PKG_VERSION"), std::env::consts::OS, std::env::consts::ARCH);
    format!("{version} with protocol {PROTOCOL_VERSION} on {os} {arch}")
}

/// Where a recording goes.
pub type Sink = Box<dyn Write + Send>;

/// Creates a recording's file, and fails if one exists. Only the owner can read the file, as it holds players' chat.
pub fn create(path: &Path) -> Result<Sink> {
    let mut options = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.write(true).create_new(true).open(path);
    Ok(Box::new(file.with_context(|| format!("cannot record to {}", path.display()))?))
}

/// A recorder whose methods do nothing when recording is off.
#[derive(Clone, Default)]
pub struct OptionalRecorder(Option<Recorder>);

impl OptionalRecorder {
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

    /// Ends a step. A write error stops the recording, but not the game.
    pub fn end(&mut self, state: impl FnOnce() -> Digest) {
        if let Some(Err(cause)) = self.0.as_ref().map(|recorder| recorder.end(state())) {
            eprintln!("warning: the recording has stopped: {cause}");
            self.0 = None;
        }
    }
}
