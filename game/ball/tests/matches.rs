//! Matches between bots, with no window, in virtual time.

use std::collections::BTreeMap;
use std::time::Duration;

use bevy::prelude::*;
use bevy::time::common_conditions::on_timer;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;
use tradelane::Tick;
use tradelane_avian::BodyState2d;
use tradelane_ball::*;
use tradelane_bevy::*;
use tradelane_sim::{AppId, Apps, Link, Network};

#[derive(Resource)]
struct Slips(Pcg32);

/// As a person does with a keyboard: one of eight ways, chosen afresh a few times a second, and not always the best one.
fn chase(
    ball: Single<&Transform, With<Ball>>,
    own: Single<(&Striker, &Transform, &mut Controls<Stick>), With<Owned>>,
    mut slips: ResMut<Slips>,
) {
    let (ball, (&Striker(team), at, mut controls)) = (ball.translation.xy(), own.into_inner());
    let goal = Vec2::X * (PITCH.x + 1.0) * if team == Team::Red { 1.0 } else { -1.0 };
    let (at, forward) = (at.translation.xy(), (goal - ball).normalize());
    let (ahead, aside) = ((at - ball).dot(forward), (at - ball).dot(forward.perp()));
    let target = match ahead {
        ..-0.5 if aside.abs() < 0.6 => ball,
        ..-0.5 => ball - forward * 1.3,
        _ => ball - forward + forward.perp() * 1.6_f32.copysign(aside),
    };
    let eighths = ((target - at).to_angle() / std::f32::consts::FRAC_PI_4 + slips.0.random_range(-0.7..0.7)).round();
    controls.0 = Stick(Vec2::from_angle(eighths * std::f32::consts::FRAC_PI_4));
}

/// A client's record of the ball's corrections. Lengths are in metres.
#[derive(Resource, Default)]
struct Corrections {
    /// How far off each correction found the ball.
    errors: Vec<f64>,
    predicted: BTreeMap<Tick, Vec2>,
    /// How far all rollbacks together have moved the ball's newest position, which is what smoothing has to hide.
    moved: f32,
}

fn note_rollback(tick: ThisTick, ball: Single<&BodyState2d, With<Ball>>, mut record: ResMut<Corrections>) {
    let is_newest = record.predicted.last_key_value().is_some_and(|(&newest, _)| newest == tick.number());
    let before = record.predicted.insert(tick.number(), ball.position).filter(|_| is_newest);
    // A longer way is the teleport to a kickoff.
    record.moved += before.map(|before| before.distance(ball.position)).filter(|&way| way < 5.0).unwrap_or(0.0);
}

fn game(relays_inputs: bool, reaction_ms: u64) -> App {
    let mut app = App::new();
    app.add_plugins((TaskPoolPlugin::default(), Rules { relays_inputs })).init_resource::<Corrections>();
    app.insert_resource(Slips(Pcg32::seed_from_u64(reaction_ms)));
    app.add_systems(Update, chase.run_if(on_timer(Duration::from_millis(reaction_ms))));
    app.add_systems(PostSimulate, note_rollback.after(avian2d::prelude::PhysicsSystems::Last));
    app.add_observer(|corrected: On<Corrected>, balls: Query<(), With<Ball>>, mut record: ResMut<Corrections>| {
        record.errors.extend(balls.contains(corrected.entity).then_some(corrected.correction.position_error_m));
    });
    app
}

fn state<S: States>(app: &App) -> S {
    app.world().resource::<State<S>>().get().clone()
}

fn count<C: Component>(app: &mut App) -> usize {
    app.world_mut().query::<&C>().iter(app.world()).count()
}

fn until(apps: &mut Apps<App>, all: &[AppId], seconds: u64, holds: impl Fn(&mut App) -> bool) {
    assert!(apps.run_until(Duration::from_secs(seconds), |apps| all.iter().all(|&app| holds(&mut apps[app]))));
}

/// Has each player pick its team, and the first start the match.
fn kick_off(apps: &mut Apps<App>, players: &[(AppId, Option<Team>)]) {
    let all = Vec::from_iter(players.iter().map(|&(app, _)| app));
    until(apps, &all, 15, |app| state::<NetState>(app) == NetState::Online);
    players.iter().for_each(|&(app, team)| apps[app].world_mut().commands().call(Side(team)));
    apps.run(Duration::from_secs(5));
    apps[all[0]].world_mut().commands().send_to_server(None, Proceed);
    until(apps, &all, 5, |app| state::<Match>(app) == Match::Playing && count::<Ball>(app) == 1);
}

