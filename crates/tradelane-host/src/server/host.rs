//! Running a game on the real clock, with its threads, its socket and its folder.

use std::collections::VecDeque;
use std::fmt;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use serde::Serialize;
use tradelane::Time;
use tradelane_kit::{ChatLine, Voice};
use tradelane_monitor::Monitor;
use tradelane_quic::ServerKey;
use tradelane_web::WebConfig;

use super::control::ControlSocket;
use super::endpoint::Endpoint;
use super::game::Game;
use super::logs::EntryLog;
use super::requests::{Held, Request, Requester};
use super::runner::Runner;
use super::saver::{SaveOutcome, Written};
use super::settings::Settings;
use super::storage::Storage;
use super::workers::Workers;
use crate::recording::Sink;

/// How long a server with no connection sleeps between frames. It still runs every tick, but several in a row cost far less than
/// each after a sleep.
const EMPTY_FRAME: Duration = Duration::from_millis(150);

/// What a server has done so far.
#[derive(Serialize, Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// Ticks run.
    pub ticks: u64,
    /// The ticks that finished after the next was due.
    pub late_ticks: u64,
    /// The most players at once.
    pub peak_players: usize,
    /// Saves that worked.
    pub saves: u64,
    /// Saves that did not.
    pub failed_saves: u64,
    /// The time that players were in the game, summed over them.
    pub player_s: f64,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { ticks, late_ticks, peak_players, .. } = self;
        write!(f, "Ran {ticks} ticks, {late_ticks} of them late, with at most {peak_players} playing")
    }
}

/// The replies to other processes that have stopped the server. They are sent when this is dropped, which a host does last.
#[derive(Default)]
struct LastReplies {
    replies: Vec<(Sender<ChatLine>, ChatLine)>,
    /// Dropping it waits until they are written.
    control: Option<ControlSocket>,
}

impl Drop for LastReplies {
    fn drop(&mut self) {
        self.replies.drain(..).for_each(|(socket, reply)| _ = socket.send(reply));
    }
}

/// A running game: a [`Runner`] with the real clock, threads for its jobs, and perhaps a folder with autosave and a control socket.
pub struct Host<G> {
    /// The game.
    pub game: Runner<G>,
    /// Set this to serve health, metrics and the live page.
    pub monitor: Option<Monitor>,
    summary: Summary,
    key: ServerKey,
    web: Option<WebConfig>,
    requests: (Sender<Request>, Receiver<Request>),
    /// Those whose commands wait for a save, in order.
    awaiting_save: VecDeque<Requester>,
    storage: Option<Storage>,
    workers: Workers<G>,
    log: EntryLog,
    /// When the first frame ran.
    started_at: Option<Instant>,
    now: Duration,
    last_replies: LastReplies,
}

impl<G: Game> Host<G> {
    /// Opens the world in the settings' database, or else in a folder. With neither, it makes a world that is never saved. The server has no transport yet.
    pub fn open(settings: &Settings<G::Settings>, folder: Option<&Path>, recording: Option<Sink>) -> Result<Self> {
        let web = settings.host.web.config(folder)?;
        let (game, key, storage) = Storage::open(settings, folder, recording)?;
        let (monitor, summary, awaiting_save, log, started_at, now, last_replies) = Default::default();
        let (requests, workers) = (channel(), Workers::start()?);
        let mut host = Self {
            game,
            monitor,
            summary,
            key,
            web,
            requests,
            awaiting_save,
            storage,
            workers,
            log,
            started_at,
            now,
            last_replies,
        };
        host.open_control_socket();
        Ok(host)
    }

    fn open_control_socket(&mut self) {
        let Some(Storage { control, path: Some(path), .. }) = &mut self.storage else { return };
        *control = None;
        match ControlSocket::open(path, self.requests.0.clone()) {
            Ok(socket) => *control = Some(socket),
            Err(cause) => tracing::warn!(
                "`console` and `backup` cannot reach this server, which has no socket in {}: {cause}",
                path.display()
            ),
        }
    }

    /// Lets players join over QUIC, and browsers too if `web` is set. With no address, it takes port 7450 on loopback, or a free port if that is taken.
    pub fn listen(&mut self, address: Option<SocketAddr>) -> Result<Endpoint> {
        let folder = self.storage.as_ref().and_then(|storage| storage.path.as_ref());
        self.web.iter().zip(folder).try_for_each(|(web, folder)| web.check_private(folder))?;
        let (endpoint, transport) = Endpoint::open(address, &self.key, self.web.as_ref())?;
        self.game.add_transport(transport);
        Ok(endpoint)
    }

