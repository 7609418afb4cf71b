//! The server's settings: its file, with the command line on top.

use std::fmt::Display;
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use tradelane::{Bandwidth, Printable, ServerConfig};
use tradelane_kit::WordList;
use tradelane_store::create_file;
use tradelane_voxel::{ViewDistance, WorldConfig};

use super::runner::Recipe;
use super::world::Rules;
use crate::cli::{self, ServeArgs};

const FILE: &str = "config.toml";
const TEMPLATE: &str = include_str!("config.toml");

#[derive(Deserialize, Debug, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    #[serde(deserialize_with = "version")]
    version: (),
    #[serde(deserialize_with = "listen")]
    pub listen: Option<SocketAddr>,
    #[serde(deserialize_with = "http")]
    pub http: Option<SocketAddr>,
    #[serde(deserialize_with = "max_players")]
    town_size: u16,
    #[serde(deserialize_with = "max_players")]
    pub max_players: u16,
    #[serde(deserialize_with = "upstream")]
    pub upstream: Option<Bandwidth>,
    #[serde(deserialize_with = "max_view")]
    pub max_view: ViewDistance,
    #[serde(deserialize_with = "autosave")]
    pub autosave: Duration,
    #[serde(deserialize_with = "seed")]
    pub seed: Option<u64>,
    pvp: bool,
    #[serde(deserialize_with = "duration")]
    linger: Duration,
    #[serde(deserialize_with = "duration")]
    loot_lifetime: Duration,
    word_list: PathBuf,
    #[serde(skip)]
    words: String,
}

impl Default for Config {
    fn default() -> Self {
        let (Rules { pvp, linger, loot_lifetime, town_size }, max_view) =
            (Rules::default(), WorldConfig::default().max_distance);
        let (version, listen, http, upstream, seed, word_list, words) = Default::default();
        let (max_players, autosave) = (256, Duration::from_secs(60));
        Self {
            version,
            listen,
            http,
            town_size,
            max_players,
            upstream,
            max_view,
            autosave,
            seed,
            pvp,
            linger,
            loot_lifetime,
            word_list,
            words,
        }
    }
}

/// Parses a value with the parser of its command-line flag, whether or not the value is in quotes.
fn as_flag<'de, D: Deserializer<'de>, T, E: Display>(
    value: D,
    read: impl Fn(&str) -> Result<T, E>,
) -> Result<T, D::Error> {
    match toml::Value::deserialize(value)? {
        toml::Value::String(text) => read(&text),
        other => read(&other.to_string()),
    }
    .map_err(D::Error::custom)
}

fn version<'de, D: Deserializer<'de>>(value: D) -> Result<(), D::Error> {
    as_flag(value, |text| (text == "1").then_some(()).ok_or("this program reads version 1"))
}

fn listen<'de, D: Deserializer<'de>>(value: D) -> Result<Option<SocketAddr>, D::Error> {
    as_flag(value, cli::listen_address).map(Some)
}

fn http<'de, D: Deserializer<'de>>(value: D) -> Result<Option<SocketAddr>, D::Error> {
    as_flag(value, cli::http).map(|address| address.0)
}

fn max_players<'de, D: Deserializer<'de>>(value: D) -> Result<u16, D::Error> {
    as_flag(value, cli::max_players)
}

fn upstream<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Bandwidth>, D::Error> {
    as_flag(value, cli::upstream).map(|rate| rate.0)
}

fn max_view<'de, D: Deserializer<'de>>(value: D) -> Result<ViewDistance, D::Error> {
    as_flag(value, str::parse)
}

fn autosave<'de, D: Deserializer<'de>>(value: D) -> Result<Duration, D::Error> {
    as_flag(value, cli::autosave)
}

fn seed<'de, D: Deserializer<'de>>(value: D) -> Result<Option<u64>, D::Error> {
    as_flag(value, |text| text.parse().map(Some).map_err(|_| "write a whole number from 0"))
}

fn duration<'de, D: Deserializer<'de>>(value: D) -> Result<Duration, D::Error> {
    as_flag(value, cli::duration)
}

fn read_text(path: &Path) -> Result<String> {
    match std::fs::read_to_string(path) {
        Err(cause) if cause.kind() == ErrorKind::InvalidData => Err(anyhow!("save it as UTF-8")),
        outcome => outcome.map_err(Into::into),
    }
    .with_context(|| format!("cannot read {}", path.display()))
}

impl Config {
    pub fn parse(text: &str) -> Result<Self> {
        toml::from_str(text).map_err(|error| {
            let start = text.floor_char_boundary(error.span().unwrap_or_default().start);
            let number = text[..start].matches('\n').count();
            let line = text.lines().nth(number).and_then(|line| line.split('\r').next()).unwrap_or_default();
            let line = line.trim_start_matches('\u{feff}').trim();
            anyhow!("line {}, `{}`: {}", number + 1, Printable(line), Printable(error.message()))
        })
    }

    fn read(path: &Path) -> Result<Self> {
        let mut config = Self::parse(&read_text(path)?).with_context(|| format!("in {}", path.display()))?;
        if config.word_list != PathBuf::new() {
            let path = path.with_file_name("").join(&config.word_list);
            config.words = read_text(&path)?;
            config.words.parse::<WordList>().map_err(|cause| anyhow!("in {}: {cause}", path.display()))?;
        }
        Ok(config)
    }

