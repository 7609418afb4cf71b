//! A store in one SQLite file.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension};
use xxhash_rust::xxh3::Xxh3;

use crate::error::StoreError;
use crate::files::{ReadableBy, create_with};
use crate::records::{Key, Records};
use crate::save::{Change, Store};

/// `TRDL`.
const APPLICATION_ID: i32 = 0x5452_444c;
/// The version of the table schema.
const VERSION: u32 = 1;
/// SQLite checks no contents, so each record has a checksum, and the seal is all of those XORed.
const TABLES: &str = "
    CREATE TABLE record (kind TEXT, name TEXT, value BLOB NOT NULL, checksum INTEGER NOT NULL, PRIMARY KEY (kind, name)) STRICT;
    CREATE TABLE seal (checksum INTEGER NOT NULL) STRICT;
    INSERT INTO seal VALUES (0);";

/// A store in one SQLite file, which only one program has open at a time. Beside the file are an empty file with the
/// extension `lock` and, while the store is open, SQLite's journal.
///
/// If the file is deleted, moved or replaced while it is open, commits fail with [`StoreError::Displaced`], and
/// [`continue_in`](Self::continue_in) can rescue the records.
#[doc(alias = "database")]
pub struct Sqlite {
    connection: Connection,
    /// The lock file. SQLite's own lock is lost on Unix if this process so much as reads the database file, whereas the
    /// system releases this lock only when the process ends.
    lock: File,
    path: PathBuf,
    /// Identifies the database file that is open.
    file_id: FileId,
    /// The seal before the last commit and after it. The two are equal unless that commit failed.
    seals: [i64; 2],
    /// A copy of the records once they are loaded, which survives whatever is done to the file.
    in_memory: Option<Records>,
}

/// A device and an inode. Windows needs none, as it refuses to delete or rename a file that SQLite has open.
type FileId = Option<(u64, u64)>;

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

/// Does not open the file, since closing the file again would release SQLite's lock.
fn file_id(path: &Path) -> io::Result<FileId> {
    #[cfg(unix)]
    use std::os::unix::fs::MetadataExt;
    #[cfg(unix)]
    return path.metadata().map(|file| Some((file.dev(), file.ino())));
    #[cfg(not(unix))]
    path.metadata().map(|_| None)
}

fn read_seal(connection: &Connection) -> Result<i64, StoreError> {
    Ok(connection.query_row("SELECT checksum FROM seal", [], |row| row.get(0))?)
}

/// Makes the changes within a transaction, and returns the new seal.
fn apply(transaction: &Connection, changes: &mut dyn Iterator<Item = Change>) -> Result<i64, StoreError> {
    let mut seal = read_seal(transaction)?;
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
    Ok(seal)
}

/// Makes a store unless the file exists, and returns whether it did. The file appears atomically, so an empty file
/// means damage and not an interrupted first start.
fn create(path: &Path, Records(records): &Records) -> Result<bool, StoreError> {
    create_with(path, ReadableBy::Umask, |temp_file| {
        let stamp = format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION};");
        let connection = Connection::open(temp_file.path())?;
        connection.execute_batch(&format!("PRAGMA journal_mode = OFF; {stamp} {TABLES} BEGIN;"))?;
        apply(&connection, &mut records.iter().map(|(key, value)| (key, Some(&value[..]))))?;
        Ok(connection.execute_batch("COMMIT")?)
    })
}

