//! Why a save was not opened or written.

use crate::records::Key;

/// Why a save was not opened or written. Either way, the save is unchanged.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// There is no save to open.
    #[error("there is no save")]
    Missing,
    /// Another program has the save open.
    #[error("another server has the save open: stop that one first")]
    InUse,
    /// The save's file was deleted, moved or replaced while open. Whatever is now at its path is left untouched.
    #[error("the save's file was deleted, moved or replaced while it was open")]
    Displaced,
    /// A later release wrote the save.
    #[error("the save is of version {found}, and this program reads up to {known}: use a newer one")]
    Newer {
        /// The save's version.
        found: u32,
        /// The newest that this program knows.
        known: u32,
    },
    /// The save belongs to the game with this name.
    #[error("the save is of another game, {0:?}")]
    OtherGame(String),
    /// The save is corrupt: its contents are not what was written.
    #[error("the save is damaged, as {0}: restore it from a backup")]
    Damaged(String),
    /// A record does not fit the game's type, or cannot be made from it.
    #[error("the record {key} does not fit this game: {cause}")]
    Unfit {
        /// The record.
        key: Key,
        /// What is wrong with the record.
        cause: String,
    },
    /// There is no room to write.
    #[error("the disk is full")]
    DiskFull,
    /// Any other I/O error, with the system's message.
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
