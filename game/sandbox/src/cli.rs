//! The command line.

use std::num::NonZeroU8;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};
use serde::{Deserialize, Serialize};
use tradelane_quic::{QuicError, ServerAddress};
use tradelane_voxel::ViewDistance;

/// The UDP port that a server listens on by default.
pub const DEFAULT_PORT: u16 = 7450;
/// The limit for one process, in which each bot has a socket and all bots share a thread.
const MAX_BOTS: i64 = 1000;

/// Tradelane's reference game: its dedicated server, and bots to play on it.
#[derive(Parser)]
#[command(version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Host a game.
    #[cfg(feature = "server")]
    Serve(ServeArgs),
    /// Join a game with bots. Fails unless all of them join.
    Bots(BotsArgs),
    /// Check a world's save, and count its items. Fails unless it is whole.
    #[cfg(feature = "server")]
    Check(CheckArgs),
    /// Run a recording again, and sum it up. Fails unless every step comes out as it did.
    #[cfg(feature = "server")]
    Replay(ReplayArgs),
}

#[cfg(feature = "server")]
#[derive(Args)]
pub struct ReplayArgs {
    /// What --record wrote, on a server, a bot or a player
    #[arg(value_name = "FILE")]
    pub file: PathBuf,
    /// End with the figures as one line of JSON
    #[arg(long)]
    pub json: bool,
}

#[cfg(feature = "server")]
#[derive(Args)]
pub struct CheckArgs {
    /// The world's folder
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
    /// End with the figures as one line of JSON
    #[arg(long)]
    pub json: bool,
}

#[cfg(feature = "server")]
#[derive(Args)]
pub struct ServeArgs {
    /// The folder for the world's save, key and config.toml, which is made if need be [default: save nothing]
    #[arg(long, value_name = "DIR")]
    pub world: Option<PathBuf>,
    /// The settings, which these flags override [default: config.toml in the world's folder]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// How often to save [default: 60s]
    #[arg(long, value_name = "TIME", value_parser = autosave)]
    pub autosave: Option<Duration>,
    /// The IP address and UDP port to listen on. 0.0.0.0:7450 lets other machines join, and port 0
    /// takes any free port [default: 127.0.0.1:7450, or a free port if that is taken]
    #[arg(long, value_name = "ADDR", value_parser = listen_address)]
    pub listen: Option<std::net::SocketAddr>,
    /// The IP address and TCP port for /health, /metrics and a live page, such as 127.0.0.1:7451. There is no login
    /// [default: none]
    #[arg(long, value_name = "ADDR", value_parser = http)]
    pub http: Option<OrNone<std::net::SocketAddr>>,
    /// How many bots join from this process, over the same socket as other players
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = value_parser!(u16).range(0..=MAX_BOTS))]
    pub bots: u16,
    #[command(flatten)]
    pub play: PlayArgs,
    /// Decides the land of a new world [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// The furthest that a player may see, in chunks of 32 m [default: 8]
    #[arg(long, value_name = "CHUNKS")]
    pub max_view: Option<ViewDistance>,
    /// With this many players in the game, bots included, more are refused [default: 256]
    #[arg(long, value_name = "N", value_parser = max_players)]
    pub max_players: Option<u16>,
    /// With this many players in a town, newcomers start in the next, 4 km away [default: 16]
    #[arg(long, value_name = "N", value_parser = max_players)]
    pub town_size: Option<u16>,
    /// The most to send to all players together, such as 512kbit [default: none]
    #[arg(long, value_name = "RATE", value_parser = upstream)]
    pub upstream: Option<OrNone<tradelane::Bandwidth>>,
    /// Leave out the table of players, as for a system's log
    #[arg(long)]
    pub quiet: bool,
    #[command(flatten)]
    pub run: RunArgs,
}

#[derive(Args)]
pub struct BotsArgs {
    /// The server, as HOST:PORT, or as HOST:PORT#KEY to refuse any server that lacks that key
    #[arg(value_name = "ADDR", value_parser = server_address)]
    pub address: ServerAddress,
    /// How many bots join
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=MAX_BOTS))]
    pub count: u16,
    /// The folder for the bots' keys and known servers [default: be new players, and trust any server]
    #[arg(long, value_name = "DIR")]
    pub profile: Option<PathBuf>,
    #[command(flatten)]
    pub play: PlayArgs,
    #[command(flatten)]
    pub run: RunArgs,
}

#[derive(Args, Serialize, Deserialize, Clone, Copy)]
pub struct PlayArgs {
    /// What the bots do
    #[arg(long, value_enum, default_value_t)]
    pub script: Script,
    /// How far the bots see, in chunks of 32 m
    #[arg(long, value_name = "CHUNKS", default_value_t = Self::default().view)]
    pub view: ViewDistance,
    /// How many packets a second each bot sends, up to the server's 60
    #[arg(long, value_name = "N", default_value_t = Self::default().send_rate, value_parser = send_rate)]
    pub send_rate: NonZeroU8,
}

