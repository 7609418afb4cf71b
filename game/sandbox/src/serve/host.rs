//! Running the game on the real clock, with its threads and its console.

use std::fmt;
use std::path::Path;
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result};
use serde::Serialize;
use tradelane::Time;
use tradelane_kit::{ChatLine, Reply};
use tradelane_monitor::Monitor;
use tradelane_quic::ServerKey;
use tradelane_voxel::ServerWorld;

use super::config::Config;
use super::folder;
use super::runner::Runner;
use super::saver::Saver;
use super::status::Status;
use super::workers::Workers;
use super::world::Orders;
use crate::console::Console;
use crate::recording::Sink;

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
    pub game: Runner,
    pub console: Console,
    pub saver: Option<Saver>,
    pub monitor: Option<Monitor>,
    pub summary: Summary,
    pub key: ServerKey,
    workers: Workers,
    /// When the first frame was.
    origin: Option<Instant>,
    status: Status,
}

impl Host {
    /// Opens a world's folder, or with none makes a world that is not kept. It has no transport yet.
    pub fn open(config: &Config, folder: Option<&Path>, recording: Option<Sink>) -> Result<Self> {
        let console = Console::new();
        let (save, records) = folder.map(|path| folder::open(path, &console)).transpose()?.unzip();
        let key = folder.map_or_else(|| Ok(ServerKey::generate()?), folder::server_key)?;
        let saver = save.map(|save| Saver::start(save, config.autosave)).transpose()?;
        let game = Runner::start(config.recipe(), &records.unwrap_or_default(), recording)
            .context("cannot start the world")?;
        match folder.map(Config::offer_template) {
            Some(Err(cause)) => console.line(format_args!("No config.toml was written: {cause}")),
            Some(Ok(())) => {}
            None => console.line("Nothing will be saved: --world DIR keeps a world"),
        }
        let (monitor, summary, origin, status) = Default::default();
        Ok(Self { game, console, saver, monitor, summary, key, workers: Workers::start()?, origin, status })
    }

    /// Saves for the last time, and tells the players that the server has shut down.
    pub fn close(&mut self) -> Result<()> {
        let saved = self.saver.take().map(|saver| saver.finish(self.game.snapshot()));
        if let Some(saved) = &saved {
            *if saved.is_ok() { &mut self.summary.saves } else { &mut self.summary.failed_saves } += 1;
        }
        let summary = self.summary;
        self.game.shutdown();
        while !self.game.server().is_drained() {
            self.frame().ok();
        }
        self.summary = summary;
        saved.unwrap_or(Ok(())).context("saving failed, and the last save stands")
    }

    pub fn is_told_to_stop(&self) -> bool {
        self.game.app.world().resource::<Orders>().stop
    }

    /// Runs a line that the host has typed.
    pub fn obey(&mut self, line: &str) {
        let reply = self.game.obey(line);
        if !reply.text.is_empty() {
            self.console.line(reply);
        }
    }

    /// Logs chat, and keeps the saves going.
    pub fn attend(&mut self) {
        self.game.overheard().into_iter().for_each(|message| self.console.line(message));
        self.keep_saving();
    }

    pub fn show_status(&mut self) {
        self.console.refresh(|most_rows| self.status.table(self.game.server(), most_rows));
    }

    fn keep_saving(&mut self) {
        let waiting = &mut self.game.app.world_mut().resource_mut::<Orders>().into_inner().save;
        let (reply, askers): (Reply, _) = match &mut self.saver {
            None => (Err("this server saves nothing: start it with --world DIR".into()), std::mem::take(waiting)),
            Some(saver) if saver.is_due(!waiting.is_empty()) => {
                let askers = std::mem::take(waiting);
                return saver.begin(self.game.snapshot(), askers);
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
        if (reply.is_err() && self.saver.is_some()) || askers.iter().any(|asker| asker.player.is_none()) {
            self.console.line(ChatLine::from(reply.clone()));
        }
        if !askers.is_empty() {
            self.game.tell(askers.iter().filter_map(|asker| Some(asker.player?.number())).collect(), reply);
        }
    }

    /// Waits for the next tick, and runs it with any others that are due.
    pub fn frame(&mut self) -> Result<()> {
        let due = self.game.server().next_tick_at();
        self.origin.inspect(|origin| thread::sleep(due.since(origin.elapsed().into())));
        let (before, began) = (self.game.server().tick(), Instant::now());
        let origin = *self.origin.get_or_insert(began);
        let jobs = self.game.frame(began - origin, self.workers.take_results());
        self.workers.hand_out(jobs)?;
        self.game.follow_notices(|notice, server| {
            self.status.follow(notice, server).inspect(|line| self.console.line(line));
        });

        let server = self.game.server();
        self.monitor.iter_mut().for_each(|monitor| monitor.observe(server, began.elapsed()));
        // Ticks that ran to catch up were all overtaken by the last of them.
        let (ran, is_late) = (server.tick().since(before), Time::from(origin.elapsed()) > server.next_tick_at());
        self.summary.ticks += ran;
        self.summary.late_ticks += if is_late { ran } else { ran.saturating_sub(1) };
        self.summary.player_s +=
            server.tick_rate().interval().as_secs_f64() * (ran * server.players().len() as u64) as f64;
        self.summary.peak_players = self.summary.peak_players.max(server.players().len());
        let chunks = self.game.app.world().resource::<ServerWorld>().stats().loaded;
        self.summary.peak_chunks = self.summary.peak_chunks.max(chunks);
        Ok(())
    }
}
