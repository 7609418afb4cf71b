//! The files of recordings, for a server or a client. `tradelane-record` has their format.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tradelane::{ClientConfig, Digest, PROTOCOL_VERSION, Transport};
use tradelane_record::Recorder;

/// The setup that a recording starts with.
#[derive(Serialize, Deserialize)]
pub struct Opening<S> {
    /// What [`this_build`] gave.
    pub build: String,
    /// What was recorded, with all that it takes to start that again.
    pub subject: S,
}

/// The version, protocol and platform. A replay is exact only on the build that recorded it.
pub fn this_build() -> String {
    let (version, os, arch) = (env!("CARGO_PKG_VERSION"), std::env::consts::OS, std::env::consts::ARCH);
    format!("{version} with protocol {PROTOCOL_VERSION} on {os} {arch}")
}

/// Where a recording goes.
pub type Sink = Box<dyn Write + Send>;

/// Creates a recording's file, and fails if one exists. Only the owner can read the file, as it holds players' chat and logins.
pub fn create(path: &Path) -> Result<Sink> {
    let mut options = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.write(true).create_new(true).open(path);
    Ok(Box::new(file.with_context(|| format!("cannot record to {}", path.display()))?))
}

/// A [`Recorder`] whose methods do nothing when recording is off, as it is by default.
#[derive(Clone, Default)]
pub struct OptionalRecorder(Option<Recorder>);

impl OptionalRecorder {
    /// Starts a recording of a game if there is a sink, and only then calls `subject`.
    pub fn start<S: Serialize>(sink: Option<Sink>, game: &str, subject: impl FnOnce() -> Result<S>) -> Result<Self> {
        let start =
            |sink| anyhow::Ok(Recorder::start(sink, game, &Opening { build: this_build(), subject: subject()? })?);
        Ok(Self(sink.map(start).transpose().context("cannot record")?))
    }

    /// As [`Recorder::tap`].
    pub fn tap(&self, transport: impl Transport) -> Box<dyn Transport> {
        match &self.0 {
            Some(recorder) => Box::new(recorder.tap(transport)),
            None => Box::new(transport),
        }
    }

    /// As [`Recorder::tap_login`].
    pub fn tap_login(&self, config: ClientConfig) -> ClientConfig {
        self.0.iter().fold(config, |config, recorder| recorder.tap_login(config))
    }

    /// Starts a step.
    pub fn begin<I: Serialize>(&self, input: impl FnOnce() -> I) {
        if let Some(recorder) = &self.0 {
            recorder.begin(&input());
        }
    }

    /// Ends a step. A write error stops the recording, but not the game.
    pub fn end(&mut self, state: impl FnOnce() -> Digest) {
        if let Some(Err(cause)) = self.0.as_ref().map(|recorder| recorder.end(state())) {
            tracing::error!("the recording has stopped: {cause}");
            self.0 = None;
        }
    }
}
