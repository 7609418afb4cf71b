//! Writing, migrating and damaging saves.

use super::*;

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
    assert_eq!(after(&|bytes| bytes[63] = 3), Err(StoreError::Newer { found: 3, known: 2 }));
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
fn no_part_of_a_snapshot_is_committed_without_a_record_that_did_not_encode() {
    struct Unwritable;
    impl Serialize for Unwritable {
        fn serialize<S: serde::Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
            Err(serde::ser::Error::custom("it is broken"))
        }
    }
    let coins_after = |later: Vec<Snapshot>| {
        let (_folder, path) = place();
        let (mut save, mut before, mut after) =
            (open(&path, &FIRST).unwrap().0, snapshot_of("chest", 5), snapshot_of("chest", 0));
        before.put("thing", "purse", 0);
        after.put("thing", "purse", Unwritable);
        save.write(before).unwrap();
        let outcomes = [after].into_iter().chain(later).map(|snapshot| save.write(snapshot));
        let errors: Vec<_> = outcomes.filter_map(Result::err).collect();
        assert!(errors.iter().all(|error| *error == Key::new("thing", "purse").unfit("it is broken")), "{errors:?}");
        drop(save);
        (errors.len(), Vec::from_iter(open(&path, &FIRST).unwrap().1.all::<u8>("thing").unwrap().into_values()))
    };
    assert_eq!(coins_after(vec![Snapshot::default(), snapshot_of("other", 1)]), (3, vec![5, 0]));
    assert_eq!(coins_after(vec![snapshot_of("purse", 5)]), (1, vec![0, 5]), "the chest's change was kept for it");
    let mut whole = snapshot_of("chest", 5);
    whole.replace_all_of("thing");
    assert_eq!(coins_after(vec![whole]), (1, vec![5]));
    let mut removal = Snapshot::default();
    removal.remove("thing", "purse");
    assert_eq!(coins_after(vec![removal]), (1, vec![0]));
}
