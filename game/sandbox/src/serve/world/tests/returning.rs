//! Ships, those aboard and props, across logouts and restarts.

use tradelane_store::Sqlite;

use super::*;

/// From the first station to the second, which takes 100 s.
pub const LONG_LANE: LaneTrip = LaneTrip { lane: 1, is_return: false };

impl Play {
    /// Ada is at the helm of a ship on its pad, and Bea is on its deck.
    fn crewed(link: Link) -> (Self, NetId) {
        let mut play = Self::with_puppets(["Ada", "Bea"], link);
        let (ship, parked) = play.free_ship();
        for (bot, ask) in [(0, Ask::Pilot), (1, Ask::Ride)] {
            play.teleport(play.body(bot), parked.position.with_y(0.0) + DVec3::Z * 6.0);
            play.ask(bot, Some(ship), ask);
        }
        (play, ship)
    }

    /// Their ship is damaged, and at full speed in the long lane.
    fn in_a_lane(link: Link) -> Self {
        let ((mut play, ship), [gate, end]) = (Self::crewed(link), LONG_LANE.gates(&map::lanes()).unwrap());
        let rotation = glam::DQuat::from_rotation_arc(DVec3::NEG_Z, (end - gate).normalize());
        play.server().command(ship, &ShipCommand::Teleport { position: gate, rotation }).unwrap();
        play.bots[0].client.set_input(ship, &ShipInput { take_lane: true, ..Default::default() }).unwrap();
        let entity = play.app.world().resource::<NetEntities>().get(ship).unwrap();
        play.app.world_mut().get_mut::<Armour>(entity).unwrap().take(130.0);
        play.run(9.0);
        play
    }

    fn log_out(&mut self, bot: usize) {
        let body = self.body(bot);
        self.bots[bot].client.disconnect();
        self.until(25.0, |play| play.truth::<Character>(body).is_none());
        self.bots.remove(bot);
    }

    /// The ship that a player is aboard, as the server has it.
    #[track_caller]
    fn ship_under(&self, bot: usize) -> (NetId, Ship) {
        let character = self.truth::<Character>(self.body(bot)).unwrap();
        let ship = character.parent.0.unwrap_or_else(|| panic!("it is on foot at {}", character.position));
        (ship, *self.truth(ship).unwrap())
    }

    fn ships_in_world(&mut self) -> usize {
        self.app.world_mut().query::<&Helm>().iter(self.app.world()).count()
    }

    /// Both join, and must find themselves on one ship that goes on from `before`.
    #[track_caller]
    fn resume_trip(&mut self, names: [&str; 2], link: Link, before: Ship) {
        let began = self.network.now();
        names.iter().for_each(|name| _ = self.puppet(name, link));
        self.run(1.0);
        let [pilot, passenger] = if names[0] == "Ada" { [0, 1] } else { [1, 0] };
        let (id, ship) = self.ship_under(pilot);
        assert_eq!((self.ship_under(passenger).0, self.bots[pilot].client.owned::<Ship>()), (id, Some(id)));
        assert_eq!((ship.flight, ship.pose.velocity), (Flight::InLane(LONG_LANE), before.pose.velocity));
        let flown_s = (ship.pose.position.x - before.pose.position.x) / before.pose.velocity.x;
        assert!((1.0..self.network.now().since(began).as_secs_f64() + 1.0).contains(&flown_s), "{flown_s}");
        let modes = [pilot, passenger].map(|bot| self.truth::<Character>(self.body(bot)).unwrap().mode);
        assert_eq!((modes, self.truth::<Armour>(id).unwrap().hull), ([Mode::Seated, Mode::Walking], 70.0));
        let seen = self.bots[passenger].client.get::<Ship>(id).map(|ship| ship.flight);
        assert_eq!((seen, self.ships_in_world()), (Some(Flight::InLane(LONG_LANE)), 9), "eight are on their pads");
    }
}

#[test]
fn a_pilot_and_a_passenger_who_log_out_in_a_lane_are_back_in_it_whoever_returns_first() {
    for (first_out, names) in [(0, ["Ada", "Bea"]), (0, ["Bea", "Ada"]), (1, ["Ada", "Bea"]), (1, ["Bea", "Ada"])] {
        let mut play = Play::in_a_lane(Link::typical());
        play.log_out(first_out);
        let (_, before) = play.ship_under(0);
        play.log_out(0);
        play.run(130.0);
        assert_eq!(play.ships_in_world(), 8, "it left the world with the last of them");
        play.resume_trip(names, Link::rough(), before);
    }
}

