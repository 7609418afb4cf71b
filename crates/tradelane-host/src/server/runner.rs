//! A game with no clock, thread or file. Every input passes through [`Runner`], and so can be recorded.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use tradelane::{Bandwidth, ClientId, Server, ServerConfig, Tick, Transport};
use tradelane_fleet::{Claim, News, OFFER_KIND, ROSTER_KIND};
use tradelane_kit::{AddressLimits, ChatLine, Gate, Reply, Roster};
use tradelane_store::{Reader, Records, Snapshot};

use super::absentees::Absentees;
use super::commands::{Hosted, Interpreter};
use super::game::{Finished, Game, Job, Start};
use super::handle::{Handle, SaveRequest};
use super::log_entry::LogEntry;
use super::logins::Logins;
use super::membership::Membership;
use super::saver::SaveOutcome;
use crate::recording::{OptionalRecorder, Sink};

/// A game that leaves a notice unpolled for this many ticks is taken never to poll.
const MAX_UNPOLLED_TICKS: u64 = 120;

/// The settings that a game's course depends on. `S` is the game's own.
#[derive(Serialize, Deserialize, Clone, Debug)]
#[non_exhaustive]
pub struct Setup<S> {
    /// As in [`ServerConfig`].
    pub max_players: u16,
    /// As in [`ServerConfig`].
    pub upstream_bytes_per_s: Option<u64>,
    /// As in [`ServerConfig`].
    pub timeout: Duration,
    /// The limits for each address.
    pub address_limits: AddressLimits,
    /// The text of the word list.
    pub words: String,
    /// The world's name, if it is one of a fleet's.
    #[serde(default)]
    pub world: Option<String>,
    /// The game's own settings.
    pub game: S,
}

/// What a recording of a server starts from.
#[derive(Serialize, Deserialize)]
pub struct Origin<S> {
    /// Its settings.
    pub setup: Setup<S>,
    /// The kind, name and bytes of each record of its save.
    pub records: Vec<(String, String, ByteBuf)>,
}

/// The subject of a server's recording. A game that records its clients too gives its own enum a variant like this one.
#[derive(Serialize, Deserialize)]
pub(super) enum Subject<S> {
    Host(Origin<S>),
}

/// One step of a server's recording. Each variant is a call on the [`Runner`].
#[derive(Serialize, Deserialize)]
#[non_exhaustive]
pub enum Feed {
    /// The time, and the numbers of the jobs that have finished.
    Frame(Duration, Vec<u64>),
    /// A transport was added.
    Transport,
    /// A line from a console.
    Line(String),
    /// A snapshot was taken.
    Snapshot,
    /// Its write has ended, and whether it is on disk.
    Written(bool),
    /// The numbers of some players, and a reply that they are sent.
    Tell(Vec<u64>, Reply),
    /// The server stopped for good.
    Shutdown,
    /// The server stopped, and told its players to wait for it.
    Restart,
    /// The claims were taken.
    Claims,
    /// What the fleet said.
    News(News),
}

/// A [`Game`], which it dereferences to, with its logins, roster, commands and recording.
pub struct Runner<G> {
    hosted: Hosted<G>,
    interpreter: Interpreter<G>,
    logins: Logins,
    absentees: Absentees,
    saved: Reader,
    jobs_handed_out: u64,
    /// A player whose joining the game has not polled, and since when.
    unpolled: Option<(ClientId, Tick)>,
    /// The save requests whose snapshot is being written.
    awaiting_save: Vec<SaveRequest>,
    recorder: OptionalRecorder,
}

impl<G> Deref for Runner<G> {
    type Target = G;

    fn deref(&self) -> &G {
        &self.hosted.game
    }
}

impl<G> DerefMut for Runner<G> {
    fn deref_mut(&mut self) -> &mut G {
        &mut self.hosted.game
    }
}

