//! Keeping a running server's world on disk, even if its files are deleted, moved or replaced.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use tradelane_store::{Change, Key, Records, Sqlite, Store, StoreError, create_file, read_or_make_key};

use super::folder::{KEY_FILE, SAVE_FILE};

/// The files besides the save that a restart needs: the server's key and its settings.
pub struct SupportFiles {
    /// The server's key, in PKCS #8.
    pub key: Vec<u8>,
    /// Each file's path within the folder, and its text.
    pub settings: Vec<(PathBuf, String)>,
}

/// What a [`FolderStore`] shares with its host.
#[derive(Default)]
pub struct FolderState {
    /// Set only once the game has started from the save.
    pub support_files: OnceLock<SupportFiles>,
    /// The subfolder that the world is saved in, once another file has replaced the save.
    rescue_folder: Mutex<Option<String>>,
    /// Whether the last commit found another file's bytes in the save.
    pub is_overwritten: AtomicBool,
}

impl FolderState {
    pub fn rescue_folder(&self) -> Option<String> {
        self.rescue_folder.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// The store of a world's folder. A commit restores any files that are missing, and never replaces a file.
pub struct FolderStore {
    sqlite: Sqlite,
    /// The folder that the server was started on.
    world_folder: PathBuf,
    state: Arc<FolderState>,
    warnings: Sender<String>,
}

impl FolderStore {
    pub fn new(sqlite: Sqlite, world_folder: &Path, state: Arc<FolderState>, warnings: Sender<String>) -> Self {
        Self { sqlite, world_folder: world_folder.into(), state, warnings }
    }

    fn rescue_folder(&self) -> Option<PathBuf> {
        self.state.rescue_folder().map(|name| self.world_folder.join(name))
    }

    fn warn_of_missing(&self, path: &Path) {
        self.warnings.send(format!("{} was missing, and has been written again", path.display())).ok();
    }

    /// Writes the whole save again: at its usual path if nothing is there, and otherwise in a new `rescued-N` folder.
    fn rescue(&mut self) -> Result<(), StoreError> {
        let is_vacant = |path: &Path| path.symlink_metadata().is_err();
        let mut candidates = (1..).map(|number| format!("rescued-{number}"));
        let is_taken = !is_vacant(&self.world_folder.join(SAVE_FILE));
        let refuge = candidates.find(|name| is_vacant(&self.world_folder.join(name))).filter(|_| is_taken);
        let path = self.world_folder.join(refuge.as_deref().unwrap_or_default()).join(SAVE_FILE);
        let outcome = self.sqlite.continue_in(&path);
        self.state.is_overwritten.store(outcome == Err(StoreError::Displaced), Ordering::SeqCst);
        outcome.map_err(|error| match error {
            StoreError::Displaced => StoreError::Io(format!(
                "another file was copied into {SAVE_FILE}, over the running world: stop the server, and start it to use that file"
            )),
            other => other,
        })?;
        if refuge.is_none() {
            self.warn_of_missing(&path);
        }
        *self.state.rescue_folder.lock().unwrap_or_else(PoisonError::into_inner) = refuge;
        Ok(())
    }

    fn restore_support_files(&self) -> Result<(), StoreError> {
        let Some(SupportFiles { key, settings }) = self.state.support_files.get() else { return Ok(()) };
        let (folder, mut written) = (self.rescue_folder().unwrap_or_else(|| self.world_folder.clone()), Vec::new());
        if !folder.join(KEY_FILE).try_exists()? {
            let made = read_or_make_key(&folder.join(KEY_FILE), "server", key);
            made.map_err(|cause| StoreError::Io(cause.to_string()))?;
            written.push(Path::new(KEY_FILE));
        }
        for (name, text) in settings {
            written.extend(create_file(&folder.join(name), text.as_bytes())?.then_some(name.as_path()));
        }
        written
            .iter()
            .filter(|_| folder == self.world_folder)
            .for_each(|name| self.warn_of_missing(&folder.join(name)));
        Ok(())
    }
}

impl Store for FolderStore {
    fn load(&mut self) -> Result<Records, StoreError> {
        self.sqlite.load()
    }

    fn load_except(&mut self, kinds: &[&str]) -> Result<Records, StoreError> {
        self.sqlite.load_except(kinds)
    }

    fn read(&mut self, key: &Key) -> Result<Option<Vec<u8>>, StoreError> {
        self.sqlite.read(key)
    }

    fn commit(&mut self, changes: &mut dyn Iterator<Item = Change>) -> Result<(), StoreError> {
        let changes = Vec::from_iter(changes);
        match self.sqlite.commit(&mut changes.iter().copied()) {
            Err(StoreError::Displaced) => self.rescue().and_then(|()| self.sqlite.commit(&mut changes.into_iter())),
            outcome => outcome,
        }?;
        self.state.is_overwritten.store(false, Ordering::SeqCst);
        self.restore_support_files()?;
        if let Some(refuge) = self.rescue_folder() {
            let (taken, refuge) = (self.world_folder.join(SAVE_FILE), refuge.display());
            let warning = format!("{} is another file now, so this world is saved in {refuge}", taken.display());
            self.warnings.send(warning).ok();
        }
        Ok(())
    }
}
