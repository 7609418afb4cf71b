//! Tradelane's reference game: its dedicated server, and bots to play on it.

mod bots;
mod cli;
mod console;
mod rules;
#[cfg(feature = "server")]
mod serve;
mod stop;

use std::process::ExitCode;

use clap::Parser;

use cli::{Cli, Command};

fn main() -> ExitCode {
    let Cli { command } = Cli::parse();
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false).init();
    let outcome = match command {
        #[cfg(feature = "server")]
        Command::Serve(args) => serve::run(&args),
        #[cfg(feature = "server")]
        Command::Check(args) => serve::check(&args),
        Command::Bots(args) => bots::run(&args),
    };
    if let Err(error) = &outcome {
        eprintln!("error: {error:#}");
    }
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
