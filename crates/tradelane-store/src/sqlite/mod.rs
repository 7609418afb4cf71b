//! A store in one SQLite file.

mod tables;

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags};
use tables::{VERSION, apply, read_seal};

use crate::error::StoreError;
use crate::files::{ReadableBy, create_with};
use crate::records::{Key, Records};
use crate::store::{Change, Store};

/// `TRDL`.
const APPLICATION_ID: i32 = 0x5452_444c;

/// A store in one SQLite file, which only one program has open at a time. Beside the file are an empty file with the
/// extension `lock` and, while the store is open, SQLite's journal.
///
/// If the file is deleted, moved or replaced while it is open, commits fail with [`StoreError::Displaced`], and
/// [`continue_in`](Self::continue_in) can rescue the records.
#[doc(alias = "database")]
pub struct Sqlite {
    connection: Connection,
    /// The lock file. SQLite's own lock is lost on Unix if this process so much as reads the database file, whereas the
    /// system releases this lock only when the process ends. A store that was opened only to read has none.
    lock: Option<File>,
    /// The version of the file's tables. The first commit brings an old one up to date.
    version: u32,
    path: PathBuf,
    /// Identifies the database file that is open.
    file_id: FileId,
    /// The seal before the last commit and after it. The two are equal unless that commit failed.
    seals: [i64; 2],
    /// A copy of the records once they are all [loaded](Store::load), which survives whatever is done to the file.
    in_memory: Option<Records>,
    /// The records of a file of version 1, which can only be checked as a whole.
    before_upgrade: Option<Records>,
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

/// Makes a store unless the file exists, and returns whether it did. The file appears atomically, so an empty file
/// means damage and not an interrupted first start.
fn create(path: &Path, Records(records): &Records) -> Result<bool, StoreError> {
    create_with(path, ReadableBy::Umask, |temp_file| {
        let (stamp, first_tables) = (format!("PRAGMA application_id = {APPLICATION_ID};"), tables::VERSION_1);
        let connection = Connection::open(temp_file.path())?;
        connection.execute_batch(&format!("PRAGMA journal_mode = OFF; {stamp} {first_tables} BEGIN;"))?;
        tables::upgrade(&connection, &Records::default())?;
        apply(&connection, &mut records.iter().map(|(key, value)| (key, Some(&value[..]))))?;
        Ok(connection.execute_batch("COMMIT")?)
    })
}

impl Sqlite {
    /// Opens an existing store.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        if path.try_exists()? { Self::connect(path, Some(lock(path)?)) } else { Err(StoreError::Missing) }
    }

    /// Opens an existing store only to read it, so the file and its folder may be read-only. No program can write to the store meanwhile.
    pub fn open_to_read(path: &Path) -> Result<Self, StoreError> {
        if path.try_exists()? { Self::connect(path, None) } else { Err(StoreError::Missing) }
    }

    /// Opens a store, or makes an empty store if there is none.
    pub fn open_or_create(path: &Path) -> Result<Self, StoreError> {
        let lock = lock(path)?;
        create(path, &Records::default())?;
        Self::connect(path, Some(lock))
    }

    fn connect(path: &Path, lock: Option<File>) -> Result<Self, StoreError> {
        // SQLite needs to write even for a reader, to undo a commit that a crash has cut short. It opens a read-only file as such.
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        connection.busy_timeout(Duration::ZERO)?;
        let setting = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
        let version = match (setting("application_id")?, setting("user_version")? as u32) {
            (APPLICATION_ID, version @ 1..=VERSION) => version,
            (APPLICATION_ID, found @ 1..) => return Err(StoreError::Newer { found, known: VERSION }),
            _ => return Err(StoreError::Damaged("it does not start as a save does".into())),
        };
        connection.execute_batch("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA trusted_schema = OFF;")?;
        // The lock file can be deleted, or bypassed through a link, so the database itself is locked too.
        connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
        connection.execute_batch(if lock.is_some() { "BEGIN EXCLUSIVE; COMMIT" } else { "PRAGMA query_only = ON" })?;
        let (path, seals) = (std::path::absolute(path)?, [read_seal(&connection)?; 2]);
        Ok(Self {
            connection,
            lock,
            version,
            file_id: file_id(&path)?,
            path,
            seals,
            in_memory: None,
            before_upgrade: None,
        })
    }

