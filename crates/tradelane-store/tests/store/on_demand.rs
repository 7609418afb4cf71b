//! Reading a save by key.

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::*;

fn open_on_demand(path: &Path) -> Result<(Save, Records), StoreError> {
    Save::open_on_demand(Sqlite::open_or_create(path)?, &FIRST, &["thing"])
}

#[test]
fn a_reader_agrees_with_a_model_through_writes_failed_writes_and_restarts() {
    let ((_folder, path), mut rng) = (place(), Pcg64Mcg::seed_from_u64(1));
    let mut on_disk = BTreeMap::new();
    for round in 0..12 {
        let mut store = Sqlite::open_or_create(&path).unwrap();
        store.limit_size((round % 3 == 1).then_some(1)).unwrap();
        let ((mut save, records), mut model) =
            (Save::open_on_demand(store, &FIRST, &["thing"]).unwrap(), on_disk.clone());
        assert_eq!(records.bytes("thing").count(), 0);
        for _ in 0..4 {
            let mut snapshot = Snapshot::default();
            for name in Vec::from_iter((0..20).map(|_| rng.random_range(0..100).to_string())) {
                let value = "x".repeat(rng.random_range(0..4) * 1000);
                if value.is_empty() {
                    snapshot.remove("thing", &name);
                    model.remove(&name);
                } else {
                    snapshot.put("thing", &name, value.clone());
                    model.insert(name, value);
                }
            }
            save.write(snapshot).into_iter().for_each(|()| on_disk = model.clone());
            let reader = save.reader();
            assert!(
                (0..100)
                    .map(|name| name.to_string())
                    .all(|name| reader.get("thing", &name).unwrap().as_ref() == model.get(&name))
            );
            assert_eq!(reader.all().unwrap().all("thing").unwrap(), model);
        }
    }
}

#[test]
fn no_damage_to_a_file_makes_a_record_read_as_missing_or_as_another_value() {
    let (_folder, path) = place();
    let (mut snapshot, mut save) = (Snapshot::default(), open_on_demand(&path).unwrap().0);
    (0..40).for_each(|number| {
        ["thing", "other"].into_iter().for_each(|kind| snapshot.put(kind, number.to_string(), number))
    });
    save.write(snapshot).unwrap();
    drop(save);
    let (whole, mut rng, mut errors) = (std::fs::read(&path).unwrap(), Pcg64Mcg::seed_from_u64(1), 0);
    let places = Vec::from_iter((0..whole.len()).filter(|&place| whole[place] != 0));
    let mut check = |bytes: &[u8]| {
        std::fs::write(&path, bytes).unwrap();
        let Ok((save, records)) = open_on_demand(&path) else { return };
        assert_eq!(records.bytes("other").count(), 40);
        for number in 0..40 {
            match save.reader().get("thing", &number.to_string()) {
                Ok(found) => assert_eq!(found, Some(number)),
                Err(_) => errors += 1,
            }
        }
    };
    let keys = whole.windows(5).enumerate().filter(|(_, word)| word == b"thing").map(|(place, _)| place + 5);
    for place in Vec::from_iter(keys.chain((0..300).map(|_| places[rng.random_range(0..places.len())]))) {
        let mut bytes = whole.clone();
        bytes[place] ^= 1 << rng.random_range(0..8);
        check(&bytes);
    }
    assert!(errors > 80, "{errors}");
}

#[test]
fn a_file_of_version_1_is_read_by_key_and_changes_only_with_its_first_write() {
    let ((_folder, path), released) = (place(), include_bytes!("version-1.db"));
    std::fs::write(&path, released).unwrap();
    let mut store = Sqlite::open(&path).unwrap();
    let Records(records) = store.load_except(&[]).unwrap();
    let reads_all =
        |store: &mut Sqlite| records.iter().all(|(key, bytes)| store.read(key).unwrap().as_ref() == Some(bytes));
    assert!(records.len() > 1 && reads_all(&mut store) && std::fs::read(&path).unwrap() == released);
    store.commit(&mut std::iter::empty()).unwrap();
    drop(store);
    let mut store = Sqlite::open_to_read(&path).unwrap();
    assert!(reads_all(&mut store) && store.load().unwrap().0 == records && std::fs::read(&path).unwrap() != released);
}

#[test]
fn a_reader_keeps_no_save_open_and_reads_nothing_of_a_file_that_was_copied_over_its_own() {
    let ((_folder, path), (_other, other_path)) = (place(), place());
    let [mut save, mut other] = [&path, &other_path].map(|path| open_on_demand(path).unwrap().0);
    save.write(snapshot_of("a", 1)).and(other.write(snapshot_of("b", 2))).unwrap();
    let left = other.reader();
    drop(other);
    assert!(left.get::<u8>("thing", "b").is_err() && Sqlite::open(&other_path).is_ok());

    std::fs::copy(other_path, path).unwrap();
    assert_eq!(
        ["a", "b"].map(|name| save.reader().get::<u8>("thing", name)),
        [const { Err(StoreError::Displaced) }; 2]
    );
}
