//! Walking, and pushing crates.

use std::time::Duration;

use tradelane::NetId;
use tradelane_arena::map::HALF_FLOOR;
use tradelane_arena::physics::SPEED_M_PER_S;
use tradelane_arena::pilot::Intent;
use tradelane_arena::state::{Crate, MAX_PLAYERS, Player};
use tradelane_arena::{Vec2, bot};
use tradelane_sim::{Guest, Link};

use crate::table::{SEEDS, Table};

fn middle_crate(table: &Table) -> NetId {
    *table.arena.referee.bodies().crates.iter().find(|(_, cargo)| cargo.position == Vec2::ZERO).unwrap().0
}

fn true_crate(table: &Table, id: NetId) -> Crate {
    table.arena.referee.bodies().crates[&id]
}

/// Keeps walking into a crate as it is drawn, from whichever side the player is on.
fn chase(table: &mut Table, guest: Guest, cargo: NetId) {
    let scene = table.sim[guest].drawn();
    let way = scene.get::<Crate>(cargo).unwrap().position - scene.get::<Player>(table.body(guest)).unwrap().position;
    table.seat(guest).intent.walk = way.normalize_or_zero();
}

/// Pushes the middle crate for 5 s, off centre so that it turns, and on into a wall. Returns the corrections.
fn push_alone(seed: u64, link: Link) -> u64 {
    let (mut table, [ada]) = Table::new(seed, link, [[-1.3, 0.2]]);
    let (cargo, before) = (middle_crate(&table), table.corrections(ada));

    table.seat(ada).intent.walk = Vec2::X;
    let mut frames = 0;
    while true_crate(&table, cargo).position == Vec2::ZERO {
        table.step();
        frames += 1;
        if table.sim[ada].drawn().get::<Crate>(cargo).unwrap().position.x > 0.01 {
            break;
        }
    }
    assert_eq!(true_crate(&table, cargo).position, Vec2::ZERO, "the client is first to move it");
    assert!(frames <= 7, "it took {frames} frames to walk 10 cm and move it");

    let mut has_turned = false;
    for _ in 0..300 {
        chase(&mut table, ada, cargo);
        table.step();
        has_turned |= true_crate(&table, cargo).spin_deg_per_s.abs() > 10.0;
    }
    table.seat(ada).intent.walk = Vec2::ZERO;
    table.run(3.0);
    let pushed = true_crate(&table, cargo);
    assert!(pushed.position.length() > 5.0 && has_turned, "{pushed:?}");
    table.assert_converged(ada);
    let corrections = table.corrections(ada) - before;
    println!("moved after {frames} frames, pushed {:.1} m, {corrections} corrections", pushed.position.length());
    corrections
}

#[test]
fn pushing_a_crate_on_a_clean_link_is_never_corrected() {
    assert_eq!(push_alone(1, Link::clean()), 0);
}

#[test]
fn pushing_a_crate_on_a_rough_link_is_seldom_corrected() {
    for seed in SEEDS {
        assert!(push_alone(seed, Link::rough()) <= 3);
    }
}

/// Two players push the middle crate from opposite sides for 10 s. At the end of each second one of them, in turn,
/// scales its walk by `feint` for `feint_frames`, which the other's client cannot foresee.
fn contest(seed: u64, feint: f32, feint_frames: usize) {
    let (mut table, guests) = Table::new(seed, Link::rough(), [[-2.0, 0.1], [2.5, -0.2]]);
    let (cargo, before) = (middle_crate(&table), guests.map(|guest| table.corrections(guest)));
    let drawn = |table: &Table| guests.map(|guest| table.sim[guest].drawn().get::<Crate>(cargo).unwrap().position);
    let (mut frames_contested, mut longest_move_m) = (0, 0.0f32);
    for frame in 0..600 {
        let was = drawn(&table);
        guests.into_iter().for_each(|guest| chase(&mut table, guest, cargo));
        if frame % 60 >= 60 - feint_frames {
            table.seat(guests[frame / 60 % 2]).intent.walk *= feint;
        }
        table.step();
        longest_move_m =
            drawn(&table).iter().zip(was).fold(longest_move_m, |most, (is, was)| most.max(is.distance(was)));
        let place = true_crate(&table, cargo).position;
        frames_contested += u32::from(guests.iter().all(|&guest| table.position(guest).distance(place) < 1.6));
    }
    guests.into_iter().for_each(|guest| table.seat(guest).intent.walk = Vec2::ZERO);
    table.run(3.0);

    let corrections = [0, 1].map(|n| table.corrections(guests[n]) - before[n]);
    println!("{corrections:?} corrections, {frames_contested} frames contested, longest move {longest_move_m:.2} m");
    assert!(frames_contested > 250);
    // A storm would correct both bodies on most of the 300 states that came.
    assert!(corrections.iter().all(|&count| count <= 60));
    assert!(longest_move_m < 0.2, "the crate was drawn jumping");
    guests.into_iter().for_each(|guest| table.assert_converged(guest));
}

#[test]
fn two_players_who_push_and_let_go_contest_a_crate_without_a_storm() {
    SEEDS.into_iter().for_each(|seed| contest(seed, 0.0, 30));
}

#[test]
fn two_players_who_push_and_back_off_contest_a_crate_without_a_storm() {
    SEEDS.into_iter().for_each(|seed| contest(seed, -1.0, 15));
}

#[test]
fn wild_inputs_give_no_speed_and_break_nothing() {
    let (mut table, [ada]) = Table::new(1, Link::clean(), [[-3.0, -2.0]]);
    for wild in [f32::NAN, f32::INFINITY, -1e30, f32::MAX, f32::NEG_INFINITY] {
        table.seat(ada).intent = Intent { walk: Vec2::splat(wild), aim_at: Vec2::splat(wild), fire: true };
        for _ in 0..120 {
            let was = table.position(ada);
            table.step();
            assert!(table.position(ada).distance(was) * 60.0 < SPEED_M_PER_S * 1.1, "with {wild}");
        }
    }
    table.seat(ada).intent = Intent::default();
    table.run(2.0);
    table.assert_converged(ada);
}

#[test]
fn a_full_arena_of_bots_scores_and_stays_within_the_walls() {
    let places: [_; MAX_PLAYERS] = std::array::from_fn(|n| [n as f32 * 2.0 - 7.0, 2.0]);
    let (mut table, guests) = Table::new(1, Link::typical(), places);
    for frame in 0..900 {
        for guest in guests {
            let now = Duration::from_secs(frame) / 60;
            table.seat(guest).intent = bot::intent(&table.sim[guest], guest.number(), now).unwrap();
        }
        table.step();
        let bodies = table.arena.referee.bodies();
        let players = bodies.players.values().map(|player| player.position);
        let mut all = players.chain(bodies.crates.values().map(|cargo| cargo.position));
        assert!(all.all(|place| place.abs().cmplt(HALF_FLOOR).all()), "{bodies:?}");
    }
    assert!(guests.iter().any(|&guest| table.standing(guest).score > 0));

    table.sim[guests[0]].disconnect();
    table.run(1.0);
    assert_eq!(table.sim[guests[1]].drawn().iter::<Player>().count(), MAX_PLAYERS - 1);
}
