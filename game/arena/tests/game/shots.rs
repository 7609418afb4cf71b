//! Shots, and how the server judges them.

use std::collections::BTreeMap;

use tradelane_arena::Vec2;
use tradelane_arena::map::SPAWNS;
use tradelane_arena::pilot::Intent;
use tradelane_arena::state::{FULL_HEALTH, Player, Shot};
use tradelane_sim::{Guest, Link};

use crate::table::{SEEDS, Table};

fn fire_at(table: &mut Table, shooter: Guest, target: Guest, seconds: f32) {
    table.seat(shooter).intent = Intent { aim_at: table.position(target), fire: true, walk: Vec2::ZERO };
    table.run(seconds);
    table.seat(shooter).intent.fire = false;
}

#[test]
fn shots_at_a_runner_are_judged_as_the_shooter_saw_them() {
    for seed in SEEDS {
        let (mut table, [ada, bob]) = Table::new(seed, Link::rough(), [[2.0, 0.0], [9.0, 0.0]]);
        let (shooter, runner) = (table.body(ada), table.body(bob));
        let (mut hits_by_tick, mut hits_without_rewind) = (BTreeMap::new(), 0);
        for frame in 0..1800 {
            table.seat(bob).intent.walk = if (frame + 25) / 50 % 2 == 0 { Vec2::Y } else { Vec2::NEG_Y };
            // Each death takes him from his lane.
            if frame % 100 == 0 && table.position(bob).distance(Vec2::new(9.0, 0.0)) > 3.0 {
                table.teleport(bob, [9.0, 0.0]);
            }
            // Of every four shots, one is wide. The rest would hit if he is where she draws him.
            let drawn = table.sim[ada].drawn().get::<Player>(runner).unwrap().position;
            let fired = table.seat(ada).tracers.len();
            let aim_at = drawn + Vec2::Y * [0.0, 0.3, -0.3, 0.75][fired % 4];
            table.seat(ada).intent =
                Intent { aim_at, fire: drawn.distance(Vec2::new(9.0, 0.0)) < 3.0, walk: Vec2::ZERO };
            let tick = table.sim[ada].tick().unwrap();
            table.step();

            if let Some(&tracer) = table.seat(ada).tracers.get(fired).filter(|tracer| tracer.is_hit) {
                hits_by_tick.insert(tick, Shot::between(tracer.from, tracer.to));
            }
            if let Some(shot) = hits_by_tick.get(&table.sim.server.tick()) {
                let present = table.sim.server.scene();
                hits_without_rewind += usize::from(shot.trace(present.without(shooter), present).0.is_hit);
            }
        }
        table.seat(ada).intent.fire = false;
        table.run(2.0);

        // Her tracers are her own, and his are the server's.
        let [seen, judged] =
            [ada, bob].map(|guest| Vec::from_iter(table.seat(guest).tracers.iter().map(|one| one.is_hit)));
        let hits = hits_by_tick.len();
        println!("{} shots, {hits} seen to hit, {hits_without_rewind} would without the rewind", seen.len());
        assert_eq!(seen, judged);
        assert!(hits >= 25 && seen.len() - hits >= 5);
        assert!(hits_without_rewind * 4 < hits);
        assert!(table.standing(ada).score >= 3);
    }
}

#[test]
fn walls_and_crates_give_cover() {
    let (wall, cargo, nothing) = ([[6.0, 2.0], [6.0, 6.0]], [[-3.0, 0.0], [3.0, 0.0]], [[-3.0, 2.0], [3.0, 2.0]]);
    for (places, harm) in [(wall, 0), (cargo, 0), (nothing, 1)] {
        let (mut table, [ada, bob]) = Table::new(1, Link::clean(), places);
        fire_at(&mut table, ada, bob, 0.1);
        table.run(1.0);
        assert_eq!(table.seat(bob).tracers.len(), 1);
        assert_eq!(table.standing(bob).health, FULL_HEALTH - harm, "at {places:?}");
    }
}

#[test]
fn the_last_hit_scores_and_respawns_and_shots_still_on_their_way_do_no_harm() {
    let (mut table, [ada, bob]) = Table::new(1, "delay 200ms".parse().unwrap(), [[-3.0, 2.0], [3.0, 2.0]]);
    let before = table.corrections(bob);
    fire_at(&mut table, ada, bob, 2.5);
    table.run(2.0);
    assert!(table.seat(bob).tracers.iter().filter(|tracer| tracer.is_hit).count() > FULL_HEALTH.into());
    assert_eq!((table.standing(ada).score, table.standing(bob).health), (1, FULL_HEALTH));
    assert!(SPAWNS.contains(&table.position(bob)));
    assert_eq!(table.corrections(bob), before);
    table.assert_converged(bob);
}

#[test]
fn firing_on_every_tick_is_no_faster() {
    let (mut table, [ada, bob]) = Table::new(1, Link::clean(), [[-3.0, 2.0], [3.0, 2.0]]);
    let (body, shot) = (table.body(ada), Shot::between(table.position(ada), table.position(bob)));
    for _ in 0..60 {
        table.sim[ada].act(body, &shot).unwrap();
        table.step();
    }
    table.run(1.0);
    assert_eq!(table.seat(bob).tracers.len(), 3);
}

#[test]
fn a_shot_from_elsewhere_is_refused() {
    let (mut table, [ada, bob]) = Table::new(1, Link::clean(), [[6.0, 3.0], [6.0, 6.0]]);
    let body = table.body(ada);
    let beyond_the_wall = Vec2::new(6.0, 4.55);
    for from in [beyond_the_wall, Vec2::NAN, Vec2::INFINITY, Vec2::splat(-1e30)] {
        table.sim[ada].act(body, &Shot { from, aim_deg: 90.0 }).unwrap();
        table.run(1.0);
    }
    assert_eq!((table.seat(bob).tracers.len(), table.standing(bob).health), (0, FULL_HEALTH));
}
