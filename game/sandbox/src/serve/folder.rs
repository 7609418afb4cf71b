//! A world's folder, and the `check` command.

use std::fmt;
use std::path::Path;
use std::sync::mpsc::channel;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};
use tradelane_quic::ServerKey;
use tradelane_store::{Records, Save, Sqlite, read_or_make_key};

use super::config::Config;
use super::keeper::{Companions, Keeper};
use super::saver::Saver;
use super::world::{Audit, FORMAT};
use crate::cli::CheckArgs;
use crate::console::Console;

pub const SAVE_FILE: &str = "world.db";
pub const KEY_FILE: &str = "server.key";

/// Makes it if it is not there, and says what it finds.
pub fn open(folder: &Path, config: &Config, console: &Console) -> Result<(ServerKey, Saver, Records)> {
    let path = folder.join(SAVE_FILE);
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let (had_save, had_key) = (path.exists(), folder.join(KEY_FILE).exists());
    let (companions, (warn, warnings)) = (Arc::new(OnceLock::new()), channel());
    let (save, records) = Sqlite::open_or_create(&path)
        .and_then(|sqlite| Save::open(Keeper::new(sqlite, folder, companions.clone(), warn), &FORMAT))
        .with_context(|| format!("cannot open {}", path.display()))?;
    let audit = Audit::of_save(&records).with_context(|| format!("cannot use {}", path.display()))?;
    let Audit { players, changed_chunks, .. } = audit;
    console.line(match had_save {
        true => format!("Opened {}. Players: {players}. Changed chunks: {changed_chunks}", path.display()),
        false => format!("Made a new world in {}", folder.display()),
    });
    for (is_so, warning) in [
        (
            folder.join("rescued-1").exists(),
            "a world was rescued into a rescued-N folder here, when another file took its place. \
             To go on with that one, serve its folder. Otherwise move it away",
        ),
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
    if let Err(cause) = Config::offer_template(folder) {
        console.line(format_args!("No config.toml was written: {cause}"));
    }
    companions.get_or_init(|| Companions { key: key.to_pkcs8(), settings: config.files_in(folder) });
    Ok((key, Saver::start(save, warnings, config.autosave)?, records))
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
