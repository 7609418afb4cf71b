//! Running the game on the real clock, with its threads and its console.

use std::fmt;
use std::path::Path;
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, anyhow};
use serde::Serialize;
use tradelane::Time;
use tradelane_monitor::Monitor;
use tradelane_quic::ServerKey;
use tradelane_voxel::ServerWorld;

use super::config::Config;
use super::folder;
use super::runner::Runner;
use super::saver::Saver;
use super::status::StatusTable;
use super::workers::Workers;
use super::world::{HostRequests, SaveOutcome};
use crate::console::Console;
use crate::recording::Sink;

#[derive(Serialize, Clone, Copy, Default)]
pub struct Summary {
    pub ticks: u64,
    /// The ticks that finished after the next was due.
    pub late_ticks: u64,
    pub peak_players: usize,
    pub peak_chunks: usize,
    pub saves: u64,
    pub failed_saves: u64,
    /// Known only on Linux.
    pub peak_rss_mib: Option<f64>,
    /// The CPU time of the whole process, including in-process bots.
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
    /// When the first frame ran.
    started_at: Option<Instant>,
    status: StatusTable,
}

impl Host {
    /// Opens a world's folder, or with no folder makes a world that is never saved. The server has no transport yet.
    pub fn open(config: &Config, folder: Option<&Path>, recording: Option<Sink>) -> Result<Self> {
        let console = Console::new();
        let (key, saver, records) = match folder {
            Some(path) => {
                folder::open(path, config, &console).map(|(key, saver, records)| (key, Some(saver), records))?
            }
            None => (ServerKey::generate()?, None, Default::default()),
        };
        let game = Runner::start(config.recipe(), &records, recording).context("cannot start the world")?;
        if folder.is_none() {
            console.line("Nothing will be saved: --world DIR keeps a world");
        }
        let (monitor, summary, started_at, status) = Default::default();
        Ok(Self { game, console, saver, monitor, summary, key, workers: Workers::start()?, started_at, status })
    }

    /// Saves for the last time, and tells the players that the server has shut down. Returns any warning about that save.
    pub fn close(&mut self) -> Result<Option<String>> {
        let mut outcome = SaveOutcome::NoFolder;
        if let Some(mut saver) = self.saver.take() {
            saver.wait().inspect(|earlier| self.report_save(earlier));
            saver.begin(self.game.snapshot());
            outcome = saver.wait().unwrap_or(outcome);
        }
        self.report_save(&outcome);
        let summary = self.summary;
        self.game.shutdown();
        while !self.game.server().is_drained() {
            self.frame().ok();
        }
        self.summary = summary;
        match outcome {
            SaveOutcome::Saved { warning } => Ok(warning),
            SaveOutcome::Failed(cause) => Err(anyhow!("saving failed, and the last save stands: {cause}")),
            SaveOutcome::NoFolder => Ok(None),
        }
    }

    pub fn is_stop_requested(&self) -> bool {
        self.game.app.world().resource::<HostRequests>().stop
    }

    /// Runs a line that the host has typed.
    pub fn run_command(&mut self, line: &str) {
        let reply = self.game.run_command(line);
        if !reply.text.is_empty() {
            self.console.line(reply);
        }
    }

    /// Prints new chat, and starts or finishes a save if one is due.
    pub fn log_chat_and_save(&mut self) {
        self.game.take_chat_log().into_iter().for_each(|message| self.console.line(message));
        self.update_saver();
    }

    pub fn show_status(&mut self) {
        self.console.refresh(|max_rows| self.status.table(self.game.server(), max_rows));
    }

    fn update_saver(&mut self) {
        match &mut self.saver {
            None => self.report_save(&SaveOutcome::NoFolder),
            Some(saver) if saver.is_due(self.game.is_save_requested()) => saver.begin(self.game.snapshot()),
            Some(saver) => _ = saver.poll().inspect(|outcome| self.report_save(outcome)),
        }
    }

    fn report_save(&mut self, outcome: &SaveOutcome) {
        self.summary.saves += u64::from(matches!(outcome, SaveOutcome::Saved { .. }));
        self.summary.failed_saves += u64::from(matches!(outcome, SaveOutcome::Failed(_)));
        self.game.report_save(outcome).into_iter().for_each(|line| self.console.line(line));
    }

    /// Waits for the next tick, and runs it with any others that are due.
    pub fn frame(&mut self) -> Result<()> {
        let due = self.game.server().next_tick_at();
        self.started_at.inspect(|started_at| thread::sleep(due.since(started_at.elapsed().into())));
        let (before, began) = (self.game.server().tick(), Instant::now());
        let started_at = *self.started_at.get_or_insert(began);
        let jobs = self.game.frame(began - started_at, self.workers.take_results());
        self.workers.submit(jobs)?;
        self.game.for_each_notice(|notice, server| {
            self.status.on_notice(notice, server).inspect(|line| self.console.line(line));
        });

        let server = self.game.server();
        self.monitor.iter_mut().for_each(|monitor| monitor.observe(server, began.elapsed()));
        // When several ticks run to catch up, all but the last were late.
        let (ran, is_late) = (server.tick().since(before), Time::from(started_at.elapsed()) > server.next_tick_at());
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
