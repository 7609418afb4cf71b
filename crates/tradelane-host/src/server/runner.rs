//! The server's game with no clock, thread or file. Every input passes through [`Runner`], and so can be recorded.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use bevy_app::App;
use bevy_ecs::message::{MessageCursor, Messages};
use bevy_time::TimeUpdateStrategy;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use tradelane::{Bandwidth, Server, ServerConfig, ServerNotice, Transport};
use tradelane_bevy::{NetServer, ServerMessage};
use tradelane_kit::{ChatLine, Reply};
use tradelane_store::{Key, Records, Snapshot};
use tradelane_voxel::{Done, Job, ServerWorld, ViewDistance, WorldConfig};

use super::world::{self, ChatLog, FORMAT, HostRequests, Rules, SaveOutcome, SaveRequest, Setup};
use crate::recording::{OptionalRecorder, Sink, Subject};

/// The settings that the game itself depends on.
#[derive(Serialize, Deserialize, Clone)]
pub struct Recipe {
    pub max_players: u16,
    pub upstream_bytes_per_s: Option<u64>,
    pub timeout: Duration,
    pub max_view: ViewDistance,
    pub seed: Option<u64>,
    pub rules: Rules,
    /// The text of the word list.
    pub words: String,
}

/// What a recording of a server starts from: its settings and its whole save.
#[derive(Serialize, Deserialize)]
pub struct Origin {
    recipe: Recipe,
    records: Vec<(String, String, ByteBuf)>,
}

/// One step of a server's recording. Each variant is a call on the [`Runner`].
#[derive(Serialize, Deserialize)]
pub enum Feed {
    /// The time, and the numbers of the jobs that have finished.
    Frame(Duration, Vec<u64>),
    Transport,
    Line(String),
    Snapshot,
    /// The numbers of the recipients, and the reply that they are sent.
    Tell(Vec<u64>, Reply),
    Shutdown,
}

pub struct Runner {
    pub app: App,
    /// The instant that stands for time zero, as Bevy takes the time as an `Instant`.
    time_zero: Instant,
    jobs_handed_out: u64,
    notices: MessageCursor<ServerMessage>,
    /// The save requests whose snapshot is being written.
    awaiting_save: Vec<SaveRequest>,
    recorder: OptionalRecorder,
}

impl Origin {
    pub fn start(self) -> Result<Runner> {
        let records = self.records.into_iter().map(|(kind, name, bytes)| (Key { kind, name }, bytes.into_vec()));
        let mut records = Records(records.collect());
        FORMAT.migrate(&mut records)?;
        Runner::start(self.recipe, &records, None)
    }
}

impl Runner {
    pub fn start(recipe: Recipe, records: &Records, recording: Option<Sink>) -> Result<Self> {
        let Recipe { max_players, upstream_bytes_per_s, timeout, max_view, seed, rules, ref words } = recipe;
        let upstream = upstream_bytes_per_s.map(Bandwidth::from_bytes_per_s);
        let server = ServerConfig { max_players: max_players.into(), upstream, timeout, ..Default::default() };
        let world = WorldConfig { max_distance: max_view, ..Default::default() };
        let words = words.parse().map_err(|cause| anyhow!("in the word list: {cause}"))?;
        let app = world::build(Setup { server, world, seed, rules, words, ..Default::default() }, records)?;

        let copy = |(key, bytes): (&Key, &Vec<u8>)| (key.kind.clone(), key.name.clone(), bytes.clone().into());
        let origin = || Subject::Server(Origin { recipe, records: records.0.iter().map(copy).collect() });
        let recorder = OptionalRecorder::start(recording, origin)?;
        let (jobs_handed_out, notices, awaiting_save) = Default::default();
        Ok(Self { app, time_zero: Instant::now(), jobs_handed_out, notices, awaiting_save, recorder })
    }

    pub fn server(&self) -> &NetServer {
        self.app.world().resource()
    }

    fn step<R>(&mut self, feed: Feed, act: impl FnOnce(&mut App, &OptionalRecorder) -> R) -> R {
        self.recorder.begin(|| feed);
        let result = act(&mut self.app, &self.recorder);
        self.recorder.end(|| self.app.world().resource::<NetServer>().digest());
        result
    }

