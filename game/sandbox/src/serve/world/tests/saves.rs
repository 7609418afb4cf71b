//! Saving, being killed, and starting again.

use std::path::{Path, PathBuf};

use bevy_ecs::entity_disabling::Disabled;
use tradelane_store::Sqlite;

use super::*;

fn records_in(folder: &Path) -> Records {
    Save::open(Sqlite::open(&folder.join("world.db")).unwrap(), &FORMAT).unwrap().1
}

pub fn records_of(file: &[u8]) -> Records {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("world.db"), file).unwrap();
    records_in(folder.path())
}

/// Keeps a copy of the files at each step of a commit, which is what killing the server then would leave.
struct Watched {
    store: Sqlite,
    folder: PathBuf,
    copies: Arc<Mutex<Vec<tempfile::TempDir>>>,
}

impl Store for Watched {
    fn load(&mut self) -> Result<Records, StoreError> {
        self.store.load()
    }

    fn read(&mut self, key: &Key) -> Result<Option<Vec<u8>>, StoreError> {
        self.store.read(key)
    }

    fn commit(&mut self, changes: &mut dyn Iterator<Item = Change>) -> Result<(), StoreError> {
        let copy = || {
            let copy = tempfile::tempdir().unwrap();
            let files = std::fs::read_dir(&self.folder).unwrap().map(Result::unwrap);
            files.for_each(|file| _ = std::fs::copy(file.path(), copy.path().join(file.file_name())).unwrap());
            self.copies.lock().unwrap().push(copy);
        };
        let mut watched = std::iter::from_fn(|| {
            copy();
            changes.next()
        });
        self.store.commit(&mut watched).inspect(|()| copy())
    }
}

#[test]
fn w9_a_server_that_is_killed_at_any_step_of_a_save_has_all_items_once() {
    let (folder, copies) = (tempfile::tempdir().unwrap(), Arc::default());
    let store = Sqlite::open_or_create(&folder.path().join("world.db")).unwrap();
    let watched = Watched { store, folder: folder.path().into(), copies: Arc::clone(&copies) };
    let mut play = Play::start_on(1, Setup::default(), watched);
    ["Ada", "Bea", "Cy"].iter().for_each(|name| play.join(name, Link::rough(), Script::Trade));
    play.join("Di", Link::rough(), Script::Build);
    let (mut last, mut steps) = (Audit::of_save(&Records::default()).unwrap(), 0);
    for _ in 0..6 {
        play.run(4.0);
        play.save();
        let mut audits: Vec<_> =
            copies.lock().unwrap().drain(..).map(|copy| Audit::of_save(&records_in(copy.path())).unwrap()).collect();
        let (now, live) = (audits.pop().unwrap(), play.audit());
        assert!(now.ok && now != last && audits.iter().all(|audit| *audit == last));
        assert_eq!((now.items_held, now.items_created), (live.items_held, live.items_created));
        (last, steps) = (now, steps + audits.len());
    }
    assert!(steps > 50 && last.changed_chunks > 1, "{steps} {last:?}");
}

pub const CHEST: BlockPos = BlockPos::new(500, 100, -3);

/// Ada has built a chest far away and filled it, dropped a torch and been hurt. Bea is banned.
pub fn lived_in() -> Play {
    let mut play = Play::start(1, Setup::with_seed(5), &Records::default());
    ["Ada", "Bea"].iter().for_each(|name| _ = play.puppet(name, Link::clean()));
    ["ban Bea griefing", "op Ada give", "teleport Ada 0 9 20", "ghost Ada", "teleport Ada 500.5 100 0"]
        .iter()
        .for_each(|line| play.console(line));
    play.run(2.0);
    play.act(0, Select::<Item>::from(Slot::At(4)));
    play.wield(0, Verb::Apply, CHEST.bounds().centre(), KINDS.types.find("chest[facing=2]"));
    play.wield(0, Verb::Interact, CHEST.bounds().centre(), None);
    let [pick, torches] = [0, 3].map(|slot| play.bag(0).get(Slot::At(slot)).unwrap().clone());
    play.transfer(0, play.chest(0).unwrap().0, (pick, (Side::Own, Slot::At(0)), Place::Anywhere(Side::Container)));
    play.act(0, Toss::<Bag> { stack: torches, from: None, at: CHEST.bounds().centre() + DVec3::Y });
    play.lift_planks(0);
    play
}

