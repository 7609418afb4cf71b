//! Prediction by the game's own schedule: a walker who pushes a crate.

use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane::{Action, Replicate};
use tradelane_bevy::*;

use crate::play::*;

#[derive(Replicate, Clone, Default)]
struct Stick {
    push: i8,
    #[replicate(press)]
    wave: bool,
}

#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
#[require(TickInput<Stick>)]
struct Walker(#[replicate(step = 0.001)] f32);

#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
struct Crate(#[replicate(step = 0.001)] f32);

#[derive(Replicate, Clone)]
struct Waved;

#[derive(Replicate)]
struct Warp(f32);

#[derive(Replicate)]
struct Dash;

impl Action for Dash {}

/// The live ticks that were simulated, and how many were replayed.
#[derive(Resource, Default)]
struct Runs(Vec<u64>, u32);

type Walking = (Entity, &'static mut Walker, &'static TickInput<Stick>);

fn walk(mut commands: Commands, tick: ThisTick, mut walkers: Query<Walking, With<Simulated>>) {
    for (entity, mut walker, TickInput(stick)) in &mut walkers {
        for &Warp(to) in tick.commands(entity) {
            walker.0 = to;
            commands.mark_teleport(entity);
        }
        walker.0 += f32::from(stick.push) * 6.0 * tick.delta().as_secs_f32();
        walker.0 += tick.actions::<Dash>(entity).count() as f32;
        if stick.wave {
            commands.emit(entity, Waved);
        }
    }
}

fn push(walkers: Query<&Walker, With<Simulated>>, mut crates: Query<&mut Crate, With<Simulated>>) {
    for mut cargo in &mut crates {
        cargo.0 = walkers.iter().map(|walker| walker.0 + 1.0).fold(cargo.0, f32::max);
    }
}

fn game(app: &mut App) {
    let note_live = |tick: ThisTick, mut runs: ResMut<Runs>| runs.0.push(tick.number().0);
    let note_replay = |mut runs: ResMut<Runs>| runs.1 += 1;
    app.simulate::<Walker>()
        .simulate::<Crate>()
        .input::<Stick>()
        .command::<Warp>()
        .action::<Dash>()
        .server_event::<Waved>()
        .init_resource::<Runs>()
        .add_systems(Simulate, (walk, push, note_live.run_if(not(is_replay)), note_replay.run_if(is_replay)).chain())
        .add_observer(|mut asked: On<Requested<Dash>>| asked.accept())
        .add_observer(|_: On<FromServer<Waved>>, mut log: ResMut<Log>| log.0.push("waved".into()));
}

#[test]
fn a_walker_pushes_a_marked_crate_at_once_and_the_server_agrees() {
    for who in PLAYERS {
        let mut play = Play::new(who, game);
        let ((true_walker, walker), (true_crate, cargo)) = (play.spawn_own(Walker(0.0)), play.spawn(Crate(1.0)));
        play.app().world_mut().entity_mut(cargo).insert(Predict);
        play.steer(walker, Stick::default());
        play.run(60);
        play.steer(walker, Stick { push: 1, wave: false });
        assert!(
            play.until(|play| play.get::<Crate>(cargo).unwrap().0 > 1.0) <= if who == Player::Host { 5 } else { 2 }
        );
        assert_eq!(play.truth::<Crate>(true_crate).0 == 1.0, who != Player::Host);

        play.run(120);
        play.steer(walker, Stick::default());
        play.run(120);
        let end = play.truth::<Walker>(true_walker).0;
        // Two seconds, of ticks that the client may stretch by 5%.
        assert!((11.3..12.8).contains(&end), "{end}");
        assert_eq!(play.get(walker), Some(&Walker(end)));
        assert!((play.get::<Drawn<Crate>>(cargo).unwrap().0 - end - 1.0).abs() < 0.01);
        assert!(play.stats().corrections <= if who == Player::Rough { 2 } else { 0 }, "{:?}", play.stats());

        let Runs(live, replayed) = play.server.world().resource();
        assert!(live.windows(2).all(|pair| pair[1] == pair[0] + 1) && *replayed == 0);
    }
}

#[test]
fn a_correction_replays_the_inputs_for_all_bodies_and_repeats_no_event() {
    for who in [Player::Clean, Player::Rough] {
        let mut play = Play::new(who, game);
        let ((true_walker, walker), (_, cargo)) = (play.spawn_own(Walker(0.0)), play.spawn(Crate(1.0)));
        play.guest.world_mut().entity_mut(cargo).insert(Predict);
        play.steer(walker, Stick::default());
        play.run(60);
        play.guest.insert_resource(Runs::default());

        play.steer(walker, Stick { push: 1, wave: true });
        play.server.world_mut().get_mut::<Walker>(true_walker).unwrap().0 = 50.0;
        play.until(|play| play.get::<Walker>(walker).unwrap().0 >= 50.0);
        let Runs(live, replayed) = play.guest.world().resource();
        assert!(*replayed > 3 && live.is_sorted_by(|a, b| a < b));
        let expected = 50.0 + live.len() as f32 * 0.1;
        assert!((play.get::<Walker>(walker).unwrap().0 - expected).abs() < 0.01);
        assert!((play.get::<Crate>(cargo).unwrap().0 - expected - 1.0).abs() < 0.01);
        play.run(60);
        assert_eq!(log(&play.guest), ["waved"]);
    }
}

#[test]
fn a_crate_is_simulated_only_while_it_is_marked() {
    let mut play = Play::new(Player::Clean, game);
    let ((_, walker), (true_crate, cargo)) = (play.spawn_own(Walker(0.0)), play.spawn(Crate(1.0)));
    play.steer(walker, Stick { push: 1, wave: false });
    for is_marked in [false, true, false] {
        let mut copy = play.guest.world_mut().entity_mut(cargo);
        _ = if is_marked { copy.insert(Predict) } else { copy.remove::<Predict>() };
        play.run(1);
        for _ in 0..2 {
            assert_eq!(play.get::<Simulated>(cargo).is_some(), is_marked);
            play.run(30);
        }
        let truth = play.truth::<Crate>(true_crate).0;
        assert_eq!(play.get::<Crate>(cargo).unwrap().0 > truth, is_marked);
        assert_eq!(play.get::<Drawn<Crate>>(cargo).unwrap().0 > truth, is_marked);
    }
}

#[test]
fn a_hosts_event_reaches_it_and_its_guest_once() {
    let mut play = Play::new(Player::Host, game);
    let (_, walker) = play.spawn_own(Walker(0.0));
    play.steer(walker, Stick { push: 0, wave: true });
    play.run(60);
    assert_eq!([log(&play.server), log(&play.guest)], [["waved"]; 2]);
}

#[test]
fn a_commanded_teleport_and_an_action_move_a_walker_with_no_correction() {
    for who in [Player::Clean, Player::Host] {
        let mut play = Play::at(240, who, game);
        let (true_walker, walker) = play.spawn_own(Walker(0.0));
        play.steer(walker, Stick::default());
        play.run(240);
        play.on_server(|commands| commands.command_body(true_walker, Warp(2.0)));
        for _ in 0..240 {
            play.run(1);
            let drawn = play.get::<Drawn<Walker>>(walker).unwrap().0;
            assert!(drawn == 0.0 || drawn == 2.0, "drawn on the way, at {drawn}");
        }
        play.on_player(|commands| commands.act(walker, Dash));
        assert!(play.until(|play| play.get(walker) == Some(&Walker(3.0))) <= if who == Player::Host { 20 } else { 5 });
        play.run(240);
        assert_eq!(play.truth::<Walker>(true_walker), &Walker(3.0));
        assert_eq!((play.stats().corrections, play.get(walker)), (0, Some(&Walker(3.0))));
    }
}

#[test]
fn a_walker_sees_others_as_they_were_before_the_tick() {
    fn watch(tick: ThisTick, mut log: ResMut<Log>) {
        log.0 = tick.others().iter::<Crate>().map(|(_, cargo)| cargo.0.to_string()).collect();
    }
    let mut play = Play::new(Player::Clean, |app| game(app.add_systems(Simulate, watch)));
    play.spawn(Crate(4.0));
    assert_eq!([log(&play.server), log(&play.guest)], [["4"]; 2]);
}

#[test]
fn a_walker_can_leave_any_number_of_others_out() {
    fn watch(tick: ThisTick, mut log: ResMut<Log>) {
        let near = tick.others().iter::<Crate>().filter(|(_, cargo)| cargo.0 < 8.0);
        let far = near.fold(tick.others(), |others, (id, _)| others.without(id));
        log.0 = far.iter::<Crate>().map(|(_, cargo)| cargo.0.to_string()).collect();
    }
    let mut play = Play::new(Player::Clean, |app| game(app.add_systems(Simulate, watch)));
    (0..=8_u8).for_each(|place| _ = play.spawn(Crate(place.into())));
    assert_eq!([log(&play.server), log(&play.guest)], [["8"]; 2]);
}

#[test]
fn a_command_can_point_at_an_entity_that_was_spawned_in_the_same_frame() {
    #[derive(Replicate)]
    struct Follow(#[replicate(with = Mapped)] Option<Entity>);

    fn obey(tick: ThisTick, walkers: Query<Entity, With<Walker>>, crates: Query<&Crate>, mut log: ResMut<Log>) {
        for Follow(target) in walkers.iter().flat_map(|walker| tick.commands(walker)) {
            log.0.push(format!("{:?}", target.and_then(|target| crates.get(target).ok()).map(|cargo| cargo.0)));
        }
    }
    let mut play = Play::new(Player::Clean, |app| game(app.command::<Follow>().add_systems(Simulate, obey)));
    play.on_server(|commands| {
        let [walker, cargo] =
            [commands.spawn((Replicated, Walker(0.0))).id(), commands.spawn((Replicated, Crate(4.0))).id()];
        commands.command_body(walker, Follow(Some(cargo)));
    });
    play.run(10);
    assert_eq!(log(&play.server), ["Some(4.0)"]);
}
