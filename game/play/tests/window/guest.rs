//! A guest plays by real keys and mouse, and its host's state is the judge.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use bevy::math::DVec3;
use bevy::prelude::{With, World};
use tradelane_bevy::Owner;
use tradelane_kit::{Carried, Character, ChatLine, Inventory, Mode, PlayerKey, Ship, Voice};
use tradelane_sandbox::{
    Bag, Controls, Deed, Guests, Happening, Hosting, Item, KINDS, ListenServer, Nameplate, Session,
};
use tradelane_voxel::{Block, BlockPos, Blocks, ViewDistance};

use crate::desk::{Desk, SIZE};
use crate::{take_turn, until};

const CHEST: BlockPos = BlockPos::new(-1, 0, 9);
/// From the middle of the screen: the second slot of the hotbar, which has planks, and one of an open chest's.
const PLANKS_SLOT: [i32; 2] = [-96, 115];
const CHEST_SLOT: [i32; 2] = [-32, -77];
/// Xvfb reports each move of a grabbed mouse twice. Where it does not, aiming takes a few more tries.
const DEG_PER_COUNT: f64 = 0.24;

struct Table {
    server: ListenServer,
    desk: Desk,
    /// The host's own player.
    host: Arc<Mutex<Session>>,
    started: Instant,
}

fn guest(world: &mut World) -> Option<(Character, Bag)> {
    let mut players = world.query_filtered::<(&Nameplate, &Character, &Carried<Bag>), With<Owner>>();
    players.iter(world).find(|(name, ..)| name.0 == "Ada").map(|(_, character, bag)| (character.clone(), bag.0.clone()))
}

impl Table {
    fn look<R: Send + 'static>(&mut self, read: impl FnOnce(&mut World) -> R + Send + 'static) -> R {
        self.server.with_world(read).unwrap()
    }

    fn character(&mut self) -> Character {
        self.look(guest).unwrap().0
    }

    /// Returns the chat that the host's player has got.
    fn as_host(&mut self, deed: Option<Deed>) -> Vec<ChatLine> {
        let happenings =
            self.host.lock().unwrap().frame(self.started.elapsed().into(), Controls::default(), deed).happenings;
        happenings
            .into_iter()
            .filter_map(|one| if let Happening::Said(line) = one { Some(line) } else { None })
            .collect()
    }

    fn aim_at(&mut self, point: DVec3) {
        until("the guest turns", || {
            let before = self.character();
            let way = (point - before.eye()).normalize();
            let left_deg = ((-way.x).atan2(-way.z).to_degrees() - f64::from(before.look.yaw_deg) + 180.0)
                .rem_euclid(360.0)
                - 180.0;
            let up_deg = way.y.asin().to_degrees() - f64::from(before.look.pitch_deg);
            if left_deg.hypot(up_deg) < 1.5 {
                return Some(());
            }
            let [x, y] = [left_deg, up_deg].map(|degrees| (-degrees / DEG_PER_COUNT) as i32);
            self.desk.send(&format!("mousemove_relative -- {x} {y}"));
            // The move is lost if the loading screen is still up.
            (0..100)
                .take_while(|_| self.character().look == before.look)
                .for_each(|_| thread::sleep(Duration::from_millis(20)));
            None
        });
    }

    /// It stops within 3 m.
    fn walk_to(&mut self, goal: DVec3) {
        until("the guest arrives", || {
            self.aim_at(goal + DVec3::Y * 1.65);
            let (from, way) = (self.character().position, goal - self.character().position);
            self.desk.send("keydown w");
            until("the guest walks", || {
                ((self.character().position - from).length() > way.length() - 2.0).then_some(())
            });
            self.desk.send("keyup w");
            until("the guest stops", || (self.character().velocity == DVec3::ZERO).then_some(()));
            (self.character().position.distance(goal) < 3.0).then_some(())
        });
    }

    fn dig(&mut self) {
        let at = BlockPos::containing(self.character().position + DVec3::new(0.0, -0.5, 2.0));
        let block = move |world: &mut World| world.resource::<Blocks>().get(at);
        assert_eq!(self.look(block), Some(KINDS.hills.grass));
        self.aim_at(at.bounds().centre() + DVec3::Y * 0.5);
        self.desk.send("click 1");
        until("the block is dug", || (self.look(block) == Some(Block::AIR)).then_some(()));
    }

    fn store_planks(&mut self) {
        let planks = |bag: &Bag| bag.count(&Item::Block("planks".into()));
        let stored = move |world: &mut World| world.query::<&Bag>().iter(world).map(planks).sum::<u32>();
        assert_eq!((self.look(stored), planks(&self.look(guest).unwrap().1)), (0, 48));
        self.aim_at(CHEST.bounds().centre());
        self.desk.send("click 3");
        self.desk.wait_for("Chest");
        let [[x, y], [to_x, to_y]] =
            [PLANKS_SLOT, CHEST_SLOT].map(|[x, y]| [x + SIZE[0] as i32 / 2, y + SIZE[1] as i32 / 2]);
        self.desk.send(&format!(
            "mousemove {x} {y} sleep 0.3 mousedown 1 sleep 0.3 mousemove {to_x} {to_y} sleep 0.3 mouseup 1"
        ));
        until("the planks are in the chest", || (self.look(stored) == 48).then_some(()));
        assert_eq!(planks(&self.look(guest).unwrap().1), 0);
        self.desk.send("key Escape");
    }

    fn chat(&mut self) {
        self.desk.send("key t");
        self.desk.type_text("Hello there, host");
        self.desk.send("key Return");
        let said = until("the host hears it", || {
            self.as_host(None).into_iter().find(|line| line.voice == Voice::Say("Ada".into()))
        });
        assert_eq!(said.text, "Hello there, host");
    }

    /// Hides the hints, and moves jumping and climbing to Z.
    fn change_settings(&mut self, file: &Path) {
        self.desk.wait_for("over what");
        self.desk.send("key h key Escape");
        self.desk.click("Keys");
        self.desk.click("Space");
        self.desk.wait_for("Press a");
        self.desk.send("key z");
        self.desk.wait_for("Forward");
        self.desk.send("key Escape");
        self.desk.click("Back to");
        let saved = std::fs::read_to_string(file).unwrap();
        assert!(saved.contains("hints = false") && saved.contains("rise = \"Z\""), "{saved}");
        until("the hint is gone", || self.desk.find("over what").is_none().then_some(()));
    }

    fn fly(&mut self) {
        let flown = |world: &mut World| {
            world.query_filtered::<&Ship, With<Owner>>().iter(world).next().map(|ship| ship.pose.position)
        };
        self.desk.send("key f");
        let pad = until("the guest takes the helm", || self.look(flown));
        self.desk.send("keydown z");
        until("the ship climbs", || self.look(flown).filter(|place| place.y > pad.y + 40.0));
        self.desk.send("keyup z keydown w");
        until("the ship flies on", || self.look(flown).filter(|place| place.z < pad.z - 100.0));
        self.desk.send("keyup w");
        assert_eq!(self.character().mode, Mode::Seated);
    }
}

