//! Copying a world's folder, whether or not its server is running.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use tradelane_store::Sqlite;

use super::control::{self, Channel};
use super::folder::{self, KEY_FILE, SAVE_FILE};

/// What belongs to a running server, and not to its world.
const LEFT_OUT: [&str; 3] = ["world.lock", "world.db-journal", control::FOLDER];

/// Starts the name of a backup's folder until the backup is whole.
const DRAFT_PREFIX: &str = ".tradelane-backup-";

/// What a backup did.
#[derive(Serialize, Clone, Debug, Default)]
#[non_exhaustive]
pub struct BackupSummary {
    /// Whether there is a whole backup.
    pub ok: bool,
    /// Whether a server had the world open.
    pub was_running: bool,
    /// The files that were copied.
    pub files: u64,
    /// Their size.
    pub bytes: u64,
    /// The records of the save, each of which was checked.
    pub records: usize,
    /// Why the server could not save first, so that the backup has its last save that worked. Or that the world has no key.
    pub warning: Option<String>,
}

impl fmt::Display for BackupSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Backed up {} files of {} B, and checked {} records", self.files, self.bytes, self.records)?;
        self.warning.as_ref().map_or(Ok(()), |warning| write!(f, "\nWarning: {warning}"))
    }
}

/// Copies a world's folder to `target`, which must be new or empty, and checks the copy. The backup appears whole or not at all, and only
/// its owner can enter it.
///
/// A running server saves first, and then puts off its saves until the file is copied. This process does all the work.
pub fn backup(world: &Path, target: &Path) -> Result<BackupSummary> {
    super::folder::check_has_own_world(world)?;
    let target = target.canonicalize().or_else(|_| std::path::absolute(target))?;
    let is_free =
        target.symlink_metadata().is_err() || target.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    ensure!(is_free, "{} exists, and a backup replaces nothing: name a new folder", target.display());
    let parent = target.parent().context("name a new folder for the backup")?;
    let real_world = world.canonicalize().with_context(|| format!("cannot read {}", world.display()))?;
    let existing = parent.ancestors().find_map(|folder| folder.canonicalize().ok());
    ensure!(
        !existing.is_some_and(|folder| folder.starts_with(real_world)),
        "a backup cannot be within its world: name a folder outside it"
    );

    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let draft = fs::create_dir_all(parent).and_then(|()| builder.prefix(DRAFT_PREFIX).tempdir_in(parent));
    let draft = draft.with_context(|| format!("cannot write in {}", parent.display()))?;
    let _in_use = lock(draft.path());
    remove_abandoned_drafts(parent)?;
    let mut summary = BackupSummary::default();
    match Channel::to_server_of(world)? {
        Some(mut server) => {
            let held = server.hold()?;
            ensure!(
                !held.is_overwritten,
                "another file was copied into the running world's {SAVE_FILE}, so the world is not there to copy"
            );
            (summary.was_running, summary.warning) =
                (true, held.save_error.map(|error| format!("this is an earlier save. {error}")));
            let source = world.join(held.rescue_folder.unwrap_or_default());
            copy_folder(&source, draft.path(), &mut summary)?;
            server.release()?;
        }
        None => {
            let path = world.join(SAVE_FILE);
            let _locked = Sqlite::open_to_read(&path).with_context(|| format!("cannot use {}", path.display()))?;
            copy_folder(world, draft.path(), &mut summary)?;
        }
    }
    if !draft.path().join(KEY_FILE).exists() {
        summary.warning.get_or_insert(format!("the world has no {KEY_FILE}"));
    }
    let checked = folder::check(draft.path());
    sync_all(draft.path())?;
    // A world with one damaged record plays on, and all the rest of it still needs a copy.
    summary.records = match checked {
        Ok(records) => records.0.len(),
        Err(damage) => {
            let kept = target.with_added_extension("damaged");
            let fate = fs::rename(draft.path(), &kept)
                .map_or("is not kept".into(), |()| format!("is kept as {}", kept.display()));
            bail!(
                "the copy of {} is not whole, and {fate}: {}",
                world.display(),
                damage.chain().last().unwrap_or(&*damage)
            );
        }
    };
    fs::rename(draft.path(), &target).with_context(|| format!("cannot make {}", target.display()))?;
    sync(parent);
    Ok(BackupSummary { ok: true, ..summary })
}

/// The system releases the lock when its process ends. Windows cannot lock a folder.
fn lock(folder: &Path) -> Option<File> {
    File::open(folder).ok().filter(|folder| folder.try_lock().is_ok())
}

/// Removes what interrupted backups have left. An empty draft may be about to be locked.
fn remove_abandoned_drafts(parent: &Path) -> Result<()> {
    let is_draft =
        |path: &PathBuf| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(DRAFT_PREFIX));
    for draft in entries(parent)?.into_iter().filter(is_draft) {
        if let Some(_locked) = entries(&draft).is_ok_and(|files| !files.is_empty()).then(|| lock(&draft)).flatten() {
            fs::remove_dir_all(draft).ok();
        }
    }
    Ok(())
}

/// Copies the save last, as closing it here releases this process's lock on it.
fn copy_folder(from: &Path, to: &Path, summary: &mut BackupSummary) -> Result<()> {
    let mut names =
        Vec::from_iter(entries(from)?.into_iter().filter_map(|path| path.file_name().map(ToOwned::to_owned)));
    names.retain(|name| !LEFT_OUT.iter().any(|left_out| name == *left_out));
    names.sort_by_key(|name| name == SAVE_FILE);
    for (from, to) in names.iter().map(|name| (from.join(name), to.join(name))) {
        if from.is_dir() && !from.is_symlink() {
            fs::create_dir(&to)?;
            copy_folder(&from, &to, summary)?;
        } else if from.is_file() {
            match fs::copy(&from, &to) {
                // A temporary file may be gone by now.
                Err(cause) if cause.kind() == ErrorKind::NotFound => continue,
                copied => summary.bytes += copied.with_context(|| format!("cannot copy {}", from.display()))?,
            }
            summary.files += 1;
        }
    }
    Ok(())
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>());
    paths.with_context(|| format!("cannot read {}", folder.display()))
}

fn sync_all(folder: &Path) -> Result<()> {
    for path in entries(folder)? {
        match path.is_dir() {
            true => sync_all(&path)?,
            // Windows syncs only a file that is open for writing.
            false => File::options().read(true).write(cfg!(windows)).open(&path)?.sync_all()?,
        }
    }
    sync(folder);
    Ok(())
}

/// Windows and some file systems cannot sync a folder.
fn sync(folder: &Path) {
    File::open(folder).and_then(|folder| folder.sync_all()).ok();
}
