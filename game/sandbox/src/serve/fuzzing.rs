//! Entry points to the game's private decoders, for the project's fuzzer.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use tradelane::{ClientConfig, Hertz, MemoryConnector, MemoryTransport, Time};
use tradelane_host::recording::{Sink, create};
use tradelane_host::{Finished, Job, Runner, Settings};
use tradelane_kit::glam::Vec2;
use tradelane_kit::{ChatLine, PlayerKey, Slot, Voice};
use tradelane_store::{Reader, Records};
use tradelane_voxel::ViewDistance;

use super::world::{Audit, FORMAT, Rules, Sandbox};
use crate::bots::Bot;
use crate::cli::{PlayArgs, Script};
use crate::player::{Controls, Deed, Portion, Session};

const FRAME: Duration = Hertz::new(60).interval();

/// Parses `text` as a `config.toml`.
pub fn read_config(text: &str) -> Result<()> {
    Settings::<Rules>::parse(text).map(drop)
}

/// Replays a recording, as the `replay` command does.
pub fn replay(recording: &[u8]) -> Result<()> {
    crate::replay::replay(recording, &mut drop)?.1
}

/// Migrates and checks a save as a server does, and then lets Ada in for a few ticks.
pub fn host_save(records: &Records) -> Result<()> {
    let mut records = records.clone();
    FORMAT.migrate(&mut records)?;
    Audit::of_save(&records)?;
    let mut table = Table::start(&records, [None, None])?;
    // The chunk jobs are dropped, as generating land would take nearly all of the time.
    (0..12).for_each(|_| drop(table.frame_with(Vec::new())));
    Ok(())
}

/// Returns the recordings of a server, a bot and a player.
pub fn record_a_short_game(folder: &Path) -> [Vec<u8>; 3] {
    let paths = ["server", "bot", "player"].map(|name| folder.join(name));
    let [of_server, of_bot, of_player] = paths.each_ref().map(|path| create(path).ok());
    let mut table = Table::start(&Records::default(), [of_server, of_bot]).unwrap();
    let (time, transport) = (Arc::new(Mutex::new(Time::ZERO)), table.connector.connect());
    let clock = time.clone();
    let mut session =
        Session::recorded(login("Bea"), ViewDistance::MIN, transport, move || *clock.lock().unwrap(), of_player)
            .unwrap();
    for frame in 0..50 {
        table.frame();
        *time.lock().unwrap() = table.now.into();
        let deeds = [Deed::Type("/players".into()), Deed::Select(Slot::At(1)), Deed::Drop(Slot::At(1), Portion::One)];
        let controls = Controls { stick: Vec2::Y, turn_deg: Vec2::new(1.0, -2.0), primary: true, ..Controls::NONE };
        session.frame(table.now.into(), controls, deeds.into_iter().filter(|_| frame == 40));
    }
    table.type_line("give Ada book");
    drop((table, session));
    paths.map(|path| std::fs::read(path).unwrap())
}

fn login(name: &str) -> ClientConfig {
    PlayerKey::from_bytes(format!("{name:32}").as_bytes()).unwrap().login_as(name)
}

/// A server, and a bot called Ada.
pub struct Table {
    game: Runner<Sandbox>,
    connector: MemoryConnector,
    bot: Bot,
    now: Duration,
    finished: Vec<Finished<Sandbox>>,
}

impl Table {
    /// Starts a game, and runs it until Ada has a character.
    pub fn seated() -> Self {
        let mut table = Self::start(&Records::default(), [None, None]).unwrap();
        while table.bot.stats.arrival.is_none() {
            table.frame();
        }
        table
    }

    fn start(records: &Records, [of_server, of_bot]: [Option<Sink>; 2]) -> Result<Self> {
        let mut setup = Settings::<Rules>::default().setup();
        setup.game.max_view = ViewDistance::MIN;
        let mut game = Runner::<Sandbox>::start(setup, records, Reader::of(records.clone()), of_server)?;
        let (listener, connector) = MemoryTransport::listen();
        game.add_transport(listener);
        let (dial, play) =
            (connector.clone(), PlayArgs { script: Script::Trade, view: ViewDistance::MIN, ..Default::default() });
        let bot = Bot::new(login("Ada"), move || Ok(dial.connect()), (play, 1), of_bot)?;
        Ok(Self { game, connector, bot, now: Duration::ZERO, finished: Vec::new() })
    }

    fn frame_with(&mut self, finished: Vec<Finished<Sandbox>>) -> Vec<Job<Sandbox>> {
        let jobs = self.game.frame(self.now, finished).unwrap();
        self.bot.frame(self.now.into()).unwrap();
        self.now += FRAME;
        jobs
    }

    fn frame(&mut self) {
        let finished = std::mem::take(&mut self.finished);
        self.finished = self.frame_with(finished).into_iter().map(Job::run).collect();
    }

    /// Whether Ada is still in the game.
    pub fn has_player(&self) -> bool {
        self.game.server().players().len() > 0
    }

    /// Runs a console command. If the command is accepted, the game then runs for a tick.
    pub fn type_line(&mut self, line: &str) -> ChatLine {
        let reply = self.game.run_command(line);
        if reply.voice == Voice::Reply {
            self.frame();
        }
        reply
    }
}
