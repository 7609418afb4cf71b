//! One tick of a game, on its way to being saved.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::error::StoreError;
use crate::records::Key;

/// Gives a record's bytes, or `None` to delete it.
type Encode = Box<dyn FnOnce(&Key) -> Result<Option<Vec<u8>>, StoreError> + Send>;

/// Records to be written together. They are encoded only when written, so taking a snapshot costs the tick little.
///
/// Records that a snapshot omits stay as they were saved, so it needs only what has changed since the last snapshot. Of
/// several calls for one record, the last counts.
#[doc(alias = "checkpoint")]
#[derive(Default)]
pub struct Snapshot {
    pub(crate) records: Vec<(Key, Encode)>,
    pub(crate) replaced_kinds: BTreeSet<String>,
}

impl Snapshot {
    /// Adds or replaces a record.
    pub fn put(&mut self, kind: &str, name: impl Into<String>, value: impl Serialize + Send + 'static) {
        self.records.push((Key::new(kind, name), Box::new(move |key| key.encode(&value).map(Some))));
    }

    /// Adds or replaces a record that has a format of its own.
    pub fn put_bytes(
        &mut self,
        kind: &str,
        name: impl Into<String>,
        encode: impl FnOnce() -> Vec<u8> + Send + 'static,
    ) {
        self.records.push((Key::new(kind, name), Box::new(move |_| Ok(Some(encode())))));
    }

    /// Deletes a record, if there is one.
    pub fn remove(&mut self, kind: &str, name: impl Into<String>) {
        self.records.push((Key::new(kind, name), Box::new(|_| Ok(None))));
    }

    /// Adds a record that cannot be saved, so that the rest are not saved without it.
    #[cfg(feature = "bevy")]
    pub(crate) fn put_error(&mut self, key: Key, cause: &'static str) {
        self.records.push((key, Box::new(move |key| Err(key.unfit(cause)))));
    }

    /// Declares that this snapshot has all records of a kind, so that any others of that kind are deleted.
    pub fn replace_all_of(&mut self, kind: &str) {
        self.replaced_kinds.insert(kind.into());
    }
}
