//! Opening a save, migrating it, and writing snapshots to it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use crate::error::StoreError;
use crate::reader::{OpenStore, Reader, still_open};
use crate::records::{Key, Records};
use crate::snapshot::Snapshot;
use crate::store::Store;

const STALE_COPY: &str = "it has come from another world, and was saved without being read. Read it when its player joins, and drop it \
    from memory once that player has left and is saved";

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
    /// The kind of the one record, with an empty name, that says which game and version a save is of.
    pub const STAMP_KIND: &str = "format";

    /// Brings records of this game up to its newest version. [`Save::open`] migrates a store's records itself, so this
    /// is for records that were kept elsewhere, as in a recording.
    pub fn migrate(&self, records: &mut Records) -> Result<(), StoreError> {
        let known = self.migrations.len() as u32 + 1;
        let version = match records.get(Format::STAMP_KIND, "")? {
            None if records.0.is_empty() => known,
            None | Some(Stamp { version: 0, .. }) => return Err(StoreError::Damaged("it has no version".into())),
            Some(Stamp { game, .. }) if game != self.game => return Err(StoreError::OtherGame(game)),
            Some(Stamp { version, .. }) if version > known => return Err(StoreError::Newer { found: version, known }),
            Some(Stamp { version, .. }) => version,
        };
        self.migrations[version as usize - 1..].iter().try_for_each(|migrate| migrate(records))?;
        records.set(Format::STAMP_KIND, "", &Stamp { game: self.game.into(), version: known })
    }

    fn is_current(&self, Stamp { game, version }: &Stamp) -> bool {
        game == self.game && *version as usize == self.migrations.len() + 1
    }
}

/// An open save.
#[doc(alias = "persistence", alias = "savegame", alias = "autosave")]
pub struct Save {
    reader: Reader,
    on_demand: Vec<&'static str>,
    /// A hash of each record that is not read on demand, with the unwritten changes applied.
    hashes: BTreeMap<Key, u128>,
    /// The records whose latest values did not encode. While there are any, a commit would mix different ticks.
    unencodable: BTreeMap<Key, StoreError>,
    was_migrated: bool,
}

impl Save {
    /// Reads a save, and returns its records, migrated. The store itself changes only with the first write.
    pub fn open(mut store: impl Store + 'static, format: &Format) -> Result<(Self, Records), StoreError> {
        let records = store.load()?;
        Self::with(Reader::of(store), records, format, &[])
    }

    /// As [`open`](Self::open), but leaves the records of some kinds in the store, for the [`reader`](Self::reader). Time and memory then do
    /// not depend on how many of those there are, except once for a migration, which is given all records.
    #[doc(alias = "lazy")]
    pub fn open_on_demand(
        store: impl Store + 'static,
        format: &Format,
        kinds: &[&'static str],
    ) -> Result<(Self, Records), StoreError> {
        let reader = Reader::of(store);
        let is_current = reader.get(Format::STAMP_KIND, "")?.is_some_and(|stamp| format.is_current(&stamp));
        let records = still_open(&mut reader.lock().store)?.load_except(if is_current { kinds } else { &[] })?;
        Self::with(reader, records, format, kinds)
    }

    fn with(
        reader: Reader,
        mut records: Records,
        format: &Format,
        on_demand: &[&'static str],
    ) -> Result<(Self, Records), StoreError> {
        let hashes = records.0.iter().map(|(key, bytes)| (key.clone(), xxh3_128(bytes))).collect();
        let was_migrated = records.get(Format::STAMP_KIND, "")?.is_some_and(|stamp| !format.is_current(&stamp));
        format.migrate(&mut records)?;

        let mut save =
            Self { reader: reader.clone(), on_demand: Vec::new(), hashes, unencodable: BTreeMap::new(), was_migrated };
        let unwritten = &mut reader.lock().unwritten;
        unwritten.extend(save.hashes.extract_if(.., |key, _| !records.0.contains_key(key)).map(|(key, _)| (key, None)));
        unwritten.extend(
            records
                .0
                .iter()
                .filter(|(key, bytes)| save.note(key, Some(bytes)))
                .map(|(key, bytes)| (key.clone(), Some(bytes.clone()))),
        );
        save.on_demand = on_demand.into();
        save.hashes.retain(|key, _| !on_demand.contains(&key.kind.as_str()));
        records.0.retain(|key, _| !on_demand.contains(&key.kind.as_str()));
        Ok((save, records))
    }

    /// Reads records by key, until the save is dropped.
    pub fn reader(&self) -> Reader {
        self.reader.clone()
    }

    /// Whether the store held an older version of the game's format. The migrated records are in memory until the first write.
    pub fn was_migrated(&self) -> bool {
        self.was_migrated
    }

    /// Notes a record's new bytes, or that it is deleted. Returns false if that is known to change nothing.
    fn note(&mut self, key: &Key, bytes: Option<&[u8]>) -> bool {
        match bytes.map(xxh3_128) {
            _ if self.on_demand.contains(&key.kind.as_str()) => true,
            Some(hash) => self.hashes.insert(key.clone(), hash) != Some(hash),
            None => self.hashes.remove(key).is_some(),
        }
    }

    /// Writes a snapshot's changed records atomically. If the write fails, the last save stands, and the changes are
    /// written with the next snapshot.
    ///
    /// Once a record has failed to encode, every write fails with that error until a snapshot replaces or deletes the record.
    ///
    /// # Panics
    /// If the snapshot [replaces all](Snapshot::replace_all_of) of a kind that is read on demand.
    pub fn write(&mut self, Snapshot { records, replaced_kinds }: Snapshot) -> Result<(), StoreError> {
        if let Some(kind) = self.on_demand.iter().find(|&&kind| replaced_kinds.contains(kind)) {
            panic!(
                "`{kind}` is read on demand, so a snapshot cannot replace all of it: `remove` the records that are gone"
            );
        }
        let encoded: BTreeMap<_, _> = records.into_iter().map(|(key, encode)| (key.clone(), encode(&key))).collect();
        let gone =
            self.hashes.extract_if(.., |key, _| replaced_kinds.contains(&key.kind) && !encoded.contains_key(key));
        let mut changes = Vec::from_iter(gone.map(|(key, _)| (key, None)));
        self.unencodable.retain(|key, _| !replaced_kinds.contains(&key.kind) && !encoded.contains_key(key));
        let reader = self.reader.clone();
        let OpenStore { store, unwritten, unread } = &mut *reader.lock();
        for (key, bytes) in encoded {
            match bytes {
                _ if unread.contains(&key) => _ = self.unencodable.insert(key.clone(), key.unfit(STALE_COPY)),
                Ok(bytes) => changes.extend(self.note(&key, bytes.as_deref()).then_some((key, bytes))),
                Err(error) => _ = self.unencodable.insert(key, error),
            }
        }
        unwritten.extend(changes);
        if let Some(error) = self.unencodable.values().next() {
            return Err(error.clone());
        }
        still_open(store)?.commit(&mut unwritten.iter().map(|(key, bytes)| (key, bytes.as_deref())))?;
        unwritten.clear();
        Ok(())
    }
}

impl Drop for Save {
    /// Closes the store, even if a reader is left.
    fn drop(&mut self) {
        self.reader.lock().store = None;
    }
}
