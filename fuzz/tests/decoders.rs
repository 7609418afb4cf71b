//! What the fuzzer has found, and a quick seeded round of random damage for each decoder.

use std::panic::catch_unwind;
use std::path::Path;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tradelane_fuzz::DECODERS;

/// The first byte is left alone, as it may pick a variant.
fn damage(bytes: &mut Vec<u8>, rng: &mut Pcg64Mcg) {
    let at = rng.random_range(1..bytes.len());
    let end = bytes.len().min(at + rng.random_range(1..9));
    match rng.random_range(0..8) {
        0 => drop(bytes.drain(at + 1..end)),
        1 => drop(bytes.splice(at..at, bytes[at..end].to_vec())),
        2 => bytes[at..end].fill(*[0, 0xFF, b'9'].choose(rng).unwrap()),
        3 => bytes[at..end].iter_mut().for_each(|byte| *byte = rng.random()),
        _ => bytes[at] ^= 1 << rng.random_range(0..8),
    }
}

fn check(name: &str, rounds: u64) {
    let decoder = DECODERS.iter().find(|decoder| decoder.name == name).unwrap();
    let samples = (decoder.samples)();
    for (number, sample) in samples.iter().enumerate() {
        assert!((decoder.feed)(sample), "sample {number} is refused, so damage to it would not get far");
    }
    let findings = Path::new(env!("CARGO_MANIFEST_DIR")).join("findings").join(name);
    for path in findings.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()) {
        assert!(catch_unwind(|| (decoder.feed)(&std::fs::read(&path).unwrap())).is_ok(), "{} panics", path.display());
    }
    let is_refused = |&seed: &u64| {
        let mut rng = Pcg64Mcg::seed_from_u64(seed);
        let mut bytes = samples.choose(&mut rng).unwrap().clone();
        (0..rng.random_range(1..4)).for_each(|_| damage(&mut bytes, &mut rng));
        !catch_unwind(|| (decoder.feed)(&bytes)).unwrap_or_else(|_| panic!("seed {seed} panics"))
    };
    let refused = (0..rounds).filter(is_refused).count() as u64;
    assert!(refused > rounds / 10, "only {refused} of {rounds} were refused");
}

macro_rules! each_survives {
    ($($name:ident $rounds:literal),*) => {
        const _: () = assert!([$($rounds),*].len() == DECODERS.len());
        $(#[test] fn $name() { check(stringify!($name), $rounds) })*
    };
}

each_survives!(
    packets_up 600, packets_down 600, handshake 1000, world 200, chunks 500, commands 2000, saves 100, recordings 40,
    netem_words 5000, text_files 3000, http3 5000, websocket 2000
);