#[test]
fn a_host_a_guest_and_a_spectator_see_a_whole_match_on_bad_links() {
    for link in [Link::rough(), Link::lossy()] {
        let network = Network::new(1);
        let mut apps = Apps::new(&network);
        // The host is slow to react, so that a match is short.
        let all @ [host, guest, spectator] =
            [(60, 1500), (30, 100), (30, 100)].map(|(fps, ms)| apps.add(game(true, ms), fps));
        apps[host].host("Ada", network.listener());
        apps[guest].join("Bo", network.connector(link));
        apps[spectator].join("Cy", network.connector(link));
        kick_off(&mut apps, &[(guest, Some(Team::Blue)), (host, Some(Team::Red)), (spectator, None)]);
        until(&mut apps, &all, 2, |app| count::<Striker>(app) == 2 && count::<Name>(app) == 3);

        until(&mut apps, &all, 240, |app| state::<Match>(app) == Match::Over);
        apps.run(Duration::from_secs(2));
        let scores = all.map(|app| *apps[app].world().resource::<Score>());
        assert!(scores == [scores[0]; 3] && scores[0].0.contains(&GOALS_TO_WIN), "{scores:?}");
        println!("{:?} after {:.0?}", scores[0], network.now());

        apps[spectator].world_mut().commands().send_to_server(None, Proceed);
        until(&mut apps, &all, 5, |app| state::<Match>(app) == Match::Lobby && count::<Ball>(app) == 0);
        apps[host].leave();
        until(&mut apps, &[guest, spectator], 5, |app| state::<NetState>(app) == NetState::Disconnected);
    }
}

/// The ball's corrections on all guests together.
#[derive(Debug)]
struct Figures {
    count: usize,
    mean_error_m: f64,
    moved_m: f32,
}

fn measure(teams: &[Team], relays_inputs: bool, predicts_others: bool) -> Figures {
    let network = Network::new(2);
    let mut apps = Apps::new(&network);
    let server = apps.add(game(relays_inputs, 100), 60);
    apps[server].serve(network.listener());
    // So that the match goes on.
    apps[server].add_systems(Update, |mut score: ResMut<Score>| _ = score.set_if_neq(Score::default()));
    let players = Vec::from_iter(teams.iter().zip([170, 210]).map(|(&team, reaction_ms)| {
        let guest = apps.add(game(relays_inputs, reaction_ms), 60);
        apps[guest].join("bot", network.connector(Link::typical()));
        if !predicts_others {
            apps[guest].add_observer(|added: On<Add, Striker>, mut commands: Commands| {
                commands.entity(added.entity).remove::<Predict>();
            });
        }
        (guest, Some(team))
    }));
    kick_off(&mut apps, &players);
    apps.run(Duration::from_secs(40));
    let all = players.iter().map(|&(guest, _)| apps[guest].world().resource::<Corrections>());
    let errors = Vec::from_iter(all.clone().flat_map(|record| record.errors.iter().copied()));
    let figures = Figures {
        count: errors.len(),
        mean_error_m: errors.iter().sum::<f64>() / errors.len().max(1) as f64,
        moved_m: all.map(|record| record.moved).sum(),
    };
    println!("{teams:?}, relayed {relays_inputs}, others predicted {predicts_others}: {figures:.4?}");
    figures
}

#[test]
fn relayed_inputs_halve_the_corrections_of_a_ball_that_two_players_push() {
    let teams = [Team::Red, Team::Blue];
    let relayed = measure(&teams, true, true);
    for plain in [true, false].map(|predicts_others| measure(&teams, false, predicts_others)) {
        assert!(plain.count > 100 && relayed.count <= plain.count / 2);
        assert!(relayed.mean_error_m <= plain.mean_error_m / 2.0 && relayed.moved_m <= plain.moved_m / 2.0);
    }
}

#[test]
fn a_lone_player_is_never_corrected() {
    let lone = measure(&[Team::Red], true, true);
    assert!(lone.count == 0 && lone.moved_m < 0.05);
}
