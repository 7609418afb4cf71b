//! The `replay` command.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use tradelane::{Client, ClientConfig, Digest, Printable, Server, Time};
use tradelane_host::recording::{Opening, this_build};
use tradelane_host::{Origin, Output, Playback};
use tradelane_record::Replay;

use crate::bots::Bot;
use crate::cli::ReplayArgs;
use crate::player::{Happening, Move, Session};
use crate::recording::{GAME, Moment, Subject};
use crate::rules;
use crate::serve::{Rules, Sandbox};

#[derive(Serialize, Default, Debug)]
pub struct Summary {
    /// Whether every step matched the recording.
    pub ok: bool,
    pub of: &'static str,
    pub build: String,
    pub seconds: f64,
    pub steps: u64,
    pub last_tick: u64,
    pub entities: usize,
    pub digest: String,
    pub peak_players: usize,
    pub corrections: u64,
    pub datagrams_in: u64,
    pub datagrams_out: u64,
    pub bytes_in: u64,
    pub bytes_out: u64,
    pub is_cut_short: bool,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { of, seconds, steps, last_tick, entities, digest, datagrams_in, datagrams_out, .. } = self;
        writeln!(
            f,
            "Replayed {seconds:.1} s of a {of} in {steps} steps, to tick {last_tick} with {entities} entities"
        )?;
        writeln!(
            f,
            "Datagrams: {datagrams_in} in, of {} B, and {datagrams_out} out, of {} B",
            self.bytes_in, self.bytes_out
        )?;
        match *of {
            "server" => writeln!(f, "Players: at most {}", self.peak_players)?,
            _ => writeln!(f, "Corrections: {}", self.corrections)?,
        }
        if self.is_cut_short {
            writeln!(f, "The recording is cut short, as by a crash")?;
        }
        match (self.ok, digest.is_empty()) {
            (true, false) => write!(f, "Every step came out as it did. The last state is {digest}"),
            (true, true) => write!(f, "It has no state to compare"),
            (false, _) => write!(f, "It stopped there"),
        }
    }
}

struct Replayer<'a> {
    replay: Replay<'a>,
    summary: Summary,
    /// The last connection status that was logged, when replaying a client.
    status: String,
    log: &'a mut dyn FnMut(String),
}

impl Replayer<'_> {
    fn log(&mut self, line: impl fmt::Display) {
        (self.log)(format!("{:9.3} s  {line}", self.summary.seconds));
    }

    fn move_to(&mut self, now: Duration) -> Result<Time> {
        ensure!(
            now < Playback::<Sandbox>::MAX_TIME,
            "step {} has a time that is beyond belief",
            self.replay.stats().steps
        );
        self.summary.seconds = now.as_secs_f64();
        Ok(now.into())
    }

    fn check(&mut self, digest: Digest) -> Result<()> {
        self.summary.digest = digest.to_string();
        Ok(self.replay.check(digest)?)
    }

    fn check_server(&mut self, server: &Server) -> Result<()> {
        (self.summary.last_tick, self.summary.entities) = (server.tick().0, server.stats().entities);
        self.summary.peak_players = self.summary.peak_players.max(server.players().len());
        self.check(server.digest())
    }

    fn check_client(&mut self, client: &Client) -> Result<()> {
        (self.summary.last_tick, self.summary.entities) =
            (client.tick().unwrap_or_default().0, client.entities().count());
        let status = client.status().to_string();
        if std::mem::replace(&mut self.status, status.clone()) != status {
            self.log(status);
        }
        self.check(client.digest())
    }

    fn server(&mut self, origin: Origin<Rules>) -> Result<()> {
        self.summary.of = "server";
        let mut playback = Playback::<Sandbox>::start(origin)?;
        while let Some(lines) = playback.step(&mut self.replay)? {
            self.move_to(playback.now)?;
            lines.into_iter().for_each(|line| self.log(line));
            self.check_server(playback.game.server())?;
        }
        Ok(())
    }

    fn bot(&mut self, mut bot: Bot) -> Result<()> {
        while let Some(moment) = self.replay.next_input()? {
            match moment {
                Moment::At(now) => bot.frame(self.move_to(now)?)?,
                Moment::Leave => bot.leave(),
            }
            let connections = bot.stats.earlier.iter().copied().chain([bot.client.prediction()]);
            self.summary.corrections = connections.map(|one| one.corrections).sum();
            self.check_client(&bot.client)?;
        }
        Ok(())
    }

    fn player(&mut self, mut session: Session) -> Result<()> {
        while let Some(input) = self.replay.next_input()? {
            match input {
                Move::Frame(now, controls, deeds) => {
                    for happening in session.frame(self.move_to(now)?, controls, deeds).happenings {
                        if let Happening::Said(line) = happening {
                            self.log(line);
                        }
                    }
                }
                Move::KeepUp(now) => session.keep_up(self.move_to(now)?),
                Move::Leave => session.leave(),
            }
            self.summary.corrections = session.client.prediction().corrections;
            self.check_client(&session.client)?;
        }
        Ok(())
    }

    fn run(&mut self, subject: Subject) -> Result<()> {
        let transports = self.replay.transports();
        match subject {
            Subject::Host(origin) => self.server(origin),
            Subject::Server(origin) => self.server(origin.into()),
            Subject::Bot { name, play, seed, timeout } => {
                self.summary.of = "bot";
                let login = transports.login(ClientConfig { timeout, ..ClientConfig::named(name) });
                self.bot(Bot::new(login, move || Ok(transports.take()?), (play, seed), None)?)
            }
            Subject::Player { name, view, at } => {
                self.summary.of = "player";
                let client =
                    Client::new(rules::protocol(), transports.login(ClientConfig::named(name)), transports.take()?)?;
                let at = self.move_to(at)?;
                self.player(Session::with_client(client, view, at))
            }
        }
    }
}

/// Replays a recording, and passes its events to `log`. The outer error means that the recording cannot be opened. The
/// inner error says why the replay stopped early.
pub fn replay(recording: impl Read, log: &mut dyn FnMut(String)) -> Result<(Summary, Result<()>)> {
    let (replay, Opening { build, subject }) = Replay::open(recording, GAME)?;
    let mut replayer = Replayer { replay, summary: Summary::default(), status: String::new(), log };
    let mut outcome = replayer.run(subject);
    if build != this_build() {
        outcome = outcome.with_context(|| format!("it is from {}, and this is {}", Printable(&build), this_build()));
    }
    let tradelane_record::ReplayStats { steps, datagrams_in, datagrams_out, bytes_in, bytes_out, is_cut_short, .. } =
        replayer.replay.stats();
    let ok = outcome.is_ok();
    let summary = Summary {
        ok,
        build,
        steps,
        datagrams_in,
        datagrams_out,
        bytes_in,
        bytes_out,
        is_cut_short,
        ..replayer.summary
    };
    Ok((summary, outcome))
}

pub fn run(args: &ReplayArgs) -> Result<()> {
    let (console, context) = (Output::default(), || format!("cannot replay {}", args.file.display()));
    let replayed =
        File::open(&args.file).map_err(Into::into).and_then(|file| replay(file, &mut |line| console.line(line)));
    if replayed.is_err() && args.json {
        console.line(serde_json::json!(Summary::default()));
    }
    let (summary, outcome) = replayed.with_context(context)?;
    console.finish(&summary, args.json);
    outcome.with_context(context)
}
