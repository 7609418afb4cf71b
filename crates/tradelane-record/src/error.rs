//! What can go wrong with a recording.

use std::io;

use tradelane::Printable;

/// Why a recording cannot be written, read or followed. Steps are counted from 1, and the setup is step 0.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RecordingError {
    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file is not a recording.
    #[error("it is not a recording")]
    NotARecording,
    /// A later release wrote the recording, in this version of the format.
    #[error("it is in version {0} of the format, which is newer than this program")]
    Newer(u32),
    /// The recording is of another game, which has this name.
    #[error("it is a recording of another game, `{}`", Printable(.0))]
    OtherGame(String),
    /// The file ends before its setup does, so there is nothing to replay.
    #[error("it is cut short before its first step")]
    NoSetup,
    /// A step's bytes are not those that were written.
    #[error("step {0} is damaged")]
    Damaged(u64),
    /// The setup or an input is not of the type that it is read as, or cannot be written.
    #[error("step {step} does not fit this game: {}", Printable(cause))]
    Unfit {
        /// The step's number.
        step: u64,
        /// serde's message.
        cause: String,
    },
    /// The game behaved differently from the recording.
    #[error("the replay differs from the recording at step {step}, in {what}")]
    Diverged {
        /// The first step that differs.
        step: u64,
        /// What differs in that step.
        what: &'static str,
    },
}
