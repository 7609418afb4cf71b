//! Reading an open save by key.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::de::DeserializeOwned;

use crate::error::StoreError;
use crate::records::{Key, Records};
use crate::store::Store;

/// What a [`Save`](crate::Save) shares with its readers.
pub(crate) struct OpenStore {
    /// `None` once the save has been dropped.
    pub store: Option<Box<dyn Store>>,
    /// The changes that are not yet committed. `None` deletes a record.
    pub unwritten: BTreeMap<Key, Option<Vec<u8>>>,
    /// The records that were adopted, and have not been read since.
    pub unread: BTreeSet<Key>,
}

pub(crate) fn still_open(store: &mut Option<Box<dyn Store>>) -> Result<&mut Box<dyn Store>, StoreError> {
    store.as_mut().ok_or_else(|| StoreError::Io("the save has been closed".into()))
}

/// Reads the records of an open [`Save`](crate::Save), from any thread. It sees every snapshot that was given to
/// [`write`](crate::Save::write), and waits while one is being committed.
///
/// So a game keeps a changed record in memory until the write of its snapshot has returned, and may then drop it.
#[doc(alias("lazy loading", "lookup"))]
#[derive(Clone)]
pub struct Reader(Arc<Mutex<OpenStore>>);

impl Reader {
    /// A reader of a store that nothing writes to, such as [`Records`] in memory.
    pub fn of(store: impl Store + 'static) -> Self {
        Self(Arc::new(Mutex::new(OpenStore {
            store: Some(Box::new(store)),
            unwritten: BTreeMap::new(),
            unread: BTreeSet::new(),
        })))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, OpenStore> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// One record, decoded. `None` means that there is none: a damaged record is an error.
    pub fn get<T: DeserializeOwned>(&self, kind: &str, name: &str) -> Result<Option<T>, StoreError> {
        self.bytes(kind, name)?.map(|bytes| Key::new(kind, name).decode(&bytes)).transpose()
    }

    /// One record, as the stored bytes.
    pub fn bytes(&self, kind: &str, name: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let (key, mut open) = (Key::new(kind, name), self.lock());
        open.unread.remove(&key);
        open.unwritten.get(&key).cloned().map_or_else(|| still_open(&mut open.store)?.read(&key), Ok)
    }

    /// Takes in a record that has come from another save, or that it has none. It is read from now on, and goes into the next write.
    /// Its kind must be one that is read on demand.
    ///
    /// Until the record has been read, a snapshot that has it fails, as its value would be from an older copy.
    pub fn adopt(&self, key: Key, bytes: Option<Vec<u8>>) {
        let mut open = self.lock();
        _ = if bytes.is_some() { open.unread.insert(key.clone()) } else { open.unread.remove(&key) };
        open.unwritten.insert(key, bytes);
    }

    /// The whole save, which takes time and memory by its size.
    pub fn all(&self) -> Result<Records, StoreError> {
        let mut open = self.lock();
        let mut records = still_open(&mut open.store)?.load_except(&[])?;
        records.commit(&mut open.unwritten.iter().map(|(key, bytes)| (key, bytes.as_deref())))?;
        Ok(records)
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader").finish_non_exhaustive()
    }
}
