//! Choosing a random simulation's seeds from the command line.

use std::ops::Range;

/// The seeds that the environment variable `TRADELANE_SEEDS` names, as `17` or `0..500`, or `usual` if it is unset.
///
/// # Panics
/// If the variable holds anything else, or no seed.
pub fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("TRADELANE_SEEDS") else { return usual };
    let ends: Result<Vec<u64>, _> = text.split("..").map(|end| end.trim().parse()).collect();
    match ends.as_deref() {
        Ok(&[seed]) => seed..seed + 1,
        Ok(&[start, end]) if start < end => start..end,
        _ => panic!("TRADELANE_SEEDS is {text:?}, and should be a number or a range such as 0..100"),
    }
}
