//! A database of worlds: opening one for a server, importing one, listing them, and reading them all.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use tokio_postgres::types::Type;
use tradelane_store::{Records, StoreError};

use super::connection::Connection;
use super::lease::{LEASE, Lease};
use super::players::{self, Claims};
use super::store::{Postgres, read_records, write_records};
use super::url::Target;
use super::{roster, schema};

/// How long a statement may take where no game waits for it.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);
const RETRY_EVERY: Duration = Duration::from_millis(250);
const MAX_NAME_BYTES: usize = 40;

/// A PostgreSQL database that holds worlds. Its methods block.
pub struct Database {
    target: Target,
    connection: Connection,
}

/// A world that this server now has to itself.
#[non_exhaustive]
pub struct OpenWorld {
    /// Its records.
    pub store: Postgres,
    /// Keep this for as long as the store. Dropping it lets the next server open the world at once.
    pub lease: Lease,
    /// Takes the players who log in.
    pub claims: Claims,
    /// The private key that each server of this world has, so that players know the world wherever it runs.
    pub server_key: Vec<u8>,
}

/// A world that was kept elsewhere.
#[derive(Default)]
pub struct Import {
    /// Its server's private key.
    pub server_key: Vec<u8>,
    /// Its whole save.
    pub records: Records,
    /// The identity and the name of each of its players.
    pub players: Vec<(String, String)>,
    /// The entries that it adds to the fleet's roster, each a key and its text.
    pub roster: Vec<(String, Option<String>)>,
}

/// A world, in the directory.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ListedWorld {
    /// What it is opened by.
    pub name: String,
    /// Where players join it, with its key, if it has a server that takes them.
    pub address: Option<String>,
    /// How many are playing there.
    pub players: u32,
}

/// A name is also part of names in Kubernetes, and so has the same few characters.
fn check_name(name: &str) -> Result<(), StoreError> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
    let rule =
        || StoreError::Io(format!("a world's name is 1 to {MAX_NAME_BYTES} of the letters a to z, digits and -"));
    (is_plain && (1..=MAX_NAME_BYTES).contains(&name.len())).then_some(()).ok_or_else(rule)
}

/// Adds a world that has no server. Returns false if there is one of that name.
fn add_world(connection: &mut Connection, name: &str, server_key: &[u8]) -> Result<bool, StoreError> {
    let statement = "
        WITH added AS (INSERT INTO tradelane.world VALUES ($1, 0, 0, $2) ON CONFLICT DO NOTHING RETURNING name)
        INSERT INTO tradelane.lease SELECT name, 0, '-infinity', NULL, NULL, 0, 0 FROM added RETURNING world";
    Ok(!connection.query(statement, &[(&name, Type::TEXT), (&server_key, Type::BYTEA)])?.is_empty())
}

impl Database {
    /// Connects to a URL such as `postgres://game:secret@db.example/game`. Nothing is written until a world is opened or imported.
    ///
    /// Unless the host is this machine, or the URL has `sslmode=disable`, it uses TLS and checks the certificate. `sslrootcert=FILE`
    /// names the authority, in place of the system's. A URL with no password takes that of `PGPASSWORD`.
    pub fn connect(url: &str) -> Result<Self, StoreError> {
        let target = Target::parse(url).map_err(StoreError::Io)?;
        let mut connection = Connection::new(&target, PATIENCE);
        schema::version(&mut connection)?;
        Ok(Self { target, connection })
    }