#[test]
fn a_pilot_and_a_passenger_are_in_their_lane_after_a_stop_and_after_a_crash_that_follows_a_save() {
    for (is_crash, names) in [(false, ["Ada", "Bea"]), (true, ["Bea", "Ada"])] {
        let (mut play, disk) = (Play::in_a_lane(Link::typical()), Disk::default());
        let (_, saved) = play.ship_under(0);
        play.save_to(&disk);
        if is_crash {
            play.run(5.0);
        }
        // A server that nobody joins keeps the ship for the next.
        let mut idle = Play::open_saved(&disk);
        idle.run(130.0);
        idle.save_to(&disk);
        Play::open_saved(&disk).resume_trip(names, Link::rough(), saved);
    }
}

#[test]
fn a_save_of_version_2_opens_whole() {
    // To make the fixture of a new version, name a file for it.
    if let Some(path) = std::env::var_os("TRADELANE_KEEP_SAVE") {
        let (mut save, _) = Save::open(Sqlite::open_or_create(path.as_ref()).unwrap(), &FORMAT).unwrap();
        save.write(Play::in_a_lane(Link::clean()).app.snapshot()).unwrap();
    }
    let records = saves::records_of(include_bytes!("../../../../tests/saves/version-2.db"));
    let Audit { ok, players, items_held, chests, ships, saved, .. } = Audit::of_save(&records).unwrap();
    assert_eq!((ok, players, items_held, chests, ships, records.bytes("prop").count()), (true, 2, 170, 4, 9, 18));
    let pose = Pose { velocity: DVec3::X * 2500.0, ..Pose::at(saved[0].ship.as_ref().unwrap().position.into()) };
    Play::start(2, Setup::default(), &records).resume_trip(["Ada", "Bea"], Link::clean(), Ship::at(pose));
}

#[test]
fn a_ship_carries_its_passenger_on_without_its_pilot_who_returns_to_the_helm_if_that_is_free() {
    let mut play = Play::in_a_lane(Link::clean());
    let (ship, _) = play.ship_under(0);
    play.log_out(0);
    play.run(2.0);
    play.puppet("Ada", Link::clean());
    play.run(0.5);
    assert_eq!(play.bots[1].client.owned::<Ship>(), Some(ship));
    assert_eq!(play.ship_under(1).1.flight, Flight::InLane(LONG_LANE));

    play.log_out(1);
    play.run(240.0);
    let (still, Ship { pose, flight, .. }) = play.ship_under(0);
    assert!((still, flight) == (ship, Flight::Free) && pose.position.distance(map::STATIONS[1]) < 1000.0);
    play.ask(0, Some(ship), Ask::Pilot);
    let body = play.puppet("Ada", Link::clean());
    play.run(0.5);
    assert_eq!([0, 1].map(|bot| play.bots[bot].client.owned::<Ship>()), [Some(ship), None]);
    assert_eq!((play.ship_under(1).0, play.truth::<Character>(body).unwrap().mode), (ship, Mode::Walking));
}

#[test]
fn a_passenger_returns_to_its_ship_wherever_that_has_got_to_or_to_a_town_if_it_was_wrecked() {
    let (mut play, disk) = (Play::in_a_lane(Link::clean()), Disk::default());
    let (ship, _) = play.ship_under(0);
    play.log_out(1);
    play.run(10.0);
    play.puppet("Bea", Link::clean());
    assert_eq!(play.ship_under(1).0, ship);
    play.log_out(1);
    play.save_to(&disk);

    let entity = play.app.world().resource::<NetEntities>().get(ship).unwrap();
    play.app.world_mut().get_mut::<Armour>(entity).unwrap().take(1000.0);
    // The pilot is moved to a town only on the tick after the wreck.
    while play.server().contains(ship) {
        play.run(0.017);
    }
    play.save_to(&disk);
    let mut play = Play::open_saved(&disk);
    for name in ["Ada", "Bea"] {
        let body = play.puppet(name, Link::clean());
        assert!(play.truth::<Character>(body).unwrap().position.length() < 6.0, "{name}");
    }
    assert_eq!(play.ships_in_world(), 8);
}

#[test]
fn a_pilot_in_free_flight_returns_with_its_speed_and_its_autopilot() {
    let (mut play, ship) = Play::crewed(Link::clean());
    play.log_out(1);
    let position = DVec3::new(3000.0, 900.0, 0.0);
    play.server().command(ship, &ShipCommand::Teleport { position, rotation: Default::default() }).unwrap();
    play.ask(0, None, Ask::Autopilot(true));
    play.run(5.0);
    let ((_, before), disk) = (play.ship_under(0), Disk::default());
    play.save_to(&disk);
    let mut play = Play::open_saved(&disk);
    play.puppet("Ada", Link::clean());
    let (_, after) = play.ship_under(0);
    assert!(before.pose.velocity.length() > 100.0 && after.pose.velocity.distance(before.pose.velocity) < 30.0);
    assert!(after.pose.position.distance(before.pose.position) < 100.0, "{before:?} {after:?}");
    play.until(40.0, |play| matches!(play.ship_under(0).1.flight, Flight::InLane(_)));
}

