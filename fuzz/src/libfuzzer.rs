//! The program that cargo-fuzz runs. One serves every decoder, as each would take long to link.
#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;

use tradelane_fuzz::{DECODERS, Decoder};

static CHOSEN: LazyLock<&Decoder> = LazyLock::new(|| {
    let (name, names) = (std::env::var("TRADELANE_DECODER").unwrap_or_default(), DECODERS.map(|one| one.name));
    let found = DECODERS.iter().find(|decoder| decoder.name == name);
    found.unwrap_or_else(|| panic!("TRADELANE_DECODER is one of {names:?}, not {name:?}"))
});

/// They are made anew for each run, as they change with the formats.
fn write_samples() {
    if let Some(corpus) = std::env::var_os("TRADELANE_CORPUS").map(PathBuf::from) {
        for (number, sample) in (CHOSEN.samples)().into_iter().enumerate() {
            std::fs::write(corpus.join(format!("sample-{number}")), sample).expect("the corpus can be written");
        }
    }
}

libfuzzer_sys::fuzz_target!(init: write_samples(), |bytes: &[u8]| {
    (CHOSEN.feed)(bytes);
});
