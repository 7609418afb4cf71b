//! All that a save holds.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::StoreError;

/// What a record is filed under.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    /// The type of record, such as `player`.
    pub kind: String,
    /// The record's name within its kind.
    pub name: String,
}

impl Key {
    /// A key from its kind and name.
    pub fn new(kind: &str, name: impl Into<String>) -> Self {
        Self { kind: kind.into(), name: name.into() }
    }

    /// The error for a record that the game cannot use.
    pub fn unfit(&self, cause: impl fmt::Display) -> StoreError {
        StoreError::Unfit { key: self.clone(), cause: cause.to_string().escape_debug().collect() }
    }

    pub(crate) fn encode(&self, value: &impl Serialize) -> Result<Vec<u8>, StoreError> {
        let mut bytes = Vec::new();
        ciborium::into_writer(value, &mut bytes).map(|()| bytes).map_err(|error| match error {
            ciborium::ser::Error::Value(cause) => self.unfit(cause),
            ciborium::ser::Error::Io(cause) => self.unfit(cause),
        })
    }

    pub(crate) fn decode<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T, StoreError> {
        ciborium::from_reader(bytes).map_err(|error| match error {
            ciborium::de::Error::Semantic(_, cause) => self.unfit(cause),
            _ => self.unfit("it is not CBOR"),
        })
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind.escape_debug(), self.name.escape_debug())
    }
}

/// A save's records. Each is CBOR, unless it was put as bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Records(pub BTreeMap<Key, Vec<u8>>);

impl Records {
    /// One record, if it is there.
    pub fn get<T: DeserializeOwned>(&self, kind: &str, name: &str) -> Result<Option<T>, StoreError> {
        self.0.get_key_value(&Key::new(kind, name)).map(|(key, bytes)| key.decode(bytes)).transpose()
    }

    /// All records of a kind, decoded, by name.
    pub fn all<T: DeserializeOwned>(&self, kind: &str) -> Result<BTreeMap<String, T>, StoreError> {
        self.bytes(kind).map(|(key, bytes)| Ok((key.name.clone(), key.decode(bytes)?))).collect()
    }

    /// All records of a kind, as the stored bytes.
    pub fn bytes(&self, kind: &str) -> impl Iterator<Item = (&Key, &[u8])> {
        let from_first = self.0.range(Key::new(kind, "")..);
        from_first.take_while(move |(key, _)| key.kind == kind).map(|(key, bytes)| (key, bytes.as_slice()))
    }

    pub(crate) fn except(&self, kinds: &[&str]) -> Self {
        let kept = self.0.iter().filter(|(key, _)| !kinds.contains(&key.kind.as_str()));
        Self(kept.map(|(key, bytes)| (key.clone(), bytes.clone())).collect())
    }

    /// Adds or replaces a record, as in a migration.
    pub fn set(&mut self, kind: &str, name: &str, value: &impl Serialize) -> Result<(), StoreError> {
        let key = Key::new(kind, name);
        key.encode(value).map(|bytes| _ = self.0.insert(key, bytes))
    }
}
