//! The tables, and the checksums that tell a damaged record from a whole one and from a missing one. SQLite checks no contents itself.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::{Connection, OptionalExtension, Params};
use xxhash_rust::xxh3::Xxh3;

use crate::error::StoreError;
use crate::records::{Key, Records};
use crate::store::Change;

/// The version of the table schema.
pub const VERSION: u32 = 2;

/// Each record has a checksum, and the seal is all of those XORed.
pub const VERSION_1: &str = "
    CREATE TABLE record (kind TEXT, name TEXT, value BLOB NOT NULL, checksum INTEGER NOT NULL, PRIMARY KEY (kind, name)) STRICT;
    CREATE TABLE seal (checksum INTEGER NOT NULL) STRICT;
    INSERT INTO seal VALUES (0);";

/// What it takes to trust a part of the records without reading the rest. A kind has the seal of its own records. The directory has a hash
/// of every key, in buckets that all exist, so it can vouch that a record was never there.
const VERSION_2: &str = "
    CREATE TABLE kind (name TEXT PRIMARY KEY, checksum INTEGER NOT NULL) STRICT, WITHOUT ROWID;
    CREATE TABLE directory (bucket INTEGER PRIMARY KEY, keys BLOB NOT NULL, checksum INTEGER NOT NULL) STRICT;
    PRAGMA user_version = 2;";
const BUCKETS: i64 = 1024;

type KindSeals = BTreeMap<String, i64>;