impl<G: Game> Runner<G> {
    /// The kinds of record to give to `Save::open_on_demand`: the game's, the roster's and the fleet's.
    pub fn on_demand_kinds() -> Vec<&'static str> {
        [G::ON_DEMAND, G::CARRIED, &Roster::ON_DEMAND, &[OFFER_KIND, ROSTER_KIND]].concat()
    }

    /// Starts a game from an open save's records and reader. A recording starts with the whole save.
    pub fn start(setup: Setup<G::Settings>, records: &Records, saved: Reader, recording: Option<Sink>) -> Result<Self> {
        let Setup { max_players, upstream_bytes_per_s, timeout, address_limits, .. } = setup;
        let upstream = upstream_bytes_per_s.map(Bandwidth::from_bytes_per_s);
        let config = ServerConfig { max_players: max_players.into(), upstream, timeout, ..Default::default() };
        let words = setup.words.parse().map_err(|cause| anyhow!("in the word list: {cause}"))?;
        let host = Handle::new(Gate::new(Roster::restore(records, saved.clone())?), setup.world.as_deref());
        let mut game = G::start(Start {
            settings: setup.game.clone(),
            config,
            records,
            saved: saved.clone(),
            host: host.clone(),
        })?;
        super::threads::lend_cores(game.server());
        host.watch(game.server());
        let logins = Logins::attach(game.server(), &host, G::identify, address_limits);

        let hosted = Hosted { game, host };
        let interpreter = Interpreter::new(&hosted, words)?;
        let recorder = OptionalRecorder::start(recording, G::FORMAT.game, || {
            let records = saved.all()?.0.into_iter().map(|(key, bytes)| (key.kind, key.name, bytes.into())).collect();
            Ok(Subject::Host(Origin { setup, records }))
        })?;
        Ok(Self {
            hosted,
            interpreter,
            logins,
            absentees: Absentees::default(),
            saved,
            jobs_handed_out: 0,
            unpolled: None,
            awaiting_save: Vec::new(),
            recorder,
        })
    }

    /// The game's handle to its host.
    pub fn handle(&self) -> &Handle {
        &self.hosted.host
    }

    fn step<R>(&mut self, feed: Feed, act: impl FnOnce(&mut Self) -> R) -> R {
        self.recorder.begin(|| feed);
        let result = act(self);
        self.recorder.end(|| self.hosted.game.server().digest());
        result
    }

    /// Gives the game the jobs that have finished, and runs the ticks that are due. The first frame is at zero. Returns the new jobs.
    pub fn frame(&mut self, now: Duration, finished: Vec<Finished<G>>) -> Result<Vec<Job<G>>> {
        self.step(Feed::Frame(now, finished.iter().map(|one| one.number).collect()), |this| {
            finished.into_iter().for_each(|one| (one.finish)(&mut this.hosted.game));
            this.hosted.game.frame(now)?;
            this.check_polling()?;
            this.interpreter.serve_players(&mut this.hosted);
            let left = std::mem::take(&mut this.handle().inbox().left);
            for &player in &left {
                this.handle().gate().identity(player).into_iter().for_each(|identity| this.absentees.on_left(identity));
                this.handle().gate().forget(player);
            }
            this.with_fleet(|fleet, server| fleet.after_frame(server, now, &left));
            this.logins.replace_older(this.hosted.game.server(), this.hosted.host.gate());

            let mut jobs = Vec::from_iter(std::iter::from_fn(|| this.hosted.game.next_job()));
            jobs.iter_mut().zip(this.jobs_handed_out..).for_each(|(job, number)| job.number = number);
            this.jobs_handed_out += jobs.len() as u64;
            Ok(jobs)
        })
    }

    fn with_fleet(&mut self, act: impl FnOnce(&Membership, &mut Server)) {
        let Hosted { game, host } = &mut self.hosted;
        host.membership().inspect(|fleet| act(fleet, game.server()));
    }

    /// In a fleet, the claims that logins wait for. Give each its answer with [`hear`](Self::hear), in order.
    pub fn take_claims(&mut self) -> Vec<Claim> {
        match self.handle().membership().filter(|fleet| fleet.has_claims()).cloned() {
            Some(fleet) => self.step(Feed::Claims, |_| fleet.take_claims()),
            None => Vec::new(),
        }
    }

    /// Takes in what the fleet says. Nobody can join before the first directory. An answer waits for any save that is being written.
    pub fn hear(&mut self, news: News) {
        let saved = self.saved.clone();
        self.step(Feed::News(news.clone()), |this| this.with_fleet(|fleet, server| fleet.hear(news, server, &saved)));
    }

    /// Whether the fleet waits for a save, which has a handover or a change to the roster.
    pub fn is_fleet_waiting(&self) -> bool {
        self.handle().membership().is_some_and(Membership::needs_save)
    }

    fn check_polling(&mut self) -> Result<()> {
        let server = self.hosted.game.server();
        let since = |player| self.unpolled.filter(|&(earlier, _)| earlier == player).unwrap_or((player, server.tick()));
        self.unpolled = self.hosted.host.unpolled_player(server).map(since);
        ensure!(
            self.unpolled.is_none_or(|(_, since)| server.tick().since(since) < MAX_UNPOLLED_TICKS),
            "the game does not poll its server, so the host cannot see who joins and leaves: in `Game::tick`, call `poll` until it gives `None`"
        );
        Ok(())
    }

    /// Lets players join through a transport.
    pub fn add_transport(&mut self, transport: impl Transport) {
        self.step(Feed::Transport, |this| this.hosted.game.server().add_transport(this.recorder.tap(transport)));
    }

    /// Runs a line from a console. If the reply waits for a save, it is empty here, and comes from [`report_save`](Self::report_save).
    pub fn run_command(&mut self, line: &str) -> ChatLine {
        self.step(Feed::Line(line.into()), |this| this.interpreter.run_as_console(&mut this.hosted, line).into())
    }

    /// How many consoles' commands wait for a save that has not begun.
    pub(super) fn console_save_requests(&self) -> usize {
        let is_consoles =
            |request: &&SaveRequest| request.caller.as_ref().is_some_and(|caller| caller.player.is_none());
        self.handle().inbox().save_requests.iter().filter(is_consoles).count()
    }

    /// Whether somebody waits for a save that has not begun.
    pub fn is_save_requested(&self) -> bool {
        !self.handle().inbox().save_requests.is_empty()
    }

    /// Whether the game or a command has asked the server to stop.
    pub fn is_stop_requested(&self) -> bool {
        self.handle().inbox().is_stop_requested
    }

    fn take_save_requests(&mut self) {
        self.awaiting_save.append(&mut self.hosted.host.inbox().save_requests);
    }

    /// Takes a snapshot to save. Logins wait until [`report_save`](Self::report_save), which must come before the next snapshot.
    pub fn snapshot(&mut self) -> Snapshot {
        self.take_save_requests();
        self.step(Feed::Snapshot, |this| {
            let mut snapshot = Snapshot::default();
            this.logins.begin_save();
            this.absentees.on_snapshot(this.hosted.host.gate());
            this.hosted.game.save(&mut snapshot);
            this.with_fleet(|fleet, server| fleet.save(server, &mut snapshot));
            this.handle().gate().roster().save(&mut snapshot);
            snapshot
        })
    }

    pub(super) fn end_write(&mut self, is_on_disk: bool) {
        self.step(Feed::Written(is_on_disk), |this| {
            this.logins.end_save();
            this.with_fleet(|fleet, server| fleet.end_write(server, is_on_disk));
            let absent = this.absentees.on_written(is_on_disk, this.hosted.host.gate());
            absent.iter().for_each(|identity| this.hosted.game.forget_player(&identity.0));
            if is_on_disk {
                this.hosted.game.forget_saved();
                this.handle().gate().forget_saved();
            }
        });
    }

    /// Ends a save. It answers the players who waited for it, and returns the replies for the consoles that did, in order.
    pub fn report_save(&mut self, outcome: &SaveOutcome) -> Vec<ChatLine> {
        match outcome {
            SaveOutcome::NoFolder => self.take_save_requests(),
            _ => self.end_write(matches!(outcome, SaveOutcome::Saved { .. })),
        }
        let mut lines = Vec::new();
        for SaveRequest { caller, change } in std::mem::take(&mut self.awaiting_save) {
            match (caller.map(|caller| caller.player), outcome.reply(change.as_deref())) {
                (Some(Some(player)), reply) => self.send_reply(vec![player.number()], reply),
                (Some(None), reply) => lines.push(reply.into()),
                (None, _) => {}
            }
        }
        lines
    }

    pub(super) fn send_reply(&mut self, players: Vec<u64>, reply: Reply) {
        let ids = self.hosted.game.server().players().map(|player| player.id());
        let (ids, line) =
            (Vec::from_iter(ids.filter(|id| players.contains(&id.number()))), ChatLine::from(reply.clone()));
        self.step(Feed::Tell(players, reply), |this| this.hosted.game.server().send_event_among(ids, &line).ok());
    }

    /// Removes every player for good. Go on with frames until the server is drained.
    pub fn shutdown(&mut self) {
        self.step(Feed::Shutdown, |this| this.shut_down_by(Server::shutdown));
    }

    /// As [`shutdown`](Self::shutdown), but the players wait for the server to come back.
    pub fn shutdown_for_restart(&mut self) {
        self.step(Feed::Restart, |this| this.shut_down_by(Server::shutdown_for_restart));
    }

    fn shut_down_by(&mut self, shut_down: fn(&mut Server)) {
        self.with_fleet(Membership::cancel_handovers);
        shut_down(self.hosted.game.server());
    }

    /// Takes what has been logged since the last call.
    pub fn take_log(&mut self) -> Vec<LogEntry> {
        std::mem::take(&mut self.handle().inbox().log)
    }
}
