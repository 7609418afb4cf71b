//! The server, dedicated or within a player's process.

mod config;
mod endpoint;
mod folder;
mod folder_store;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod host;
mod keyboard;
mod listen;
mod runner;
mod saver;
mod status;
mod workers;
mod world;

use anyhow::{Context, Result, ensure};
use config::Config;
use cpu_time::ProcessTime;
use endpoint::Endpoint;
pub use folder::check;
use host::{Host, Summary};
pub use listen::{Guests, Hosting, ListenServer};
pub use runner::{Feed, Origin};
pub use status::StatusTable;
use tradelane_monitor::Monitor;
use tradelane_quic::SocketCounts;

use crate::cli::ServeArgs;
use crate::recording;
use crate::stop::Stop;

pub fn run(args: &ServeArgs) -> Result<()> {
    let config = Config::load(args)?;
    let Config { max_players, listen, http, .. } = config;
    ensure!(args.bots <= max_players, "--bots {} is more than --max-players {max_players}: raise that", args.bots);
    let watch = |address| Monitor::listen(address).with_context(|| format!("cannot serve HTTP on {address}"));
    let (monitor, record) = (http.map(watch).transpose()?, args.run.record.as_deref());
    let opened = Host::open(&config, args.world.as_deref(), record.map(recording::create).transpose()?);
    let started = opened.and_then(|mut host| Ok((Endpoint::open(&mut host, listen)?, host)));
    // If the start fails, the empty recording is removed, as it would block the next attempt.
    let (mut endpoint, mut host) = started.inspect_err(|_| _ = record.map(std::fs::remove_file))?;
    let (stop, typed) = (Stop::on_signal_or_after(args.run.duration)?, keyboard::listen()?);
    host.console.line(format_args!("Listening on {}. Type `help` for the commands", endpoint.bound));
    host.console.line(format_args!(
        "Join with `tradelane-play --join`, or with: tradelane-sandbox bots {}",
        endpoint.address()
    ));
    host.monitor = monitor.inspect(|one| host.console.line(format_args!("Watch it at http://{}", one.local_address())));
    endpoint.spawn_bots((args.bots, args.play), args.world.as_deref())?;

    let mut outcome = Ok(());
    while outcome.is_ok() && !stop.is_due() && !host.is_stop_requested() {
        outcome = host.frame();
        match typed.try_recv() {
            Ok(Ok(line)) => host.run_command(&line),
            Ok(Err(refusal)) => host.console.line(refusal),
            Err(_) => {}
        }
        host.log_chat_and_save();
        if !args.quiet {
            host.show_status();
        }
    }
    let SocketCounts { packets_in, packets_out, calls: socket_calls, .. } = endpoint.meter.read();
    let (peak_rss_mib, cpu_s) = (peak_rss_mib(), ProcessTime::now().as_duration().as_secs_f64());
    let outcome = host.close().and(outcome);
    endpoint.wait_for_bots()?;
    let summary = Summary { peak_rss_mib, cpu_s, packets_in, packets_out, socket_calls, ..host.summary };
    host.console.finish(&summary, args.run.json);
    outcome
}

fn peak_rss_mib() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kib: f64 = status.split("VmHWM:").nth(1)?.split_whitespace().next()?.parse().ok()?;
    Some(kib / 1024.0)
}
