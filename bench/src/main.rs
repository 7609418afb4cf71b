//! Tradelane's benchmarks. Each runs in virtual time, and fails if a client holds a wrong value.

mod body;
mod motion;
mod pair;
mod recording;
mod scale;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use scale::Scale;
use serde_json::Value;
use tradelane_sim::Link;

/// Tradelane's benchmarks. Each runs in virtual time, and fails if a client holds a wrong value.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    workload: Workload,
    /// clean, typical, rough, lossy, or the words of tc netem in quotes; for both directions
    #[arg(long, global = true, default_value = "clean")]
    link: Link,
    /// Decides the link's faults and the workload's random choices
    #[arg(long, global = true, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Print the figures as one line of JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Workload {
    /// Bytes per update of recorded rigid bodies, at 30 Hz to one client.
    Motion {
        /// CSV with the columns tick,id,event,x,y,z,qx,qy,qz,qw,vx,vy,vz
        file: PathBuf,
    },
    /// Bytes a second for one guest and a host who walk and look around.
    Pair,
    /// Server time, bytes and memory for 1,000 moving entities that 16 clients all see.
    Dense,
    /// Likewise for 10,000 entities, 2,000 of them moving, and 100 clients that each see 100 m.
    Crowd,
    /// As `crowd`, with nothing changing.
    Idle,
    /// Runs a workload's server again, by itself, from its datagrams on standard input.
    #[command(hide = true)]
    Alone { scale: Scale },
}

fn run(Cli { workload, link, seed, json }: Cli) -> Result<()> {
    let figures = match workload {
        Workload::Motion { file } => serde_json::to_value(motion::run(&recording::read(&file)?, link, seed)?),
        Workload::Pair => serde_json::to_value(pair::run(link, seed)?),
        Workload::Dense => serde_json::to_value(scale::run(Scale::Dense, link, seed)?),
        Workload::Crowd => serde_json::to_value(scale::run(Scale::Crowd, link, seed)?),
        Workload::Idle => serde_json::to_value(scale::run(Scale::Idle, link, seed)?),
        Workload::Alone { scale } => serde_json::to_value(scale::run_alone(scale, seed)?),
    };
    match figures? {
        Value::Object(figures) if !json => figures.iter().for_each(|(key, value)| match value.as_f64() {
            Some(number) if value.is_f64() => println!("{key:<24} {number:.4}"),
            _ => println!("{key:<24} {value}"),
        }),
        figures => println!("{figures}"),
    }
    Ok(())
}

fn main() -> ExitCode {
    run(Cli::parse())
        .inspect_err(|error| eprintln!("error: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
