//! The command line: play against bots, host a game or join one.

mod session;
mod window;

use std::net::SocketAddr;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, value_parser};
use session::Session;
use tradelane_arena::host::Host;
use tradelane_arena::state::MAX_PLAYERS;
use tradelane_quic::{QuicTransport, ServerAddress, ServerKey};

/// A small top-down shooter. WASD moves, the mouse aims and fires, and Escape quits.
///
/// With no arguments you play at once against two bots, and no port is opened.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// Host a game at IP:PORT, by default 127.0.0.1:7460. Give 0.0.0.0:7460 to let other machines in
    #[arg(long, value_name = "ADDR", num_args = 0..=1, default_missing_value = "127.0.0.1:7460")]
    host: Option<SocketAddr>,
    /// Join the game at HOST:PORT, or at HOST:PORT#KEY to be sure whose it is
    #[arg(long, value_name = "ADDR", conflicts_with_all = ["host", "bots"])]
    join: Option<ServerAddress>,
    /// What to be called
    #[arg(long, default_value = "player")]
    name: String,
    /// How many bots to add [default: 2, or 0 with --host]
    #[arg(long, value_name = "COUNT", value_parser = value_parser!(u8).range(..MAX_PLAYERS as i64))]
    bots: Option<u8>,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let outcome = match &arguments.join {
        Some(address) => join(address, &arguments.name),
        None => host(&arguments),
    };
    outcome.inspect_err(|error| eprintln!("error: {error:#}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn join(address: &ServerAddress, name: &str) -> Result<()> {
    let transport = QuicTransport::join(address)?;
    println!("Joining {address}");
    window::play(Session::join(name, transport)?)
}

fn host(arguments: &Arguments) -> Result<()> {
    let listener = arguments.host.map(listen).transpose().context("cannot host")?;
    let bot_count = arguments.bots.unwrap_or(if listener.is_some() { 0 } else { 2 });
    let host = Host::start(listener, bot_count.into())?;
    let played = Session::join(&arguments.name, host.connect()).and_then(window::play);
    host.stop().and(played)
}

fn listen(address: SocketAddr) -> Result<QuicTransport> {
    let key = ServerKey::generate()?;
    let listener = QuicTransport::listen(address, &key)?;
    println!("Others join with: --join {}", ServerAddress::new(listener.local_address(), key.fingerprint()));
    if address.ip().is_unspecified() {
        println!("They put this machine's address in place of {}.", address.ip());
    }
    Ok(listener)
}