fn holds_what_was_lived_in(records: &Records, changed_chunks: usize) {
    let audit = Audit::of_save(records).unwrap();
    assert_eq!(
        (audit.ok, audit.players, audit.items_held, audit.chests, audit.changed_chunks),
        (true, 2, 169, 5, changed_chunks)
    );
    let mut play = Play::start(2, Setup::default(), records);
    assert!(play.server().clocks().world > Duration::from_secs(10));
    let body = play.puppet("Ada", Link::rough());
    play.run(2.0);
    let (client, land) = (&play.bots[0].client, play.bots[0].world.blocks());
    let Character { position, mode, .. } = client.get(body).unwrap();
    assert_eq!(
        (position, mode, land.get(CHEST)),
        (DVec3::new(500.5, 100.0, 0.0), Mode::Ghost, KINDS.types.find("chest[facing=2]"))
    );
    assert!(client.get::<Health>(body).unwrap().points() < 90.0 && play.bag(0).get(Slot::Cursor).unwrap().count == 10);
    assert_eq!(Vec::from_iter(client.iter::<Loot<Item>>().map(|(_, loot)| loot.0.unwrap().count)), [16]);
    play.wield(0, Verb::Interact, CHEST.bounds().centre(), None);
    assert_eq!(play.chest(0).unwrap().1.get(Slot::At(0)).unwrap().item, Item::Pick { durability: 250 });

    play.teleport(body, DVec3::ZERO);
    play.until(5.0, |play| play.bots[0].world.blocks().get(Town::FIRST.counter()) == Some(KINDS.counter));

    let roster = play.app.handle().gate().roster().clone();
    let member = |name| roster.get(&key_for(name).identity()).unwrap();
    assert!(member("Ada").permissions.contains("give") && member("Bea").ban.as_deref() == Some("griefing"));
    assert_eq!((play.app.world().resource::<persistence::Seed>().0, play.audit().chests), (5, 5));
}

#[test]
fn a_world_comes_back_as_it_was_saved_and_only_with_its_own_seed() {
    let folder = tempfile::tempdir().unwrap();
    let (mut save, _) = Save::open(Sqlite::open_or_create(&folder.path().join("world.db")).unwrap(), &FORMAT).unwrap();
    save.write(lived_in().app.snapshot()).unwrap();
    drop(save);
    let records = records_in(folder.path());
    // The town's square is in eight chunks.
    holds_what_was_lived_in(&records, 9);
    let refused = Setup::with_seed(6).start(records);
    assert_eq!(refused.err().unwrap().to_string(), "this world was made with the seed 5, not 6");
}

#[test]
fn a_save_of_version_1_opens_whole() {
    holds_what_was_lived_in(&records_of(include_bytes!("../../../../tests/saves/version-1.db")), 3);
}

#[test]
fn a_world_whose_land_another_generator_made_is_refused() {
    let records = records_of(include_bytes!("../../../../tests/saves/version-2.db"));
    let error_with = |change: fn(&mut tradelane_voxel::GeneratorStamp)| {
        let (mut records, mut header) = (records.clone(), persistence::header(&records).unwrap().unwrap());
        change(&mut header.land.generator);
        records.set("world", "", &header).unwrap();
        Audit::of_save(&records).unwrap_err().to_string()
    };
    let newer = error_with(|stamp| stamp.version = 2);
    assert!(newer.starts_with("the land was made by version 2 of `hills[seed=0,clearing=75,spacing=4096]`"), "{newer}");
    assert!(error_with(|stamp| stamp.fingerprint = Some(1)).contains("makes other land than when this was saved"));
}

#[test]
fn the_check_fails_for_an_item_too_many_or_a_chest_without_its_block() {
    let folder = tempfile::tempdir().unwrap();
    let (mut save, _) = Save::open(Sqlite::open_or_create(&folder.path().join("world.db")).unwrap(), &FORMAT).unwrap();
    save.write(lived_in().app.snapshot()).unwrap();
    drop(save);
    let [mut doubled, mut bare] = [(); 2].map(|()| records_in(folder.path()));
    let player: player_record::KeptPlayer = doubled.get("player", &key_for("Ada").identity().0).unwrap().unwrap();
    doubled.set("player", "twin", &player).unwrap();
    bare.0.retain(|key, _| key.kind != "chunk");
    assert!(!Audit::of_save(&doubled).unwrap().ok && Audit::of_save(&bare).is_err());
}

#[test]
fn disabled_players_loot_and_chests_are_saved_with_all_their_items() {
    let (mut play, disk) = (lived_in(), Disk::default());
    let world = play.app.world_mut();
    type Saved = Or<(With<tradelane_store::Persistent>, With<players::Avatar>)>;
    for entity in Vec::from_iter(world.query_filtered::<Entity, Saved>().iter(world)) {
        world.entity_mut(entity).insert(Disabled);
    }
    play.save_to(&disk);
    let mut play = Play::open_saved(&disk);
    let audit = play.audit();
    assert_eq!((audit.players, audit.items_held, audit.chests), (2, 169, 5));

    let world = play.app.world_mut();
    let disabled = Vec::from_iter(world.query_filtered::<Entity, With<Disabled>>().iter(world));
    assert_eq!(disabled.len(), 11, "five chests, their contents, and the torches");
    assert!(disabled.into_iter().all(|entity| world.entity(entity).contains::<tradelane_bevy::Replicated>()));
}
