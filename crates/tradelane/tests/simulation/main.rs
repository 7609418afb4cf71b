//! Random changes on random links, checked against a naive model on every frame.
//!
//! It checks that a client's entities are each from one tick and never go back, that events come between
//! their targets' spawns and despawns, that only owners are obeyed, that limits hold, that clients
//! converge once the links heal, that a component which is added again has its new initial fields, that secret values and asset names leave no trace, and that a seed gives the same datagrams
//! twice. `TRADELANE_SEEDS=17` runs one seed again, and `TRADELANE_SEEDS=0..5000` runs many.

mod chaos;
mod checks;
mod components;
mod model;
mod upheaval;

use std::collections::{BTreeMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::panic::catch_unwind;
use std::time::Duration;

use chaos::{Chaos, Mode};
use tradelane_sim::{Direction, Link, Sim, WIRE_OVERHEAD_BYTES, seeds};

fn for_each_seed(default: Range<u64>, test: fn(u64)) {
    for seed in seeds(default) {
        if catch_unwind(|| test(seed)).is_err() {
            panic!(
                "seed {seed} failed: run it again with TRADELANE_SEEDS={seed} cargo test -p tradelane --test simulation"
            );
        }
    }
}

/// Returns a hash of each client's datagrams, both ways.
fn simulate(seed: u64, mode: Mode) -> Vec<u64> {
    let (mut sim, mut chaos) = Chaos::start(seed, mode);
    let (mut payloads, mut last_second) = (BTreeMap::<_, DefaultHasher>::new(), VecDeque::new());
    let mut step = |sim: &mut Sim, chaos: &mut Chaos| {
        sim.step(chaos);
        for guest in sim.guests() {
            let [up, down] = [Direction::Up, Direction::Down].map(|way| sim.cable(guest).take_recorded(way));
            let packets = down.iter().filter(|datagram| datagram[0] & 1 == 0);
            last_second
                .push_back((sim.now(), packets.map(|packet| packet.len() + WIRE_OVERHEAD_BYTES).sum::<usize>() as u64));
            (up, down).hash(payloads.entry(guest).or_default());
        }
        while last_second.pop_front_if(|(then, _)| sim.now().since(*then) > Duration::from_secs(1)).is_some() {}
        let sent = last_second.iter().map(|(_, bytes)| bytes).sum::<u64>();
        assert!(chaos.upstream.is_none_or(|limit| sent <= limit.bytes_per_s()), "{sent} B in a second");
    };

    let end = sim.now() + Duration::from_secs(15);
    while sim.now() < end {
        chaos.disturb(&mut sim);
        step(&mut sim, &mut chaos);
    }

    (chaos.is_calm, chaos.upstream) = (true, None);
    sim.server.set_upstream(None);
    for guest in sim.guests() {
        sim.set_paused(guest, false);
        sim.cable(guest).set(Link::clean());
    }
    let end = sim.now() + Duration::from_secs(20);
    while sim.now() < end {
        step(&mut sim, &mut chaos);
    }
    chaos.assert_converged(&sim);
    payloads.values().map(Hasher::finish).collect()
}

#[test]
fn clients_hold_whole_entities_in_order_and_converge() {
    for_each_seed(0..150, |seed| _ = simulate(seed, Mode::Wild));
}

#[test]
fn so_do_the_clients_of_a_throng() {
    for_each_seed(3000..3020, |seed| _ = simulate(seed, Mode::Throng));
}

#[test]
fn a_seed_gives_the_same_datagrams_twice() {
    for_each_seed(1000..1015, |seed| assert_eq!(simulate(seed, Mode::Wild), simulate(seed, Mode::Wild)));
    assert_ne!(simulate(1, Mode::Wild), simulate(2, Mode::Wild));
}

#[test]
fn runs_that_differ_only_in_hidden_values_send_a_stranger_the_same_bytes() {
    for_each_seed(2000..2020, |seed| {
        let [quiet, busy] = [false, true].map(|secrets_change| simulate(seed, Mode::WithStranger { secrets_change }));
        assert_eq!(quiet[0], busy[0]);
    });
    // The secrets do reach their owners.
    let [quiet, busy] = [false, true].map(|secrets_change| simulate(2000, Mode::WithStranger { secrets_change }));
    assert_ne!(quiet, busy);
}
