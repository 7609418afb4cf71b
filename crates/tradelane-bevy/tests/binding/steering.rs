//! Bodies that step by themselves: their controls, commands and events.

use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane::{Predicted, Protocol, Replicate, Step, Tuning};
use tradelane_bevy::*;

use crate::play::*;

#[derive(Replicate, Clone, Default)]
struct Pad {
    #[replicate(step = 1.0)]
    push: f32,
    #[replicate(press)]
    jump: bool,
}

#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
struct Frog {
    #[replicate(step = 0.01)]
    place: f32,
    jumps: u32,
}

#[derive(Replicate, Clone)]
struct Croak;

#[derive(Replicate)]
struct Shove(f32);

impl Predicted for Frog {
    type Input = Pad;
    type Context = ();

    fn step(&mut self, pad: &Pad, step: &mut Step<()>) {
        self.place += pad.push + step.commands().map(|Shove(by)| by).sum::<f32>();
        if pad.jump {
            self.jumps += 1;
            step.emit(Croak);
        }
    }

    fn declare(protocol: Protocol) -> Protocol {
        protocol.server_event::<Croak>().command::<Shove>()
    }
}

#[derive(Resource, Default)]
struct Ticks(u32);

fn game(app: &mut App) {
    app.predict::<Frog>(())
        .tune::<Frog>(Tuning { position_m: 2.0, ..Tuning::default() })
        .server_event::<Croak>()
        .init_resource::<Ticks>()
        .add_systems(NetTick, |mut ticks: ResMut<Ticks>| ticks.0 += 1)
        .add_observer(|croak: On<FromServer<Croak>>, frogs: Query<&Frog>, mut log: ResMut<Log>| {
            log.0.push(if frogs.contains(croak.target.unwrap()) { "croak" } else { "no frog" }.into())
        })
        .add_observer(|_: On<Sent<Croak>>, mut log: ResMut<Log>| log.0.push("sent".into()))
        .add_observer(|wrong: On<Corrected>, frogs: Query<&Frog>, mut log: ResMut<Log>| {
            log.0.extend(frogs.contains(wrong.entity).then(|| wrong.correction.field.into()))
        });
}

fn pad(play: &mut Play, frog: Entity) -> &mut Pad {
    &mut play.app().world_mut().get_mut::<Controls<Pad>>(frog).unwrap().into_inner().0
}

fn frog(play: &mut Play) -> (Entity, Entity) {
    let (original, copy) = play.spawn_own(Frog::default());
    play.steer(copy, Pad::default());
    play.run(60);
    (original, copy)
}

#[test]
fn a_press_is_true_for_one_tick_at_any_frame_rate_whether_it_is_left_set_or_not() {
    for (frames_per_s, who) in [(20, Player::Clean), (240, Player::Clean), (20, Player::Host), (240, Player::Host)] {
        let mut play = Play::at(frames_per_s, who, game);
        let (original, copy) = frog(&mut play);
        for is_left_set in [true, false] {
            for frame in 0..90 {
                let pad = pad(&mut play, copy);
                pad.push += 0.125;
                pad.jump = frame % 9 == 0 || (is_left_set && pad.jump);
                play.run(1);
            }
        }
        play.run(120);
        assert_eq!([play.truth::<Frog>(original).jumps, play.get::<Frog>(copy).unwrap().jumps], [20, 20]);
        assert_eq!(pad(&mut play, copy).push, 22.5, "the game's own value is not rounded");
    }
}

#[test]
fn an_emitted_event_fires_once_for_each_player() {
    for who in PLAYERS {
        let mut play = Play::new(who, game);
        let (original, copy) = frog(&mut play);
        pad(&mut play, copy).jump = true;
        assert!(play.until(|play| log(play.app()).contains(&"croak".into())) <= 2);
        play.on_server(|commands| commands.command_body(original, Shove(5.0)));
        play.run(120);
        let on_server: &[_] = if who == Player::Host { &["sent", "croak"] } else { &["sent"] };
        assert_eq!(log(&play.server), on_server);
        assert_eq!(log(&play.guest), ["croak"]);
    }
}

