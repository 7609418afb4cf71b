//! A world's folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use anyhow::{Context, Result};
use tradelane_quic::ServerKey;
use tradelane_store::{Format, Records, Save, Sqlite, Store, create_file};

use super::folder_store::{FolderState, FolderStore, SupportFiles};
use super::game::Game;
use super::runner::Runner;
use super::saver::{SaveOutcome, Saver};
use super::settings::{self, Settings};
use crate::client::server_key;
use crate::recording::Sink;

pub(super) const SAVE_FILE: &str = "world.db";
pub(super) const DATABASE_MARKER_FILE: &str = "in-database";
pub(super) const KEY_FILE: &str = "server.key";

/// A game that has started from its save.
pub(super) struct OpenWorld<G> {
    pub game: Runner<G>,
    pub key: ServerKey,
    pub saver: Saver,
    pub state: Arc<FolderState>,
}

/// Fails for a folder that has only the settings and the socket of a world in a database.
pub(super) fn check_has_own_world(folder: &Path) -> Result<()> {
    let marker = folder.join(DATABASE_MARKER_FILE);
    anyhow::ensure!(
        !marker.exists() || folder.join(SAVE_FILE).exists(),
        "the world of {} is in a database: give --database, and back it up with PostgreSQL's tools. To start a new world in this folder, delete {}",
        folder.display(),
        marker.display()
    );
    Ok(())
}

/// Starts a game from a world's folder, which is made if need be. Nothing in a folder changes if the game does not start.
pub(super) fn open<G: Game>(
    folder: &Path,
    settings: &Settings<G::Settings>,
    recording: Option<Sink>,
) -> Result<OpenWorld<G>> {
    check_has_own_world(folder)?;
    let path = folder.join(SAVE_FILE);
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    rescue_warning(folder).inspect(|warning| tracing::warn!("{warning}"));
    let (had_save, had_key) = (path.exists(), folder.join(KEY_FILE).exists());
    let (state, (warn, warnings)) = (Arc::<FolderState>::default(), channel());
    let (save, records) = Sqlite::open_or_create(&path)
        .map(|sqlite| FolderStore::new(sqlite, folder, state.clone(), warn))
        .and_then(|store| Save::open_on_demand(store, &G::FORMAT, &Runner::<G>::on_demand_kinds()))
        .with_context(|| format!("cannot open {}", path.display()))?;
    let mut game = Runner::<G>::start(settings.setup(), &records, save.reader(), recording)
        .with_context(|| format!("cannot start the world in {}", path.display()))?;
    match had_save {
        true => tracing::info!("Opened {}", path.display()),
        false => tracing::info!("Made a new world in {}", folder.display()),
    }
    if had_key && !had_save {
        tracing::warn!("world.db is missing. If this is not a fresh start, stop and restore the folder");
    } else if had_save && !had_key {
        tracing::warn!(
            "server.key is missing, so there is a new one. Players who knew the old one need the new address"
        );
    }
    let key = server_key(&folder.join(KEY_FILE))?;
    if let Err(cause) = create_file(&folder.join(settings::FILE), settings::template::<G>().as_bytes()) {
        tracing::warn!("No config.toml was written: {cause}");
    }
    state.support_files.get_or_init(|| SupportFiles { key: key.to_pkcs8(), settings: settings.files_in(folder) });

    let saver = start_saver(save, warnings, settings, &mut game)?;
    Ok(OpenWorld { game, key, saver, state })
}

/// Starts the thread that saves, and has it write any migration.
pub(super) fn start_saver<G: Game>(
    save: Save,
    warnings: Receiver<String>,
    settings: &Settings<G::Settings>,
    game: &mut Runner<G>,
) -> Result<Saver> {
    let was_migrated = save.was_migrated();
    let mut saver = Saver::start(save, warnings, settings.host.autosave)?;
    // A migration rewrites the whole world, and logins would have to wait for that.
    // And a fleet passes players only between worlds whose saves have the same version.
    if was_migrated || game.handle().world().is_some() {
        saver.begin(game.snapshot(), Default::default());
        let outcome = saver.wait().map_or(SaveOutcome::NoFolder, |(outcome, _)| outcome);
        if was_migrated && matches!(outcome, SaveOutcome::Saved { .. }) {
            tracing::info!("The world is migrated to this version of the game");
        }
        game.report_save(&outcome);
    }
    Ok(saver)
}

/// Reads and checks the whole save of a world that is not running, and gives its records, migrated. The folder may be read-only.
pub fn read_world(folder: &Path, format: &Format) -> Result<Records> {
    check_has_own_world(folder)?;
    let path = folder.join(SAVE_FILE);
    rescue_warning(folder).inspect(|warning| tracing::warn!("{warning}"));
    let mut records = check(folder)?;
    format.migrate(&mut records).with_context(|| format!("cannot use {}", path.display()))?;
    Ok(records)
}

/// Reads a whole save, and checks the key beside it if this user may read that.
pub(super) fn check(folder: &Path) -> Result<Records> {
    let path = folder.join(SAVE_FILE);
    let records = Sqlite::open_to_read(&path).and_then(|mut save| save.load_except(&[]));
    let records = records.with_context(|| format!("cannot use {}", path.display()))?;
    if std::fs::File::open(folder.join(KEY_FILE)).is_ok() {
        server_key(&folder.join(KEY_FILE))?;
    }
    Ok(records)
}

/// A warning if the folder holds a rescued world. Show it before opening the save, as the file that replaced that world
/// may be damaged.
fn rescue_warning(folder: &Path) -> Option<String> {
    let numbers = folder
        .read_dir()
        .ok()?
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.strip_prefix("rescued-")?.parse::<u32>().ok());
    let saved_at = |path: &PathBuf| path.join(SAVE_FILE).metadata().and_then(|file| file.modified()).ok();
    let newest = numbers.map(|number| folder.join(format!("rescued-{number}"))).max_by_key(saved_at)?;
    Some(format!(
        "A world was rescued into {}, when another file took its place. To go on with that one, serve its folder. \
         Otherwise move it away",
        newest.display()
    ))
}
