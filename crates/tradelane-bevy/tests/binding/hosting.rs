//! A host and a single player, who get what a guest gets with no added lag.

use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane::{Action, Replicate};
use tradelane_bevy::*;
use tradelane_sim::AppId;

use crate::party::*;

#[derive(Replicate, Clone, Default)]
struct Pad {
    push: i8,
    #[replicate(press)]
    wave: bool,
}

#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
#[require(TickInput<Pad>, Controls<Pad>)]
struct Walker {
    #[replicate(step = 0.1, owner_step = 0.001)]
    x: f32,
}

#[derive(Replicate, Clone)]
struct Waved;

#[derive(Replicate)]
struct Throw;

impl Action for Throw {}

#[derive(Component, Replicate)]
struct Dart;

fn walk(
    mut commands: Commands,
    tick: ThisTick,
    mut walkers: Query<(Entity, &mut Walker, &TickInput<Pad>), With<Simulated>>,
) {
    for (entity, mut walker, TickInput(pad)) in &mut walkers {
        walker.x += f32::from(pad.push) * 6.0 * tick.delta().as_secs_f32();
        if pad.wave {
            commands.emit(entity, Waved);
        }
    }
}

fn game(app: &mut App) {
    characters(app, Walker::default).simulate::<Walker>().input::<Pad>().add_systems(Simulate, walk);
    app.server_event::<Waved>().action::<Throw>().replicate::<Dart>();
    app.add_observer(|_: On<FromServer<Waved>>, mut log: ResMut<Log>| log.0.push("waved".into()));
    app.add_observer(|mut asked: On<Requested<Throw>>, mut commands: Commands| {
        asked.accept_with([commands.spawn((Replicated, Dart)).id()])
    });
}

/// A host and a single player at each frame rate.
fn hosts() -> impl Iterator<Item = (Party, AppId, u32)> {
    FRAME_RATES.into_iter().flat_map(|rate| {
        let mut alone = Party::offline([rate, 60], game);
        alone.server().play_alone("Ada");
        alone.wait(1.0);
        [alone, Party::hosted(rate, game)].map(|party| (party.server, party)).map(|(host, party)| (party, host, rate))
    })
}

/// How many frames and how many ticks it takes.
fn lag(party: &mut Party, host: AppId, is_done: impl Fn(&mut App) -> bool) -> (u32, u64) {
    let tick = |party: &Party| party[host].world().resource::<NetServer>().tick();
    let (before, mut frames) = (tick(party), 0);
    while !is_done(&mut party[host]) && frames < 100 {
        party.run_frame(host);
        frames += 1;
    }
    (frames, tick(party).since(before))
}

#[test]
fn a_hosts_input_moves_it_on_the_next_tick_and_it_is_drawn_smoothly_within_a_tick() {
    for (mut party, host, rate) in hosts() {
        own::<Walker>(&mut party[host]).insert(Controls(Pad { push: 1, wave: false }));
        let (frames, ticks) = lag(&mut party, host, |app| own::<Walker>(app).get::<Walker>().unwrap().x > 0.0);
        assert!(frames == 1 || ticks == 1, "{frames} frames and {ticks} ticks");
        party.run_frame(host);
        let mut last = own::<Walker>(&mut party[host]).get::<Drawn<Walker>>().unwrap().x;
        for _ in 0..100 {
            party.run_frame(host);
            let body = own::<Walker>(&mut party[host]);
            let (real, drawn) = (body.get::<Walker>().unwrap().x, body.get::<Drawn<Walker>>().unwrap().x);
            let speed = (drawn - std::mem::replace(&mut last, drawn)) * rate as f32;
            assert!((5.9..6.1).contains(&speed) && (0.0..0.101).contains(&(real - drawn)), "{speed}, {real}, {drawn}");
        }
    }
}

#[test]
fn a_hosts_press_counts_once_and_its_event_fires_in_that_ticks_frame() {
    for (mut party, host, _) in hosts() {
        for presses in 1..=10 {
            own::<Walker>(&mut party[host]).insert(Controls(Pad { push: 0, wave: true }));
            let (frames, ticks) = lag(&mut party, host, |app| log(app).len() == presses);
            assert!(frames == 1 || ticks == 1, "{frames} frames and {ticks} ticks");
            party.wait(0.013 * presses as f64);
        }
        party.wait(1.0);
        assert_eq!(log(&party[host]).len(), 10);
    }
}

#[test]
fn what_a_host_is_given_is_owned_at_once_and_what_it_inherits_by_the_next_frame() {
    for (mut party, host, _) in hosts() {
        let me = player(&party[host]);
        let world = party[host].world_mut();
        let dart = world.spawn((Replicated, Dart, Owner(me))).id();
        let feather = world.spawn((Replicated, ChildOf(dart))).id();
        let are_owned = |party: &Party| [dart, feather].map(|one| party[host].world().entity(one).contains::<Owned>());
        assert_eq!(are_owned(&party), [true, false]);
        party.run_frame(host);
        assert_eq!(are_owned(&party), [true, true]);

        party[host].world_mut().entity_mut(dart).remove::<Owner>();
        for _ in 0..20 {
            party.run_frame(host);
            assert_eq!(are_owned(&party), [false, false]);
        }
    }
}

#[test]
fn a_hosts_action_runs_within_two_ticks() {
    for (mut party, host, _) in hosts() {
        for darts in 1..=10 {
            let body = own::<Walker>(&mut party[host]).id();
            party[host].add_systems(bevy_app::Update, move |mut commands: Commands, mut is_done: Local<bool>| {
                (!std::mem::replace(&mut *is_done, true)).then(|| commands.act(body, Throw));
            });
            party.run_frame(host);
            let (frames, ticks) = lag(&mut party, host, |app| all::<Dart>(app).len() == darts);
            assert!(frames == 1 || ticks <= 2, "{frames} frames and {ticks} ticks");
            party.wait(0.013 * darts as f64);
        }
    }
}
