//! Building a game's page as a user does.

use std::path::PathBuf;
use std::process::Command;

/// One of the workspace's programs, which `cargo test` has built if it was run on the whole workspace.
pub fn program(name: &str) -> Command {
    let path = std::env::current_exe()
        .unwrap()
        .ancestors()
        .nth(2)
        .unwrap()
        .join(name)
        .with_extension(std::env::consts::EXE_EXTENSION);
    assert!(path.exists(), "this test needs {}: run `cargo build`", path.display());
    Command::new(path)
}

/// Runs `tradelane-web build` on a package. Returns its folder, and the bytes of its download with Brotli and with gzip.
///
/// `WASM_RUSTC` may name another compiler, which has the target that the usual one lacks.
pub fn build_site(package: &str) -> (PathBuf, [f64; 2]) {
    let folder = std::env::current_exe().unwrap().ancestors().nth(3).unwrap().join("sites").join(package);
    let mut build = program("tradelane-web");
    build.envs(std::env::var_os("WASM_RUSTC").map(|rustc| ("RUSTC", rustc)));
    let output = build.args(["build", "--package", package, "--out"]).arg(&folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let said = String::from_utf8(output.stdout).unwrap();
    let megabytes = said.split(" MB").filter_map(|before| before.rsplit(' ').next()?.parse::<f64>().ok());
    (folder, Vec::from_iter(megabytes.map(|megabytes| megabytes * 1e6)).try_into().unwrap())
}
