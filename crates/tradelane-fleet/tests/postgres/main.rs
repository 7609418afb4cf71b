//! Worlds in a real PostgreSQL, which each test starts for itself.
#![cfg(unix)]

mod faults;
mod players;
mod setup;
mod suite;

use std::time::{Duration, Instant};

use tradelane_fleet::{Database, Import, OpenWorld, Standing};
use tradelane_mocks::Cluster;
use tradelane_store::{Key, Records, Store, StoreError};

fn open(url: &str, world: &str) -> Result<OpenWorld, StoreError> {
    Database::connect(url)?.open_world(world, b"a key", &["player"])
}

fn put(store: &mut impl Store, name: &str, value: &str) -> Result<(), StoreError> {
    store.commit(&mut [(&Key::new("thing", name), Some(value.as_bytes()))].into_iter())
}

fn get(store: &mut impl Store, name: &str) -> Result<Option<String>, StoreError> {
    Ok(store.read(&Key::new("thing", name))?.map(|bytes| String::from_utf8(bytes).unwrap()))
}

#[track_caller]
fn wait_until(mut is_so: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed().as_secs() < 60, "gave up waiting");
        std::thread::sleep(Duration::from_millis(20));
    }
}
