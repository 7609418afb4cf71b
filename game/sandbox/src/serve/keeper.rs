//! Keeping a running server's world on disk, even if its files are deleted, moved or replaced.

use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;
use std::sync::{Arc, OnceLock};

use tradelane_store::{Change, Records, Sqlite, Store, StoreError, create_file, read_or_make_key};

use super::folder::{KEY_FILE, SAVE_FILE};

/// The files besides the save that a server needs to start as this one did.
pub struct Companions {
    /// In PKCS #8.
    pub key: Vec<u8>,
    /// Each file's path within the folder, and its text.
    pub settings: Vec<(PathBuf, String)>,
}

/// The store of a world's folder. It puts back the files that are missing, and never replaces one.
pub struct Keeper {
    sqlite: Sqlite,
    /// The folder that the server was started on.
    home: PathBuf,
    /// The folder within that which has the world, once another file has taken the save's place.
    refuge: Option<PathBuf>,
    /// They are made only once the save has proved good.
    companions: Arc<OnceLock<Companions>>,
    warnings: Sender<String>,
}

impl Keeper {
    pub fn new(sqlite: Sqlite, home: &Path, companions: Arc<OnceLock<Companions>>, warnings: Sender<String>) -> Self {
        Self { sqlite, home: home.into(), refuge: None, companions, warnings }
    }

    fn warn_of_missing(&self, path: &Path) {
        self.warnings.send(format!("{} was missing, and has been written again", path.display())).ok();
    }

    /// Writes the whole save anew: where it was if nothing is there, and otherwise in a folder of its own.
    fn rescue(&mut self) -> Result<(), StoreError> {
        let is_vacant = |path: &Path| path.symlink_metadata().is_err();
        let mut refuges = (1..).map(|number| self.home.join(format!("rescued-{number}")));
        let refuge = if is_vacant(&self.home.join(SAVE_FILE)) { None } else { refuges.find(|one| is_vacant(one)) };
        let folder = refuge.as_ref().unwrap_or(&self.home);
        self.sqlite.continue_in(&folder.join(SAVE_FILE))?;
        if refuge.is_none() {
            self.warn_of_missing(&folder.join(SAVE_FILE));
        }
        self.refuge = refuge;
        Ok(())
    }

    fn put_back_companions(&self) -> Result<(), StoreError> {
        let Some(Companions { key, settings }) = self.companions.get() else { return Ok(()) };
        let (folder, mut written) = (self.refuge.as_ref().unwrap_or(&self.home), Vec::new());
        if !folder.join(KEY_FILE).try_exists()? {
            let made = read_or_make_key(&folder.join(KEY_FILE), "server", key);
            made.map_err(|cause| StoreError::Io(cause.to_string()))?;
            written.push(Path::new(KEY_FILE));
        }
        for (name, text) in settings {
            written.extend(create_file(&folder.join(name), text.as_bytes())?.then_some(name.as_path()));
        }
        written.iter().filter(|_| self.refuge.is_none()).for_each(|name| self.warn_of_missing(&folder.join(name)));
        Ok(())
    }
}

impl Store for Keeper {
    fn load(&mut self) -> Result<Records, StoreError> {
        self.sqlite.load()
    }

    fn commit(&mut self, changes: &mut dyn Iterator<Item = Change>) -> Result<(), StoreError> {
        let changes = Vec::from_iter(changes);
        match self.sqlite.commit(&mut changes.iter().copied()) {
            Err(StoreError::Displaced) => self.rescue().and_then(|()| self.sqlite.commit(&mut changes.into_iter())),
            outcome => outcome,
        }?;
        self.put_back_companions()?;
        if let Some(refuge) = &self.refuge {
            let (taken, refuge) = (self.home.join(SAVE_FILE), refuge.display());
            let warning = format!("{} is another file now, so this world is saved in {refuge}", taken.display());
            self.warnings.send(warning).ok();
        }
        Ok(())
    }
}