    /// Takes the lease on a world, which is made with `new_server_key` if there is none. `carried` are the kinds of record
    /// that are named by a player's identity, and go with it.
    ///
    /// If another server has the lease, this waits for as long as it would take to run out, as it does after a crash. It then fails
    /// with [`StoreError::InUse`].
    pub fn open_world(
        mut self,
        name: &str,
        new_server_key: &[u8],
        carried: &'static [&'static str],
    ) -> Result<OpenWorld, StoreError> {
        check_name(name)?;
        schema::migrate(&mut self.connection)?;
        add_world(&mut self.connection, name, new_server_key)?;
        let (give_up_at, mut has_waited) = (Instant::now() + LEASE + RETRY_EVERY * 4, false);
        loop {
            let asked_at = Instant::now();
            if let Some((epoch, serial, server_key)) = self.take_lease(name)? {
                let lease = Lease::start(&self.target, name, epoch, asked_at)?;
                let store = Postgres::open(self.connection, lease.fence(), serial, carried)?;
                let claims = Claims::new(&self.target, lease.fence(), carried);
                return Ok(OpenWorld { store, lease, claims, server_key });
            }
            if asked_at > give_up_at {
                return Err(StoreError::InUse);
            }
            if !std::mem::replace(&mut has_waited, true) {
                tracing::info!("Waiting up to {} s for another server's lease on {name} to run out", LEASE.as_secs());
            }
            std::thread::sleep(RETRY_EVERY);
        }
    }

    /// The new epoch, the serial of the last commit and the key, unless the lease is held. Raising the epoch waits for any commit
    /// that is under way, so the new server reads all that the last one will ever have written.
    fn take_lease(&mut self, name: &str) -> Result<Option<(i64, i64, Vec<u8>)>, StoreError> {
        let statement = "
            WITH taken AS (
                UPDATE tradelane.lease SET epoch = epoch + 1, expires = now() + make_interval(secs => $2), address = NULL, players = 0
                WHERE world = $1 AND expires <= now() RETURNING epoch
            )
            UPDATE tradelane.world SET epoch = taken.epoch FROM taken WHERE name = $1 RETURNING taken.epoch, serial, server_key";
        let parameters = [(&name as _, Type::TEXT), (&LEASE.as_secs_f64() as _, Type::FLOAT8)];
        let rows = self.connection.transaction(|connection| connection.query(statement, &parameters))?;
        Ok(rows.first().map(|row| (row.get(0), row.get(1), row.get(2))))
    }

    /// Adds a world with all its records and players, or else nothing. It never replaces a world or a player.
    pub fn import(&mut self, name: &str, world: &Import) -> Result<(), StoreError> {
        check_name(name)?;
        schema::migrate(&mut self.connection)?;
        self.connection.transaction(|connection| {
            if !add_world(connection, name, &world.server_key)? {
                return Err(StoreError::Io(format!(
                    "the database has a world named {name} already: choose another name"
                )));
            }
            players::import(connection, name, &world.players)?;
            write_records(
                connection,
                name,
                &world.records.0.iter().map(|(key, bytes)| (key, Some(&bytes[..]))).collect(),
            )?;
            let entries = world.roster.iter().map(|(key, text)| (key.as_str(), text.as_deref().map(str::as_bytes)));
            roster::write(connection, &Vec::from_iter(entries))
        })
    }

    fn list(connection: &mut Connection) -> Result<Vec<ListedWorld>, StoreError> {
        let statement = "SELECT world, expires > now(), address, players FROM tradelane.lease ORDER BY world";
        let rows = if schema::version(connection)? == 0 { Vec::new() } else { connection.query(statement, &[])? };
        let listed = rows.iter().map(|row| match row.get(1) {
            true => ListedWorld { name: row.get(0), address: row.get(2), players: row.get::<_, i32>(3) as u32 },
            false => ListedWorld { name: row.get(0), address: None, players: 0 },
        });
        Ok(listed.collect())
    }

    /// The directory: every world by name, with its server if that is alive.
    pub fn worlds(&mut self) -> Result<Vec<ListedWorld>, StoreError> {
        Self::list(&mut self.connection)
    }

    /// The records of every world, all as of one moment, whether or not their servers are running. Fails unless each record of the
    /// `carried` kinds is in the one world that holds its player.
    pub fn read_all(&mut self, carried: &[&str]) -> Result<BTreeMap<String, Records>, StoreError> {
        self.connection.snapshot(|connection| {
            let names = Vec::from_iter(Self::list(connection)?.into_iter().map(|world| world.name));
            if !names.is_empty() {
                players::check_places(connection, carried)?;
            }
            names.into_iter().map(|name| read_records(connection, &name, &[]).map(|records| (name, records))).collect()
        })
    }
}
