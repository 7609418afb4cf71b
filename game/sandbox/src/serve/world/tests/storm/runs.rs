//! Many short storms, and a long one.

use std::panic::{catch_unwind, resume_unwind};

use super::faults::Restarts;
use super::*;

#[test]
fn every_storm_ends_with_all_back_in_one_world_that_is_saved_whole() {
    let (seeds, mut tally, mut failures) = (seeds(0..24), BTreeMap::<_, u64>::new(), Vec::new());
    for seed in seeds.clone() {
        let weather = || {
            let mut storm = Storm::new(seed, 2, [None, None]);
            storm.rage(2.0, 2.0, Restarts::Never);
            storm.rage(12.0, 1.0, Restarts::Sometimes);
            storm.heal()
        };
        match catch_unwind(weather) {
            Ok(counts) => counts.into_iter().for_each(|(what, count)| *tally.entry(what).or_default() += count),
            Err(panic) => {
                eprintln!("seed {seed} fails");
                failures.push(panic);
            }
        }
    }
    eprintln!("seeds {seeds:?}: {tally:?}");
    if let Some(panic) = failures.pop() {
        resume_unwind(panic)
    }
    assert!(seeds.count() < 24 || (tally.len() == 19 && tally.values().all(|&count| count > 0)), "too little happened");
}

/// Everything is counted: the server, its save, four clients and the network.
#[test]
#[ignore = "it takes about a minute for each virtual hour"]
fn memory_is_flat_over_a_day() {
    let hours = std::env::var("TRADELANE_HOURS").map_or(24, |text| text.parse().expect("it is a whole number"));
    let (mut storm, mut held) = (None, Vec::<i64>::new());
    for hour in 1..=hours {
        let growth = allocation_counter::measure(|| {
            storm.get_or_insert_with(|| Storm::new(seeds(0..1).start, 2, [None, None])).rage(
                3600.0,
                20.0,
                Restarts::Never,
            );
        });
        held.push(held.last().unwrap_or(&0) + growth.bytes_current);
        eprintln!("hour {hour}: {} KiB", held[hour - 1] / 1024);
    }
    eprintln!("{:?}", storm.unwrap().heal());
    // The first third fills the caches and digs up the town.
    let [_, middle, last] =
        [0, 1, 2].map(|third| *held[third * hours / 3..(third + 1) * hours / 3].iter().max().unwrap());
    assert!(last < middle + middle / 10, "it grew from {middle} B to {last} B");
}
