//! What a server costs follows who is playing, and not how large its world has grown.
#![cfg(target_os = "linux")]

use std::fs;

use ciborium::Value as Cbor;
use tradelane_store::{Key, Records, Sqlite, Store};

use super::*;

/// Makes a world of version 1, with copies of the released fixture's players and chunks. Its items do not add up.
fn make_world(folder: &Path, players: usize, chunks: usize) {
    let path = folder.join("world.db");
    fs::copy(fixture("version-1/world.db"), &path).unwrap();
    let mut store = Sqlite::open(&path).unwrap();
    let (released, mut more) = (store.load().unwrap(), Records::default());
    let copies = |kind| Vec::from_iter(released.bytes(kind).map(|(_, bytes)| bytes.to_vec())).into_iter().cycle();
    let mut members = Vec::new();
    for (number, bytes) in (0..players).zip(copies("player")) {
        let identity = format!("{:064x}", (number as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        more.0.insert(Key::new("player", &identity), bytes);
        members.push((Cbor::from(identity), Cbor::Map(vec![("name".into(), format!("player-{number}").into())])));
    }
    more.set("roster", "", &Cbor::Map(vec![("members".into(), Cbor::Map(members))])).unwrap();
    let name = |number| format!("{} 0 {}", 1000 + number % 250, 1000 + number / 250);
    more.0.extend((0..chunks).map(|number| Key::new("chunk", name(number))).zip(copies("chunk")));
    store.commit(&mut more.0.iter().map(|(key, bytes)| (key, Some(&bytes[..])))).unwrap();
}

impl Served {
    fn figure(&self, file: &str, name: &str) -> f64 {
        let text = fs::read_to_string(format!("/proc/{}/{file}", self.child.id())).unwrap();
        text.split(name).nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap()
    }

    /// Linux counts it in hundredths of a second.
    fn cpu_s(&self) -> f64 {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.child.id())).unwrap();
        stat.rsplit(')')
            .next()
            .unwrap()
            .split_whitespace()
            .skip(11)
            .take(2)
            .map(|part| part.parse::<f64>().unwrap())
            .sum::<f64>()
            / 100.0
    }
}

#[test]
#[ignore = "it writes a world of over 100 MB"]
fn a_large_world_opens_at_once_in_little_memory_and_its_saves_are_small() {
    for (players, chunks) in [(10_000, 5_000), (100_000, 50_000)] {
        let (kept, world) = folder();
        make_world(kept.path(), players, chunks);
        let flags = format!("--world {world} --autosave 1h --quiet");
        let mut migrating = Served::start(&flags);
        let migration_s = migrating.cpu_s();
        migrating.type_line("stop", "Stopping");
        migrating.rest_of_output();

        let mut served = Served::start(&flags);
        let open_s = served.cpu_s();
        std::thread::sleep(Duration::from_secs(3));
        served.type_line("save", "Saved");
        let mib = served.figure("status", "VmHWM:") / 1024.0;
        assert!(served.type_line(&format!("whois player-{}", players - 1), "player-").contains("is known as"));

        // The first visit is a newcomer's, and the second changes one player.
        let written = [(); 2].map(|()| {
            assert!(served.bots(&format!("--for 3s --view 1 --profile {world}/profile")).status.success());
            let before = served.figure("io", "wchar:");
            served.type_line("save", "Saved");
            served.figure("io", "wchar:") - before
        });
        let mb = kept.path().join("world.db").metadata().unwrap().len() / 1_000_000;
        println!(
            "{players} players and {chunks} chunks, {mb} MB: migrated in {migration_s} s, open in {open_s} s, {mib:.0} MiB, saves of {written:?} B"
        );
        assert!(open_s < 1.0 && mib < 64.0 && written[1] < 100_000.0);
    }
}
