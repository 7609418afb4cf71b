//! Bevy's fixed step and its `Time`, which are the network tick's.

use std::collections::BTreeMap;
use std::time::Duration;

use bevy_app::{App, FixedUpdate, Update};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;
use bevy_time::common_conditions::on_timer;
use bevy_time::{Fixed, Time, Virtual};
use tradelane::{Hertz, Replicate, Tick};
use tradelane_bevy::*;

use crate::party::*;

#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
#[require(TickInput<i8>)]
struct Walker(#[replicate(step = 0.001)] f32);

fn walk(time: Res<Time>, mut walkers: Query<(&mut Walker, &TickInput<i8>), With<Simulated>>) {
    for (mut walker, stick) in &mut walkers {
        walker.0 += f32::from(stick.0) * (5.0 + time.elapsed_secs().sin()) * time.delta_secs();
    }
}

fn walkers(app: &mut App, schedule: impl ScheduleLabel) {
    characters(app, Walker::default).simulate::<Walker>().input::<i8>().add_systems(schedule, walk);
    app.add_observer(|report: On<NotReplayed>, mut log: ResMut<Log>| log.0.push(report.message.clone()));
}

#[test]
fn a_body_that_is_moved_by_time_is_not_corrected_and_one_shove_costs_one_rollback() {
    for rate in FRAME_RATES {
        let mut party = Party::new(rate, |app| walkers(app, Simulate));
        own::<Walker>(party.guest()).insert(Controls(1_i8));
        party.wait(10.0);
        assert_eq!(corrections(party.guest()), 0);
        let [walker] = all::<Walker>(party.server())[..] else { panic!() };
        party.server().world_mut().get_mut::<Walker>(walker).unwrap().0 += 2.0;
        party.wait(5.0);
        assert_eq!(corrections(party.guest()), 1);
        assert!(log(party.guest()).is_empty() && log(party.server()).is_empty());
    }
}

#[test]
fn a_body_that_is_moved_where_no_replay_goes_is_reported_once_by_name_on_both_sides() {
    let games: [fn(&mut App); 3] =
        [|app| walkers(app, FixedUpdate), |app| walkers(app, Update), |app| walkers(app, NetTick)];
    for (rate, game) in FRAME_RATES.into_iter().flat_map(|rate| games.map(|game| (rate, game))) {
        let mut party = Party::new(rate, game);
        own::<Walker>(party.guest()).insert(Controls(1_i8));
        party.wait(3.0);
        for app in [party.server, party.guest] {
            let [report] = log(&party[app]) else { panic!("{:?}", log(&party[app])) };
            assert!(report.contains("Walker`") && report.contains("add that system to `Simulate`"), "{report}");
        }
    }
}

#[test]
fn a_creature_that_the_server_moves_in_the_fixed_step_is_drawn_at_an_even_speed() {
    fn stroll(time: Res<Time>, mut walkers: Query<&mut Walker>) {
        walkers.iter_mut().for_each(|mut walker| walker.0 += 6.0 * time.delta_secs());
    }
    for rate in FRAME_RATES {
        let mut party = Party::new(rate, |app| {
            _ = app.interpolate::<Walker>().add_systems(FixedUpdate, stroll.run_if(has_authority))
        });
        let creature = party.spawn(Walker(0.0));
        party.wait(1.0);
        let mut last = party.copy(creature).get::<Drawn<Walker>>().unwrap().0;
        for _ in 0..200 {
            let guest = party.guest;
            party.run_frame(guest);
            let now = party.copy(creature).get::<Drawn<Walker>>().unwrap().0;
            let speed = (now - std::mem::replace(&mut last, now)) * rate as f32;
            assert!((5.65..6.35).contains(&speed), "{speed}");
        }
    }
}

#[derive(Message)]
struct Frame;

/// Messages written, and read in `NetTick` and in `FixedUpdate`; fixed steps; and firings of a timer.
#[derive(Resource, Default, Debug)]
struct Counts([usize; 5]);

fn counting(app: &mut App) {
    let read = |place: usize| {
        move |mut frames: MessageReader<Frame>, mut counts: ResMut<Counts>| counts.0[place] += frames.read().count()
    };
    let count = |place: usize| move |mut counts: ResMut<Counts>| counts.0[place] += 1;
    app.add_message::<Frame>().init_resource::<Counts>().insert_resource(Time::<Fixed>::from_hz(30.0));
    app.add_systems(Update, (|mut frames: MessageWriter<Frame>| _ = frames.write(Frame), count(0)));
    app.add_systems(NetTick, read(1))
        .add_systems(FixedUpdate, (read(2), count(3), count(4).run_if(on_timer(Duration::from_secs(1)))));
}

#[test]
fn the_fixed_step_runs_once_a_tick_at_the_games_rate_and_misses_no_message() {
    for rate in FRAME_RATES {
        let mut party = Party::new(rate, counting);
        assert_eq!(party.server().world().resource::<NetServer>().tick_rate(), Hertz::new(30));
        party.guest().insert_resource(Counts::default());
        party.wait(10.0);
        let &Counts([written, in_tick, in_fixed, steps, timers]) = party.guest().world().resource();
        assert!(written.abs_diff(in_tick) <= 5 && in_fixed == in_tick, "{written} {in_tick} {in_fixed}");
        assert!((297..=303).contains(&steps) && (9..=11).contains(&timers), "{steps} {timers}");
    }
}

#[test]
fn the_fixed_step_is_the_servers_only_while_the_app_is_online_and_stops_for_a_pause() {
    let mut party = Party::offline([60, 60], counting);
    let listen = party.network.listener();
    party.server().insert_resource(Time::<Fixed>::from_hz(50.0)).serve(listen);
    let steps_per_s = |party: &mut Party| {
        party.wait(1.0);
        party.guest().insert_resource(Counts::default());
        party.wait(2.0);
        let &Counts([_, in_tick, _, steps, _]) = party.guest().world().resource();
        ((steps as f32 / 20.0).round() * 10.0, in_tick > 0)
    };
    assert_eq!(steps_per_s(&mut party), (30.0, false));
    party.join(party.guest, "Ada");
    assert_eq!(steps_per_s(&mut party), (50.0, true));
    party.server().world_mut().resource_mut::<NetServer>().set_paused(true);
    assert_eq!(steps_per_s(&mut party), (0.0, false));
    assert!(party.guest().world().resource::<Messages<Frame>>().len() <= 2);
    party.guest().leave();
    assert_eq!(steps_per_s(&mut party), (30.0, false));
}

#[test]
fn a_replay_has_its_ticks_times_and_run_conditions_and_repeats_no_message() {
    #[derive(Resource, Default)]
    struct Beats(BTreeMap<Tick, Duration>, usize);

    let mut party = Party::new(30, |app| {
        let beat = |tick: ThisTick, time: Res<Time>, mut beats: ResMut<Beats>, mut frames: MessageWriter<Frame>| {
            assert_eq!(*beats.0.entry(tick.number()).or_insert(time.elapsed()), time.elapsed());
            frames.write(Frame);
        };
        walkers(app.init_resource::<Beats>().simulate_message::<Frame>(), Simulate);
        app.add_systems(Simulate, beat.run_if(every(Duration::from_millis(100))));
        app.add_systems(Update, |mut frames: MessageReader<Frame>, mut beats: ResMut<Beats>| {
            beats.1 += frames.read().count()
        });
    });
    own::<Walker>(party.guest()).insert(Controls(1_i8));
    party.wait(1.0);
    let counts = |party: &mut Party| {
        (party.guest().world().resource::<Beats>().0.len(), party.guest().world().resource::<Beats>().1)
    };
    let (before, walker) = (counts(&mut party), all::<Walker>(party.server())[0]);
    for _ in 0..5 {
        party.server().world_mut().get_mut::<Walker>(walker).unwrap().0 += 2.0;
        party.wait(1.0);
    }
    let after = counts(&mut party);
    assert!(corrections(party.guest()) == 5 && (49..=51).contains(&(after.0 - before.0)));
    assert_eq!(after.1 - before.1, after.0 - before.0);
    let [server, guest] = [party.server, party.guest].map(|app| &party[app].world().resource::<Beats>().0);
    assert!(guest.iter().rev().skip(3).all(|(tick, time)| server.get(tick) == Some(time)));
}

#[test]
fn the_fixed_clock_of_a_host_never_goes_back_and_pauses_with_virtual_time() {
    let mut party = Party::offline([60, 60], |app| {
        let check = |time: Res<Time>, mut last: Local<Duration>| {
            assert!(std::mem::replace(&mut *last, time.elapsed()) < time.elapsed());
        };
        app.add_systems(FixedUpdate, check.run_if(has_authority));
    });
    party.wait(5.0);
    let listen = party.network.listener();
    party.server().host("Host", listen);
    party.wait(1.0);
    party.join(party.guest, "Ada");
    let elapsed = |party: &Party| {
        [party.server, party.guest].map(|app| party[app].world().resource::<Time<Fixed>>().elapsed_secs())
    };
    assert!(elapsed(&party).iter().all(|seconds| (10.8..11.3).contains(seconds)), "{:?}", elapsed(&party));

    party.server().world_mut().resource_mut::<Time<Virtual>>().pause();
    party.wait(1.0);
    let paused_at = elapsed(&party);
    party.wait(1.0);
    assert_eq!(elapsed(&party), paused_at);
    party.server().world_mut().resource_mut::<Time<Virtual>>().unpause();
    party.wait(1.0);
    assert!(elapsed(&party)[0] > paused_at[0] + 0.9);
}

#[test]
fn the_tick_rate_is_that_of_the_fixed_clock_unless_the_settings_change_it() {
    let rate_with = |configure| {
        let mut party = Party::offline([60, 144], |app| _ = app.insert_resource(Time::<Fixed>::from_hz(64.0)));
        party.server().world_mut().resource_mut::<ServerSettings>().configure = configure;
        let listen = party.network.listener();
        party.server().serve(listen);
        party.join(party.guest, "Ada");
        party.guest().world().resource::<Time<Fixed>>().timestep().as_secs_f64().recip().round()
    };
    assert_eq!(rate_with(|_, _| {}), 64.0);
    assert_eq!(rate_with(|config, _| config.tick_rate = Hertz::new(60)), 60.0);
}
