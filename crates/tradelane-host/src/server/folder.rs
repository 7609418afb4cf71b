//! A world's folder, and the `check` command.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::channel;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};
use tradelane_quic::ServerKey;
use tradelane_store::{Records, Save, Sqlite, read_or_make_key};

use super::config::Config;
use super::folder_store::{FolderStore, SupportFiles};
use super::saver::Saver;
use super::world::{Audit, FORMAT};
use crate::cli::CheckArgs;
use crate::console::Console;

pub const SAVE_FILE: &str = "world.db";
pub const KEY_FILE: &str = "server.key";

/// Opens a world's folder, creating it if need be, and reports on the console what the folder holds.
pub fn open(folder: &Path, config: &Config, console: &Console) -> Result<(ServerKey, Saver, Records)> {
    let path = folder.join(SAVE_FILE);
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    rescue_warning(folder).into_iter().for_each(|warning| console.line(warning));
    let (had_save, had_key) = (path.exists(), folder.join(KEY_FILE).exists());
    let (support_files, (warn, warnings)) = (Arc::new(OnceLock::new()), channel());
    let (save, records) = Sqlite::open_or_create(&path)
        .and_then(|sqlite| Save::open(FolderStore::new(sqlite, folder, support_files.clone(), warn), &FORMAT))
        .with_context(|| format!("cannot open {}", path.display()))?;
    let audit = Audit::of_save(&records).with_context(|| format!("cannot use {}", path.display()))?;
    let Audit { players, changed_chunks, .. } = audit;
    console.line(match had_save {
        true => format!("Opened {}. Players: {players}. Changed chunks: {changed_chunks}", path.display()),
        false => format!("Made a new world in {}", folder.display()),
    });
    for (is_so, warning) in [
        (had_key && !had_save, "world.db is missing. If this is not a fresh start, stop and restore the folder"),
        (
            had_save && !had_key,
            "server.key is missing, so there is a new one. Players who knew the old one need the new address",
        ),
        (!audit.ok, "the save's items do not add up, so some were made or lost outside the game's rules"),
    ] {
        if is_so {
            console.line(format_args!("Warning: {warning}"));
        }
    }
    let key = server_key(folder)?;
    if let Err(cause) = Config::write_template(folder) {
        console.line(format_args!("No config.toml was written: {cause}"));
    }
    support_files.get_or_init(|| SupportFiles { key: key.to_pkcs8(), settings: config.files_in(folder) });
    Ok((key, Saver::start(save, warnings, config.autosave)?, records))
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
        "Warning: a world was rescued into {}, when another file took its place. To go on with that one, serve its folder. \
         Otherwise move it away",
        newest.display()
    ))
}

fn server_key(folder: &Path) -> Result<ServerKey> {
    let path = folder.join(KEY_FILE);
    let secret = read_or_make_key(&path, "server", &ServerKey::generate()?.to_pkcs8())?;
    ServerKey::from_pkcs8(&secret).with_context(|| format!("cannot use {}", path.display()))
}

impl fmt::Display for Audit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { ok, players, items_held, items_created, items_destroyed, chests, ships, changed_chunks, .. } = self;
        writeln!(f, "The save is {}", if *ok { "whole" } else { "not usable as it is" })?;
        writeln!(f, "Players: {players}. Chests: {chests}. Ships: {ships}. Changed chunks: {changed_chunks}")?;
        write!(f, "Items: {items_held} held, {items_created} created, {items_destroyed} destroyed")
    }
}

pub fn check(args: &CheckArgs) -> Result<()> {
    let path = args.folder.join(SAVE_FILE);
    rescue_warning(&args.folder).into_iter().for_each(|warning| eprintln!("{warning}"));
    let opened = Sqlite::open(&path).and_then(|store| Save::open(store, &FORMAT));
    let audit = opened.map_err(Into::into).and_then(|(_, records)| Audit::of_save(&records));
    match &audit {
        Ok(audit) => Console::new().finish(audit, args.json),
        Err(_) if args.json => Console::new().line(serde_json::json!(Audit::default())),
        Err(_) => {}
    }
    ensure!(audit.with_context(|| format!("cannot use {}", path.display()))?.ok, "the items do not add up");
    Ok(())
}
