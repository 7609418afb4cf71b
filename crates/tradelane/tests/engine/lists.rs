//! What a change to a long list costs.

use std::collections::VecDeque;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tradelane::{Protocol, Replicate, Role};
use tradelane_sim::Link;

use crate::support::*;

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Log(VecDeque<u32>);

/// The bytes of one record that turns `old` into `new`.
fn cost(old: &[u32], new: &[u32]) -> f64 {
    let (mut sim, guest) = joined_with(Protocol::new().component::<Log>(), Link::default());
    let entity = spawn(&mut sim, &Log(old.iter().copied().collect()));
    let received = |sim: &tradelane_sim::Sim| sim[guest].traffic().received.of(Role::Component, "Log").unwrap().total;
    wait(&mut sim, 5.0);
    let (before, new) = (received(&sim), Log(new.iter().copied().collect()));
    sim.server.set(entity, &new).unwrap();
    wait(&mut sim, 5.0);
    assert_eq!(sim[guest].get(entity), Some(new));
    (received(&sim) - before).bytes()
}

/// Random numbers, few distinct ones, a repeating pattern, and mostly zeros.
fn streams() -> [Vec<u32>; 4] {
    let mut rng = Pcg64Mcg::seed_from_u64(1);
    let mut stream = |each: &dyn Fn(u32, u32) -> u32| (0..20_000).map(|place| each(place, rng.random())).collect();
    [
        stream(&|_, random| random),
        stream(&|_, random| random % 2),
        stream(&|place, _| place % 700),
        stream(&|_, random| if random % 50 == 0 { random } else { 0 }),
    ]
}

#[test]
fn a_list_that_drops_elements_at_one_end_and_gains_at_the_other_costs_only_the_new_ones() {
    for (kind, stream) in streams().iter().enumerate() {
        for shift in [32, 33, 500, 7000] {
            let (early, late) = (&stream[..10_000], &stream[shift..shift + 10_000]);
            for bytes in [cost(early, late), cost(late, early)] {
                assert!(bytes <= 12.0 + 4.2 * shift as f64, "{bytes} B for a shift of {shift} in stream {kind}");
            }
        }
    }
}

#[test]
fn so_does_one_that_is_also_edited_in_the_middle() {
    for (kind, stream) in streams()[..2].iter().enumerate() {
        let mut new = stream[100..10_100].to_vec();
        new[5000] = 77;
        new.drain(7000..7300);
        new.splice(2000..2000, stream[15_000..15_060].iter().copied());
        let bytes = cost(&stream[..10_000], &new);
        assert!(bytes <= 60.0 + 4.2 * 161.0, "{bytes} B in stream {kind}");
    }
}
