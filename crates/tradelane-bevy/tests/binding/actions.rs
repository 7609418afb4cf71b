//! Actions: a throw that spawns a dart, and a shot that is judged by what its shooter saw.

use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane::{Action, ActionError, Forecast, Predicted, Replicate, Step};
use tradelane_bevy::*;

use crate::compat::{OnAdd, OnRemove};
use crate::play::*;

#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
struct Quiver(u32);

#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
struct Dart(#[replicate(step = 0.01)] f32);

#[derive(Replicate, Clone)]
struct Whoosh;

impl Predicted for Dart {
    type Input = ();
    type Context = ();

    fn step(&mut self, (): &(), step: &mut Step<()>) {
        if self.0 == 0.0 {
            step.emit(Whoosh);
        }
        self.0 += 1.0;
    }
}

/// Only the forecast gives a dart this.
#[derive(Component, Replicate, Default)]
struct Glint;

/// On the server, has a body's throws refused.
#[derive(Component)]
struct Disarmed;

#[derive(Replicate)]
struct Throw;

impl Action for Throw {
    fn predict(&self, forecast: &mut Forecast) -> Result<(), ActionError> {
        let Quiver(darts) = forecast.get(forecast.body()).unwrap_or_default();
        forecast.set(forecast.body(), &Quiver(darts.checked_sub(1).ok_or("no darts")?))?;
        let dart = forecast.spawn()?;
        forecast.set(dart, &Glint)?;
        forecast.set(dart, &Dart(0.0))
    }
}

fn throw(mut asked: On<Requested<Throw>>, mut commands: Commands, mut quivers: Query<&mut Quiver, Without<Disarmed>>) {
    let Ok(mut quiver) = quivers.get_mut(asked.body) else { return asked.refuse("disarmed") };
    quiver.0 -= 1;
    let dart = commands.spawn((Replicated, Dart(0.0), Owner(asked.client))).id();
    asked.accept_with([dart]);
}

/// Says where its target was drawn.
#[derive(Replicate)]
struct Shot(f32);

impl Action for Shot {}

fn judge(mut asked: On<Requested<Shot>>, server: Res<NetServer>, darts: Query<(&NetEntity, &Dart)>) {
    let Some((id, now)) = asked.target.and_then(|target| darts.get(target).ok()) else { return };
    let (seen, &Shot(aim)) = (asked.rewind(&server).get::<Dart>(id.id()).unwrap(), asked.action());
    if (seen.0 - aim).abs() < 0.05 && now.0 > aim + 1.0 { asked.accept() } else { asked.refuse("missed") }
}

fn note<A: Action>(answered: On<Answered<A>>, mut log: ResMut<Log>) {
    log.0.push(answered.outcome.as_ref().map_or_else(ToString::to_string, |()| "done".into()));
}

fn game(app: &mut App) {
    app.replicate_ordered::<Quiver>()
        .replicate::<Glint>()
        .predict::<Dart>(())
        .server_event::<Whoosh>()
        .action::<Throw>()
        .action::<Shot>()
        .add_observer(throw)
        .add_observer(judge)
        .add_observer(note::<Throw>)
        .add_observer(note::<Shot>)
        .add_observer(|_: On<Acted<Throw>>, mut log: ResMut<Log>| log.0.push("acted".into()))
        .add_observer(|whoosh: On<FromServer<Whoosh>>, mut log: ResMut<Log>| {
            log.0.push(whoosh.target.map_or("no dart", |_| "whoosh").into())
        });
}

#[test]
fn a_thrown_dart_shows_at_once_and_stays_one_entity_on_one_path() {
    for who in [Player::Clean, Player::Rough] {
        let mut play = Play::new(who, game);
        let (_, body) = play.spawn_own(Quiver(2));
        play.on_player(|commands| commands.act(body, Throw));
        let [dart] = all::<Drawn<Dart>>(&mut play.guest)[..] else { panic!("no dart is drawn") };
        assert!(play.get::<Provisional>(dart).is_some() && play.get::<Glint>(dart).is_some());

        play.run(3);
        for _ in 0..120 {
            let before = play.get::<Drawn<Dart>>(dart).unwrap().0;
            play.run(1);
            let moved = play.get::<Drawn<Dart>>(dart).unwrap().0 - before;
            assert!((0.7..1.3).contains(&moved), "it moved by {moved} from {before}");
            assert_eq!((all::<Dart>(&mut play.guest), play.get(body)), (vec![dart], Some(&Quiver(1))));
        }
        let [real] = all::<Dart>(&mut play.server)[..] else { panic!("no real dart") };
        assert_eq!(play.guest.world().resource::<NetEntities>().get(play.truth::<NetEntity>(real).id()), Some(dart));
        assert!(play.get::<Provisional>(dart).is_none() && play.get::<Glint>(dart).is_none());
        assert_eq!(log(&play.guest), ["acted", "whoosh", "done"]);
        assert!(who == Player::Rough || play.stats().corrections == 0);

        play.server.world_mut().despawn(real);
        play.until(|play| play.guest.world().get_entity(dart).is_err());
    }
}

#[test]
fn a_host_sees_its_throw_once() {
    let mut play = Play::new(Player::Host, game);
    let (_, body) = play.spawn_own(Quiver(2));
    play.on_player(|commands| commands.act(body, Throw));
    for _ in 0..60 {
        let darts = all::<Dart>(&mut play.server).len() as u32;
        assert!(darts <= 1 && play.get(body) == Some(&Quiver(2 - darts)));
        play.run(1);
    }
    assert_eq!(all::<Drawn<Dart>>(&mut play.server).len(), 1);
    assert_eq!(log(&play.server), ["acted", "whoosh", "done"]);
    assert_eq!(log(&play.guest), ["whoosh"]);
}

#[test]
fn a_refused_throw_is_undone_in_the_frame_of_its_verdict() {
    let mut play = Play::new(Player::Rough, game);
    let (_, body) = play.spawn_own((Quiver(1), Disarmed));
    for _ in 0..2 {
        play.on_player(|commands| commands.act(body, Throw));
    }
    assert_eq!(log(&play.guest), ["acted", "no darts"]);
    play.until(|play| {
        let is_refused = log(&play.guest).contains(&"disarmed".into());
        assert_eq!(all::<Dart>(&mut play.guest).is_empty(), is_refused);
        assert_eq!(play.get(body), Some(&Quiver(is_refused.into())));
        is_refused
    });
}

#[test]
fn a_shot_is_judged_by_what_its_shooter_drew() {
    for who in PLAYERS {
        let mut play = Play::new(who, game);
        let ((_, body), (_, target)) = (play.spawn_own(Quiver(0)), play.spawn(Dart(1.0)));
        for miss_by in [0.0, 0.0, 0.5, 0.0] {
            let aim = play.get::<Drawn<Dart>>(target).unwrap().0 + miss_by;
            play.on_player(|commands| commands.act_at(body, target, Shot(aim)));
            play.run(45);
        }
        play.run(60);
        assert_eq!(log(play.app()), ["done", "done", "missed", "done"]);
    }
}

#[test]
fn an_action_that_cannot_be_taken_or_is_not_answered_says_why() {
    let mut play = Play::new(Player::Clean, game);
    let ((_, own), (_, other)) = (play.spawn_own(Quiver(1)), play.spawn(Quiver(1)));
    let local = play.guest.world_mut().spawn_empty().id();
    for body in [local, other, own] {
        play.on_player(|commands| commands.act(body, Shot(0.0)));
    }
    play.run(60);
    let reasons = ["is not replicated", "does not own", "did not answer"];
    let log = log(&play.guest);
    assert!(log.len() == 3 && log.iter().zip(reasons).all(|(line, reason)| line.contains(reason)), "{log:?}");
}

#[test]
fn an_observer_can_act_while_entities_arrive() {
    let mut play = Play::new(Player::Clean, |app| {
        game(app.add_observer(|added: OnAdd<Quiver>, owned: Query<(), With<Owned>>, mut commands: Commands| {
            if owned.contains(added.entity) {
                commands.act(added.entity, Throw);
            }
        }))
    });
    play.spawn_own(Quiver(1));
    assert_eq!(all::<Dart>(&mut play.guest).len(), 1);
    assert_eq!(log(&play.guest), ["acted", "whoosh", "done"]);
}

#[test]
fn an_observer_can_end_the_client_when_its_body_goes() {
    let mut play = Play::new(Player::Clean, |app| {
        game(app.add_observer(|_: OnRemove<Owned>, mut commands: Commands| commands.remove_resource::<NetClient>()))
    });
    let (original, _) = play.spawn_own(Quiver(1));
    play.server.world_mut().despawn(original);
    play.run(60);
    assert!(!play.guest.world().contains_resource::<NetClient>());
}

#[test]
fn an_observer_can_despawn_a_provisional_entity_at_its_verdict() {
    let mut play = Play::new(Player::Clean, |app| {
        game(app.add_observer(|replaced: OnRemove<Provisional>, mut commands: Commands| {
            commands.entity(replaced.entity).try_despawn();
        }))
    });
    let (_, body) = play.spawn_own(Quiver(1));
    play.on_player(|commands| commands.act(body, Throw));
    play.run(60);
    assert!(all::<Dart>(&mut play.guest).is_empty() && log(&play.guest).contains(&"done".into()));
}