fn hash(parts: &[&[u8]]) -> i64 {
    let mut hash = Xxh3::new();
    for part in parts {
        hash.update(&(part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    hash.digest() as i64
}

fn checksum(Key { kind, name }: &Key, value: &[u8]) -> i64 {
    hash(&[kind.as_bytes(), name.as_bytes(), value])
}

/// A key's bucket in the directory, and its hash.
fn entry_of(Key { kind, name }: &Key) -> (i64, i64) {
    let hash = hash(&[kind.as_bytes(), name.as_bytes()]);
    (hash & (BUCKETS - 1), hash)
}

fn damaged<T>(how: impl Into<String>) -> Result<T, StoreError> {
    Err(StoreError::Damaged(how.into()))
}

pub fn read_seal(connection: &Connection) -> Result<i64, StoreError> {
    Ok(connection.query_row("SELECT checksum FROM seal", [], |row| row.get(0))?)
}

fn read_bucket(connection: &Connection, bucket: i64) -> Result<BTreeSet<i64>, StoreError> {
    let mut select = connection.prepare_cached("SELECT keys, checksum FROM directory WHERE bucket = ?")?;
    match select.query_row([bucket], |row| <(Vec<u8>, i64)>::try_from(row)).optional()? {
        Some((keys, expected)) if hash(&[&bucket.to_le_bytes(), &keys]) == expected => {
            Ok(keys.as_chunks().0.iter().copied().map(i64::from_le_bytes).collect())
        }
        _ => damaged("its directory has changed"),
    }
}

fn write_bucket(transaction: &Connection, bucket: i64, hashes: &BTreeSet<i64>) -> Result<(), StoreError> {
    let keys = Vec::from_iter(hashes.iter().flat_map(|hash| hash.to_le_bytes()));
    let row = (bucket, &keys, hash(&[&bucket.to_le_bytes(), &keys]));
    Ok(transaction.prepare_cached("REPLACE INTO directory VALUES (?, ?, ?)")?.execute(row).map(drop)?)
}

fn read_kind_seals(connection: &Connection) -> Result<KindSeals, StoreError> {
    let mut select = connection.prepare_cached("SELECT name, checksum FROM kind")?;
    let seals: KindSeals = select.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
    if seals.values().fold(0, |all, one| all ^ one) == read_seal(connection)? {
        Ok(seals)
    } else {
        damaged("records are missing")
    }
}

/// Adds the records that a condition selects, and returns their seal.
fn select(
    connection: &Connection,
    condition: &str,
    parameters: impl Params,
    records: &mut Records,
) -> Result<i64, StoreError> {
    let (mut select, mut seal) =
        (connection.prepare_cached(&format!("SELECT kind, name, value, checksum FROM record {condition}"))?, 0);
    for row in select.query_map(parameters, |row| <(String, String, Vec<u8>, i64)>::try_from(row))? {
        let (kind, name, value, expected) = row?;
        let key = Key { kind, name };
        if checksum(&key, &value) != expected {
            return damaged(format!("the record {key} has changed"));
        }
        seal ^= expected;
        records.0.insert(key, value);
    }
    Ok(seal)
}

/// What the tables of version 2 must hold for some records.
fn summarise(Records(records): &Records) -> (KindSeals, Vec<BTreeSet<i64>>) {
    let (mut seals, mut buckets) = (KindSeals::new(), vec![BTreeSet::new(); BUCKETS as usize]);
    for (key, value) in records {
        *seals.entry(key.kind.clone()).or_default() ^= checksum(key, value);
        let (bucket, hash) = entry_of(key);
        buckets[bucket as usize].insert(hash);
    }
    (seals, buckets)
}

/// Reads and checks the whole of a file of any version.
pub fn read_all(connection: &Connection, version: u32) -> Result<Records, StoreError> {
    let verdict: String = connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
    if verdict != "ok" {
        return damaged(format!("SQLite says {verdict:?}"));
    }
    let mut records = Records::default();
    if select(connection, "", [], &mut records)? != read_seal(connection)? {
        return damaged("records are missing");
    }
    if version >= 2 {
        let buckets = (0..BUCKETS).map(|bucket| read_bucket(connection, bucket)).collect::<Result<_, _>>()?;
        if summarise(&records) != (read_kind_seals(connection)?, buckets) {
            return damaged("its directory has changed");
        }
    }
    Ok(records)
}

pub fn read_all_except(connection: &Connection, left_out: &[&str]) -> Result<Records, StoreError> {
    let mut records = Records::default();
    for (kind, seal) in read_kind_seals(connection)?.into_iter().filter(|(kind, _)| !left_out.contains(&kind.as_str()))
    {
        if select(connection, "WHERE kind = ?", [kind], &mut records)? != seal {
            return damaged("records are missing");
        }
    }
    Ok(records)
}

pub fn read_one(connection: &Connection, key: &Key) -> Result<Option<Vec<u8>>, StoreError> {
    let (mut found, (bucket, hash)) = (Records::default(), entry_of(key));
    select(connection, "WHERE kind = ? AND name = ?", (&key.kind, &key.name), &mut found)?;
    match found.0.remove(key) {
        None if read_bucket(connection, bucket)?.contains(&hash) => damaged(format!("the record {key} is missing")),
        value => Ok(value),
    }
}

/// Within a transaction, brings a file of version 1 that has these records up to version 2.
pub fn upgrade(transaction: &Connection, records: &Records) -> Result<(), StoreError> {
    transaction.execute_batch(VERSION_2)?;
    let (seals, buckets) = summarise(records);
    seals.into_iter().try_for_each(|row| transaction.execute("INSERT INTO kind VALUES (?, ?)", row).map(drop))?;
    (0..).zip(&buckets).try_for_each(|(bucket, hashes)| write_bucket(transaction, bucket, hashes))
}

/// Makes the changes within a transaction, and returns the new seal. A record that stays the same is not written.
pub fn apply(transaction: &Connection, changes: &mut dyn Iterator<Item = Change>) -> Result<i64, StoreError> {
    let (mut seals, mut buckets) = (read_kind_seals(transaction)?, BTreeMap::new());
    let mut find = transaction.prepare_cached("SELECT checksum, value IS ? FROM record WHERE kind = ? AND name = ?")?;
    let mut delete = transaction.prepare_cached("DELETE FROM record WHERE kind = ? AND name = ?")?;
    let mut put = transaction.prepare_cached(
        "INSERT INTO record VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET value = ?3, checksum = ?4",
    )?;
    for (key, value) in changes {
        let old = find.query_row((value, &key.kind, &key.name), |row| <(i64, bool)>::try_from(row)).optional()?;
        let new = value.map_or(0, |value| checksum(key, value));
        match (old, value) {
            (None, None) | (Some((_, true)), _) => continue,
            (Some(_), None) => delete.execute((&key.kind, &key.name))?,
            (_, Some(value)) => put.execute((&key.kind, &key.name, value, new))?,
        };
        *seals.entry(key.kind.clone()).or_default() ^= old.map_or(0, |(checksum, _)| checksum) ^ new;
        if old.is_some() != value.is_some() {
            let (bucket, hash) = entry_of(key);
            buckets.entry(bucket).or_insert_with(Vec::new).push((hash, value.is_some()));
        }
    }
    for (bucket, entries) in buckets {
        let mut hashes = read_bucket(transaction, bucket)?;
        entries
            .into_iter()
            .for_each(|(hash, is_there)| _ = if is_there { hashes.insert(hash) } else { hashes.remove(&hash) });
        write_bucket(transaction, bucket, &hashes)?;
    }
    for (kind, seal) in &seals {
        match seal {
            0 => transaction.execute("DELETE FROM kind WHERE name = ?", [kind])?,
            _ => transaction
                .execute("INSERT INTO kind VALUES (?1, ?2) ON CONFLICT DO UPDATE SET checksum = ?2", (kind, seal))?,
        };
    }
    let seal = seals.values().fold(0, |all, one| all ^ one);
    transaction.execute("UPDATE seal SET checksum = ?", [seal])?;
    Ok(seal)
}