#[test]
fn a_command_is_no_correction_but_a_write_beyond_the_tuning_is() {
    let mut play = Play::new(Player::Clean, game);
    let (original, copy) = frog(&mut play);
    play.on_server(|commands| commands.command_body(original, Shove(5.0)));
    play.run(60);
    assert_eq!(play.get::<Frog>(copy).unwrap().place, 5.0);

    let (replays, id) = (play.stats().replays, play.truth::<NetEntity>(original).id());
    let tick = play.server.world().resource::<NetServer>().unpredicted_tick(id);
    play.on_server(|commands| commands.command_body_at(original, tick, Shove(5.0)));
    play.run(60);
    assert_eq!((play.get::<Frog>(copy).unwrap().place, play.stats().replays), (10.0, replays));

    for (place, expected) in [(11.0, &[][..]), (20.0, &["place"])] {
        play.server.world_mut().get_mut::<Frog>(original).unwrap().place = place;
        play.run(60);
        assert_eq!(log(&play.guest), expected);
        assert_eq!(play.get::<Drawn<Frog>>(copy).unwrap().place.round(), place);
    }
}

#[test]
fn a_body_can_be_commanded_in_the_frame_that_it_is_spawned() {
    let mut play = Play::new(Player::Clean, game);
    let original = play.server.world_mut().spawn((Replicated, Frog::default())).id();
    play.on_server(|commands| commands.command_body(original, Shove(5.0)));
    play.run(30);
    let [copy] = all::<Frog>(&mut play.guest)[..] else { panic!("no frog") };
    assert_eq!(play.get::<Frog>(copy).unwrap().place, 5.0);
}

#[test]
fn a_predicted_body_is_drawn_in_the_present_and_goes_as_soon_as_it_is_despawned() {
    let mut play = Play::new(Player::Rough, game);
    let (original, copy) = frog(&mut play);
    pad(&mut play, copy).push = 1.0;
    play.run(60);
    assert!(play.get::<Drawn<Frog>>(copy).unwrap().place > play.truth::<Frog>(original).place + 3.0);
    play.server.world_mut().despawn(original);
    play.until(|play| play.get::<Owned>(copy).is_none());
    assert!(play.guest.world().get_entity(copy).is_err());
}

#[test]
fn a_body_whose_controls_are_removed_stops() {
    let mut play = Play::new(Player::Clean, game);
    let (original, copy) = frog(&mut play);
    pad(&mut play, copy).push = 1.0;
    play.run(30);
    play.guest.world_mut().entity_mut(copy).remove::<Controls<Pad>>();
    play.run(90);
    let truth = play.truth::<Frog>(original).clone();
    assert!((30.0..40.0).contains(&truth.place) && play.get(copy) == Some(&truth), "{truth:?}");
}

#[test]
fn a_pause_holds_the_ticks_of_both_sides() {
    for who in PLAYERS {
        let mut play = Play::new(who, game);
        let (original, copy) = frog(&mut play);
        pad(&mut play, copy).push = 1.0;
        let ticks = |play: &Play| [&play.server, &play.guest].map(|app| app.world().resource::<Ticks>().0);
        for is_paused in [true, false] {
            play.server.world_mut().resource_mut::<NetServer>().set_paused(is_paused);
            play.run(60);
            let (before, place) = (ticks(&play), play.truth::<Frog>(original).place);
            play.run(60);
            let expected = if is_paused { 0..1 } else { 55..66 };
            assert!((0..2).all(|side| expected.contains(&(ticks(&play)[side] - before[side]))));
            assert!(expected.contains(&((play.truth::<Frog>(original).place - place) as u32)));
            assert!(play.get::<Drawn<Frog>>(copy).is_some());
        }
    }
}

#[test]
#[should_panic(expected = "is both predicted and simulated")]
fn a_component_is_predicted_in_only_one_way() {
    App::new().add_plugins(TradelanePlugin::default()).predict::<Frog>(()).simulate::<Frog>();
}
