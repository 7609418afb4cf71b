//! The tables, and bringing them up to date. `docs/fleet.md` describes them.

use tokio_postgres::types::Type;
use tradelane_store::StoreError;

use super::connection::Connection;

/// Each takes the schema to its next version. Only ever add to the end.
///
/// A lease is in another row than its world, so that a long commit, which locks the world's row, does not hold up a renewal.
const MIGRATIONS: &[&str] = &["
    CREATE TABLE tradelane.world (name text PRIMARY KEY, epoch bigint NOT NULL, serial bigint NOT NULL, server_key bytea NOT NULL);
    CREATE TABLE tradelane.lease (
        world text PRIMARY KEY REFERENCES tradelane.world ON DELETE CASCADE,
        epoch bigint NOT NULL,
        expires timestamptz NOT NULL,
        address text,
        url text,
        players integer NOT NULL,
        max_players integer NOT NULL
    );
    CREATE TABLE tradelane.record (
        world text REFERENCES tradelane.world ON DELETE CASCADE,
        kind bytea,
        name bytea,
        value bytea NOT NULL,
        checksum bigint NOT NULL,
        PRIMARY KEY (world, kind, name)
    );
    CREATE TABLE tradelane.player (
        identity bytea PRIMARY KEY,
        name text NOT NULL,
        world text NOT NULL REFERENCES tradelane.world ON DELETE CASCADE,
        epoch bigint NOT NULL,
        offered_to text
    );
    CREATE UNIQUE INDEX ON tradelane.player (lower(name COLLATE \"C\"));
    CREATE TABLE tradelane.roster (key bytea PRIMARY KEY, value bytea, serial bigint NOT NULL);
    CREATE INDEX ON tradelane.roster (serial);"];

/// The advisory lock that lets one of several servers migrate. It is `TRDL`.
const MIGRATION_LOCK: i64 = 0x5452_444c;

/// The schema's version, which is 0 in a database that has none. It is an error if that is newer than this program.
pub(crate) fn version(connection: &mut Connection) -> Result<usize, StoreError> {
    let tables = connection
        .query("SELECT FROM pg_catalog.pg_tables WHERE schemaname = 'tradelane' AND tablename = 'version'", &[])?;
    let rows =
        if tables.is_empty() { Vec::new() } else { connection.query("SELECT number FROM tradelane.version", &[])? };
    match (rows.first().map_or(0, |row| row.get::<_, i32>(0) as u32), MIGRATIONS.len() as u32) {
        (found, known) if found > known => Err(StoreError::Newer { found, known }),
        (found, _) => Ok(found as usize),
    }
}

pub(crate) fn migrate(connection: &mut Connection) -> Result<(), StoreError> {
    if version(connection)? == MIGRATIONS.len() {
        return Ok(());
    }
    connection.transaction(|connection| {
        connection.execute(&format!("SELECT pg_advisory_xact_lock({MIGRATION_LOCK})"))?;
        let found = version(connection)?;
        if found == 0 {
            // A user who may not create a schema may have been given one.
            if connection.query("SELECT FROM pg_catalog.pg_namespace WHERE nspname = 'tradelane'", &[])?.is_empty() {
                connection.execute("CREATE SCHEMA tradelane")?;
            }
            connection.execute(
                "CREATE TABLE tradelane.version (number integer NOT NULL); INSERT INTO tradelane.version VALUES (0)",
            )?;
        }
        MIGRATIONS[found..].iter().try_for_each(|statements| connection.execute(statements))?;
        connection
            .query("UPDATE tradelane.version SET number = $1", &[(&(MIGRATIONS.len() as i32), Type::INT4)])
            .map(drop)
    })
}
