//! Why a save was not opened or written.

use crate::records::Key;

/// Why a save was not opened or written. Either way, it is as it was.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// There is none to open.
    #[error("there is no save")]
    Missing,
    /// Another program has it open.
    #[error("another server has the save open: stop that one first")]
    InUse,
    /// While it was open, its file was deleted, moved or replaced. Whatever is at its path is left as it is.
    #[error("the save's file was deleted, moved or replaced while it was open")]
    Displaced,
    /// A later release wrote it.
    #[error("the save is of version {found}, and this program reads up to {known}: use a newer one")]
    Newer {
        /// The save's version.
        found: u32,
        /// The newest that this program knows.
        known: u32,
    },
    /// With the name of its game.
    #[error("the save is of another game, {0:?}")]
    OtherGame(String),
    /// It is not what was written.
    #[error("the save is damaged, as {0}: restore it from a backup")]
    Damaged(String),
    /// A record does not fit the game's type, or cannot be made from it.
    #[error("the record {key} does not fit this game: {cause}")]
    Unfit {
        /// The record.
        key: Key,
        /// What is wrong with it.
        cause: String,
    },
    /// There is no room to write.
    #[error("the disk is full")]
    DiskFull,
    /// The system's own words.
    #[error("{0}")]
    Io(String),
}

impl From<std::io::Error> for StoreError {
    fn from(error: std::io::Error) -> Self {
        use std::io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        if matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge) {
            Self::DiskFull
        } else {
            Self::Io(error.to_string())
        }
    }
}
