//! A server's settings: its file, with the environment and then the command line on top.

mod file;
#[cfg(feature = "fleet")]
mod fleet;
mod standard;
mod values;
mod web;

use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use clap::Args;
pub(super) use file::template;
#[cfg(feature = "fleet")]
pub(super) use fleet::DatabaseUrl;
pub use standard::{HostSettings, OrNone};
use tradelane::{Bandwidth, Printable, ServerConfig};
use tradelane_kit::{AddressLimits, WordList};
pub use values::{Flags, defaults};
use values::{Values, all_definitions, key_of};

use super::runner::Setup;

pub(super) const FILE: &str = "config.toml";

/// All of a server's settings. `S` is the game's own.
#[derive(Clone, Debug)]
pub struct Settings<S> {
    /// Those that every server has.
    pub host: HostSettings,
    /// The game's own.
    pub game: S,
    /// The text of the word list.
    words: String,
    /// The variables that start as the game's do, and name no setting.
    pub(super) ignored_variables: Vec<String>,
}

/// The start of a game's environment variables: `MY_GAME_` for `my-game`.
fn variable_prefix(game: &str) -> String {
    format!("{}_", game.to_ascii_uppercase().replace(|letter: char| !letter.is_ascii_alphanumeric(), "_"))
}

fn read_text(path: &Path) -> Result<String> {
    match std::fs::read_to_string(path) {
        Err(cause) if cause.kind() == ErrorKind::InvalidData => Err(anyhow!("save it as UTF-8")),
        outcome => outcome.map_err(Into::into),
    }
    .with_context(|| format!("cannot read {}", path.display()))
}

impl<S: Args> Default for Settings<S> {
    fn default() -> Self {
        Self { host: defaults(), game: defaults(), words: String::new(), ignored_variables: Vec::new() }
    }
}

impl<S: Args> Settings<S> {
    fn of_values(values: &Values) -> Result<Self> {
        let (host, game) = (values.parse().map_err(anyhow::Error::msg)?, values.parse().map_err(anyhow::Error::msg)?);
        Ok(Self { host, game, words: String::new(), ignored_variables: Vec::new() })
    }

    /// The settings in the text of a `config.toml`, without its word list.
    pub fn parse(text: &str) -> Result<Self> {
        Self::of_values(&file::parse::<S>(text)?)
    }

    /// The settings of a world's folder and of the environment, for the game with this name.
    pub fn of_world(game: &str, folder: &Path) -> Result<Self> {
        Self::load(game, Some(folder), None, &Flags::default())
    }

    /// Reads `config`, or else the file in the world's folder.
    pub(super) fn load(game: &str, world: Option<&Path>, config: Option<&Path>, flags: &Flags<S>) -> Result<Self> {
        let path = config.map(PathBuf::from).or_else(|| Some(world?.join(FILE)));
        let read =
            |path: &PathBuf| file::parse::<S>(&read_text(path)?).with_context(|| format!("in {}", path.display()));
        // A dangling symlink is an error, and not a reason to run on the defaults.
        let existing = path.as_ref().filter(|path| config.is_some() || path.symlink_metadata().is_ok());
        let mut values = existing.map(read).transpose()?.unwrap_or_default();

        let (prefix, definitions, mut ignored_variables) = (variable_prefix(game), all_definitions::<S>(), Vec::new());
        for (name, value) in std::env::vars_os() {
            let name = name.to_string_lossy();
            let Some(key) = name.strip_prefix(&prefix).filter(|_| !value.is_empty()) else { continue };
            match definitions.iter().find(|setting| key_of(setting).eq_ignore_ascii_case(key)) {
                Some(setting) => {
                    values.set(setting, vec![value]).map_err(|cause| anyhow!("in {name}: {}", Printable(&cause)))?
                }
                None => ignored_variables.push(Printable(&name).to_string()),
            }
        }
        values.0.extend(flags.0.0.clone());

        let mut settings = Self { ignored_variables, ..Self::of_values(&values)? };
        if let Some(name) = &settings.host.word_list {
            let path = path.unwrap_or_default().with_file_name("").join(name);
            settings.words = read_text(&path)?;
            settings.words.parse::<WordList>().map_err(|cause| anyhow!("in {}: {cause}", path.display()))?;
        }
        Ok(settings)
    }
}

impl<S: Clone> Settings<S> {
    /// The settings files that are within a world's folder: each one's relative path and text.
    pub(super) fn files_in(&self, folder: &Path) -> Vec<(PathBuf, String)> {
        let is_within =
            |name: &&Path| name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        let read = |name: &Path| Some((name.into(), read_text(&folder.join(name)).ok()?));
        [Path::new(FILE)].into_iter().chain(self.host.word_list.as_deref()).filter(is_within).filter_map(read).collect()
    }

    /// Those that a [`Runner`](super::Runner) needs.
    pub fn setup(&self) -> Setup<S> {
        let HostSettings { max_players, max_per_address, limit_loopback, upstream, .. } = self.host;
        Setup {
            max_players,
            upstream_bytes_per_s: upstream.0.map(Bandwidth::bytes_per_s),
            timeout: ServerConfig::default().timeout,
            address_limits: AddressLimits { players: max_per_address, includes_loopback: limit_loopback },
            words: self.words.clone(),
            world: None,
            game: self.game.clone(),
        }
    }
}
