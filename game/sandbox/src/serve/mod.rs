//! The dedicated server.

mod status;
mod workers;
mod world;

use std::fmt;
use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::thread;
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use bevy_app::App;
use bevy_ecs::message::{MessageCursor, Messages};
use bevy_time::TimeUpdateStrategy;
use cpu_time::ProcessTime;
use serde::Serialize;
use tradelane::{ServerConfig, Time};
use tradelane_bevy::{NetServer, ServerMessage};
use tradelane_quic::{QuicError, QuicTransport, ServerAddress, ServerKey, SocketCounts, Trust};
use tradelane_voxel::{ServerWorld, WorldConfig};

use crate::bots::Flock;
use crate::cli::ServeArgs;
use crate::console::Console;
use crate::stop::Stop;
use status::Status;
use workers::Workers;
use world::Setup;

const DEFAULT_PORT: u16 = 7450;

#[derive(Serialize, Default)]
struct Summary {
    ticks: u64,
    /// Those that finished after the next was due.
    late_ticks: u64,
    peak_players: usize,
    peak_chunks: usize,
    /// Only Linux tells.
    peak_rss_mib: Option<f64>,
    /// Of the whole process, so with its own bots.
    cpu_s: f64,
    /// The time that players were in the game, summed over them.
    player_s: f64,
    packets_in: u64,
    packets_out: u64,
    socket_calls: u64,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { ticks, late_ticks, peak_players, peak_rss_mib, .. } = self;
        write!(f, "Ran {ticks} ticks, {late_ticks} of them late, with at most {peak_players} playing")?;
        peak_rss_mib.map_or(Ok(()), |mib| write!(f, ", in {mib:.0} MiB"))
    }
}

pub fn run(args: &ServeArgs) -> Result<()> {
    ensure!(
        args.bots <= args.max_players,
        "--bots {} is more than --max-players {}: raise that",
        args.bots,
        args.max_players
    );
    let (console, key) = (Console::new(), ServerKey::generate()?);
    let transport = listen(args.listen, &key, &console)?;
    let meter = transport.meter();
    let (bound, stop) = (transport.local_address(), Stop::on_signal_or_after(args.run.duration)?);
    let server = ServerConfig { max_players: args.max_players.into(), upstream: args.upstream, ..Default::default() };
    let world = WorldConfig { max_distance: args.max_view, ..Default::default() };
    let app = world::build(Setup { server, world, seed: args.seed, ..Default::default() }, transport)?;
    let mut host = Host::new(app, Workers::start()?, console);

    let nearby = reachable_here(bound);
    host.console.line(format_args!("Listening on {bound}"));
    host.console
        .line(format_args!("Join with: tradelane-sandbox bots {}", ServerAddress::new(nearby, key.fingerprint())));
    let mut flock = Flock::connect(nearby, Trust::Key(key.fingerprint()), (args.bots, args.play), "local bot")?;
    // They play until the server tells them that it has shut down.
    let bots = thread::spawn(move || flock.play(&Stop::default(), |_| {}));

    while !stop.is_due() {
        host.frame()?;
        host.show_status();
    }
    let SocketCounts { packets_in, packets_out, calls: socket_calls, .. } = meter.read();
    let (peak_rss_mib, cpu_s) = (peak_rss_mib(), ProcessTime::now().as_duration().as_secs_f64());
    let summary = Summary { peak_rss_mib, cpu_s, packets_in, packets_out, socket_calls, ..host.summary };
    host.app.world_mut().resource_mut::<NetServer>().shutdown();
    while !host.server().is_drained() {
        host.frame()?;
    }
    bots.join().map_err(|_| anyhow!("the bots' thread panicked"))??;
    host.console.finish(&summary, args.run.json);
    Ok(())
}

fn listen(chosen: Option<SocketAddr>, key: &ServerKey, console: &Console) -> Result<QuicTransport, QuicError> {
    match QuicTransport::listen(chosen.unwrap_or((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into()), key) {
        Err(QuicError::Socket { cause, .. }) if chosen.is_none() && cause.kind() == ErrorKind::AddrInUse => {
            console.line(format_args!("Port {DEFAULT_PORT} is taken, so another is used"));
            QuicTransport::listen((Ipv4Addr::LOCALHOST, 0).into(), key)
        }
        outcome => outcome,
    }
}

fn reachable_here(mut bound: SocketAddr) -> SocketAddr {
    if bound.ip().is_unspecified() {
        bound.set_ip(if bound.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    bound
}

fn peak_rss_mib() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kib: f64 = status.split("VmHWM:").nth(1)?.split_whitespace().next()?.parse().ok()?;
    Some(kib / 1024.0)
}

/// Runs the app on the real clock.
struct Host {
    app: App,
    workers: Workers,
    /// The app's time zero.
    origin: Option<Instant>,
    console: Console,
    status: Status,
    notices: MessageCursor<ServerMessage>,
    summary: Summary,
}

impl Host {
    fn new(app: App, workers: Workers, console: Console) -> Self {
        Self {
            app,
            workers,
            origin: None,
            console,
            status: Status::default(),
            notices: Default::default(),
            summary: Summary::default(),
        }
    }

    fn server(&self) -> &NetServer {
        self.app.world().resource()
    }

    /// Waits for the next tick, and runs it with any others that are due.
    fn frame(&mut self) -> Result<()> {
        let origin = *self.origin.get_or_insert_with(Instant::now);
        let clock = || Time::from(origin.elapsed());
        thread::sleep(self.server().next_tick_at().since(clock()));
        let (before, is_first) = (self.server().tick(), self.server().next_tick_at() == Time::ZERO);
        *self.app.world_mut().resource_mut() =
            TimeUpdateStrategy::ManualInstant(if is_first { origin } else { Instant::now() });
        self.workers.take_results(&mut self.app.world_mut().resource_mut());
        self.app.update();
        self.workers.hand_out(&mut self.app.world_mut().resource_mut())?;

        let world = self.app.world();
        let server = world.resource::<NetServer>();
        // Ticks that ran to catch up were all overtaken by the last of them.
        let ran = server.tick().since(before);
        self.summary.ticks += ran;
        self.summary.late_ticks += if clock() > server.next_tick_at() { ran } else { ran.saturating_sub(1) };
        self.summary.player_s +=
            server.tick_rate().interval().as_secs_f64() * (ran * server.players().len() as u64) as f64;
        self.summary.peak_players = self.summary.peak_players.max(server.players().len());
        for ServerMessage(notice) in self.notices.read(world.resource::<Messages<ServerMessage>>()) {
            self.status.follow(notice, server).inspect(|line| self.console.line(line));
        }
        self.summary.peak_chunks = self.summary.peak_chunks.max(world.resource::<ServerWorld>().stats().loaded);
        Ok(())
    }

    fn show_status(&mut self) {
        self.console.refresh(|most_rows| self.status.table(self.app.world().resource::<NetServer>(), most_rows));
    }
}
