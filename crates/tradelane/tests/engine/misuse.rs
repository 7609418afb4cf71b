//! Misusing the derive is a compile error that says what to write.
//!
//! Each line of the files in `tests/misuse` that ends in `//~ words` must get an error with those words.
//! Only our own words are compared, since the compiler's change from one release to the next.

use std::fs;
use std::path::Path;
use std::process::Command;

fn compiler_errors(source: &str) -> String {
    let (engine, package) =
        (Path::new(env!("CARGO_MANIFEST_DIR")), Path::new(env!("CARGO_TARGET_TMPDIR")).join("misuse"));
    let manifest = format!(
        "[workspace]\n[package]\nname = 'misuse'\nedition = '2024'\n[dependencies]\ntradelane.path = {engine:?}\n"
    );
    fs::create_dir_all(package.join("src")).unwrap();
    fs::write(package.join("Cargo.toml"), manifest).unwrap();
    fs::write(package.join("src/lib.rs"), source).unwrap();
    fs::copy(engine.join("../../Cargo.lock"), package.join("Cargo.lock")).unwrap();
    let words = ["check", "--offline", "--color=never", "--message-format=short", "--target-dir=target"];
    String::from_utf8(Command::new(env!("CARGO")).args(words).current_dir(package).output().unwrap().stderr).unwrap()
}

#[test]
fn each_misuse_is_an_error_on_its_own_line_with_advice() {
    for source in [include_str!("../misuse/parsed.rs"), include_str!("../misuse/typed.rs")] {
        let errors = compiler_errors(source);
        for (line, number) in source.lines().zip(1..) {
            let Some((_, advice)) = line.split_once("//~ ") else { continue };
            let is_it = |error: &str| error.contains(&format!("lib.rs:{number}:")) && error.contains(advice);
            assert!(errors.lines().any(is_it), "line {number} did not get {advice:?}:\n{errors}");
        }
    }
}
