//! The command line.

use std::num::NonZeroU8;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};
use serde::{Deserialize, Serialize};
use tradelane_host::parse::{duration, server_address};
use tradelane_quic::ServerAddress;
use tradelane_voxel::ViewDistance;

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
    Serve(Box<ServeArgs>),
    /// Run a console command on a world's running server.
    #[cfg(feature = "server")]
    Console(tradelane_host::ConsoleArgs),
    /// Copy a world's folder, whether or not its server is running.
    #[cfg(feature = "server")]
    Backup(tradelane_host::BackupArgs),
    /// Join a game with bots. Fails unless all of them join.
    Bots(BotsArgs),
    /// Check a world's save, and count its items. Fails unless it is whole.
    #[cfg(feature = "server")]
    Check(CheckArgs),
    /// Copy a world's folder into a database.
    #[cfg(feature = "fleet")]
    Import(tradelane_host::ImportArgs),
    /// List a database's worlds, and their servers.
    #[cfg(feature = "fleet")]
    Worlds(tradelane_host::WorldsArgs),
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
    #[command(flatten)]
    pub worlds: tradelane_host::CheckArgs,
    /// End with the figures as one line of JSON
    #[arg(long)]
    pub json: bool,
}

#[cfg(feature = "server")]
#[derive(Args)]
#[group(skip)]
pub struct ServeArgs {
    /// How many bots join from this process, over the same socket as other players
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = value_parser!(u16).range(0..=MAX_BOTS))]
    pub bots: u16,
    #[command(flatten)]
    pub play: PlayArgs,
    #[command(flatten)]
    pub host: tradelane_host::ServeArgs<crate::serve::Rules>,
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
    /// Stop after this long, such as 30s or 5m [default: at Ctrl-C]
    #[arg(long = "for", value_name = "TIME", value_parser = duration)]
    pub duration: Option<Duration>,
    /// Write all that the first bot is fed to a new file, for `replay`
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// End with the figures as one line of JSON
    #[arg(long)]
    pub json: bool,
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
    /// Fly ore up to the station, and then trade there and go through the jump gate, again and again
    Jump,
}

/// Runs `tradelane-sandbox` with this process's arguments.
pub fn run() -> ExitCode {
    run_with(std::env::args_os())
}

/// Runs `tradelane-sandbox` with other arguments, the first of which is the program's name.
pub fn run_with(arguments: impl IntoIterator<Item = impl Into<std::ffi::OsString> + Clone>) -> ExitCode {
    let Cli { command } = Cli::parse_from(arguments);
    // A server has a log of its own.
    if !command.is_serve() {
        tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false).init();
    }
    tradelane_host::exit_code(match command {
        #[cfg(feature = "server")]
        Command::Serve(args) => crate::serve::run(&args),
        #[cfg(feature = "server")]
        Command::Console(args) => args.run(),
        #[cfg(feature = "server")]
        Command::Backup(args) => args.run(),
        #[cfg(feature = "server")]
        Command::Check(args) => crate::serve::check(&args),
        #[cfg(feature = "server")]
        Command::Replay(args) => crate::replay::run(&args),
        #[cfg(feature = "fleet")]
        Command::Import(args) => args.run::<crate::serve::Sandbox>(),
        #[cfg(feature = "fleet")]
        Command::Worlds(args) => args.run::<crate::serve::Sandbox>(),
        Command::Bots(args) => crate::bots::run(&args),
    })
}

impl Command {
    fn is_serve(&self) -> bool {
        #[cfg(feature = "server")]
        return matches!(self, Self::Serve(_));
        #[cfg(not(feature = "server"))]
        false
    }
}
