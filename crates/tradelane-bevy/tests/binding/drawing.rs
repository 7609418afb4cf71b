//! `Drawn`, and entities that come and go with it.

use bevy_app::{App, Update};
use bevy_ecs::prelude::*;
use tradelane::{Replicate, To, Visibility};
use tradelane_bevy::*;

use crate::compat::{OnAdd, OnRemove};
use crate::play::*;

#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
struct Place(#[replicate(step = 0.001)] f32);

/// On the server, by one unit a tick.
#[derive(Component)]
struct Drifts;

#[derive(Replicate, Clone)]
struct Bang;

#[derive(Resource, Default)]
struct Redraws(usize);

fn game(app: &mut App) {
    let drift = |mut places: Query<&mut Place, With<Drifts>>| places.iter_mut().for_each(|mut place| place.0 += 1.0);
    let count = |drawn: Query<(), Changed<Drawn<Place>>>, mut redraws: ResMut<Redraws>| redraws.0 += drawn.count();
    app.interpolate::<Place>()
        .delayed_server_event::<Bang>()
        .init_resource::<Redraws>()
        .add_systems(NetTick, drift)
        .add_systems(Update, count)
        .add_observer(|_: OnAdd<Drawn<Place>>, mut log: ResMut<Log>| log.0.push("appeared".into()))
        .add_observer(|_: OnRemove<Drawn<Place>>, mut log: ResMut<Log>| log.0.push("vanished".into()))
        .add_observer(|bang: On<FromServer<Bang>>, places: Query<&Place>, mut log: ResMut<Log>| {
            log.0.push(if bang.target.is_some_and(|target| places.contains(target)) { "bang" } else { "miss" }.into())
        });
}

fn drawn(play: &mut Play, entity: Entity) -> Option<f32> {
    play.get::<Drawn<Place>>(entity).map(|place| place.0)
}

#[test]
fn a_mover_is_drawn_late_and_evenly_between_ticks() {
    for who in PLAYERS {
        let mut play = Play::at(240, who, game);
        let (original, copy) = play.spawn((Place(0.0), Drifts));
        play.run(240);
        for _ in 0..480 {
            let before = drawn(&mut play, copy).unwrap();
            play.run(1);
            let now = drawn(&mut play, copy).unwrap();
            assert!((0.15..0.35).contains(&(now - before)), "from {before} to {now}");
            assert!(now < play.truth::<Place>(original).0);
        }
        assert_eq!(play.server.world().get::<Drawn<Place>>(original).is_some(), who == Player::Host);
    }
}

#[test]
fn what_rests_is_not_marked_as_changed() {
    let mut play = Play::new(Player::Clean, game);
    let (original, copy) = play.spawn(Place(3.0));
    assert_eq!(play.guest.world().resource::<Redraws>().0, 1);
    play.server.world_mut().entity_mut(original).insert(Place(4.0));
    play.until(|play| drawn(play, copy) == Some(4.0));
    assert!(play.guest.world().resource::<Redraws>().0 > 1);

    play.server.world_mut().entity_mut(original).remove::<Place>();
    play.until(|play| drawn(play, copy).is_none());
}

#[test]
fn a_despawned_entity_stays_until_its_end_is_drawn() {
    let mut play = Play::new(Player::Clean, game);
    let (original, copy) = play.spawn((Place(0.0), Drifts));
    let end = play.truth::<Place>(original).0;
    play.server.world_mut().despawn(original);
    play.until(|play| play.get::<Departed>(copy).is_some());
    let (departed_at, mut last) = (drawn(&mut play, copy).unwrap(), 0.0);
    play.until(|play| drawn(play, copy).inspect(|&place| last = place).is_none());
    assert!(departed_at < last && (end - last).abs() < 2.5, "{departed_at}, {last}, {end}");
    assert!(play.guest.world().get_entity(copy).is_err());
}

#[test]
fn a_delayed_event_finds_a_target_that_lived_for_two_ticks() {
    for who in [Player::Clean, Player::Rough] {
        let mut play = Play::new(who, game);
        let spark = play.server.world_mut().spawn((Replicated, Place(0.0))).id();
        play.on_server(|commands| commands.send_to_clients(To::All, spark, Bang));
        play.run(2);
        play.server.world_mut().despawn(spark);
        play.run(120);
        assert_eq!(log(&play.guest).iter().filter(|line| *line == "bang").count(), 1, "{:?}", log(&play.guest));
        assert_eq!(all::<Place>(&mut play.guest), []);
    }
}

#[test]
fn a_delayed_event_fires_as_its_tick_is_drawn() {
    for who in PLAYERS {
        let mut play = Play::new(who, game);
        let (original, copy) = play.spawn((Place(0.0), Drifts));
        let sent_at = play.truth::<Place>(original).0;
        play.on_server(|commands| commands.send_to_clients(To::All, original, Bang));
        play.until(|play| log(play.app()) == ["appeared", "bang"]);
        let late_by = drawn(&mut play, copy).unwrap() - sent_at;
        assert!((0.0..if who == Player::Rough { 20.0 } else { 3.0 }).contains(&late_by), "{late_by}");
    }
}

#[test]
fn an_entity_that_flickers_in_and_out_of_view_is_never_there_twice() {
    for who in PLAYERS {
        let mut play = Play::new(who, game);
        let (original, _) = play.spawn((Place(0.0), Drifts));
        for frames in (2..40).step_by(3) {
            for visibility in [Visibility::Owner, Visibility::Everyone] {
                play.server.world_mut().entity_mut(original).insert(NetVisibility(visibility));
                for _ in 0..frames {
                    play.run(1);
                    assert!(all::<Place>(play.app()).len() <= 1);
                }
            }
        }
        play.run(90);
        let [copy] = all::<Drawn<Place>>(play.app())[..] else { panic!("it is not drawn") };
        assert!(play.get::<Departed>(copy).is_none() && log(play.app()).len() > 8);
        assert!(play.truth::<Place>(original).0 - drawn(&mut play, copy).unwrap() < 30.0);
    }
}

#[test]
fn a_torn_away_entity_goes_on_being_drawn_where_the_game_puts_it() {
    for who in PLAYERS {
        let mut play = Play::new(who, game);
        let (original, copy) = play.spawn(Place(1.0));
        play.server.world_mut().entity_mut(original).insert(TearAway);
        play.run(60);
        play.app().world_mut().entity_mut(copy).insert(Place(9.0));
        play.run(1);
        assert_eq!(drawn(&mut play, copy), Some(9.0));
        assert_eq!(log(play.app()), ["appeared"]);
    }
}
