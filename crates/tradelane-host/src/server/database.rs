//! A world in PostgreSQL: opening it for a server, and the commands that import, list and read worlds.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::channel;

use anyhow::{Context, Result, ensure};
use clap::Args;
use tradelane::Printable;
use tradelane_fleet::{Database, Lease, OpenWorld as Leased, Standing};
use tradelane_quic::ServerKey;
use tradelane_store::{Format, Records, Save};

use super::folder::{KEY_FILE, OpenWorld, SAVE_FILE, read_world, start_saver};
use super::game::Game;
use super::runner::Runner;
use super::settings::{DatabaseUrl, Settings};
use crate::client::server_key;
use crate::output::Output;
use crate::recording::Sink;

/// Starts a game from a world in a database. A `folder` is only for the settings and the console's socket.
pub(super) fn open<G: Game>(
    (url, name): (&str, &str),
    folder: Option<&Path>,
    settings: &Settings<G::Settings>,
    recording: Option<Sink>,
) -> Result<(OpenWorld<G>, Lease)> {
    if let Some(folder) = folder {
        let shown = folder.display();
        ensure!(
            !folder.join(SAVE_FILE).exists(),
            "{shown} has a world of its own: `import` that, and give --world another folder or none"
        );
        std::fs::create_dir_all(folder).with_context(|| format!("cannot make {shown}"))?;
    }
    let (new_key, in_database) = (ServerKey::generate()?.to_pkcs8(), |verb| {
        format!("cannot {verb} the world {} in the database", Printable(name))
    });
    let leased = Database::connect(url).and_then(|database| database.open_world(name, &new_key));
    let Leased { store, lease, server_key, .. } = leased.with_context(|| in_database("open"))?;
    let (save, records) = Save::open_on_demand(store, &G::FORMAT, &Runner::<G>::on_demand_kinds())
        .with_context(|| in_database("open"))?;
    let mut game = Runner::<G>::start(settings.setup(), &records, save.reader(), recording)
        .with_context(|| in_database("start"))?;
    let verb = if server_key == new_key { "Made" } else { "Opened" };
    tracing::info!("{verb} the world {name} in the database");

    let standing = lease.watch();
    game.server().on_login(move |login| {
        // A login that is left unanswered is refused as one to try again.
        if standing() != Standing::Held {
            drop(login.defer());
        }
        Ok(())
    });
    let (key, saver) = (ServerKey::from_pkcs8(&server_key)?, start_saver(save, channel().1, settings, &mut game)?);
    Ok((OpenWorld { game, key, saver, state: Default::default() }, lease))
}

/// Reads and checks every world in a database, all as of one moment, and gives their records, migrated. Their servers may be running.
pub(super) fn read_worlds(url: &str, format: &Format) -> Result<BTreeMap<String, Records>> {
    let mut worlds =
        Database::connect(url).and_then(|mut database| database.read_all()).context("cannot read the worlds")?;
    ensure!(!worlds.is_empty(), "the database has no world");
    for (name, records) in &mut worlds {
        format.migrate(records).with_context(|| format!("cannot use the world {}", Printable(name)))?;
    }
    Ok(worlds)
}

/// The arguments of `import`.
#[derive(Args)]
pub struct ImportArgs {
    /// The folder of a world that is not running. It is left as it is
    #[arg(value_name = "DIR")]
    world: PathBuf,
    /// The database, such as postgres://USER:PASSWORD@HOST/DATABASE
    #[arg(long, value_name = "URL")]
    database: DatabaseUrl,
    /// A new name for the world in that database
    #[arg(long, value_name = "NAME")]
    system: String,
}

impl ImportArgs {
    /// Copies the world and its server's key into the database, whole or not at all.
    pub fn run(&self, format: &Format) -> Result<()> {
        let (records, key_file) = (read_world(&self.world, format)?, self.world.join(KEY_FILE));
        ensure!(
            key_file.exists(),
            "{} is missing, and players know the world by it: serve the folder once to make another",
            key_file.display()
        );
        let key = server_key(&key_file)?.to_pkcs8();
        let imported =
            Database::connect(&self.database.0).and_then(|mut database| database.import(&self.system, &key, &records));
        imported.context("cannot import the world")?;
        Output::default().line(format_args!(
            "Imported {} records. Serve them with --system {}",
            records.0.len(),
            self.system
        ));
        Ok(())
    }
}

/// The arguments of `worlds`.
#[derive(Args)]
pub struct WorldsArgs {
    /// The database, such as postgres://USER:PASSWORD@HOST/DATABASE
    #[arg(long, value_name = "URL")]
    database: DatabaseUrl,
}

impl WorldsArgs {
    /// Prints a line for each world, with the address of its server.
    pub fn run(&self) -> Result<()> {
        let worlds = Database::connect(&self.database.0)
            .and_then(|mut database| database.worlds())
            .context("cannot list the worlds")?;
        let output = Output::default();
        for world in &worlds {
            let server = world
                .address
                .as_ref()
                .map_or("no server".into(), |address| format!("{} playing at {address}", world.players));
            output.line(Printable(&format!("{}: {server}", world.name)));
        }
        ensure!(!worlds.is_empty(), "the database has no world");
        Ok(())
    }
}
