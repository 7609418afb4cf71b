//! Players, ships and land that are read from the save when they are needed, and dropped when they are not.

use tradelane::{Disconnect, Refusal};

use super::saves::{CHEST, lived_in};
use super::*;

/// A store that fails to read records of one kind.
struct Damaged(Disk, Arc<Mutex<&'static str>>);

impl Store for Damaged {
    fn load(&mut self) -> Result<Records, StoreError> {
        self.0.load()
    }

    fn read(&mut self, key: &Key) -> Result<Option<Vec<u8>>, StoreError> {
        let is_damaged = |_: &Vec<u8>| key.kind == *self.1.lock().unwrap();
        self.0
            .read(key)?
            .map(|bytes| if is_damaged(&bytes) { Err(StoreError::Damaged("it was told to".into())) } else { Ok(bytes) })
            .transpose()
    }

    fn commit(&mut self, changes: &mut dyn Iterator<Item = Change>) -> Result<(), StoreError> {
        self.0.commit(changes)
    }
}

impl Play {
    fn everyone_leaves(&mut self) {
        self.bots.iter_mut().for_each(Bot::leave);
        self.run(5.0);
        self.bots.clear();
    }

    /// How many players, members of the roster and changed chunks are in memory, and not in use.
    fn idle_in_memory(&self) -> [usize; 3] {
        let world = self.app.world();
        let players = world.resource::<offline_players::OfflinePlayers>().all(&Records::default()).unwrap();
        [
            players.len(),
            self.app.handle().gate().roster().members().count(),
            world.resource::<ServerWorld>().stats().parked,
        ]
    }
}

#[test]
fn what_is_idle_is_dropped_once_it_is_saved_and_comes_back_as_it_was() {
    let mut play = lived_in();
    play.puppet("Cy", Link::clean());
    play.everyone_leaves();
    let audit = play.audit();
    assert!(matches!(play.idle_in_memory(), [3, 3, parked] if parked > 0), "{:?}", play.idle_in_memory());

    play.save.write(play.app.snapshot()).unwrap();
    play.app.report_save(&SaveOutcome::Failed("the disk is full".into()));
    assert!(matches!(play.idle_in_memory(), [3, 3, parked] if parked > 0));
    play.save();
    // Ada has a permission, and Bea a ban.
    assert_eq!((play.idle_in_memory(), play.audit()), ([0, 2, 0], audit));

    play.puppet("Ada", Link::clean());
    play.run(2.0);
    assert_eq!(play.bots[0].world.blocks().get(CHEST), KINDS.types.find("chest[facing=2]"));
    play.join_with(&key_for("Eve"), "cy", Link::clean(), Script::Walk);
    play.run(1.0);
    assert!(play.bots[1].client.status().to_string().contains("the name cy is another player's"));
    play.console("mute Cy");
    assert!(play.app.handle().gate().roster().get(&key_for("Cy").identity()).unwrap().is_muted);
    play.audit();
}

#[test]
fn a_name_that_was_given_up_is_free_before_and_after_a_save() {
    for is_saved in [false, true] {
        let mut play = Play::new(1, Gait::default());
        for (key, name) in [("Ada", "Ada"), ("Ada", "Zoe"), ("Eve", "Ada"), ("Ada", "Zoe")] {
            play.join_with(&key_for(key), name, Link::clean(), Script::Walk);
            play.run(1.0);
            assert!(matches!(play.bots[0].client.status(), Status::Joined(_)), "{}", play.bots[0].client.status());
            play.everyone_leaves();
            if is_saved || (key, name) == ("Ada", "Ada") {
                play.save();
            }
        }
        play.save();
        let find = |name| play.app.handle().gate().roster().find(name).unwrap();
        assert_eq!([find("ada"), find("zoe")], ["Eve", "Ada"].map(|key| key_for(key).identity()));
    }
}

#[test]
fn a_record_that_cannot_be_read_is_never_taken_for_a_missing_one() {
    let (disk, mut earlier) = (Disk::default(), lived_in());
    earlier.puppet("Cy", Link::clean());
    earlier.save_to(&disk);
    let kind = Arc::new(Mutex::new("roster.name"));
    let mut play = Play::start_on(2, Setup::default(), Damaged(disk.clone(), kind.clone()));
    let (before, ada) = (play.audit(), Key::new("player", key_for("Ada").identity().0));
    let record = disk.clone().read(&ada).unwrap();

    play.join_with(&key_for("Eve"), "Cy", Link::clean(), Script::Walk);
    play.run(1.0);
    assert!(
        matches!(play.bots.remove(0).client.status(), Status::Refused(Refusal::Login(why)) if why.contains("damaged"))
    );

    *kind.lock().unwrap() = "player";
    play.join("Ada", Link::clean(), Script::Walk);
    play.run(2.0);
    assert!(
        matches!(play.bots.remove(0).client.status(), Status::Disconnected(Disconnect::Kicked(why)) if why.contains("cannot read"))
    );
    play.save();
    assert_eq!((disk.clone().read(&ada).unwrap(), play.audit()), (record, before));

    *kind.lock().unwrap() = "chunk";
    play.join("Ada", Link::clean(), Script::Walk);
    play.run(5.0);
    assert_eq!(play.app.world().resource::<Blocks>().get(CHEST), None);
    *kind.lock().unwrap() = "";
    play.run(5.0);
    assert_eq!(play.bots[0].world.blocks().get(CHEST), KINDS.types.find("chest[facing=2]"));
}

#[test]
fn a_login_waits_until_a_save_is_written() {
    let mut play = Play::new(1, Gait::default());
    let snapshot = play.app.snapshot();
    play.join("Ada", Link::clean(), Script::Walk);
    play.run(2.0);
    assert_eq!(*play.bots[0].client.status(), Status::Joining);
    play.save.write(snapshot).unwrap();
    play.app.report_save(&SaveOutcome::Saved { warning: None });
    play.run(0.5);
    assert!(matches!(play.bots[0].client.status(), Status::Joined(_)));
}
