//! The dedicated server.

mod config;
mod folder;
mod host;
mod keyboard;
mod saver;
mod status;
mod workers;
mod world;

use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::thread;

use anyhow::{Context, Result, anyhow, ensure};
use config::Config;
use cpu_time::ProcessTime;
pub use folder::check;
use host::{Host, Summary};
use saver::Saver;
use tradelane::ServerConfig;
use tradelane_bevy::NetServer;
use tradelane_quic::{QuicError, QuicTransport, ServerAddress, ServerKey, SocketCounts, Trust};
use tradelane_voxel::WorldConfig;
use world::Setup;

use crate::bots::Flock;
use crate::cli::ServeArgs;
use crate::console::Console;
use crate::stop::Stop;

const DEFAULT_PORT: u16 = 7450;

pub fn run(args: &ServeArgs) -> Result<()> {
    let (config, console) = (Config::load(args)?, Console::new());
    let Config { max_players, upstream, max_view, seed, .. } = config;
    ensure!(args.bots <= max_players, "--bots {} is more than --max-players {max_players}: raise that", args.bots);
    let (save, records) = args.world.as_deref().map(|path| folder::open(path, &console)).transpose()?.unzip();
    let key = args.world.as_deref().map_or_else(|| Ok(ServerKey::generate()?), folder::server_key)?;
    let transport = listen(config.listen, &key, &console)?;
    let (meter, bound, stop) =
        (transport.meter(), transport.local_address(), Stop::on_signal_or_after(args.run.duration)?);

    let server = ServerConfig { max_players: max_players.into(), upstream, ..Default::default() };
    let world = WorldConfig { max_distance: max_view, ..Default::default() };
    let setup = Setup { server, world, seed, rules: config.rules(), words: config.words, ..Default::default() };
    let app = world::build(setup, &records.unwrap_or_default(), transport).context("cannot start the world")?;
    let mut host = Host::new(app, console, save.map(|save| Saver::start(save, config.autosave)).transpose()?)?;
    match args.world.as_deref().map(Config::offer_template) {
        Some(outcome) => {
            _ = outcome.inspect_err(|cause| host.console.line(format_args!("No config.toml was written: {cause}")))
        }
        None => host.console.line("Nothing will be saved: --world DIR keeps a world"),
    }

    let nearby = reachable_here(bound);
    host.console.line(format_args!("Listening on {bound}. Type `help` for the commands"));
    host.console
        .line(format_args!("Join with: tradelane-sandbox bots {}", ServerAddress::new(nearby, key.fingerprint())));
    let profile = args.world.as_ref().map(|folder| folder.join("bots"));
    let mut flock = Flock::connect(nearby, Trust::Key(key.fingerprint()), (args.bots, args.play), profile.as_deref())?;
    // They play until the server tells them that it has shut down.
    let bots = thread::spawn(move || flock.play(&Stop::default(), |_| Ok(())));

    let mut outcome = Ok(());
    while outcome.is_ok() && !stop.is_due() && !host.is_told_to_stop() {
        outcome = host.frame();
        host.attend();
    }
    let SocketCounts { packets_in, packets_out, calls: socket_calls, .. } = meter.read();
    let (peak_rss_mib, cpu_s) = (peak_rss_mib(), ProcessTime::now().as_duration().as_secs_f64());
    let mut summary = Summary { peak_rss_mib, cpu_s, packets_in, packets_out, socket_calls, ..host.summary };
    if let Some(saver) = host.saver.take() {
        let saved =
            saver.finish(world::snapshot(host.app.world_mut())).context("saving failed, and the last save stands");
        *if saved.is_ok() { &mut summary.saves } else { &mut summary.failed_saves } += 1;
        outcome = saved.and(outcome);
    }
    host.app.world_mut().resource_mut::<NetServer>().shutdown();
    while !host.server().is_drained() {
        host.frame().ok();
    }
    bots.join().map_err(|_| anyhow!("the bots' thread panicked"))??;
    host.console.finish(&summary, args.run.json);
    outcome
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
