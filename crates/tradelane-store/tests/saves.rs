//! Saves in SQLite, and key files.

use std::path::{Path, PathBuf};

use bevy_ecs::prelude::*;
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

#[test]
fn a_game_can_add_reorder_and_remove_fields_and_migrate_the_rest() {
    #[derive(Serialize)]
    struct Old {
        gone: bool,
        gold: u32,
        name: &'static str,
    }
    #[derive(Serialize, Deserialize, PartialEq, Debug)]
    struct New {
        name: String,
        #[serde(default)]
        level: u8,
        gold: u32,
    }
    fn devalue(records: &mut Records) -> Result<(), StoreError> {
        records
            .all::<New>("thing")?
            .into_iter()
            .try_for_each(|(name, one)| records.set("thing", &name, &New { gold: one.gold * 10, ..one }))
    }
    const SECOND: Format = Format { migrations: &[devalue], ..FIRST };

    let (_folder, path) = place();
    open(&path, &FIRST).unwrap().0.write(snapshot_of("a", Old { gone: true, gold: 3, name: "Ada" })).unwrap();
    for _ in 0..2 {
        let (mut save, records) = open(&path, &SECOND).unwrap();
        assert_eq!(records.get("thing", "a"), Ok(Some(New { name: "Ada".into(), level: 0, gold: 30 })));
        assert!(
            records.get::<u8>("thing", "a").unwrap_err().to_string().starts_with("the record thing/a does not fit")
        );
        save.write(Snapshot::default()).unwrap();
    }
    let bytes = std::fs::read(&path).unwrap();
    assert_eq!(open(&path, &FIRST).err(), Some(StoreError::Newer { found: 2, known: 1 }));
    assert_eq!(open(&path, &Format { game: "other", ..SECOND }).err(), Some(StoreError::OtherGame("test".into())));
    assert_eq!(std::fs::read(&path).unwrap(), bytes);
}

#[test]
fn a_save_that_is_open_newer_cut_short_or_changed_anywhere_is_refused_and_left_untouched() {
    let (_folder, path) = place();
    let mut save = open(&path, &FIRST).unwrap().0;
    (0..40).for_each(|number| save.write(snapshot_of(&number.to_string(), "x".repeat(number * 9))).unwrap());
    assert_eq!(Sqlite::open(&path).err(), Some(StoreError::InUse));
    #[cfg(unix)]
    {
        std::fs::remove_file(path.with_extension("lock")).unwrap();
        assert_eq!(Sqlite::open(&path).err(), Some(StoreError::InUse), "a host may take the lock for a stale one");
    }
    drop(save);
    let (whole, records) = (std::fs::read(&path).unwrap(), open(&path, &FIRST).unwrap().1);
    let after = |change: &dyn Fn(&mut Vec<u8>)| {
        let mut bytes = whole.clone();
        change(&mut bytes);
        std::fs::write(&path, &bytes).unwrap();
        let outcome = open(&path, &FIRST).map(|(_, records)| records);
        assert_eq!(std::fs::read(&path).unwrap(), bytes);
        outcome
    };
    assert_eq!(after(&|bytes| bytes[63] = 2), Err(StoreError::Newer { found: 2, known: 1 }));
    for len in [0, 50, 4096, whole.len() - 4096] {
        assert!(matches!(after(&|bytes| bytes.truncate(len)), Err(StoreError::Damaged(_))), "{len}");
    }
    // A flip in room that is not used does no harm.
    let flips: Vec<_> = (0..whole.len()).step_by(23).map(|place| after(&|bytes| bytes[place] ^= 0x10)).collect();
    assert!(
        flips.iter().flatten().all(|read| *read == records) && flips.iter().filter(|one| one.is_err()).count() > 300
    );
}

