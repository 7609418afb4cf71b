//! Tradelane's scale workloads beside bevy_replicon and lightyear. `docs/performance.md` says what each figure
//! includes.

mod chart;
mod compare;
mod field;
mod forms;
mod interest;
mod lightyear;
mod peer;
mod play;
mod replicon;
mod sweep;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use tradelane_bench::command::{Options, exit_code};
use tradelane_bench::scale::{self, Resize, Workload};

/// Runs a workload on Tradelane, bevy_replicon and lightyear in turn, and fails if a client holds a wrong value.
/// --link and --threads are for Tradelane alone: the peers always run on the clean link, and on one thread.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Command {
    /// 1,000 moving entities that 16 clients all see.
    Dense(Resize),
    /// 10,000 entities, 2,000 of them moving, and 100 clients that each see 100 m.
    Crowd(Resize),
    /// As `crowd`, with nothing changing.
    Idle(Resize),
    /// 50,000 entities and 1,000 clients on Tradelane, against `crowd` on the peers.
    Universe {
        /// As for `crowd`, on both sides
        #[arg(long)]
        played: bool,
        /// As for `crowd`
        #[arg(long, value_name = "N")]
        threads: Option<usize>,
    },
    /// 200 played bodies that all see each other, each with a client.
    Battle(Resize),
    /// Measures `crowd` from a tenth of its size to ten times it, and draws the server's time. Takes minutes.
    Chart {
        /// The SVG to write
        file: PathBuf,
        /// Leave the peers out where entities times clients is above this
        #[arg(long, value_name = "N", default_value_t = 3_000_000)]
        peer_pairs: usize,
        /// Measure played workloads instead: up to 2,000 players as in `universe`, and up to 800 in a `battle`
        #[arg(long)]
        played: bool,
    },
    /// The server's process of a workload, which the harness starts.
    #[command(hide = true)]
    Serve { engine: String },
}

fn compare(workload: Workload, resize: Resize, options: Options) -> Result<()> {
    let comparison = compare::run(workload, resize, options)?;
    if options.json {
        return options.print(&comparison);
    }
    println!("{comparison}");
    Ok(())
}

fn chart(path: &Path, (peer_pairs, played): (usize, bool), options: Options) -> Result<()> {
    // Opened first so that a bad path costs no waiting, and emptied last so that a failed run keeps the old chart.
    let cannot_write = || format!("cannot write {}", path.display());
    let mut file = File::options().create(true).append(true).open(path).with_context(cannot_write)?;
    let sweep = if played { sweep::run_played(peer_pairs, options)? } else { sweep::run(peer_pairs, options)? };
    let svg = chart::draw(&sweep)?;
    file.set_len(0).and_then(|()| file.write_all(svg.as_bytes())).with_context(cannot_write)?;
    if options.json {
        return options.print(&sweep);
    }
    print!("{sweep}");
    Ok(())
}

fn run(Cli { command, options }: Cli) -> Result<()> {
    match command {
        Command::Dense(resize) => compare(Workload::Dense, resize, options),
        Command::Crowd(resize) => compare(Workload::Crowd, resize, options),
        Command::Idle(resize) => compare(Workload::Idle, resize, options),
        Command::Universe { played, threads } => {
            compare(Workload::Universe, Resize { played, threads, ..Resize::default() }, options)
        }
        Command::Battle(resize) => compare(Workload::Battle, resize, options),
        Command::Chart { file, peer_pairs, played } => chart(&file, (peer_pairs, played), options),
        Command::Serve { engine } => scale::serve(&field::engines(), &engine, field::uncounted),
    }
}

fn main() -> ExitCode {
    exit_code(run(Cli::parse()))
}
