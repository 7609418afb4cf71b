//! Running wasm-bindgen, which writes the JavaScript between a game and its browser.
//!
//! It must have the very version that the game was compiled with. So it is built as a small crate in the game's target folder, and
//! there is nothing to install or to keep in step.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::compile::{Game, cargo};

const MAIN: &str = r#"fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (paths, mut bindgen) = (Vec::from_iter(std::env::args_os()), wasm_bindgen_cli_support::Bindgen::new());
    bindgen.input_path(&paths[1]).out_name("game").web(true)?.remove_name_section(paths[3] == "strip");
    Ok(bindgen.generate(&paths[2])?)
}
"#;

fn manifest(version: &str) -> String {
    format!(
        "[package]\nname = \"run-wasm-bindgen\"\nedition = \"2024\"\n[[bin]]\nname = \"run-wasm-bindgen\"\npath = \"main.rs\"\n\
         [dependencies]\nwasm-bindgen-cli-support = \"={version}\"\n[profile.release]\nopt-level = 1\n[workspace]\n"
    )
}

/// Writes `game.js`, `game_bg.wasm` and `snippets` in `out`.
pub fn run(game: &Game, out: &Path) -> Result<()> {
    let version = &game.wasm_bindgen_version;
    let folder = game.target_folder.join(format!("wasm-bindgen-{version}"));
    for (name, text) in [("Cargo.toml", manifest(version)), ("main.rs", MAIN.into())] {
        // Writing a file again would have it compiled again.
        if fs::read_to_string(folder.join(name)).ok().as_ref() != Some(&text) {
            let written = fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join(name), text));
            written.with_context(|| format!("cannot write in {}", folder.display()))?;
        }
    }
    // The names of functions are a third of the download, and are of use only in a backtrace.
    let names = if game.wasm.parent().is_some_and(|folder| folder.ends_with("debug")) { "keep" } else { "strip" };
    let mut cargo = cargo();
    cargo.args(["run", "--release", "--manifest-path"]).arg(folder.join("Cargo.toml")).arg("--target-dir").arg(&folder);
    let status = cargo.arg("--").arg(&game.wasm).arg(out).arg(names).status().context("cannot run cargo")?;
    ensure!(status.success(), "wasm-bindgen {version} failed");
    Ok(())
}