#[test]
fn ships_do_not_multiply_through_logouts_and_restarts() {
    let ((mut play, _), disk) = (Play::crewed(Link::clean()), Disk::default());
    for round in 0..6 {
        if round % 2 == 0 {
            play.save_to(&disk);
            play = Play::open_saved(&disk);
        } else {
            (0..2).for_each(|_| play.log_out(0));
        }
        play.run(1.0);
        ["Ada", "Bea"].iter().for_each(|name| _ = play.puppet(name, Link::clean()));
        play.run(1.0);
        assert_eq!((play.ship_under(0).0, play.ships_in_world()), (play.ship_under(1).0, 8), "round {round}");
    }
    play.save_to(&disk);
    assert_eq!(["ship", "stowed_ship"].map(|kind| disk.0.lock().unwrap().bytes(kind).count()), [7, 1]);
}

#[test]
fn a_ship_that_was_given_up_stays_through_a_restart_and_is_cleared_away_on_time_but_kept_for_a_passenger() {
    let ((mut play, ship), disk) = (Play::crewed(Link::clean()), Disk::default());
    let position = DVec3::new(0.0, 5.0, 55.0);
    play.server().command(ship, &ShipCommand::Teleport { position, rotation: Default::default() }).unwrap();
    play.run(1.0);
    play.ask(0, None, Ask::Leave);
    play.log_out(1);
    let (other, parked) = play.bots[0].client.iter::<Ship>().find(|(_, one)| one.pose.position.z == -30.0).unwrap();
    play.teleport(play.body(0), parked.pose.position.with_y(0.0));
    play.ask(0, Some(other), Ask::Pilot);
    play.run(70.0);
    assert!(play.server().contains(ship));
    play.save_to(&disk);

    let mut play = Play::open_saved(&disk);
    play.run(40.0);
    assert_eq!(play.ships_in_world(), 9);
    play.run(20.0);
    assert_eq!(play.ships_in_world(), 8);
    play.puppet("Bea", Link::clean());
    assert_eq!(play.ship_under(0).1.pose.position, position);
}

#[test]
fn a_player_who_leaves_on_the_lift_returns_at_its_foot_and_one_on_a_patrol_returns_on_that() {
    let mut play = Play::with_puppets(["Ada", "Bea"], Link::clean());
    let ([ada, bea], disk) = ([0, 1].map(|bot| play.body(bot)), Disk::default());
    let client = &play.bots[1].client;
    let (patrol, _) = client.iter::<Ship>().find(|&(ship, _)| client.get::<Helm>(ship).is_none()).unwrap();
    play.server().command(bea, &CharacterCommand::Sit { parent: patrol, seat: DVec3::Y * 1.3 }).unwrap();
    play.teleport(ada, lift::FOOT);
    play.until(30.0, |play| play.bots[0].client.drawn().pose(ada).unwrap().position.y > 11.0);
    play.save_to(&disk);

    let mut play = Play::open_saved(&disk);
    let [ada, _] = ["Ada", "Bea"].map(|name| play.puppet(name, Link::clean()));
    play.run(2.0);
    assert_eq!(play.truth(ada), Some(&Health::default()), "she has not fallen");
    assert!(play.truth::<creatures::Home>(play.ship_under(1).0).is_some());
}

#[test]
fn props_lie_where_they_were_pushed_after_a_restart() {
    let (mut play, disk) = (Play::with_puppets(["Ada"], Link::clean()), Disk::default());
    let places = |play: &mut Play| {
        Vec::from_iter(play.app.world_mut().query::<&Prop>().iter(play.app.world()).map(|prop| prop.position))
    };
    let moved = |a: &[DVec3], b: &[DVec3]| a.iter().zip(b).map(|(a, b)| a.distance(*b)).fold(0.0, f64::max);
    let (body, stacked) = (play.body(0), places(&mut play));
    play.teleport(body, props::STACK + DVec3::X * 3.0);
    play.bots[0].client.set_input(body, &CharacterInput { right: -1.0, ..Default::default() }).unwrap();
    play.run(2.0);
    play.log_out(0);
    play.run(10.0);
    play.save_to(&disk);

    let (pushed, mut play) = (places(&mut play), Play::open_saved(&disk));
    play.run(5.0);
    let restored = places(&mut play);
    assert!(moved(&stacked, &pushed) > 2.0 && restored.len() == stacked.len());
    assert!(moved(&pushed, &restored) < 0.05, "a prop is {} m from where it was", moved(&pushed, &restored));
}
