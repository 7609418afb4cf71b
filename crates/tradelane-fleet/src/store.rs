//! One world's records in PostgreSQL.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use tokio_postgres::Row;
use tokio_postgres::types::Type;
use tradelane_store::{Change, Key, Records, Store, StoreError};
use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128_with_seed};

use crate::connection::Connection;
use crate::database::PATIENCE;
use crate::lease::{Fence, Standing};

/// A tick may be waiting for one record.
const READ_PATIENCE: Duration = Duration::from_secs(2);
/// Each statement reads or writes about this much, so that none takes long however large the world is.
const BATCH_RECORDS: usize = 2000;
const BATCH_BYTES: usize = 4 << 20;

fn key_hash(Key { kind, name }: &Key) -> u128 {
    xxh3_128_with_seed(name.as_bytes(), xxh3_64_with_seed(kind.as_bytes(), 0))
}

fn checksum(key: &Key, value: &[u8]) -> i64 {
    xxh3_64_with_seed(value, key_hash(key) as u64) as i64
}

/// A row that starts with a kind and a name. They are bytes, as PostgreSQL's text cannot hold a zero.
fn key_in(row: &Row) -> Key {
    Key::new(&String::from_utf8_lossy(row.get(0)), String::from_utf8_lossy(row.get(1)))
}

/// A row of a kind, a name, a value and a checksum.
fn record_in(row: &Row) -> Result<(Key, Vec<u8>), StoreError> {
    let (key, value) = (key_in(row), row.get::<_, Vec<u8>>(2));
    if checksum(&key, &value) == row.get::<_, i64>(3) {
        Ok((key, value))
    } else {
        Err(StoreError::Damaged(format!("the record {key} has been changed")))
    }
}

/// Gives `take` each of a world's rows but those of some kinds. It must run in a snapshot.
fn scan(
    connection: &mut Connection,
    (world, left_out): (&str, &[&str]),
    columns: &str,
    mut take: impl FnMut(&Row) -> Result<(), StoreError>,
) -> Result<(), StoreError> {
    let declare = format!(
        "DECLARE rows NO SCROLL CURSOR FOR SELECT {columns} FROM tradelane.record WHERE world = $1 AND kind <> ALL ($2)"
    );
    let left_out = Vec::from_iter(left_out.iter().map(|kind| kind.as_bytes()));
    connection.query(&declare, &[(&world, Type::TEXT), (&left_out, Type::BYTEA_ARRAY)])?;
    loop {
        let rows = connection.query(&format!("FETCH {BATCH_RECORDS} FROM rows"), &[])?;
        rows.iter().try_for_each(&mut take)?;
        if rows.len() < BATCH_RECORDS {
            return connection.execute("CLOSE rows");
        }
    }
}

/// It must run in a snapshot.
pub(crate) fn read_records(connection: &mut Connection, world: &str, left_out: &[&str]) -> Result<Records, StoreError> {
    let mut records = Records::default();
    scan(connection, (world, left_out), "kind, name, value, checksum", |row| {
        record_in(row).map(|record| records.0.extend([record]))
    })?;
    Ok(records)
}

/// It must run in a transaction.
pub(crate) fn write_records(
    connection: &mut Connection,
    world: &str,
    changes: &BTreeMap<&Key, Option<&[u8]>>,
) -> Result<(), StoreError> {
    let statement = "
        WITH change (kind, name, value, checksum) AS (SELECT * FROM unnest($2, $3, $4, $5)),
        deleted AS (
            DELETE FROM tradelane.record AS old USING change
            WHERE old.world = $1 AND old.kind = change.kind AND old.name = change.name AND change.value IS NULL
        )
        INSERT INTO tradelane.record SELECT $1, * FROM change WHERE value IS NOT NULL
        ON CONFLICT (world, kind, name) DO UPDATE SET value = excluded.value, checksum = excluded.checksum";
    let mut changes = changes.iter().peekable();
    while changes.peek().is_some() {
        let (mut bytes, (mut kinds, mut names, mut values, mut checksums)) =
            (0, <(Vec<_>, Vec<_>, Vec<_>, Vec<_>)>::default());
        while let Some((key, &value)) = changes.next_if(|_| kinds.len() < BATCH_RECORDS && bytes < BATCH_BYTES) {
            bytes += value.map_or(0, <[u8]>::len);
            kinds.push(key.kind.as_bytes());
            names.push(key.name.as_bytes());
            values.push(value);
            checksums.push(checksum(key, value.unwrap_or_default()));
        }
        let [kinds, names, values] = [&kinds as _, &names as _, &values as _].map(|column| (column, Type::BYTEA_ARRAY));
        connection.query(statement, &[(&world, Type::TEXT), kinds, names, values, (&checksums, Type::INT8_ARRAY)])?;
    }
    Ok(())
}