    /// What the server has done, up to when it began to close.
    pub fn summary(&self) -> Summary {
        self.summary
    }

    /// Runs a line as the console, in the next frame. The reply is sent when it is ready, which may be after a save.
    pub fn submit(&self, line: String, reply: Sender<ChatLine>) {
        self.requests.0.send((line, Requester::Console(reply))).ok();
    }

    /// Waits for the next tick, and runs a frame. While nobody is connected, and outside a fleet, it waits 150 ms, and the frame runs all the ticks that
    /// are due.
    pub fn frame(&mut self) -> Result<()> {
        // In a fleet, that wait would be part of a handover.
        let is_alone = self.game.handle().world().is_none();
        if is_alone && self.game.server().connection_count() == 0 && self.started_at.is_some() {
            std::thread::sleep(EMPTY_FRAME);
        }
        let now = self.wait_for_tick();
        self.frame_at(now)
    }

    fn wait_for_tick(&mut self) -> Duration {
        let due = self.game.server().next_tick_at();
        self.started_at.inspect(|started_at| std::thread::sleep(due.since(started_at.elapsed().into())));
        self.started_at.get_or_insert_with(Instant::now).elapsed()
    }

    /// Runs the ticks that are due at a time and any commands, and starts or ends a save. It does not wait for a save or a backup, except
    /// that a command which reads the save waits for any commit. A program with its own clock calls this in place of [`frame`](Self::frame).
    pub fn frame_at(&mut self, now: Duration) -> Result<()> {
        let (before, began) = (self.game.server().tick(), Instant::now());
        let was_empty = self.game.server().connection_count() == 0;
        #[cfg(feature = "fleet")]
        self.exchange_with_fleet()?;
        self.run_game(now)?;
        while !self.game.is_stop_requested()
            && let Ok(request) = self.requests.1.try_recv()
        {
            self.run_request(request);
        }
        self.update_saver();
        #[cfg(feature = "fleet")]
        self.exchange_with_fleet()?;
        self.log.write(self.game.take_log());
        if let Some(monitor) = &mut self.monitor {
            self.game.measure(monitor);
            monitor.observe(self.game.server(), began.elapsed());
        }

        // When several ticks run to catch up, all but the last were late, unless nobody was waiting for them.
        let (server, summary) = (self.game.server(), &mut self.summary);
        let (ran, is_late) = (server.tick().since(before), Time::from(now + began.elapsed()) > server.next_tick_at());
        summary.ticks += ran;
        summary.late_ticks += if was_empty { 0 } else { ran.saturating_sub(u64::from(!is_late)) };
        summary.player_s += server.tick_rate().interval().as_secs_f64() * (ran * server.players().len() as u64) as f64;
        summary.peak_players = summary.peak_players.max(server.players().len());
        Ok(())
    }

    /// For a world in a database, tells the fleet where to send players, as `HOST:PORT#KEY`, and where to send browsers.
    #[cfg(feature = "fleet")]
    pub fn list_as(&self, address: String, url: Option<String>) -> Result<()> {
        self.storage
            .as_ref()
            .and_then(|storage| storage.fleet.as_ref())
            .map_or(Ok(()), |fleet| fleet.list_as(address, url))
    }

    #[cfg(feature = "fleet")]
    fn exchange_with_fleet(&mut self) -> Result<()> {
        let Some(Storage { fleet: Some(fleet), saver, .. }) = &mut self.storage else { return Ok(()) };
        self.monitor.iter_mut().for_each(|monitor| fleet.measure(monitor));
        fleet.exchange(&mut self.game, saver.is_writing(), self.web.as_ref())
    }

    fn run_game(&mut self, now: Duration) -> Result<()> {
        self.now = now;
        let jobs = self.game.frame(now, self.workers.take_results())?;
        self.workers.submit(jobs)
    }

    fn run_request(&mut self, (line, requester): Request) {
        if !matches!(requester, Requester::Backup(_)) {
            tracing::info!(host.event = "command", "The console runs {}", tradelane::Printable(&line));
        }
        let (earlier, reply) = (self.game.console_save_requests(), self.game.run_command(&line));
        match self.game.console_save_requests() > earlier {
            true => self.awaiting_save.push_back(requester),
            false => self.answer(requester, reply),
        }
    }

