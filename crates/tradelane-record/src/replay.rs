//! Reading a recording, and checking that a game follows it.

use std::io::{BufRead, BufReader, Read};

use serde::de::DeserializeOwned;
use serde_bytes::ByteBuf;
use tradelane::Digest;

use crate::block::{self, Block};
use crate::error::RecordingError;
use crate::playback::Transports;
use crate::step::{Step, decode};

/// What has been replayed so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReplayStats {
    /// Steps that have begun, not counting the setup.
    pub steps: u64,
    /// Datagrams that the game received.
    pub datagrams_in: u64,
    /// Payload bytes received.
    pub bytes_in: u64,
    /// Datagrams that the game sent.
    pub datagrams_out: u64,
    /// Payload bytes sent.
    pub bytes_out: u64,
    /// Whether the recording ends part of the way through a step, as after a crash.
    pub is_cut_short: bool,
}

/// A recording that is being read, a step at a time.
#[doc(alias = "demo", alias = "deterministic replay")]
pub struct Replay<'a> {
    input: Box<dyn BufRead + 'a>,
    transports: Transports,
    expected: Option<(u64, u64)>,
}

impl<'a> Replay<'a> {
    /// Opens a recording of the game that has this name, and gives its setup.
    pub fn open<S: DeserializeOwned>(input: impl Read + 'a, game: &str) -> Result<(Self, S), RecordingError> {
        let mut replay =
            Self { input: Box::new(BufReader::new(input)), transports: Default::default(), expected: None };
        block::read_file_header(&mut replay.input)?;
        let (name, setup): (String, ByteBuf) = decode(0, &replay.read_step(0)?.ok_or(RecordingError::NoSetup)?)?;
        if name == game { Ok((replay, decode(0, &setup)?)) } else { Err(RecordingError::OtherGame(name)) }
    }

    /// Where the game gets its transports and credentials.
    pub fn transports(&self) -> Transports {
        self.transports.clone()
    }

    /// Starts the next step, and gives the input to act on. `None` at the end.
    pub fn next_input<I: DeserializeOwned>(&mut self) -> Result<Option<I>, RecordingError> {
        let number = self.stats().steps + 1;
        self.read_step(number)?.map(|input| decode(number, &input)).transpose()
    }

    fn read_step(&mut self, number: u64) -> Result<Option<ByteBuf>, RecordingError> {
        let (block, mut shared) = (block::read(&mut self.input)?, self.transports.lock());
        let Step { input, taps, paths, credentials, events, digests } = match block {
            Block::Complete(body) => decode(number, &body)?,
            Block::Damaged => return Err(RecordingError::Damaged(number)),
            Block::EndOfFile | Block::Truncated => {
                shared.stats.is_cut_short |= matches!(block, Block::Truncated);
                return Ok(None);
            }
        };
        (shared.taps, shared.credentials, shared.events) = (taps.into(), credentials.into(), events.into());
        (shared.paths, shared.traffic, self.expected) = (paths, Default::default(), digests);
        (shared.stats.steps, shared.stats.is_cut_short) = (number, number > 0 && digests.is_none());
        Ok(Some(input))
    }

    /// Ends the step. Fails unless the game has polled and sent what the recording says, and has reached the same
    /// state.
    #[doc(alias = "desync")]
    pub fn check(&mut self, state: Digest) -> Result<(), RecordingError> {
        let shared = self.transports.lock();
        let what = match self.expected {
            Some(_) if !shared.events.is_empty() => "what it took from its transports",
            Some((expected, _)) if expected != state.0 => "its state",
            Some((_, sent_digest)) if sent_digest != shared.traffic.sent_digest => "what it sent",
            _ => return Ok(()),
        };
        Err(RecordingError::Diverged { step: shared.stats.steps, what })
    }

    /// What has been replayed so far.
    pub fn stats(&self) -> ReplayStats {
        self.transports.lock().stats
    }
}
