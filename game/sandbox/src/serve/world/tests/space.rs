//! Walking, flying, riding and pushing.

use super::*;

#[test]
fn bots_walk_by_the_servers_settings_on_every_link_and_leave_no_character_behind() {
    let mut play = Play::new(1, Gait { walk_m_per_s: 9.0, ..Gait::default() });
    links().into_iter().for_each(|(name, link)| play.join(name, link, Script::Walk));
    play.run(60.0);
    let limits = [(1.0, 0.0), (0.999, 2.0), (0.995, 6.0), (0.99, 20.0)];
    for (summary, (least_on_time, most_corrections)) in play.bots.chunks(1).map(Summary::of).zip(limits) {
        assert!(
            summary.inputs_on_time >= least_on_time && summary.corrections_per_min <= most_corrections,
            "{summary}"
        );
        assert!(summary.connected == 1 && summary.distance_m > 420.0, "{summary}");
    }

    let body = play.bots[3].client.owned::<Character>().unwrap();
    play.bots[3].client.disconnect();
    play.run(3.0);
    let mut names: Vec<_> = play.bots[0].client.iter().map(|(_, PlayerInfo { name, .. })| name).collect();
    names.sort();
    assert_eq!(names, ["clean", "rough", "typical"]);
    assert!(!play.server().contains(body));
}

#[test]
fn bots_fly_to_the_station_and_back_on_every_link() {
    // One flight on the lossy link is too short to judge a share of late inputs by.
    let runs = [1, 2, 3, 4].map(|seed| {
        let mut play = Play::new(seed, Gait::default());
        links().into_iter().for_each(|(name, link)| play.join(name, link, Script::Fly));
        play.run(120.0);
        Vec::from_iter(play.bots.chunks(1).map(Summary::of))
    });
    for (bot, (link, _)) in links().into_iter().enumerate() {
        let flights = runs.each_ref().map(|run| &run[bot]);
        for summary in flights {
            println!("{link}: {summary}");
            assert!(
                summary.lane_trips >= 2 && summary.dockings >= 1 && summary.distance_m > 78_000.0 && summary.shots > 0
            );
        }
        let mean = |figure: fn(&Summary) -> f64| flights.map(figure).iter().sum::<f64>() / flights.len() as f64;
        assert!(mean(|one| one.inputs_on_time) >= 0.995 && mean(|one| one.corrections_per_min) <= 6.0, "{link}");
    }
}

#[test]
fn s2_a_player_who_docks_on_a_lossy_link_and_logs_out_returns_docked() {
    for seed in 0..3 {
        let mut play = Play::new(seed, Gait::default());
        play.join("Ada", Link::lossy(), Script::Fly);
        play.until(90.0, |play| play.ship_of(0).is_some_and(|ship| matches!(ship.flight, Flight::Docked(_))));
        play.bots[0].behaviour = Behaviour::Puppet(Vec::new());
        let (docked, entity) = (play.ship_of(0).unwrap(), play.bots[0].client.owned::<Ship>().unwrap());
        // The last seed's client crashes, and is back before it has timed out.
        if seed < 2 {
            play.bots[0].client.disconnect()
        } else {
            play.bots.clear()
        }
        play.run(4.0);
        assert_eq!(play.server().contains(entity), seed == 2);
        play.bots.clear();

        let [stranger, body] = ["Bea", "Ada"].map(|name| play.puppet(name, Link::lossy()));
        play.run(3.0);
        assert_eq!((play.ship_of(0), play.ship_of(1)), (None, Some(docked)));
        assert_eq!(play.truth::<Character>(stranger).unwrap().parent, AttachedTo::NOTHING);
        let drawn = play.bots[1].client.drawn().pose(body).unwrap();
        assert!((210.0..214.0).contains(&drawn.position.distance(map::STATIONS[0])), "{drawn:?}");
        play.ask(1, None, Ask::Launch);
        play.until(3.0, |play| play.ship_of(1).is_some_and(|ship| ship.flight == Flight::Free));
    }
}