    pub fn of_world(folder: Option<&Path>) -> Result<Self> {
        let own = folder.map(|folder| folder.join(FILE));
        // A dangling symlink is an error, and not a reason to run on the defaults.
        let own = own.filter(|path| path.symlink_metadata().is_ok());
        own.map_or(Ok(Self::default()), |path| Self::read(&path))
    }

    /// Reads the file from `--config`, or else from the world's folder, and applies the flags on top.
    pub fn load(args: &ServeArgs) -> Result<Self> {
        let file = args.config.as_deref().map_or_else(|| Self::of_world(args.world.as_deref()), Self::read)?;
        Ok(Self {
            listen: args.listen.or(file.listen),
            http: args.http.map_or(file.http, |address| address.0),
            town_size: args.town_size.unwrap_or(file.town_size),
            max_players: args.max_players.unwrap_or(file.max_players),
            upstream: args.upstream.map_or(file.upstream, |rate| rate.0),
            max_view: args.max_view.unwrap_or(file.max_view),
            autosave: args.autosave.unwrap_or(file.autosave),
            seed: args.seed.or(file.seed),
            ..file
        })
    }

    /// Writes the template to a world's folder, unless the folder has a config file.
    pub fn write_template(folder: &Path) -> std::io::Result<()> {
        create_file(&folder.join(FILE), TEMPLATE.as_bytes()).map(drop)
    }

    /// The settings files that are within a world's folder: each one's relative path and text.
    pub fn files_in(&self, folder: &Path) -> Vec<(PathBuf, String)> {
        let is_within =
            |name: &&Path| name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        let read = |name: &Path| Some((name.into(), read_text(&folder.join(name)).ok()?));
        [Path::new(FILE), &self.word_list].into_iter().filter(is_within).filter_map(read).collect()
    }

    pub fn recipe(&self) -> Recipe {
        let Self { max_players, seed, pvp, linger, loot_lifetime, town_size, .. } = *self;
        Recipe {
            max_players,
            upstream_bytes_per_s: self.upstream.map(Bandwidth::bytes_per_s),
            timeout: ServerConfig::default().timeout,
            max_view: self.max_view,
            seed,
            rules: Rules { pvp, linger, loot_lifetime, town_size },
            words: self.words.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_template_shows_the_defaults_and_reads_the_same_from_any_editor() {
        let opened = TEMPLATE.replace("\n#", "\n").replace("\n ", "\n# ");
        let listen = Some("127.0.0.1:7450".parse().unwrap());
        assert_eq!(opened.lines().filter(|line| !line.starts_with('#') && line.contains(" = ")).count(), 13);
        for text in [opened.clone(), format!("\u{feff}{}", opened.replace('\n', "\r\n"))] {
            assert_eq!(Config::parse(&text).unwrap(), Config { listen, seed: Some(0), ..Config::default() });
        }
        assert_eq!(Config::parse(TEMPLATE).unwrap(), Config::default());
    }

    #[test]
    fn a_file_of_version_1_reads_as_it_did() {
        let config = Config::parse(include_str!("../../tests/saves/version-1/config.toml")).unwrap();
        let expected = Config {
            listen: "127.0.0.1:7000".parse().ok(),
            http: "127.0.0.1:0".parse().ok(),
            town_size: 12,
            max_players: 40,
            upstream: "10mbit".parse().ok(),
            max_view: ViewDistance::new(4),
            autosave: Duration::from_secs(30),
            seed: Some(5),
            pvp: false,
            linger: Duration::from_secs(5),
            loot_lifetime: Duration::from_secs(3600),
            word_list: "words.txt".into(),
            ..Config::default()
        };
        assert_eq!(config, expected);
    }

    #[test]
    fn a_flag_turns_off_what_the_file_turns_on() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "http = \"127.0.0.1:9\"\nupstream = \"1mbit\"").unwrap();
        let load = |flags: &[&str]| {
            let words = ["sandbox", "serve", "--config", file.path().to_str().unwrap()];
            let parsed: cli::Cli = clap::Parser::parse_from(words.iter().chain(flags));
            let cli::Command::Serve(args) = parsed.command else { unreachable!() };
            Config::load(&args).map(|config| (config.http.is_some(), config.upstream.is_some())).unwrap()
        };
        assert_eq!(load(&[]), (true, true));
        assert_eq!(load(&["--http", "none"]), (false, true));
        assert_eq!(load(&["--upstream", "none"]), (true, false));
    }

    #[test]
    fn a_wrong_key_or_value_names_its_line_and_what_is_allowed() {
        for (line, allowed) in [
            ("max_player = 8", "`max_players`, `upstream`"),
            ("max_players = 0", "from 1 to 4000"),
            ("max_view = 1.5", "from 1 to 32"),
            ("autosave = 60", "such as 30s"),
            ("autosave = \"0s\"", "at least 50ms"),
            ("upstream = \"fast\"", "such as 512kbit"),
            ("listen = 7450", "such as 127.0.0.1:7450"),
            ("http = true", "such as 127.0.0.1:7451"),
            ("town_size = 0", "from 1 to 4000"),
            ("pvp = \"no\"", "expected a boolean"),
            ("seed = -1", "from 0"),
            ("version = 2", "reads version 1"),
            ("linger = 60s", "quoted"),
        ] {
            let error = Config::parse(&format!("\u{feff}# Zoë's\r\n\r\n{line}\r\n")).unwrap_err().to_string();
            assert!(error.starts_with(&format!("line 3, `{line}`: ")) && error.contains(allowed), "{error}");
        }
    }
}
