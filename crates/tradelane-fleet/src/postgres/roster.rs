//! The entries of the fleet's roster, such as bans. Each has the serial of its last change, so a server asks only for what is new.

use tokio_postgres::types::Type;
use tradelane_store::StoreError;

use super::connection::Connection;

/// The advisory lock that has serials commit in their order. It is `TRDR`.
const ROSTER_LOCK: i64 = 0x5452_4452;

/// A key, and its text or `None` if it is gone.
pub(crate) type Entry = (String, Option<String>);

/// It must run in a transaction. An entry that is gone keeps its row, so that every server hears of that.
pub(crate) fn write(connection: &mut Connection, changes: &[(&str, Option<&[u8]>)]) -> Result<(), StoreError> {
    if changes.is_empty() {
        return Ok(());
    }
    connection.execute(&format!("SELECT pg_advisory_xact_lock({ROSTER_LOCK})"))?;
    let statement = "
        INSERT INTO tradelane.roster SELECT *, (SELECT coalesce(max(serial), 0) + 1 FROM tradelane.roster) FROM unnest($1, $2)
        ON CONFLICT (key) DO UPDATE SET value = excluded.value, serial = excluded.serial";
    let (keys, values): (Vec<_>, Vec<_>) = changes.iter().map(|&(key, value)| (key.as_bytes(), value)).unzip();
    connection.query(statement, &[(&keys, Type::BYTEA_ARRAY), (&values, Type::BYTEA_ARRAY)]).map(drop)
}

/// The entries that have changed after a serial, which is moved on.
pub(crate) fn read_after(connection: &mut Connection, serial: &mut i64) -> Result<Vec<Entry>, StoreError> {
    let rows = connection
        .query("SELECT key, value, serial FROM tradelane.roster WHERE serial > $1", &[(&*serial, Type::INT8)])?;
    *serial = rows.iter().map(|row| row.get(2)).fold(*serial, i64::max);
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ok(rows.iter().map(|row| (text(row.get(0)), row.get::<_, Option<&[u8]>>(1).map(text))).collect())
}