impl Default for PlayArgs {
    fn default() -> Self {
        Self { script: Script::default(), view: ViewDistance::new(3), send_rate: NonZeroU8::MIN.saturating_add(29) }
    }
}

fn send_rate(text: &str) -> Result<NonZeroU8, &'static str> {
    text.trim().parse().ok().filter(|rate: &NonZeroU8| rate.get() <= 60).ok_or("write a number from 1 to 60")
}

#[derive(Args)]
pub struct RunArgs {
    /// Stop after this long, such as 30s or 5m [default: at Ctrl-C]
    #[arg(long = "for", value_name = "TIME", value_parser = duration)]
    pub duration: Option<Duration>,
    /// Write all that the server, or the first bot, is fed to a new file, for `replay`
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// End with the figures as one line of JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Serialize, Deserialize, Clone, Copy, Default, ValueEnum)]
pub enum Script {
    /// Walk, turn and jump at random
    #[default]
    Walk,
    /// Take a ship, ride the lane to the station, dock, launch and return, shooting at patrols
    Fly,
    /// Walk about, digging and placing blocks
    Build,
    /// Move items among the market's chests, drop them, pick them up, and fight over them
    Trade,
    /// Each of those in turn
    Mixed,
}

/// Runs `tradelane-sandbox` with this process's arguments.
pub fn run() -> ExitCode {
    let Cli { command } = Cli::parse();
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false).init();
    let outcome = match command {
        #[cfg(feature = "server")]
        Command::Serve(args) => crate::serve::run(&args),
        #[cfg(feature = "server")]
        Command::Check(args) => crate::serve::check(&args),
        #[cfg(feature = "server")]
        Command::Replay(args) => crate::replay::run(&args),
        Command::Bots(args) => crate::bots::run(&args),
    };
    if let Err(error) = &outcome {
        eprintln!("error: {error:#}");
    }
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Parses a server's address as a person types it. The port defaults to [`DEFAULT_PORT`].
pub fn server_address(text: &str) -> Result<ServerAddress, String> {
    let (host, key) = text.trim().split_at(text.trim().find('#').unwrap_or(text.trim().len()));
    let with_port = |error: QuicError| format!("{host}:{DEFAULT_PORT}{key}").parse().map_err(|_| error.to_string());
    text.trim().parse().or_else(with_port)
}

/// Reads a time as a person types it, such as `30s`.
pub fn duration(text: &str) -> Result<Duration, String> {
    humantime::parse_duration(text.trim()).map_err(|_| "write a time with its unit, such as 30s or 5m".into())
}

#[cfg(feature = "server")]
pub fn autosave(text: &str) -> Result<Duration, String> {
    Some(duration(text)?).filter(|every| every.as_millis() >= 50).ok_or("write at least 50ms".into())
}

#[cfg(feature = "server")]
pub fn max_players(text: &str) -> Result<u16, &'static str> {
    text.trim().parse().ok().filter(|count| (1..=4000).contains(count)).ok_or("write a number from 1 to 4000")
}

/// A setting that the word `none` turns off.
#[cfg(feature = "server")]
#[derive(Clone, Copy)]
pub struct OrNone<T>(pub Option<T>);

#[cfg(feature = "server")]
fn or_none<T, E>(text: &str, read: impl FnOnce(&str) -> Result<T, E>) -> Result<OrNone<T>, E> {
    (!text.trim().eq_ignore_ascii_case("none")).then(|| read(text)).transpose().map(OrNone)
}

#[cfg(feature = "server")]
pub fn http(text: &str) -> Result<OrNone<std::net::SocketAddr>, &'static str> {
    or_none(text, listen_address).map_err(|_| "write none, or an IP address and a port, such as 127.0.0.1:7451")
}

#[cfg(feature = "server")]
pub fn upstream(text: &str) -> Result<OrNone<tradelane::Bandwidth>, String> {
    or_none(text, str::parse::<tradelane::Bandwidth>).map_err(|error| error.to_string())
}

/// Reads an IP address and a port to listen on, as a person types them.
pub fn listen_address(text: &str) -> Result<std::net::SocketAddr, String> {
    let text = text.trim().replacen("localhost:", "127.0.0.1:", 1);
    text.parse().map_err(|_| "write an IP address and a port, such as 127.0.0.1:7450, 0.0.0.0:7450 or [::]:7450".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_without_a_port_gets_the_usual_one() {
        let key = "ab".repeat(32);
        for (typed, meant) in [(" host ", "host:7450"), ("host:9", "host:9"), ("[::1]", "[::1]:7450")] {
            assert_eq!(server_address(typed).unwrap().to_string(), meant);
            assert_eq!(
                server_address(&format!("{}#{key}", typed.trim())).unwrap().to_string(),
                format!("{meant}#{key}")
            );
        }
        assert!(["", "host:", "host:port", "host#abc"].iter().all(|typed| server_address(typed).is_err()));
    }
}
