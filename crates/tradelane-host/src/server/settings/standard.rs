//! The settings that every server has.

use std::net::SocketAddr;
use std::time::Duration;

use clap::ArgAction;
use tradelane::Bandwidth;

use super::web::WebSettings;
use crate::parse;
use crate::server::logs::LogFormat;

/// The settings that every server has.
#[derive(clap::Args, Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct HostSettings {
    /// The IP address and UDP port. 0.0.0.0:7450 lets other machines join. Unless it is set, it is 127.0.0.1:7450, or a free port if that is taken
    #[arg(long, value_name = "ADDR", value_parser = parse::listen_address)]
    pub listen: Option<SocketAddr>,
    /// The IP address and TCP port for /health, /metrics and a live page, such as 127.0.0.1:7451. There is no login
    #[arg(long, value_name = "ADDR", default_value = "none", value_parser = http)]
    pub http: OrNone<SocketAddr>,
    /// With this many players in the game, more are refused, except operators. From 1 to 4000
    #[arg(long, value_name = "N", default_value = "256", value_parser = parse::players)]
    pub max_players: u16,
    /// The most players from one IPv4 address or IPv6 prefix. The limits on how fast an address may join follow from it
    #[arg(long, value_name = "N", default_value = "64", value_parser = parse::players)]
    pub max_per_address: u16,
    /// Whether the limits for each address hold for this machine's own players and bots too
    #[arg(long, value_name = "BOOL", default_value = "false", action = ArgAction::Set)]
    pub limit_loopback: bool,
    /// The most to send to all players together, such as 512kbit or 10mbit
    #[arg(long, value_name = "RATE", default_value = "none", value_parser = upstream)]
    pub upstream: OrNone<Bandwidth>,
    /// How often the world is saved. It is also saved when the server stops
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = autosave)]
    pub autosave: Duration,
    /// A file with a word on each line that chat replaces with stars. Its path starts from the folder of the settings
    #[arg(long, value_name = "FILE")]
    pub word_list: Option<std::path::PathBuf>,
    /// How the log is written: text or json
    #[arg(long, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    pub log_format: LogFormat,
    /// The least that is logged: error, warn, info, debug or trace
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    pub log_level: tracing::Level,
    #[command(flatten)]
    pub(in crate::server) web: WebSettings,
    #[cfg(feature = "fleet")]
    #[command(flatten)]
    pub(in crate::server) fleet: super::fleet::FleetSettings,
}

/// A setting that the word `none` turns off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OrNone<T>(pub Option<T>);

pub(super) fn or_none<T, E>(text: &str, read: impl FnOnce(&str) -> Result<T, E>) -> Result<OrNone<T>, E> {
    (!text.trim().eq_ignore_ascii_case("none")).then(|| read(text)).transpose().map(OrNone)
}

fn http(text: &str) -> Result<OrNone<SocketAddr>, &'static str> {
    or_none(text, parse::listen_address).map_err(|_| "write none, or an IP address and a port, such as 127.0.0.1:7451")
}

fn upstream(text: &str) -> Result<OrNone<Bandwidth>, String> {
    or_none(text, str::parse::<Bandwidth>).map_err(|error| error.to_string())
}

fn autosave(text: &str) -> Result<Duration, String> {
    Some(parse::duration(text)?).filter(|every| every.as_millis() >= 50).ok_or("write at least 50ms".into())
}
