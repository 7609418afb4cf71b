//! A server that has its process to itself.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use cpu_time::ProcessTime;
use serde::Serialize;
use tradelane_kit::ChatLine;
use tradelane_monitor::Monitor;

use super::cli::ServeArgs;
use super::endpoint::Endpoint;
use super::game::Game;
use super::host::{Host, Summary};
use super::keyboard::{self, TooLong};
use super::logs::{LogFormat, Logs};
use super::settings::Settings;
use super::status::StatusTable;
use crate::recording;
use crate::stop::Stop;

/// How often a log that is not a terminal gets a line about how the server is doing.
const STATUS_EVERY: Duration = Duration::from_secs(60);

/// The figures of `--json`.
#[derive(Serialize)]
struct Figures<T> {
    #[serde(flatten)]
    summary: Summary,
    /// Known only on Linux.
    peak_rss_mib: Option<f64>,
    cpu_s: f64,
    packets_in: u64,
    packets_out: u64,
    socket_calls: u64,
    #[serde(flatten)]
    own: T,
}

/// A [`Host`] that listens, logs to standard output, takes commands on standard input, and stops at a signal.
pub struct Dedicated<G> {
    /// The running game.
    pub host: Host<G>,
    /// Where it listens.
    pub endpoint: Endpoint,
    stop: Stop,
    typed: Receiver<Result<String, TooLong>>,
    replies: (Sender<ChatLine>, Receiver<ChatLine>),
    status: Option<(StatusTable, Instant)>,
    left_out: u64,
    format: LogFormat,
    ends_with_json: bool,
    /// It is dropped after the host, as it then has the pod deleted.
    #[cfg(feature = "fleet")]
    agones: Option<tradelane_fleet::Agones>,
    logs: Logs,
}

impl<G: Game> Dedicated<G> {
    /// Opens the world and its sockets. The settings are those of [`ServeArgs::settings`].
    pub fn start(args: &ServeArgs<G::Settings>, settings: &Settings<G::Settings>) -> Result<Self> {
        let logs = Logs::new(&settings.host);
        logs.take_all_events();
        let log_error = |error: &anyhow::Error| log_if_json(settings.host.log_format, error);
        settings.ignored_variables.iter().for_each(|name| tracing::warn!("{name} names no setting, and is ignored"));
        let stop = Stop::on_signal_or_after(None)?;
        #[cfg(feature = "fleet")]
        let agones = tradelane_fleet::Agones::from_env().map_err(anyhow::Error::from).inspect_err(log_error)?;
        let watch = |address| Monitor::listen(address).with_context(|| format!("cannot serve HTTP on {address}"));
        let (monitor, record) =
            (settings.host.http.0.map(watch).transpose().inspect_err(log_error)?, args.record.as_deref());
        let opened = Host::<G>::open(settings, args.world.as_deref(), record.map(recording::create).transpose()?);
        let started = opened.and_then(|mut host| Ok((host.listen(settings.host.listen)?, host)));
        // If the start fails, the empty recording is removed, as it would block the next attempt.
        let (endpoint, mut host) =
            started.inspect_err(log_error).inspect_err(|_| _ = record.map(std::fs::remove_file))?;
        tracing::info!(host.event = "listening", "Listening on {}. Type `help` for the commands", endpoint.bound);
        let address = endpoint.address().to_string();
        #[cfg(feature = "fleet")]
        let address = {
            let public =
                settings.host.fleet.public.as_deref().or(agones.as_ref().map(tradelane_fleet::Agones::address));
            if public.is_none() && endpoint.bound.ip().is_unspecified() && host.game.handle().world().is_some() {
                let advice =
                    "the fleet's other servers send players here, and must know where to: give --public HOST:PORT";
                return Err(anyhow::anyhow!(advice)).inspect_err(log_error);
            }
            let address = public.map_or(address, |public| format!("{public}#{}", endpoint.key));
            host.list_as(address.clone(), endpoint.page.clone()).inspect_err(log_error)?;
            address
        };
        tracing::info!(host.event = "address", host.address = address, "Join with the address {address}");
        if let Some(page) = &endpoint.page {
            tracing::info!(host.event = "web", host.url = %page, "Play in a browser at {page}");
        }
        record.inspect(|file| {
            tracing::warn!(
                "{} gets the save, the settings, chat and players' credentials, so keep it private",
                file.display()
            )
        });
        host.monitor = monitor.inspect(|one| tracing::info!("Watch it at http://{}", one.local_address()));
        Ok(Self {
            host,
            endpoint,
            stop: stop.or_after(args.duration),
            typed: keyboard::listen()?,
            replies: channel(),
            status: (!args.quiet).then(|| (StatusTable::default(), Instant::now())),
            left_out: 0,
            format: settings.host.log_format,
            ends_with_json: args.json,
            #[cfg(feature = "fleet")]
            agones,
            logs,
        })
    }

