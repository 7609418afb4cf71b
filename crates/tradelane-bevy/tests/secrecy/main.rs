//! Random hierarchies in a server app, with client apps on faulty links, checked against a naive model.
//!
//! No client may ever hold a value, or get an event, that the model forbids it. Once changes stop and the links heal,
//! each holds exactly what it may see. `TRADELANE_SEEDS=17` runs one seed again, and `TRADELANE_SEEDS=0..5000` runs many.

mod changes;
#[expect(dead_code, reason = "the other tests use the rest")]
#[path = "../binding/compat.rs"]
mod compat;
mod game;
mod model;
mod run;

use std::panic::catch_unwind;

use run::Run;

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
    // Bevy 0.20 is tested without optimisation.
    let usual = if cfg!(feature = "bevy_0_20") { 0..8 } else { 0..40 };
    let failed: Vec<_> = tradelane_sim::seeds(usual).filter(|&seed| catch_unwind(|| simulate(seed)).is_err()).collect();
    assert!(
        failed.is_empty(),
        "seeds {failed:?} failed: run one again with TRADELANE_SEEDS={} cargo test -p tradelane-bevy --test secrecy",
        failed[0]
    );
}
