//! Compiling a game to WebAssembly.

use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::{Message, Metadata, MetadataCommand, Package};

const TARGET: &str = "wasm32-unknown-unknown";
/// The profile `web`. It is small rather than fast, as a player waits for the download. LTO would triple the time of each build.
const WEB_PROFILE: [&str; 4] = ["inherits='release'", "opt-level='s'", "lto=false", "strip='debuginfo'"];

/// Which program to build, and how.
#[derive(clap::Args)]
pub struct Program {
    /// The package, in a workspace [default: the one in this folder]
    #[arg(long, short, value_name = "NAME")]
    package: Option<String>,
    /// The program, if the package has several [default: its main one]
    #[arg(long, value_name = "NAME")]
    bin: Option<String>,
    /// The package's features to turn on
    #[arg(long, short = 'F', value_name = "LIST")]
    features: Vec<String>,
    /// Leave out the package's default features
    #[arg(long)]
    no_default_features: bool,
    /// A Cargo profile, such as dev [default: release, but optimised for size]
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Changes nothing, as builds are optimised by default
    #[arg(long, short, conflicts_with = "profile")]
    release: bool,
}

/// A game that has been compiled.
pub struct Game {
    pub name: String,
    pub wasm: PathBuf,
    pub package_folder: PathBuf,
    pub target_folder: PathBuf,
    pub wasm_bindgen_version: String,
}

pub fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
}

fn check_target() -> Result<()> {
    let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
    let output = rustc.args(["--print", "target-libdir", "--target", TARGET]).output();
    let output = output.context("cannot run rustc: install Rust from https://rustup.rs")?;
    let is_installed = Path::new(String::from_utf8_lossy(&output.stdout).trim()).is_dir();
    ensure!(is_installed, "Rust's library for WebAssembly is missing. Install it with: rustup target add {TARGET}");
    Ok(())
}

fn programs(package: &Package) -> impl Iterator<Item = &str> {
    package.targets.iter().filter(|target| target.is_bin()).map(|target| target.name.as_str())
}

fn folder_of(package: &Package) -> PathBuf {
    package.manifest_path.with_file_name("").into()
}

impl Program {
    fn find_package<'a>(&self, workspace: &'a Metadata) -> Result<&'a Package> {
        let (packages, here) = (workspace.packages.iter(), std::env::current_dir()?);
        let found = match &self.package {
            Some(name) => packages.clone().find(|package| package.name == *name),
            None => packages
                .clone()
                .filter(|package| here.starts_with(folder_of(package)))
                .max_by_key(|package| folder_of(package)),
        };
        let games = packages.filter(|package| programs(package).next().is_some()).map(|package| package.name.as_str());
        found.with_context(|| {
            format!(
                "name the game's package with --package. These have a program: {}",
                Vec::from_iter(games).join(", ")
            )
        })
    }

    fn find_program<'a>(&'a self, package: &'a Package) -> Result<&'a str> {
        let (all, chosen) = (Vec::from_iter(programs(package)), self.bin.as_deref().or(package.default_run.as_deref()));
        match (chosen.or(all.iter().copied().find(|&name| name == package.name.as_str())), &all[..]) {
            (Some(name), _) | (None, &[name]) => Ok(name),
            (None, []) => bail!("{} has no program: a game starts from a `main` in src/main.rs", package.name),
            (None, _) => bail!("name the game's program with --bin. There are: {}", all.join(", ")),
        }
    }

    pub fn compile(&self) -> Result<Game> {
        check_target()?;
        let workspace = MetadataCommand::new().no_deps().exec().context("run this in a game's folder")?;
        let package = self.find_package(&workspace)?;
        let (name, mut cargo) = (self.find_program(package)?, cargo());
        cargo.args(["build", "--message-format", "json-render-diagnostics", "--target", TARGET, "--bin", name]);
        cargo
            .arg("--manifest-path")
            .arg(&package.manifest_path)
            .args(["--profile", self.profile.as_deref().unwrap_or("web")]);
        cargo.args(
            WEB_PROFILE
                .iter()
                .filter(|_| self.profile.is_none())
                .map(|setting| format!("--config=profile.web.{setting}")),
        );
        cargo.args(self.features.iter().map(|list| format!("--features={list}")));
        cargo.args(self.no_default_features.then_some("--no-default-features"));

        let mut build = cargo.stdout(Stdio::piped()).spawn().context("cannot run cargo")?;
        let (mut wasm, mut wasm_bindgen_version, mut has_begun) = (None, None, false);
        for message in Message::parse_stream(BufReader::new(build.stdout.take().expect("it is piped"))) {
            let Message::CompilerArtifact(artifact) = message? else { continue };
            (wasm, has_begun) = (artifact.executable.or(wasm), true);
            let version = artifact.package_id.repr.rsplit_once("#wasm-bindgen@").map(|(_, version)| version.to_owned());
            wasm_bindgen_version = version.or(wasm_bindgen_version);
        }
        let is_built = build.wait()?.success();
        ensure!(has_begun, "cargo did not start the build, for the reason above");
        let wasm = wasm.filter(|_| is_built).context(
            "the game does not build for the web. If the errors are in a crate for sockets, such as mio, ring or tradelane-quic, list what \
             brings it in under [target.'cfg(not(target_family = \"wasm\"))'.dependencies], and join through tradelane-host",
        )?;
        Ok(Game {
            name: name.into(),
            wasm: wasm.into(),
            package_folder: folder_of(package),
            target_folder: workspace.target_directory.clone().into(),
            wasm_bindgen_version: wasm_bindgen_version.context(
                "the game has no way to join from a browser: it must depend on tradelane-host or tradelane-web",
            )?,
        })
    }
}
