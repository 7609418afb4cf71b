//! Random changes on random links, checked against a naive model on every frame.
//!
//! It checks that a client's entities are each from one tick and never go back, that clients converge
//! once the links heal, and that a seed gives the same datagrams twice. `TRADELANE_SEEDS=17` runs one
//! seed again, and `TRADELANE_SEEDS=0..5000` runs many.

mod chaos;
mod checks;
mod model;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::panic::catch_unwind;
use std::time::Duration;

use chaos::Chaos;
use tradelane_sim::{Direction, Link, Sim};

fn seeds(default: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("TRADELANE_SEEDS") else { return default };
    let number =
        |text: &str| text.trim().parse::<u64>().expect("TRADELANE_SEEDS is a number, or a range such as 0..100");
    text.split_once("..").map_or_else(|| number(&text)..number(&text) + 1, |(start, end)| number(start)..number(end))
}

fn for_each_seed(default: Range<u64>, test: fn(u64)) {
    for seed in seeds(default) {
        if catch_unwind(|| test(seed)).is_err() {
            panic!(
                "seed {seed} failed: run it again with TRADELANE_SEEDS={seed} cargo test -p tradelane --test simulation"
            );
        }
    }
}

/// Returns a hash of every datagram sent.
fn simulate(seed: u64) -> u64 {
    let (mut sim, mut chaos) = Chaos::start(seed);
    let mut payload = DefaultHasher::new();
    let mut step = |sim: &mut Sim, chaos: &mut Chaos| {
        sim.step(chaos);
        for guest in sim.guests() {
            [Direction::Up, Direction::Down].map(|way| sim.cable(guest).take_recorded(way)).hash(&mut payload);
        }
    };

    let end = sim.now() + Duration::from_secs(15);
    while sim.now() < end {
        chaos.disturb(&mut sim);
        step(&mut sim, &mut chaos);
    }

    chaos.is_calm = true;
    for guest in sim.guests() {
        sim.set_paused(guest, false);
        sim.cable(guest).set(Link::clean());
    }
    let end = sim.now() + Duration::from_secs(10);
    while sim.now() < end {
        step(&mut sim, &mut chaos);
    }
    chaos.assert_converged(&sim);
    payload.finish()
}

#[test]
fn clients_hold_whole_entities_and_converge() {
    for_each_seed(0..150, |seed| _ = simulate(seed));
}

#[test]
fn a_seed_gives_the_same_datagrams_twice() {
    for_each_seed(1000..1015, |seed| assert_eq!(simulate(seed), simulate(seed)));
    assert_ne!(simulate(1), simulate(2));
}
