//! Running the game on the real clock, with its threads and its console.

use std::fmt;
use std::path::Path;
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result};
use bevy_app::App;
use bevy_ecs::message::{MessageCursor, Messages};
use bevy_time::TimeUpdateStrategy;
use serde::Serialize;
use tradelane::{ServerConfig, Time, Transport};
use tradelane_bevy::{NetServer, ServerMessage};
use tradelane_kit::{ChatLine, Reply};
use tradelane_quic::ServerKey;
use tradelane_voxel::{ServerWorld, WorldConfig};

use super::config::Config;
use super::folder;
use super::saver::Saver;
use super::status::Status;
use super::workers::Workers;
use super::world::{self, Orders, Overheard, Setup};
use crate::console::Console;

#[derive(Serialize, Clone, Copy, Default)]
pub struct Summary {
    pub ticks: u64,
    /// Those that finished after the next was due.
    pub late_ticks: u64,
    pub peak_players: usize,
    pub peak_chunks: usize,
    pub saves: u64,
    pub failed_saves: u64,
    /// Only Linux tells.
    pub peak_rss_mib: Option<f64>,
    /// Of the whole process, so with its own bots.
    pub cpu_s: f64,
    /// The time that players were in the game, summed over them.
    pub player_s: f64,
    pub packets_in: u64,
    pub packets_out: u64,
    pub socket_calls: u64,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { ticks, late_ticks, peak_players, peak_rss_mib, .. } = self;
        write!(f, "Ran {ticks} ticks, {late_ticks} of them late, with at most {peak_players} playing")?;
        peak_rss_mib.map_or(Ok(()), |mib| write!(f, ", in {mib:.0} MiB"))
    }
}

pub struct Host {
    pub app: App,
    pub console: Console,
    pub saver: Option<Saver>,
    pub summary: Summary,
    pub key: ServerKey,
    workers: Workers,
    /// The app's time zero.
    origin: Option<Instant>,
    status: Status,
    notices: MessageCursor<ServerMessage>,
}

impl Host {
    /// Opens a world's folder, or with none makes a world that is not kept. It has no transport yet.
    pub fn open(config: Config, folder: Option<&Path>) -> Result<Self> {
        let (Config { max_players, upstream, max_view, seed, autosave, .. }, console) = (&config, Console::new());
        let (save, records) = folder.map(|path| folder::open(path, &console)).transpose()?.unzip();
        let key = folder.map_or_else(|| Ok(ServerKey::generate()?), folder::server_key)?;
        let saver = save.map(|save| Saver::start(save, *autosave)).transpose()?;

        let server = ServerConfig { max_players: (*max_players).into(), upstream: *upstream, ..Default::default() };
        let world = WorldConfig { max_distance: *max_view, ..Default::default() };
        let setup =
            Setup { server, world, seed: *seed, rules: config.rules(), words: config.words, ..Default::default() };
        let app = world::build(setup, &records.unwrap_or_default()).context("cannot start the world")?;
        match folder.map(Config::offer_template) {
            Some(Err(cause)) => console.line(format_args!("No config.toml was written: {cause}")),
            Some(Ok(())) => {}
            None => console.line("Nothing will be saved: --world DIR keeps a world"),
        }
        let (summary, origin, status, notices) = Default::default();
        Ok(Self { app, console, saver, summary, key, workers: Workers::start()?, origin, status, notices })
    }

    pub fn add_transport(&mut self, transport: impl Transport) {
        self.app.world_mut().resource_mut::<NetServer>().add_transport(transport);
    }

    /// Saves for the last time, and tells the players that the server has shut down.
    pub fn close(&mut self) -> Result<()> {
        let saved = self.saver.take().map(|saver| saver.finish(world::snapshot(self.app.world_mut())));
        if let Some(saved) = &saved {
            *if saved.is_ok() { &mut self.summary.saves } else { &mut self.summary.failed_saves } += 1;
        }
        let summary = self.summary;
        self.app.world_mut().resource_mut::<NetServer>().shutdown();
        while !self.server().is_drained() {
            self.frame().ok();
        }
        self.summary = summary;
        saved.unwrap_or(Ok(())).context("saving failed, and the last save stands")
    }

    pub fn is_told_to_stop(&self) -> bool {
        self.app.world().resource::<Orders>().stop
    }

    /// Runs a line that the host has typed.
    pub fn obey(&mut self, line: &str) {
        let reply = world::run_line(self.app.world_mut(), line);
        if !reply.text.is_empty() {
            self.console.line(reply);
        }
    }

    /// Logs chat, and keeps the saves going.
    pub fn attend(&mut self) {
        self.app.world_mut().resource_mut::<Overheard>().0.drain(..).for_each(|message| self.console.line(message));
        self.keep_saving();
    }

    pub fn show_status(&mut self) {
        self.console.refresh(|most_rows| self.status.table(self.app.world().resource::<NetServer>(), most_rows));
    }

    fn keep_saving(&mut self) {
        let world = self.app.world_mut();
        let (reply, askers): (Reply, _) = match &mut self.saver {
            None => (
                Err("this server saves nothing: start it with --world DIR".into()),
                std::mem::take(&mut world.resource_mut::<Orders>().save),
            ),
            Some(saver) if saver.is_due(!world.resource::<Orders>().save.is_empty()) => {
                return saver.begin(world::snapshot(world), std::mem::take(&mut world.resource_mut::<Orders>().save));
            }
            Some(saver) => {
                let Some((outcome, askers)) = saver.poll() else { return };
                *if outcome.is_ok() { &mut self.summary.saves } else { &mut self.summary.failed_saves } += 1;
                let reply = outcome
                    .map(|()| "Saved".into())
                    .map_err(|cause| format!("Saving failed, and the last save stands: {cause}"));
                (reply, askers)
            }
        };
        let is_for_console =
            (reply.is_err() && self.saver.is_some()) || askers.iter().any(|asker| asker.player.is_none());
        let (message, players) = (ChatLine::from(reply), askers.iter().filter_map(|asker| asker.player));
        if is_for_console {
            self.console.line(&message);
        }
        if !askers.is_empty() {
            world.resource_mut::<NetServer>().send_event_among(players, &message).ok();
        }
    }

    pub fn server(&self) -> &NetServer {
        self.app.world().resource()
    }

    /// Waits for the next tick, and runs it with any others that are due.
    pub fn frame(&mut self) -> Result<()> {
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
}
