//! One world's records in PostgreSQL.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use tokio_postgres::Row;
use tokio_postgres::types::Type;
use tradelane_store::{Change, Key, Records, Store, StoreError};
use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128_with_seed};

use super::connection::{Connection, Parameter};
use super::database::PATIENCE;
use super::lease::{Fence, Standing};
use super::players::{self, LOWER_NAME, as_bytes, identity_in};
use super::roster;
use crate::messages::{OFFER_KIND, Offer, ROSTER_KIND};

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
pub(crate) fn record_in(row: &Row) -> Result<(Key, Vec<u8>), StoreError> {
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
    let left_out = as_bytes(left_out.iter().copied());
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
/// round trip and works while the database is away. That leaves out the records that players carry, which other worlds move.
#[doc(alias = "PostgreSQL")]
pub struct Postgres {
    connection: Connection,
    fence: Fence,
    carried: &'static [&'static str],
    /// Each commit that is tried has a higher serial, which it writes in the world's row. These are that of the last commit known to
    /// have worked, and that of the last tried.
    serials: [i64; 2],
    keys: HashSet<u128>,
    /// The keys of commits that may or may not have happened.
    uncertain_keys: HashSet<u128>,
}

impl Postgres {
    pub(crate) fn open(
        mut connection: Connection,
        fence: Fence,
        serial: i64,
        carried: &'static [&'static str],
    ) -> Result<Self, StoreError> {
        let mut keys = HashSet::new();
        let note = |row: &Row| Ok(_ = keys.insert(key_hash(&key_in(row))));
        connection.snapshot(|connection| scan(connection, (&fence.world, carried), "kind, name", note))?;
        Ok(Self { connection, fence, carried, serials: [serial; 2], keys, uncertain_keys: HashSet::new() })
    }

    fn is_carried(&self, key: &Key) -> bool {
        self.carried.contains(&key.kind.as_str())
    }

    /// The name of any player of the fleet.
    pub fn name_of(&mut self, identity: &str) -> Result<Option<String>, StoreError> {
        let statement = "SELECT name FROM tradelane.player WHERE identity = $1";
        let row = query_for_tick(&mut self.connection, &self.fence, statement, &[(&identity.as_bytes(), Type::BYTEA)])?;
        Ok(row.map(|row| row.get(0)))
    }

    /// The identity of the fleet's player who has a name, which is in lower case.
    pub fn owner_of(&mut self, name: &str) -> Result<Option<String>, StoreError> {
        // PostgreSQL's text cannot hold a zero, and no name has one.
        let (statement, name) =
            (format!("SELECT identity FROM tradelane.player WHERE {LOWER_NAME} = $1"), name.replace('\0', " "));
        Ok(query_for_tick(&mut self.connection, &self.fence, &statement, &[(&name, Type::TEXT)])?
            .as_ref()
            .map(identity_in))
    }
}

/// Runs a query of one row at most, which a tick may be waiting for.
fn query_for_tick(
    connection: &mut Connection,
    fence: &Fence,
    statement: &str,
    parameters: &[Parameter],
) -> Result<Option<Row>, StoreError> {
    fence.check_standing()?;
    connection.patience = READ_PATIENCE;
    let rows = connection.query(statement, parameters);
    connection.patience = PATIENCE;
    Ok(rows.inspect_err(|cause| fence.set_standing(Standing::Unsure(cause.to_string())))?.pop())
}

/// Whether the world's row is still as this server left it. Its parameters are the world, the epoch and the two serials.
const IS_OURS: &str = "world.name = $1 AND world.epoch = $2 AND world.serial BETWEEN $3 AND $4";