    /// Runs the ticks that are due. The first frame is at zero. Returns the new jobs, each with its number.
    pub fn frame(&mut self, now: Duration, finished: Vec<(u64, Done)>) -> Vec<(u64, Job)> {
        let (numbers, results): (_, Vec<_>) = finished.into_iter().unzip();
        self.app.insert_resource(TimeUpdateStrategy::ManualInstant(self.time_zero + now));
        self.step(Feed::Frame(now, numbers), |app, _| {
            results.into_iter().for_each(|done| app.world_mut().resource_mut::<ServerWorld>().finish(done));
            app.update();
        });
        let mut world = self.app.world_mut().resource_mut::<ServerWorld>();
        let jobs: Vec<_> = (self.jobs_handed_out..).zip(std::iter::from_fn(|| world.next_job())).collect();
        self.jobs_handed_out += jobs.len() as u64;
        jobs
    }

    pub fn add_transport(&mut self, transport: impl Transport) {
        self.step(Feed::Transport, |app, recorder| server_of(app).add_transport(recorder.tap(transport)));
    }

    /// Runs a line from the console.
    pub fn run_command(&mut self, line: &str) -> ChatLine {
        self.step(Feed::Line(line.into()), |app, _| world::run_line(app.world_mut(), line))
    }

    /// Whether somebody waits for a save that has not begun.
    pub fn is_save_requested(&self) -> bool {
        !self.app.world().resource::<HostRequests>().save.is_empty()
    }

    fn take_save_requests(&mut self) {
        self.awaiting_save.append(&mut self.app.world_mut().resource_mut::<HostRequests>().save);
    }

    /// Takes a snapshot to save. Call [`report_save`](Self::report_save) once it is written, and before taking another.
    pub fn snapshot(&mut self) -> Snapshot {
        self.take_save_requests();
        self.step(Feed::Snapshot, |app, _| world::snapshot(app.world_mut()))
    }

    /// Answers the players who waited for a save, and returns the lines for the console.
    pub fn report_save(&mut self, outcome: &SaveOutcome) -> Vec<ChatLine> {
        if let SaveOutcome::NoFolder = outcome {
            self.take_save_requests();
        }
        let mut lines = Vec::new();
        for SaveRequest { caller, change } in std::mem::take(&mut self.awaiting_save) {
            match (caller.player, outcome.reply(change.as_deref())) {
                (Some(player), reply) => self.send_reply(vec![player.number()], reply),
                (None, reply) => lines.push(reply.into()),
            }
        }
        if lines.is_empty() && matches!(outcome, SaveOutcome::Failed(_) | SaveOutcome::Saved { warning: Some(_) }) {
            lines.push(outcome.reply(None).into());
        }
        lines
    }

    pub fn send_reply(&mut self, players: Vec<u64>, reply: Reply) {
        let ids = self.server().players().map(|player| player.id());
        let (ids, line) =
            (Vec::from_iter(ids.filter(|id| players.contains(&id.number()))), ChatLine::from(reply.clone()));
        self.step(Feed::Tell(players, reply), |app, _| server_of(app).send_event_among(ids, &line).ok());
    }

    pub fn shutdown(&mut self) {
        self.step(Feed::Shutdown, |app, _| Server::shutdown(server_of(app)));
    }

    /// Calls `visit` once for each of the last frame's notices.
    pub fn for_each_notice(&mut self, mut visit: impl FnMut(&ServerNotice, &NetServer)) {
        let world = self.app.world();
        let notices = self.notices.read(world.resource::<Messages<ServerMessage>>());
        notices.for_each(|ServerMessage(notice)| visit(notice, world.resource()));
    }

    /// Takes the lines that have been logged since the last call.
    pub fn take_chat_log(&mut self) -> Vec<ChatLine> {
        std::mem::take(&mut self.app.world_mut().resource_mut::<ChatLog>().0)
    }
}

fn server_of(app: &mut App) -> &mut NetServer {
    app.world_mut().resource_mut::<NetServer>().into_inner()
}