    /// Runs the game until it is stopped, and then saves. Its players wait for it to come back.
    pub fn run(&mut self) -> Result<()> {
        let mut outcome = Ok(());
        while outcome.is_ok() && !self.stop.is_due() && !self.host.game.is_stop_requested() {
            match self.typed.try_recv() {
                Ok(Ok(line)) => self.host.submit(line, self.replies.0.clone()),
                Ok(Err(refusal)) => tracing::error!("{refusal}"),
                Err(_) => {}
            }
            outcome = self.host.frame();
            #[cfg(feature = "fleet")]
            self.agones.as_ref().inspect(|agones| agones.on_frame(self.host.game.server().players().len() as u32));
            self.show_replies();
            self.show_status();
        }
        let closed = self.host.close(true);
        self.show_replies();
        closed.and(outcome).inspect_err(|error| log_if_json(self.format, error))
    }

    fn show_replies(&self) {
        for reply in self.replies.1.try_iter().filter(|reply| !reply.text.is_empty()) {
            match self.format {
                LogFormat::Text => self.logs.output.line(reply),
                LogFormat::Json => tracing::info!(host.event = "reply", "{reply}"),
            }
        }
    }

    fn show_status(&mut self) {
        let (late_ticks, output, server) =
            (self.host.summary().late_ticks, &mut self.logs.output, self.host.game.server());
        match &mut self.status {
            Some((table, _)) if output.is_live && self.format == LogFormat::Text => {
                output.refresh(|| table.render(server))
            }
            Some((_, logged_at)) if logged_at.elapsed() >= STATUS_EVERY => {
                *logged_at = Instant::now();
                let (tick, players) = (server.tick(), server.players().len());
                tracing::info!(host.event = "status", "Tick {tick}, {players} playing, {late_ticks} late ticks so far");
            }
            _ => {}
        }
        let left_out = output.left_out();
        if left_out > self.left_out {
            tracing::warn!("{} lines are left out, as the output was not read", left_out - self.left_out);
            // If that warning was left out too, the next one counts from the same place.
            self.left_out = if output.left_out() == left_out { left_out } else { self.left_out + 1 };
        }
    }

    /// Logs the summary. With `--json` the output then ends with the figures, which include the fields of `own`.
    pub fn finish(self, own: impl Serialize) {
        let (summary, socket, output) = (self.host.summary(), self.endpoint.meter.read(), &self.logs.output);
        let (peak_rss_mib, cpu_s) = (peak_rss_mib(), ProcessTime::now().as_duration().as_secs_f64());
        output.keep_status();
        tracing::info!(
            host.event = "stopped",
            "{summary}{}",
            peak_rss_mib.map_or(String::new(), |mib| format!(", in {mib:.0} MiB"))
        );
        if self.ends_with_json {
            let (packets_in, packets_out, socket_calls) = (socket.packets_in, socket.packets_out, socket.calls);
            output.line(serde_json::json!(Figures {
                summary,
                peak_rss_mib,
                cpu_s,
                packets_in,
                packets_out,
                socket_calls,
                own
            }));
        }
    }
}

/// An error that ends the program goes to standard error, where a reader of JSON does not look.
fn log_if_json(format: LogFormat, error: &anyhow::Error) {
    if format == LogFormat::Json {
        tracing::error!(host.event = "fatal", "{error:#}");
    }
}

fn peak_rss_mib() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kib: f64 = status.split("VmHWM:").nth(1)?.split_whitespace().next()?.parse().ok()?;
    Some(kib / 1024.0)
}
