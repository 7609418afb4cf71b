//! Random hierarchies in a server app, with client apps on faulty links, checked against a naive model.
//!
//! No client may ever hold a value, or get an event, that the model forbids it. Once changes stop and the links heal,
//! each holds exactly what it may see. `TRADELANE_SEEDS=17` runs one seed again, and `TRADELANE_SEEDS=0..5000` runs many.

mod changes;
mod game;
mod model;
mod run;

use std::ops::Range;
use std::panic::catch_unwind;

use run::Run;

fn seeds() -> Range<u64> {
    let text = std::env::var("TRADELANE_SEEDS").unwrap_or("0..40".into());
    let ends: Result<Vec<u64>, _> = text.split("..").map(|end| end.trim().parse()).collect();
    match ends.as_deref() {
        Ok(&[seed]) => seed..seed + 1,
        Ok(&[start, end]) => start..end,
        _ => panic!("TRADELANE_SEEDS is a number, or a range such as 0..100"),
    }
}

fn simulate(seed: u64) {
    let mut run = Run::new(seed);
    for _ in 0..3 {
        for _ in 0..200 {
            run.disturb();
            run.frame();
        }
        run.settle();
        run.assert_converged();
    }
}

#[test]
fn clients_get_only_what_they_may_see_and_end_with_all_of_it() {
    let failed: Vec<_> = seeds().filter(|&seed| catch_unwind(|| simulate(seed)).is_err()).collect();
    assert!(
        failed.is_empty(),
        "seeds {failed:?} failed: run one again with TRADELANE_SEEDS={} cargo test -p tradelane-bevy --test secrecy",
        failed[0]
    );
}