impl Sqlite {
    /// Opens an existing store.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        if path.try_exists()? { Self::connect(path, lock(path)?) } else { Err(StoreError::Missing) }
    }

    /// Opens a store, or makes an empty store if there is none.
    pub fn open_or_create(path: &Path) -> Result<Self, StoreError> {
        let lock = lock(path)?;
        create(path, &Records::default())?;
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
        // The lock file can be deleted, or bypassed through a link, so the database itself is locked too.
        connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")?;
        let (path, seals) = (std::path::absolute(path)?, [read_seal(&connection)?; 2]);
        Ok(Self { connection, lock, file_id: file_id(&path)?, path, seals, in_memory: None })
    }

    /// Copies the records to a new file, and makes that file the store. The records come from memory, so this works
    /// whatever has become of the old file since [`load`](Store::load). An existing file is never replaced.
    pub fn continue_in(&mut self, path: &Path) -> Result<(), StoreError> {
        let records = match self.in_memory.clone() {
            Some(records) => records,
            None => self.check_contents().and_then(|()| self.load())?,
        };
        path.parent().map(std::fs::create_dir_all).transpose()?;
        // The new file may have the same lock file.
        self.lock.unlock()?;
        let copy = lock(path).and_then(|lock| match create(path, &records)? {
            true => Self::connect(path, lock),
            false => Err(io::Error::from(ErrorKind::AlreadyExists).into()),
        });
        *self = copy.inspect_err(|_| _ = self.lock.try_lock())?;
        self.in_memory = Some(records);
        Ok(())
    }

    /// Fails unless the path still leads to the file that is open.
    fn check_path(&self) -> Result<(), StoreError> {
        match file_id(&self.path) {
            Ok(id) if id == self.file_id => Ok(()),
            Err(cause) if !matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Err(cause.into()),
            _ => Err(StoreError::Displaced),
        }
    }

    /// Fails if something else was written into the file that is open, as `cp` does.
    fn check_contents(&self) -> Result<(), StoreError> {
        // With an exclusive lock, SQLite would answer from its cache.
        self.connection.execute_batch("PRAGMA shrink_memory")?;
        match read_seal(&self.connection) {
            Ok(seal) if self.seals.contains(&seal) => Ok(()),
            Ok(_) | Err(StoreError::Damaged(_)) => Err(StoreError::Displaced),
            Err(other) => Err(other),
        }
    }

    /// With an exclusive lock, SQLite keeps its journal open between commits, and at the end deletes whichever file has
    /// the journal's name. This makes SQLite close the journal, and open it by name for the next commit.
    fn close_journal(&self) -> Result<(), StoreError> {
        Ok(self.connection.execute_batch("PRAGMA journal_mode = MEMORY; PRAGMA journal_mode = DELETE;")?)
    }

    /// Makes commits fail, as on a full disk, if the file would grow beyond a size. `None` lifts the limit.
    pub fn limit_size(&mut self, most_bytes: Option<u64>) -> Result<(), StoreError> {
        let page_bytes: u32 = self.connection.pragma_query_value(None, "page_size", |row| row.get(0))?;
        let pages = most_bytes.map_or(u64::MAX, |bytes| bytes / u64::from(page_bytes)).clamp(1, i32::MAX as u64);
        Ok(self.connection.pragma_update(None, "max_page_count", pages as i32)?)
    }
}

impl Drop for Sqlite {
    fn drop(&mut self) {
        // The journal at that path may be another server's by now.
        if self.check_path().is_err() {
            self.close_journal().ok();
        }
    }
}

impl Store for Sqlite {
    fn load(&mut self) -> Result<Records, StoreError> {
        let verdict: String = self.connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
        if verdict != "ok" {
            return Err(StoreError::Damaged(format!("SQLite says {verdict:?}")));
        }
        let mut seal = read_seal(&self.connection)?;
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
        if seal != 0 {
            return Err(StoreError::Damaged("records are missing".into()));
        }
        Ok(self.in_memory.insert(records).clone())
    }

    fn commit(&mut self, changes: &mut dyn Iterator<Item = Change>) -> Result<(), StoreError> {
        self.check_path().and_then(|()| self.check_contents())?;
        let mut journal = self.connection.path().map_or(self.path.clone(), PathBuf::from).into_os_string();
        journal.push("-journal");
        if !Path::new(&journal).try_exists()? {
            self.close_journal()?;
        }
        let (transaction, mut made) = (self.connection.transaction()?, Vec::new());
        let (before, after) =
            (read_seal(&transaction)?, apply(&transaction, &mut changes.inspect(|&change| made.push(change)))?);
        self.seals = [before, after];
        transaction.commit()?;
        self.seals = [after; 2];
        if let Some(Records(records)) = &mut self.in_memory {
            for (key, value) in made {
                match value {
                    Some(value) => records.insert(key.clone(), value.into()),
                    None => records.remove(key),
                };
            }
        }
        self.check_path()
    }
}
