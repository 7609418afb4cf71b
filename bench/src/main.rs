//! The command line of Tradelane's benchmarks.

use std::num::NonZeroU8;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{Args, Parser, Subcommand};
use tradelane_bench::command::{Options, exit_code};
use tradelane_bench::scale::{self, Resize, Tradelane, Workload};
use tradelane_bench::{
    cellular, correction, dogfight, feel, join, landscape, motion, pair, props, recording, sockets, terrain,
};
use tradelane_sim::Link;

/// Tradelane's benchmarks. Each but `sockets` runs in virtual time, and fails if a client holds a wrong value.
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
    /// Bytes per update of recorded rigid bodies, at 30 Hz to one client.
    Motion {
        /// CSV with the columns tick,id,event,x,y,z,qx,qy,qz,qw,vx,vy,vz
        file: PathBuf,
    },
    /// Bytes a second for one guest and a host who walk and look around.
    Pair,
    /// Inputs, corrections, drawing and hits, for four players who move and shoot at each other for five minutes.
    Feel {
        /// What the players are
        #[arg(long, value_enum, default_value_t = feel::Body::Character)]
        body: feel::Body,
        /// Ticks a second. At most 60 packets go up and 30 down, whatever it is
        #[arg(long, value_name = "HZ", default_value = "60")]
        tick_rate: NonZeroU8,
        /// Play on streamed hills, in place of flat ground or empty space
        #[arg(long)]
        terrain: bool,
    },
    /// Bytes and time for coding each chunk of some recorded terrain, beside zstd. Takes no --link.
    Terrain {
        /// Gzip of VOXL, three u32 sizes, and a u16 block id for each cell
        file: PathBuf,
    },
    /// The time for four walking players to download some recorded terrain over one 512 kbit/s upstream.
    Join {
        /// As for `terrain`
        file: PathBuf,
    },
    /// How much of a recorded mobile link a crowd and a download use, and the queue that they cause. Takes no --link.
    Cellular {
        /// A line for each 1,500 bytes that the link can deliver, with the time in milliseconds
        file: PathBuf,
    },
    /// A client's time to replay 30 ticks of a ship among 50 others, with collisions. Takes no --link.
    Dogfight,
    /// Bytes for 900 crates that rapier simulates, while they tumble and once they sleep.
    Props,
    /// Plots the true, the predicted and the drawn path of a character that the server shoves.
    Correction {
        /// The SVG to write
        file: PathBuf,
    },
    /// Server time, bytes and memory for 1,000 moving entities that 16 clients all see.
    Dense(ScaleArgs),
    /// Likewise for 10,000 entities, 2,000 of them moving, and 100 clients that each see 100 m.
    Crowd(ScaleArgs),
    /// As `crowd`, with nothing changing.
    Idle(ScaleArgs),
    /// As `crowd`, with 50,000 entities, 10,000 of them moving, and 1,000 clients.
    Universe(ScaleArgs),
    /// 200 played bodies that all see each other, each with a client.
    Battle(ScaleArgs),
    /// A server's CPU time and packets for each datagram on real sockets, over QUIC and over plain UDP. Takes no --link.
    Sockets {
        /// Each needs a thread and three file descriptors
        #[arg(long, value_name = "N", default_value_t = 200, value_parser = clap::value_parser!(u16).range(1..=1000))]
        clients: u16,
    },
    /// Runs a workload's server again with no clients, for a profiler.
    Replay {
        /// What --record wrote
        file: PathBuf,
        /// Another number of threads than the recorded run had
        #[arg(long, value_name = "N")]
        threads: Option<usize>,
    },
    /// The server's process of a workload, which the harness starts.
    #[command(hide = true)]
    Serve { engine: String },
    /// The clients' process of `sockets`.
    #[command(hide = true)]
    SocketClients { carrier: sockets::Carrier, port: u16, count: u16 },
}

#[derive(Args)]
struct ScaleArgs {
    #[command(flatten)]
    resize: Resize,
    /// Keep all that the server is fed, for `replay`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
}

/// Naming the library is what makes it the global allocator, so only this binary pays for counting.
fn count_allocations(work: &mut dyn FnMut()) -> Option<u64> {
    Some(allocation_counter::measure(work).count_total)
}

fn run(Cli { command, options }: Cli) -> Result<()> {
    let Options { link, seed, .. } = options;
    let run_scale = |workload: Workload, ScaleArgs { resize, record }| {
        let scale = resize.apply(workload.scale(seed))?;
        let figures = scale::run(&Tradelane, scale, link, record.as_deref(), count_allocations)?;
        figures.check_complete().unwrap_or_else(|cause| eprintln!("warning: {cause}"));
        options.print(&figures)
    };
    match command {
        Command::Motion { file } => options.print(&motion::run(&recording::read(&file)?, link, seed)?),
        Command::Pair => options.print(&pair::run(link, seed)?),
        Command::Feel { body, tick_rate, terrain } => {
            let ground = if terrain { feel::Ground::Hills } else { feel::Ground::Plain };
            options.print(&feel::run((body, ground), tick_rate.into(), link, seed)?)
        }
        Command::Join { file } => options.print(&join::run(&landscape::read(&file)?, link, seed)?),
        Command::Dogfight | Command::Cellular { .. } if link != Link::clean() => {
            bail!("this command has a link of its own, and takes no --link")
        }
        Command::Dogfight => options.print(&dogfight::run(seed)?),
        Command::Cellular { file } => options.print(&cellular::run(&cellular::read(&file)?, seed)?),
        Command::Props => options.print(&props::run(link, seed)?),
        Command::Correction { file } => options.print(&correction::plot(&file, link, seed)?),
        Command::Dense(args) => run_scale(Workload::Dense, args),
        Command::Crowd(args) => run_scale(Workload::Crowd, args),
        Command::Idle(args) => run_scale(Workload::Idle, args),
        Command::Universe(args) => run_scale(Workload::Universe, args),
        Command::Battle(args) => run_scale(Workload::Battle, args),
        Command::Sockets { .. } | Command::Replay { .. } | Command::Terrain { .. }
            if (link, seed) != (Link::clean(), 1) =>
        {
            bail!("this command simulates no link, and takes neither --link nor --seed")
        }
        Command::Terrain { file } => options.print(&terrain::run(&landscape::read(&file)?)?),
        Command::Sockets { clients } => options.print(&sockets::run(clients)?),
        Command::SocketClients { carrier, port, count } => sockets::play(carrier, port, count),
        Command::Replay { file, threads } => {
            options.print(&scale::replay(&Tradelane, &file, threads, count_allocations)?)
        }
        Command::Serve { engine } => scale::serve(&[&Tradelane], &engine, count_allocations),
    }
}

fn main() -> ExitCode {
    exit_code(run(Cli::parse()))
}