    fn answer(&mut self, requester: Requester, reply: ChatLine) {
        let is_stopping = self.game.is_stop_requested();
        match (requester, &mut self.storage) {
            (Requester::Socket(socket), _) if is_stopping => self.last_replies.replies.push((socket, reply)),
            (Requester::Console(console) | Requester::Socket(console), _) => _ = console.send(reply),
            (Requester::Backup(backup), Some(Storage { state, holds, .. })) => {
                let save_error = (reply.voice == Voice::Error).then_some(reply.text);
                let is_overwritten = state.is_overwritten.load(Ordering::SeqCst);
                tracing::info!(host.event = "backup", "A backup is copying the world, and saves wait until it has");
                backup
                    .send((Held { rescue_folder: state.rescue_folder(), save_error, is_overwritten }, holds.grant()))
                    .ok();
            }
            (Requester::Backup(_), None) => {}
        }
    }

    fn update_saver(&mut self) {
        let Some(Storage { saver, holds, .. }) = &mut self.storage else {
            return self.end_save((SaveOutcome::NoFolder, Duration::ZERO));
        };
        if saver.is_due(self.game.is_save_requested(), self.game.is_fleet_waiting(), self.now) && holds.are_released() {
            saver.begin(self.game.snapshot(), self.now);
        } else if let Some(written) = saver.poll() {
            self.end_save(written);
        }
    }

    fn end_save(&mut self, (outcome, took): Written) {
        let result = match &outcome {
            SaveOutcome::Saved { .. } => Some(Ok(took)),
            SaveOutcome::Failed(cause) => Some(Err(cause.as_str())),
            SaveOutcome::NoFolder => None,
        };
        if let Some(result) = result {
            *if result.is_ok() { &mut self.summary.saves } else { &mut self.summary.failed_saves } += 1;
            self.monitor.iter_mut().for_each(|monitor| monitor.report_save(result));
        }
        // A save writes a world's folder again if it was deleted or moved.
        if self
            .storage
            .as_ref()
            .and_then(|storage| storage.control.as_ref())
            .is_some_and(|socket| !socket.is_in_place())
        {
            self.open_control_socket();
        }
        for reply in self.game.report_save(&outcome) {
            self.awaiting_save.pop_front().into_iter().for_each(|requester| self.answer(requester, reply.clone()));
        }
    }

    /// Saves for the last time, and removes the players. If the server `may_return`, they wait for it. Returns any warning about that save.
    pub fn close(&mut self, may_return: bool) -> Result<Option<String>> {
        if let Some(earlier) = self.storage.as_mut().and_then(|storage| storage.saver.wait()) {
            self.end_save(earlier);
        }
        let last = self.storage.as_mut().and_then(|Storage { saver, holds, .. }| {
            holds.break_all();
            saver.begin(self.game.snapshot(), self.now);
            saver.wait()
        });
        let (outcome, took) = last.unwrap_or((SaveOutcome::NoFolder, Duration::ZERO));
        self.end_save((outcome.clone(), took));

        if may_return {
            self.game.shutdown_for_restart()
        } else {
            self.game.shutdown()
        }
        let mut is_running = true;
        while is_running && !self.game.server().is_drained() {
            let now = if self.started_at.is_some() {
                self.wait_for_tick()
            } else {
                self.game.server().next_tick_at().since(Time::ZERO)
            };
            is_running = self.run_game(now).is_ok();
            self.log.write(self.game.take_log());
        }
        self.log.write(self.game.take_log());
        self.requests.1.try_iter().for_each(drop);
        if let Some(mut storage) = self.storage.take() {
            self.last_replies.control = storage.control.take();
            self.last_replies.control.iter_mut().for_each(ControlSocket::close);
        }
        if let Some((_, reply)) =
            self.last_replies.replies.first_mut().filter(|_| matches!(outcome, SaveOutcome::Failed(_)))
        {
            *reply = outcome.reply(None).into();
        }
        match outcome {
            SaveOutcome::Saved { warning } => Ok(warning),
            SaveOutcome::Failed(cause) => Err(anyhow!("saving failed, and the last save stands: {cause}")),
            SaveOutcome::NoFolder => Ok(None),
        }
    }
}