#[test]
fn one_player_pilots_and_another_rides_until_they_land_or_are_wrecked() {
    let mut play = Play::new(1, Gait::default());
    let [pilot, passenger] = ["Ada", "Bea"].map(|name| play.puppet(name, Link::rough()));
    play.run(1.0);
    let (ship, parked) = play.free_ship();
    play.ask(0, Some(ship), Ask::Pilot);
    assert_eq!(play.ship_of(0), None, "it is out of reach");
    [pilot, passenger].into_iter().for_each(|body| play.teleport(body, parked.position.with_y(0.0) + DVec3::Z * 6.0));
    [(0, Ask::Pilot), (1, Ask::Pilot), (1, Ask::Ride)]
        .into_iter()
        .for_each(|(bot, ask)| play.ask(bot, Some(ship), ask));
    let places =
        |play: &Play| [pilot, passenger].map(|body| play.truth::<Character>(body).map(|one| (one.parent.0, one.mode)));
    let aboard = [Some((Some(ship), Mode::Seated)), Some((Some(ship), Mode::Walking))];
    let ashore = [Some((None, Mode::Walking)); 2];
    assert_eq!((places(&play), play.ship_of(1)), (aboard, None));

    play.bots[0].client.set_input(ship, &ShipInput { up: 1.0, throttle: 0.1, ..Default::default() }).unwrap();
    [Ask::Launch, Ask::Dock, Ask::Leave].into_iter().for_each(|ask| play.ask(0, None, ask));
    assert!(places(&play) == aboard && play.bots[1].client.drawn().pose(passenger).unwrap().position.y > 100.0);
    play.bots[0].client.set_input(ship, &ShipInput { up: -1.0, ..Default::default() }).unwrap();
    play.run(8.0);
    [1, 0].into_iter().for_each(|bot| play.ask(bot, None, Ask::Leave));
    assert_eq!((places(&play), play.ship_of(0)), (ashore, None));

    [(0, Ask::Pilot), (1, Ask::Ride)].into_iter().for_each(|(bot, ask)| play.ask(bot, Some(ship), ask));
    assert!(play.ship_of(0).is_some());
    play.server().command(ship, &ShipCommand::Impulse(DVec3::NEG_Y * 300.0)).unwrap();
    play.run(2.0);
    assert!(places(&play) == ashore && !play.server().contains(ship));
    assert!(play.bots[0].client.drawn().pose(passenger).unwrap().position.length() < 6.0);
}

#[test]
fn a_player_pushes_a_crate_and_rides_the_lift() {
    let mut play = Play::new(1, Gait::default());
    let body = play.puppet("Ada", Link::rough());
    play.teleport(body, props::STACK + DVec3::X * 3.0);
    play.run(3.0);
    let leftmost =
        |play: &Play| play.bots[0].client.iter::<Prop>().map(|(_, prop)| prop.position.x).fold(0.0, f64::min);
    let awake = |play: &Play| play.app.world().resource::<props::Props>().0.awake();
    assert!(leftmost(&play) > props::STACK.x - 0.1 && awake(&play) == 0);
    play.bots[0].client.set_input(body, &CharacterInput { right: -1.0, ..Default::default() }).unwrap();
    play.run(2.0);
    play.bots[0].client.set_input(body, &CharacterInput::default()).unwrap();
    play.run(8.0);
    assert!(leftmost(&play) < props::STACK.x - 2.0 && awake(&play) == 0, "{} {}", leftmost(&play), awake(&play));

    play.teleport(body, lift::FOOT);
    play.until(30.0, |play| play.bots[0].client.drawn().pose(body).unwrap().position.y > 12.0);
    assert_eq!(play.bots[0].client.prediction().corrections, 0);
}

#[test]
fn patrols_carry_their_turrets_and_a_wrecked_one_starts_again() {
    let mut play = Play::new(1, Gait::default());
    play.puppet("Ada", Link::clean());
    play.run(10.0);
    let scene = play.bots[0].client.drawn();
    let (turret, Fixture(mount)) = scene.iter::<Fixture>().find(|(_, fixture)| fixture.0.parent.0.is_some()).unwrap();
    let (patrol, turret) = (mount.parent.0.unwrap(), scene.pose(turret).unwrap());
    assert!(turret.velocity.length() > 40.0 && turret.position.distance(scene.pose(patrol).unwrap().position) < 2.0);
    assert!(scene.iter::<Character>().filter(|(_, creature)| creature.velocity.length() > 1.0).count() == 2);

    let entity = play.app.world().resource::<NetEntities>().get(patrol).unwrap();
    play.app.world_mut().get_mut::<Armour>(entity).unwrap().take(1000.0);
    play.run(0.1);
    assert_eq!(play.truth(patrol), Some(&Armour::default()));
    assert!(play.truth::<Ship>(patrol).unwrap().pose.position.with_y(0.0).length() < 1.0);
}
