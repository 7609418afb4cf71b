//! Opening a save, migrating it, and writing snapshots to it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use crate::error::StoreError;
use crate::records::{Key, Records};
use crate::snapshot::Snapshot;

/// The kind of the one record that says which game a save is of.
const STAMP_KIND: &str = "format";

/// A record's new bytes, or `None` to delete it.
pub type Change<'a> = (&'a Key, Option<&'a [u8]>);

/// Where records are kept.
#[doc(alias = "storage backend")]
pub trait Store: Send {
    /// All records, or an error if they are not exactly what was committed.
    fn load(&mut self) -> Result<Records, StoreError>;

    /// Makes the changes atomically and durably, even if the process is killed or the power fails. With no changes, a
    /// commit still fails if the store has lost what was committed before.
    fn commit(&mut self, changes: &mut dyn Iterator<Item = Change>) -> Result<(), StoreError>;
}

/// Changes a save from one version of a game's format to the next.
pub type Migration = fn(&mut Records) -> Result<(), StoreError>;

/// A game's format. Its version is 1, and one more for each migration.
#[doc(alias = "schema version")]
#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// The game's name, which tells its saves from those of other games.
    pub game: &'static str,
    /// The first migration is from version 1 to 2. Only ever add to the end.
    pub migrations: &'static [Migration],
}

#[derive(Serialize, Deserialize)]
struct Stamp {
    game: String,
    version: u32,
}

impl Format {
    /// Brings records of this game up to its newest version. [`Save::open`] migrates a store's records itself, so this
    /// is for records that were kept elsewhere, as in a recording.
    pub fn migrate(&self, records: &mut Records) -> Result<(), StoreError> {
        let known = self.migrations.len() as u32 + 1;
        let version = match records.get(STAMP_KIND, "")? {
            None if records.0.is_empty() => known,
            None | Some(Stamp { version: 0, .. }) => return Err(StoreError::Damaged("it has no version".into())),
            Some(Stamp { game, .. }) if game != self.game => return Err(StoreError::OtherGame(game)),
            Some(Stamp { version, .. }) if version > known => return Err(StoreError::Newer { found: version, known }),
            Some(Stamp { version, .. }) => version,
        };
        self.migrations[version as usize - 1..].iter().try_for_each(|migrate| migrate(records))?;
        records.set(STAMP_KIND, "", &Stamp { game: self.game.into(), version: known })
    }
}

/// An open save.
#[doc(alias = "persistence", alias = "savegame", alias = "autosave")]
pub struct Save {
    store: Box<dyn Store>,
    /// A hash of each record, with the changes in `unwritten` applied.
    hashes: BTreeMap<Key, u128>,
    /// The changes that are not yet committed. `None` deletes a record.
    unwritten: BTreeMap<Key, Option<Vec<u8>>>,
    /// The records whose latest values did not encode. While there are any, a commit would mix different ticks.
    unencodable: BTreeMap<Key, StoreError>,
}

impl Save {
    /// Reads a save, and returns its records, migrated. The store itself changes only with the first write.
    pub fn open(mut store: impl Store + 'static, format: &Format) -> Result<(Self, Records), StoreError> {
        let mut records = store.load()?;
        let hashes = records.0.iter().map(|(key, bytes)| (key.clone(), xxh3_128(bytes))).collect();
        format.migrate(&mut records)?;

        let mut save =
            Self { store: Box::new(store), hashes, unwritten: BTreeMap::new(), unencodable: BTreeMap::new() };
        save.delete(|key| !records.0.contains_key(key));
        records.0.iter().for_each(|(key, bytes)| save.stage(key, bytes));
        Ok((save, records))
    }

    fn stage(&mut self, key: &Key, bytes: &[u8]) {
        let hash = xxh3_128(bytes);
        if self.hashes.get(key) != Some(&hash) {
            self.hashes.insert(key.clone(), hash);
            self.unwritten.insert(key.clone(), Some(bytes.into()));
        }
    }

    fn delete(&mut self, is_gone: impl Fn(&Key) -> bool) {
        self.unwritten.extend(self.hashes.extract_if(.., |key, _| is_gone(key)).map(|(key, _)| (key, None)));
    }

    /// Writes a snapshot's changed records atomically. If the write fails, the last save stands, and the changes are
    /// written with the next snapshot.
    ///
    /// Once a record has failed to encode, every write fails with that error until a snapshot replaces or deletes the record.
    pub fn write(&mut self, Snapshot { records, replaced_kinds }: Snapshot) -> Result<(), StoreError> {
        let encoded: BTreeMap<_, _> = records.into_iter().map(|(key, encode)| (key.clone(), encode(&key))).collect();
        self.delete(|key| replaced_kinds.contains(&key.kind) && !encoded.contains_key(key));
        self.unencodable.retain(|key, _| !replaced_kinds.contains(&key.kind) && !encoded.contains_key(key));
        for (key, bytes) in encoded {
            match bytes {
                Ok(Some(bytes)) => self.stage(&key, &bytes),
                Ok(None) => self.unwritten.extend(self.hashes.remove(&key).map(|_| (key, None))),
                Err(error) => _ = self.unencodable.insert(key, error),
            }
        }
        if let Some(error) = self.unencodable.values().next() {
            return Err(error.clone());
        }
        self.store.commit(&mut self.unwritten.iter().map(|(key, bytes)| (key, bytes.as_deref())))?;
        self.unwritten.clear();
        Ok(())
    }
}
