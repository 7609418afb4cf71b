//! A store in one SQLite file.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension};
use xxhash_rust::xxh3::Xxh3;

use crate::error::StoreError;
use crate::records::{Key, Records};
use crate::save::{Change, Store};

/// `TRDL`.
const APPLICATION_ID: i32 = 0x5452_444c;
/// Of the tables.
const VERSION: u32 = 1;
/// SQLite checks no contents, so each record has a checksum, and the seal is all of those XORed.
const TABLES: &str = "
    CREATE TABLE record (kind TEXT, name TEXT, value BLOB NOT NULL, checksum INTEGER NOT NULL, PRIMARY KEY (kind, name)) STRICT;
    CREATE TABLE seal (checksum INTEGER NOT NULL) STRICT;
    INSERT INTO seal VALUES (0);";

/// A store in one SQLite file, which only one program has open at a time. Beside it is an empty file with the extension
/// `lock`, and while it is open SQLite's journal.
pub struct Sqlite {
    connection: Connection,
    /// SQLite's own lock is lost on Unix if this process so much as reads the file. The system lets go of this one only
    /// when the process ends.
    _lock: File,
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        use ErrorCode::*;
        match error.sqlite_error_code() {
            Some(DiskFull) => Self::DiskFull,
            Some(DatabaseBusy | DatabaseLocked) => Self::InUse,
            Some(DatabaseCorrupt | NotADatabase | Unknown) | None => {
                Self::Damaged(format!("SQLite says {:?}", error.to_string()))
            }
            Some(_) => Self::Io(error.to_string()),
        }
    }
}

fn checksum(Key { kind, name }: &Key, value: &[u8]) -> i64 {
    let mut hash = Xxh3::new();
    for part in [kind.as_bytes(), name.as_bytes(), value] {
        hash.update(&(part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    hash.digest() as i64
}

fn lock(path: &Path) -> Result<File, StoreError> {
    let file = File::options().create(true).append(true).open(path.with_extension("lock"))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(StoreError::InUse),
        Err(TryLockError::Error(cause)) => Err(cause.into()),
    }
}

impl Sqlite {
    /// Opens one that is there.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        if path.try_exists()? { Self::connect(path, lock(path)?) } else { Err(StoreError::Missing) }
    }

    /// Opens one, or makes an empty one if there is none.
    pub fn open_or_create(path: &Path) -> Result<Self, StoreError> {
        let lock = lock(path)?;
        if !path.try_exists()? {
            // It appears whole, so an empty file is damage and not a first start that was cut short.
            let draft = path.with_extension("new");
            File::create(&draft)?;
            let stamp = format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION};");
            Connection::open(&draft)?.execute_batch(&format!("PRAGMA journal_mode = OFF; {stamp} {TABLES}"))?;
            File::options().write(true).open(&draft)?.sync_all()?;
            std::fs::rename(draft, path)?;
        }
        Self::connect(path, lock)
    }

    fn connect(path: &Path, lock: File) -> Result<Self, StoreError> {
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        connection.busy_timeout(Duration::ZERO)?;
        let setting = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
        match (setting("application_id")?, setting("user_version")? as u32) {
            (APPLICATION_ID, VERSION) => {}
            (APPLICATION_ID, found @ 2..) => return Err(StoreError::Newer { found, known: VERSION }),
            _ => return Err(StoreError::Damaged("it does not start as a save does".into())),
        }
        connection.execute_batch("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA trusted_schema = OFF;")?;
        // The lock file can be deleted, or passed by through a link, so the database itself is locked too.
        connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")?;
        Ok(Self { connection, _lock: lock })
    }

    /// Has commits fail as on a full disk if the file would grow beyond a size, or with `None` lifts that.
    pub fn limit_size(&mut self, most_bytes: Option<u64>) -> Result<(), StoreError> {
        let page_bytes: u32 = self.connection.pragma_query_value(None, "page_size", |row| row.get(0))?;
        let pages = most_bytes.map_or(u64::MAX, |bytes| bytes / u64::from(page_bytes)).clamp(1, i32::MAX as u64);
        Ok(self.connection.pragma_update(None, "max_page_count", pages as i32)?)
    }
}

impl Store for Sqlite {
    fn load(&mut self) -> Result<Records, StoreError> {
        let verdict: String = self.connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
        if verdict != "ok" {
            return Err(StoreError::Damaged(format!("SQLite says {verdict:?}")));
        }
        let mut seal: i64 = self.connection.query_row("SELECT checksum FROM seal", [], |row| row.get(0))?;
        let (mut select, mut records) =
            (self.connection.prepare("SELECT kind, name, value, checksum FROM record")?, Records::default());
        for row in select.query_map([], |row| <(String, String, Vec<u8>, i64)>::try_from(row))? {
            let (kind, name, value, expected) = row?;
            let key = Key { kind, name };
            if checksum(&key, &value) != expected {
                return Err(StoreError::Damaged(format!("the record {key} has changed")));
            }
            seal ^= expected;
            records.0.insert(key, value);
        }
        if seal == 0 { Ok(records) } else { Err(StoreError::Damaged("records are missing".into())) }
    }

    fn commit(&mut self, changes: &mut dyn Iterator<Item = Change>) -> Result<(), StoreError> {
        let transaction = self.connection.transaction()?;
        let mut seal: i64 = transaction.query_row("SELECT checksum FROM seal", [], |row| row.get(0))?;
        for (key, value) in changes {
            let mut delete =
                transaction.prepare_cached("DELETE FROM record WHERE kind = ? AND name = ? RETURNING checksum")?;
            seal ^= delete.query_row((&key.kind, &key.name), |row| row.get(0)).optional()?.unwrap_or(0);
            if let Some((value, checksum)) = value.map(|value| (value, checksum(key, value))) {
                let mut insert = transaction.prepare_cached("INSERT INTO record VALUES (?, ?, ?, ?)")?;
                insert.execute((&key.kind, &key.name, value, checksum))?;
                seal ^= checksum;
            }
        }
        transaction.execute("UPDATE seal SET checksum = ?", [seal])?;
        Ok(transaction.commit()?)
    }
}