#[test]
fn a_guest_walks_digs_stores_chats_and_flies_and_is_told_why_the_game_ends() {
    let (_turn, folder, started) = (take_turn(), tempfile::tempdir().unwrap(), Instant::now());
    let guests = Guests::At("127.0.0.1:0".parse().unwrap());
    let server =
        ListenServer::start(Hosting { folder: folder.path().join("world"), seed: None, guests, bots: 0 }).unwrap();
    let address = server.address().unwrap().to_string();
    let desk = Desk::open(folder.path(), &["--join", &address, "--name", "Ada"]);
    let key = PlayerKey::generate().unwrap();
    let own = server.connect_as(key.identity(), "Host").unwrap();
    let host = Session::new(key.login_as("Host"), ViewDistance::MIN, own, move || started.elapsed().into()).unwrap();
    // On a busy machine, reading the screen can take longer than the server waits for a silent player.
    let host = Arc::new(Mutex::new(host));
    let kept_up = Arc::downgrade(&host);
    thread::spawn(move || {
        while let Some(host) = kept_up.upgrade() {
            host.lock().unwrap().keep_up(started.elapsed().into());
            thread::sleep(Duration::from_millis(20));
        }
    });
    let mut table = Table { server, desk, host, started };

    until("the guest joins", || table.look(guest));
    table.walk_to(DVec3::new(0.5, 0.0, 17.0));
    table.dig();
    table.walk_to(CHEST.bounds().centre() + DVec3::new(0.0, -0.5, 1.5));
    table.store_planks();
    table.chat();
    table.change_settings(&folder.path().join("settings.toml"));
    table.walk_to(DVec3::new(7.0, 0.0, -28.0));
    table.fly();

    table.as_host(Some(Deed::Type("/kick Ada go home".into())));
    until("the guest is removed", || table.look(guest).is_none().then_some(()));
    table.desk.wait_for("go home");
    assert!(table.look(guest).is_none());
    table.desk.click("Join again");
    until("the guest is back", || table.look(guest));

    table.server.stop().unwrap();
    table.desk.wait_for("The server shut down");
    table.desk.wait_for("Single player");

    // Another world at the same address has another key.
    let guests = Guests::At(address.split('#').next().unwrap().parse().unwrap());
    let other =
        ListenServer::start(Hosting { folder: folder.path().join("other"), seed: None, guests, bots: 0 }).unwrap();
    table.desk.click("Join a game");
    table.desk.wait_for("Recent");
    table.desk.send("key Return");
    table.desk.click("Trust the new");
    until("the guest is in the other world", || other.with_world(guest).unwrap());
    assert!(table.desk.program.terminate());
    other.stop().unwrap();
}