#[test]
fn a_commit_that_is_cut_off_after_it_has_begun_to_write_is_rolled_back() {
    let ((_folder, path), (_other, copy)) = (place(), place());
    open(&path, &FIRST).unwrap().0.write(snapshot_of("0", 1)).unwrap();
    let (mut store, large) = (Sqlite::open(&path).unwrap(), vec![7; 1 << 20]);
    let (before, keys) = (store.load().unwrap(), ["0", "1", "2", "3", "4", "5"].map(|name| Key::new("thing", name)));
    let journal = |path: &Path| path.with_extension("db-journal");
    let kill = || {
        [(path.clone(), copy.clone()), (journal(&path), journal(&copy))]
            .map(|(from, to)| std::fs::copy(from, to).unwrap())
    };
    let changes = keys.iter().map(|key| (key, Some(&large[..])));
    store.commit(&mut changes.chain(std::iter::from_fn(|| (kill(), None).1))).unwrap();
    assert!(copy.metadata().unwrap().len() > 1 << 20);
    assert_eq!(Sqlite::open(&copy).unwrap().load(), Ok(before));
}

#[test]
fn a_full_disk_keeps_the_last_save_and_what_failed_goes_with_the_next() {
    /// A disk that has room only for its third commit and its first.
    struct Crowded(Sqlite, u32);
    impl Store for Crowded {
        fn load(&mut self) -> Result<Records, StoreError> {
            self.0.load()
        }
        fn commit(&mut self, changes: &mut dyn Iterator<Item = Change>) -> Result<(), StoreError> {
            self.1 += 1;
            self.0.limit_size((self.1 == 2).then_some(0))?;
            self.0.commit(changes)
        }
    }
    for (writes, names) in [(2, "a"), (3, "abc")] {
        let (_folder, path) = place();
        let mut save = Save::open(Crowded(Sqlite::open_or_create(&path).unwrap(), 0), &FIRST).unwrap().0;
        let outcomes = ["a", "b", "c"][..writes].iter().map(|name| save.write(snapshot_of(name, name.repeat(20_000))));
        assert_eq!(outcomes.collect::<Vec<_>>(), [Ok(()), Err(StoreError::DiskFull), Ok(())][..writes]);
        drop(save);
        assert_eq!(
            open(&path, &FIRST).unwrap().1.all::<String>("thing").unwrap().into_keys().collect::<String>(),
            names
        );
    }
}

#[test]
fn entities_come_back_with_their_references_and_without_those_that_were_despawned() {
    #[derive(Component, Serialize, Deserialize, Clone)]
    struct Friend(String, #[entities] Entity);

    let ((_folder, path), mut world, persistence) =
        (place(), World::new(), Persistence::default().with::<Friend>("friend"));
    let [passer_by, a, b, c, d] = [(); 5].map(|()| world.spawn_empty().id());
    for (entity, name, friend) in [(a, "a", b), (b, "b", a), (c, "c", passer_by), (d, "d", d)] {
        world.entity_mut(entity).insert((Persistent, Friend(name.into(), friend)));
    }
    let mut save = open(&path, &FIRST).unwrap().0;
    for gone in [passer_by, d] {
        let mut snapshot = Snapshot::default();
        world.despawn(gone);
        persistence.capture(&mut world, &mut snapshot);
        save.write(snapshot).unwrap();
    }
    drop(save);
    let (records, mut world) = (open(&path, &FIRST).unwrap().1, World::new());
    assert!(
        Persistence::default().restore(&records, &mut world).unwrap_err().to_string().contains("no such component")
    );
    persistence.restore(&records, &mut world).unwrap();
    let name_of = |entity| world.get::<Friend>(entity).map_or("nobody", |friend| &friend.0).to_owned();
    let mut pairs: Vec<_> =
        world.try_query::<&Friend>().unwrap().iter(&world).map(|one| format!("{} {}", one.0, name_of(one.1))).collect();
    pairs.sort();
    assert_eq!(pairs, ["a b", "b a", "c nobody"]);
}

#[test]
fn a_key_is_made_once_and_a_file_that_is_not_one_is_never_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("profile/player.key");
    assert_eq!([[1, 2], [3, 4]].map(|fresh| read_or_make_key(&path, "player", &fresh).unwrap()), [[1, 2]; 2]);
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "tradelane player key 1\n0102\n");
    assert!(
        read_or_make_key(&path, "server", &[5]).unwrap_err().to_string().contains("is not `tradelane server key 1`")
    );
    assert_eq!(read_or_make_key(&path, "player", &[6]).unwrap(), [1, 2]);
}