/// One world's store, for the server that has its [`Lease`](crate::Lease).
///
/// It keeps a hash of each key in memory. So asking for a record that was never saved, as a game does for most of its land, costs no
/// round trip and works while the database is away.
#[doc(alias = "PostgreSQL")]
pub struct Postgres {
    connection: Connection,
    fence: Fence,
    /// Each commit that is tried has a higher serial, which it writes in the world's row. These are that of the last commit known to
    /// have worked, and that of the last tried.
    serials: [i64; 2],
    keys: HashSet<u128>,
    /// The keys of commits that may or may not have happened.
    uncertain_keys: HashSet<u128>,
}

impl Postgres {
    pub(crate) fn open(mut connection: Connection, fence: Fence, serial: i64) -> Result<Self, StoreError> {
        let mut keys = HashSet::new();
        let note = |row: &Row| Ok(_ = keys.insert(key_hash(&key_in(row))));
        connection.snapshot(|connection| scan(connection, (&fence.world, &[]), "kind, name", note))?;
        Ok(Self { connection, fence, serials: [serial; 2], keys, uncertain_keys: HashSet::new() })
    }

    /// Fails at once while the database is known to be away, so that nobody waits for a timeout.
    fn check_standing(&self) -> Result<(), StoreError> {
        match self.fence.standing() {
            Standing::Held => Ok(()),
            Standing::Unsure(cause) | Standing::Lost(cause) => Err(StoreError::Io(cause)),
        }
    }
}

/// Whether the world's row is still as this server left it. Its parameters are the world, the epoch and the two serials.
const IS_OURS: &str = "world.name = $1 AND world.epoch = $2 AND world.serial BETWEEN $3 AND $4";

fn whose<'a>(fence: &'a Fence, serials: &'a [i64; 2]) -> Vec<crate::connection::Parameter<'a>> {
    vec![(&fence.world, Type::TEXT), (&fence.epoch, Type::INT8), (&serials[0], Type::INT8), (&serials[1], Type::INT8)]
}

impl Store for Postgres {
    fn load(&mut self) -> Result<Records, StoreError> {
        self.load_except(&[])
    }

    fn load_except(&mut self, kinds: &[&str]) -> Result<Records, StoreError> {
        let Self { connection, fence, serials, .. } = self;
        connection.snapshot(|connection| {
            let rows =
                connection.query(&format!("SELECT FROM tradelane.world WHERE {IS_OURS}"), &whose(fence, serials))?;
            if rows.is_empty() { Err(fence.lose()) } else { read_records(connection, &fence.world, kinds) }
        })
    }

    fn read(&mut self, key: &Key) -> Result<Option<Vec<u8>>, StoreError> {
        let (may_be_missing, hash) = (self.uncertain_keys.contains(&key_hash(key)), key_hash(key));
        if !may_be_missing && !self.keys.contains(&hash) {
            return Ok(None);
        }
        self.check_standing()?;
        let statement = format!(
            "SELECT record.kind, record.name, value, checksum FROM tradelane.world
             LEFT JOIN tradelane.record ON record.world = world.name AND record.kind = $5 AND record.name = $6 WHERE {IS_OURS}"
        );
        let (mut parameters, [kind, name]) =
            (whose(&self.fence, &self.serials), [&key.kind, &key.name].map(String::as_bytes));
        parameters.extend([(&kind as _, Type::BYTEA), (&name as _, Type::BYTEA)]);
        self.connection.patience = READ_PATIENCE;
        let rows = self.connection.query(&statement, &parameters);
        self.connection.patience = PATIENCE;
        match rows.inspect_err(|cause| self.fence.set_standing(Standing::Unsure(cause.to_string())))?.first() {
            None => Err(self.fence.lose()),
            Some(row) if row.get::<_, Option<i64>>(3).is_some() => record_in(row).map(|(_, value)| Some(value)),
            Some(_) if may_be_missing => Ok(None),
            Some(_) => Err(StoreError::Damaged(format!("the record {key} has been deleted"))),
        }
    }

    /// An attempt that has timed out may still reach the database. Its serial keeps it from landing on top of a later one.
    fn commit(&mut self, changes: &mut dyn Iterator<Item = Change>) -> Result<(), StoreError> {
        self.check_standing()?;
        let (changes, before) = (BTreeMap::from_iter(changes), self.serials);
        self.serials[1] += 1;
        self.uncertain_keys.extend(changes.keys().map(|key| key_hash(key)));
        self.connection.transaction(|connection| {
            let statement = format!("UPDATE tradelane.world SET serial = $4 + 1 WHERE {IS_OURS} RETURNING name");
            let is_ours = !connection.query(&statement, &whose(&self.fence, &before))?.is_empty();
            if is_ours { write_records(connection, &self.fence.world, &changes) } else { Err(self.fence.lose()) }
        })?;
        self.serials[0] = self.serials[1];
        for (hash, value) in changes.into_iter().map(|(key, value)| (key_hash(key), value)) {
            self.uncertain_keys.remove(&hash);
            _ = if value.is_some() { self.keys.insert(hash) } else { self.keys.remove(&hash) };
        }
        Ok(())
    }
}