fn whose<'a>(fence: &'a Fence, serials: &'a [i64; 2]) -> Vec<Parameter<'a>> {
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

    /// A record that a player carries is an error unless this world holds the player, and has not offered it.
    fn read(&mut self, key: &Key) -> Result<Option<Vec<u8>>, StoreError> {
        let (is_carried, hash) = (self.is_carried(key), key_hash(key));
        let may_be_missing = is_carried || self.uncertain_keys.contains(&hash);
        if !may_be_missing && !self.keys.contains(&hash) {
            return Ok(None);
        }
        let statement = format!(
            "SELECT record.kind, record.name, value, checksum,
                (SELECT coalesce(offered_to, world) FROM tradelane.player WHERE $7 AND identity = $6 AND (world <> $1 OR offered_to IS NOT NULL))
             FROM tradelane.world
             LEFT JOIN tradelane.record ON record.world = world.name AND record.kind = $5 AND record.name = $6 WHERE {IS_OURS}"
        );
        let (mut parameters, [kind, name]) =
            (whose(&self.fence, &self.serials), [&key.kind, &key.name].map(String::as_bytes));
        parameters.extend([(&kind as _, Type::BYTEA), (&name as _, Type::BYTEA), (&is_carried as _, Type::BOOL)]);
        match query_for_tick(&mut self.connection, &self.fence, &statement, &parameters)? {
            None => Err(self.fence.lose()),
            Some(row) if let Some(world) = row.get::<_, Option<String>>(4) => {
                Err(StoreError::Io(format!("the record {key} has gone to {world} with its player")))
            }
            Some(row) if row.get::<_, Option<i64>>(3).is_some() => record_in(&row).map(|(_, value)| Some(value)),
            Some(_) if may_be_missing => Ok(None),
            Some(_) => Err(StoreError::Damaged(format!("the record {key} has been deleted"))),
        }
    }

    /// Offers and changes to the roster commit with the records. An attempt that has timed out may still reach the database, and its
    /// serial keeps it from landing on top of a later one.
    fn commit(&mut self, changes: &mut dyn Iterator<Item = Change>) -> Result<(), StoreError> {
        self.fence.check_standing()?;
        let (mut records, before) = (BTreeMap::from_iter(changes), self.serials);
        let mut take = |kind| {
            Vec::from_iter(
                records.extract_if(.., |key, _| key.kind == kind).map(|(key, value)| (key.name.as_str(), value)),
            )
        };
        let (offers, entries) = (take(OFFER_KIND), take(ROSTER_KIND));
        let offers = BTreeMap::from_iter(
            offers.into_iter().filter_map(|(identity, bytes)| Some((identity, Offer::from_bytes(bytes?)?))),
        );
        let indexed = records.iter().filter(|(key, _)| !self.is_carried(key));
        let indexed = Vec::from_iter(indexed.map(|(key, value)| (key_hash(key), value.is_some())));
        self.serials[1] += 1;
        self.uncertain_keys.extend(indexed.iter().map(|&(hash, _)| hash));

        let Self { connection, fence, carried, .. } = self;
        connection.transaction(|connection| {
            let statement = format!("UPDATE tradelane.world SET serial = $4 + 1 WHERE {IS_OURS} RETURNING name");
            connection.query(&statement, &whose(fence, &before))?.pop().ok_or_else(|| fence.lose())?;
            let (gone, is_carried) = (players::offer(connection, &fence.world, &offers)?, |key: &Key| carried.contains(&key.kind.as_str()));
            records.retain(|key, _| !(is_carried(key) && gone.contains(&key.name)));
            let owners = records.keys().filter(|key| is_carried(key)).map(|key| key.name.as_str());
            let owners = BTreeSet::from_iter(owners.filter(|owner| !offers.contains_key(owner)));
            if let Some(stranger) = players::find_stranger(connection, &fence.world, owners)? {
                return Err(fence.lose_for(format!(
                    "the game has saved a carried record named {stranger:?}, but this world holds no player of that identity. Name such \
                     records by identity, and drop them from memory in `Game::forget_player`"
                )));
            }
            write_records(connection, &fence.world, &records)?;
            roster::write(connection, &entries)
        })?;
        self.serials[0] = self.serials[1];
        for (hash, exists) in indexed {
            self.uncertain_keys.remove(&hash);
            _ = if exists { self.keys.insert(hash) } else { self.keys.remove(&hash) };
        }
        Ok(())
    }
}