    /// Copies the records to a new file, and makes that file the store. An existing file is never replaced.
    ///
    /// This works if the old file was deleted, moved or had another renamed over it. If other bytes were written into it, it works only
    /// after a [`load`](Store::load), from the copy in memory.
    pub fn continue_in(&mut self, path: &Path) -> Result<(), StoreError> {
        let records = self.in_memory.clone().map_or_else(|| self.load_except(&[]), Ok)?;
        path.parent().map(std::fs::create_dir_all).transpose()?;
        // The new file may have the same lock file.
        self.lock.iter().try_for_each(File::unlock)?;
        let copy = lock(path).and_then(|lock| match create(path, &records)? {
            true => Self::connect(path, Some(lock)),
            false => Err(io::Error::from(ErrorKind::AlreadyExists).into()),
        });
        let mut copy = copy.inspect_err(|_| _ = self.lock.as_ref().map(File::try_lock))?;
        copy.in_memory = self.in_memory.take();
        *self = copy;
        Ok(())
    }

    /// Reads, and then makes sure that the file still holds this store, and not another that was copied into it.
    fn checked<T>(&self, read: impl FnOnce(&Connection) -> Result<T, StoreError>) -> Result<T, StoreError> {
        let outcome = read(&self.connection);
        self.check_contents().and(outcome)
    }

    /// All the records, if the file is of version 1.
    fn before_upgrade(&mut self) -> Result<Option<&Records>, StoreError> {
        if self.version < VERSION && self.before_upgrade.is_none() {
            self.before_upgrade = Some(self.checked(|connection| tables::read_all(connection, self.version))?);
        }
        Ok(self.before_upgrade.as_ref())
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
        let records = self.load_except(&[])?;
        Ok(self.in_memory.insert(records).clone())
    }

    fn load_except(&mut self, kinds: &[&str]) -> Result<Records, StoreError> {
        match self.before_upgrade()? {
            Some(records) => Ok(records.except(kinds)),
            None if kinds.is_empty() => self.checked(|connection| tables::read_all(connection, VERSION)),
            None => self.checked(|connection| tables::read_all_except(connection, kinds)),
        }
    }

    fn read(&mut self, key: &Key) -> Result<Option<Vec<u8>>, StoreError> {
        match self.before_upgrade()? {
            Some(records) => Ok(records.0.get(key).cloned()),
            None => self.checked(|connection| tables::read_one(connection, key)),
        }
    }

    fn commit(&mut self, changes: &mut dyn Iterator<Item = Change>) -> Result<(), StoreError> {
        self.check_path().and_then(|()| self.check_contents())?;
        let mut journal = self.connection.path().map_or(self.path.clone(), PathBuf::from).into_os_string();
        journal.push("-journal");
        if !Path::new(&journal).try_exists()? {
            self.close_journal()?;
        }
        self.before_upgrade()?;
        let (transaction, mut made) = (self.connection.transaction()?, Vec::new());
        self.before_upgrade.iter().try_for_each(|records| tables::upgrade(&transaction, records))?;
        let (before, after) =
            (read_seal(&transaction)?, apply(&transaction, &mut changes.inspect(|&change| made.push(change)))?);
        self.seals = [before, after];
        transaction.commit()?;
        (self.seals, self.version, self.before_upgrade) = ([after; 2], VERSION, None);
        self.in_memory.iter_mut().try_for_each(|records| records.commit(&mut made.iter().copied()))?;
        self.check_path()
    }
}
