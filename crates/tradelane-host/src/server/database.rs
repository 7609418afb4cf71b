//! A world in PostgreSQL: opening it for a server, and the commands that import, list and read worlds.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::channel;

use anyhow::{Context, Result, ensure};
use clap::Args;
use tradelane::Printable;
use tradelane_fleet::{Database, Import, OpenWorld as Leased, Postgres};
use tradelane_kit::{Identity, Member, Roster, SharedRoster};
use tradelane_quic::ServerKey;
use tradelane_store::{Change, Key, Reader, Records, Save, Store, StoreError};

use super::fleet_link::FleetLink;
use super::folder::{DATABASE_MARKER_FILE, KEY_FILE, OpenWorld, SAVE_FILE, read_world, start_saver};
use super::game::Game;
use super::runner::{Runner, Setup};
use super::settings::{DatabaseUrl, Settings};
use crate::client::server_key;
use crate::output::Output;
use crate::recording::Sink;

/// A world's store, in which the roster finds the names of the whole fleet.
struct WithFleetNames(Postgres);

impl Store for WithFleetNames {
    fn load(&mut self) -> Result<Records, StoreError> {
        self.0.load()
    }

    fn load_except(&mut self, kinds: &[&str]) -> Result<Records, StoreError> {
        self.0.load_except(kinds)
    }

    fn read(&mut self, key: &Key) -> Result<Option<Vec<u8>>, StoreError> {
        let ([by_identity, by_name], mut found) = (Roster::ON_DEMAND, Records::default());
        let text = match key.kind.as_str() {
            kind if kind == by_identity => self.0.name_of(&key.name)?,
            kind if kind == by_name => self.0.owner_of(&key.name)?,
            _ => return self.0.read(key),
        };
        text.iter().try_for_each(|text| found.set(&key.kind, &key.name, text))?;
        found.read(key)
    }

    fn commit(&mut self, changes: &mut dyn Iterator<Item = Change>) -> Result<(), StoreError> {
        self.0.commit(changes)
    }
}

/// Starts a game from a world in a database. A `folder` is only for the settings and the console's socket.
pub(super) fn open<G: Game>(
    (url, name): (&str, &str),
    folder: Option<&Path>,
    settings: &Settings<G::Settings>,
    recording: Option<Sink>,
) -> Result<(OpenWorld<G>, FleetLink)> {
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
    let leased = Database::connect(url).and_then(|database| database.open_world(name, &new_key, G::CARRIED));
    let Leased { store, lease, claims, server_key, .. } = leased.with_context(|| in_database("open"))?;
    let (save, records) = Save::open_on_demand(WithFleetNames(store), &G::FORMAT, &Runner::<G>::on_demand_kinds())
        .with_context(|| in_database("open"))?;
    let setup = Setup { world: Some(name.into()), ..settings.setup() };
    let mut game =
        Runner::<G>::start(setup, &records, save.reader(), recording).with_context(|| in_database("start"))?;
    // A folder that cannot be written to gets no world of its own either.
    folder.map(|folder| std::fs::write(folder.join(DATABASE_MARKER_FILE), format!("{name}\n")).ok());
    let verb = if server_key == new_key { "Made" } else { "Opened" };
    tracing::info!("{verb} the world {name} in the database");

    let (key, saver) = (ServerKey::from_pkcs8(&server_key)?, start_saver(save, channel().1, settings, &mut game)?);
    Ok((
        OpenWorld { game, key, saver, state: Default::default() },
        FleetLink::start(lease, claims, settings.host.max_players)?,
    ))
}

/// Reads and checks every world in a database, all as of one moment, and gives their records, migrated. Their servers may be running.
pub(super) fn read_worlds<G: Game>(url: &str) -> Result<BTreeMap<String, Records>> {
    let mut worlds = Database::connect(url)
        .and_then(|mut database| database.read_all(G::CARRIED))
        .context("cannot read the worlds")?;
    ensure!(!worlds.is_empty(), "the database has no world");
    for (name, records) in &mut worlds {
        G::FORMAT.migrate(records).with_context(|| format!("cannot use the world {}", Printable(name)))?;
    }
    Ok(worlds)
}

/// The arguments of `import`.
#[derive(Args)]
pub struct ImportArgs {
    /// The folder of a world that is not running. It is left as it is
    #[arg(value_name = "DIR")]
    world: PathBuf,
    /// The database, such as postgres://USER:PASSWORD@HOST/DATABASE [default: the variable that `serve` reads]
    #[arg(long, value_name = "URL")]
    database: Option<DatabaseUrl>,
    /// A new name for the world in that database
    #[arg(long, value_name = "NAME")]
    system: String,
}

impl ImportArgs {
    /// Copies the world, its players and its server's key into the database, whole or not at all.
    pub fn run<G: Game>(&self) -> Result<()> {
        let DatabaseUrl(url) = DatabaseUrl::of_flag_or_variable(&self.database, G::FORMAT.game)?;
        let (records, key_file) = (read_world(&self.world, &G::FORMAT)?, self.world.join(KEY_FILE));
        ensure!(
            key_file.exists(),
            "{} is missing, and players know the world by it: serve the folder once to make another",
            key_file.display()
        );
        let roster = Roster::restore(&records, Reader::of(Records::default()))?;
        let world = Import {
            server_key: server_key(&key_file)?.to_pkcs8(),
            players: roster
                .all_names(&records)?
                .into_iter()
                .map(|(Identity(identity), name)| (identity, name))
                .collect(),
            roster: SharedRoster::new(&roster).entries().collect(),
            records,
        };
        let mut database = Database::connect(&url).context("cannot import the world")?;
        ensure!(
            !roster.has_allow_list || database.worlds()?.is_empty(),
            "the world's allow list is on, and would close the whole fleet: serve the folder once to type `allow off`"
        );
        database.import(&self.system, &world).context("cannot import the world")?;
        let count = |has: fn(&Member) -> bool| roster.members().filter(|member| has(member)).count();
        let (privileged, banned) =
            (count(|member| !member.permissions.is_empty()), count(|member| member.ban.is_some()));
        if privileged + banned > 0 {
            Output::default().line(format_args!(
                "In the whole fleet, {privileged} of its players now have permissions, and {banned} are banned"
            ));
        }
        let (records, players) = (world.records.0.len(), world.players.len());
        Output::default().line(format_args!(
            "Imported {records} records and {players} players. Serve them with --system {}",
            self.system
        ));
        Ok(())
    }
}

/// The arguments of `worlds`.
#[derive(Args)]
pub struct WorldsArgs {
    /// The database, such as postgres://USER:PASSWORD@HOST/DATABASE [default: the variable that `serve` reads]
    #[arg(long, value_name = "URL")]
    database: Option<DatabaseUrl>,
}

impl WorldsArgs {
    /// Prints a line for each world, with the address of its server.
    pub fn run<G: Game>(&self) -> Result<()> {
        let DatabaseUrl(url) = DatabaseUrl::of_flag_or_variable(&self.database, G::FORMAT.game)?;
        let worlds =
            Database::connect(&url).and_then(|mut database| database.worlds()).context("cannot list the worlds")?;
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
