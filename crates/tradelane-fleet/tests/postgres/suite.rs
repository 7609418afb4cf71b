//! What every store must do. Each test runs on SQLite and on PostgreSQL.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tradelane_store::{Format, Save, Snapshot, Sqlite};

use super::*;

/// A place that keeps one world. What comes with its store holds the world, and is dropped after the store.
trait Place {
    type Store: Store + 'static;

    fn open(&self) -> Result<(Self::Store, Option<tradelane_fleet::Lease>), StoreError>;
}

impl Place for tempfile::TempDir {
    type Store = Sqlite;

    fn open(&self) -> Result<(Sqlite, Option<tradelane_fleet::Lease>), StoreError> {
        Ok((Sqlite::open_or_create(&self.path().join("world.db"))?, None))
    }
}

impl Place for Cluster {
    type Store = tradelane_fleet::Postgres;

    fn open(&self) -> Result<(Self::Store, Option<tradelane_fleet::Lease>), StoreError> {
        open(&self.url(), "world").map(|world| (world.store, Some(world.lease)))
    }
}

macro_rules! on_each_store {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn sqlite() {
                super::$test(&tempfile::tempdir().unwrap());
            }

            #[test]
            #[ignore = "it needs PostgreSQL"]
            fn postgres() {
                super::$test(&super::Cluster::start(None));
            }
        }
    )*};
}

on_each_store!(
    random_commits_and_restarts_agree_with_a_model,
    a_large_commit_is_whole,
    a_world_is_open_in_one_place_at_a_time,
    a_save_migrates_once_and_refuses_an_older_program_and_another_game,
);

fn random_commits_and_restarts_agree_with_a_model(place: &impl Place) {
    let names = [
        "",
        "a",
        "A",
        "a ",
        "\0",
        "a\0b",
        "é",
        "e\u{301}",
        "'; DROP TABLE record; --",
        "\\x00",
        "{a,b}",
        "🚀",
        &"long".repeat(250),
    ];
    let keys =
        Vec::from_iter(["", "thing", "thin", "Thing"].iter().flat_map(|kind| names.map(|name| Key::new(kind, name))));
    let (mut rng, mut model) = (Pcg64Mcg::seed_from_u64(1), Records::default());
    for _ in 0..6 {
        let (mut store, _lease) = place.open().unwrap();
        assert_eq!(store.load().unwrap(), model);
        for _ in 0..10 {
            let changes = Vec::from_iter((0..rng.random_range(0..20)).map(|_| {
                let len = *[None, Some(0), Some(3), Some(9000)].choose(&mut rng).unwrap();
                (keys.choose(&mut rng).unwrap(), len.map(|len| Vec::from_iter((0..len).map(|_| rng.random::<u8>()))))
            }));
            for target in [&mut store as &mut dyn Store, &mut model] {
                target.commit(&mut changes.iter().map(|(key, value)| (*key, value.as_deref()))).unwrap();
            }
            keys.iter().for_each(|key| assert_eq!(store.read(key), model.read(key), "{key}"));
            assert_eq!(store.load_except(&["thing", ""]), model.load_except(&["thing", ""]));
        }
    }
}

fn a_large_commit_is_whole(place: &impl Place) {
    let sizes = (0..4000).map(|number| (number, if number % 1000 == 0 { 3 << 20 } else { 100 }));
    let records = Records(
        sizes.map(|(number, bytes)| (Key::new("chunk", number.to_string()), vec![number as u8; bytes])).collect(),
    );
    let (mut store, lease) = place.open().unwrap();
    store.commit(&mut records.0.iter().map(|(key, value)| (key, Some(&value[..])))).unwrap();
    drop((store, lease));
    assert!(place.open().unwrap().0.load().unwrap() == records);
}

fn a_world_is_open_in_one_place_at_a_time(place: &impl Place) {
    let (mut first, lease) = place.open().unwrap();
    assert_eq!(place.open().err(), Some(StoreError::InUse));
    put(&mut first, "a", "1").unwrap();
    drop((first, lease));
    let (started, (mut second, _lease)) = (Instant::now(), place.open().unwrap());
    assert!(get(&mut second, "a") == Ok(Some("1".into())) && started.elapsed().as_secs() < 5);
}

fn a_save_migrates_once_and_refuses_an_older_program_and_another_game(place: &impl Place) {
    fn double(records: &mut Records) -> Result<(), StoreError> {
        records.set("thing", "coins", &(records.get::<u32>("thing", "coins")?.unwrap() * 2))
    }
    const FIRST: Format = Format { game: "test", migrations: &[] };
    const SECOND: Format = Format { migrations: &[double], ..FIRST };
    let coins_with = |format: &Format, new: Option<u32>| {
        let (store, _lease) = place.open()?;
        let ((mut save, _), mut snapshot) = (Save::open_on_demand(store, format, &["thing"])?, Snapshot::default());
        new.into_iter().for_each(|coins| snapshot.put("thing", "coins", coins));
        save.write(snapshot).and_then(|()| save.reader().get::<u32>("thing", "coins"))
    };
    assert_eq!(
        [coins_with(&FIRST, Some(3)), coins_with(&SECOND, None), coins_with(&SECOND, None)],
        [3, 6, 6].map(|coins| Ok(Some(coins)))
    );
    assert_eq!(coins_with(&FIRST, None), Err(StoreError::Newer { found: 2, known: 1 }));
    assert_eq!(coins_with(&Format { game: "other", ..SECOND }, None), Err(StoreError::OtherGame("test".into())));
}
