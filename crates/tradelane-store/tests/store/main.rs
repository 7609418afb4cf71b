//! Saves in SQLite, entities and key files.

mod displaced;
mod entities;
mod keys;
mod on_demand;
mod saves;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tradelane_store::*;

const FIRST: Format = Format { game: "test", migrations: &[] };

fn place() -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("world.db");
    (folder, path)
}

fn open(path: &Path, format: &Format) -> Result<(Save, Records), StoreError> {
    Save::open(Sqlite::open_or_create(path)?, format)
}

fn snapshot_of(name: &str, value: impl Serialize + Send + 'static) -> Snapshot {
    let mut snapshot = Snapshot::default();
    snapshot.put("thing", name, value);
    snapshot
}
