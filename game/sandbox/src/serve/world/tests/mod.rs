//! The whole game, played by bots in virtual time.

mod helm;
mod hosting;
mod items;
mod jumping;
mod land;
mod on_demand;
mod ownership;
mod person;
mod presence;
mod returning;
mod saves;
mod simulation;
mod space;
mod storm;
mod table;
mod talk;
mod towns;
mod trading;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tradelane::{AttachedTo, Client, ClientNotice, NetId, PlayerInfo, Pose, Status};
use tradelane_bevy::NetEntities;
use tradelane_host::{Finished, LogEntry, Runner, SaveOutcome, Settings};
use tradelane_kit::glam::DVec3;
use tradelane_kit::*;
use tradelane_sim::{Cable, Delays, Link, Network, SimTransport, seeds};
use tradelane_store::{Change, Key, Records, Save, Store, StoreError};
use tradelane_voxel::{Block, BlockPos, Blocks, ViewDistance};

use super::*;
use crate::bots::{Behaviour, Bot, Summary};
use crate::cli::{PlayArgs, Script};
use crate::rules::items::Item;
use crate::rules::town::Town;

const FRAME: Duration = tradelane::Hertz::new(60).interval();

/// A bot's link, which outlasts its connections.
type Line = Arc<Mutex<(Link, Option<Cable>)>>;

/// A store that outlasts its servers.
#[derive(Clone, Default)]
struct Disk(Arc<Mutex<Records>>);

impl Store for Disk {
    fn load(&mut self) -> Result<Records, StoreError> {
        Ok(self.0.lock().unwrap().clone())
    }

    fn read(&mut self, key: &Key) -> Result<Option<Vec<u8>>, StoreError> {
        self.0.lock().unwrap().read(key)
    }

    fn commit(&mut self, changes: &mut dyn Iterator<Item = Change>) -> Result<(), StoreError> {
        self.0.lock().unwrap().commit(changes)
    }
}

#[derive(Default)]
struct Setup {
    max_players: Option<u16>,
    rules: Rules,
    words: &'static str,
    /// Its name in a fleet.
    system: Option<&'static str>,
}

impl Setup {
    fn with_seed(seed: u64) -> Self {
        Self { rules: Rules { seed: Some(seed), ..Rules::default() }, ..Self::default() }
    }

    fn start(self, store: impl Store + 'static) -> Result<(Runner<Sandbox>, Save)> {
        let (save, records) = Save::open_on_demand(store, &FORMAT, &Runner::<Sandbox>::on_demand_kinds())?;
        let mut setup = Settings::default().setup();
        (setup.game, setup.words, setup.max_players) =
            (self.rules, self.words.into(), self.max_players.unwrap_or(setup.max_players));
        setup.world = self.system.map(String::from);
        Ok((Runner::start(setup, &records, save.reader(), None)?, save))
    }
}

struct Play {
    network: Network,
    app: Runner<Sandbox>,
    save: Save,
    /// The server's time in the next frame.
    now: Duration,
    jobs: Delays<Finished<Sandbox>>,
    chat_log: Vec<ChatLine>,
    bots: Vec<Bot>,
    /// The link of every bot that has joined, in order.
    lines: Vec<Line>,
}

fn dial(network: Network, line: Line) -> impl FnMut() -> Result<SimTransport> {
    move || {
        let (link, cable) = &mut *line.lock().unwrap();
        let (transport, new) = network.connect(*link);
        *cable = Some(new);
        Ok(transport)
    }
}

fn set_link(line: &Line, new: Link) {
    let (link, cable) = &mut *line.lock().unwrap();
    *link = new;
    cable.iter().for_each(|cable| cable.set(new));
}

fn links() -> [(&'static str, Link); 4] {
    [("clean", Link::clean()), ("typical", Link::typical()), ("rough", Link::rough()), ("lossy", Link::lossy())]
}

fn block(name: &str) -> Block {
    KINDS.types.find(name).unwrap()
}

fn cut() -> Link {
    "loss 100%".parse().unwrap()
}

fn key_for(name: &str) -> PlayerKey {
    PlayerKey::from_bytes(format!("{name:32}").as_bytes()).unwrap()
}

impl Play {
    fn new(seed: u64, gait: Gait) -> Self {
        Self::start(
            seed,
            Setup { rules: Rules { gait, ..Rules::default() }, ..Default::default() },
            &Records::default(),
        )
    }

    fn start(seed: u64, setup: Setup, records: &Records) -> Self {
        Self::start_on(seed, setup, records.clone())
    }

    fn start_on(seed: u64, setup: Setup, store: impl Store + 'static) -> Self {
        let (network, (mut app, save)) = (Network::new(seed), setup.start(store).unwrap());
        app.add_transport(network.listen());
        let (jobs, (now, chat_log, bots, lines)) = (Delays::new(seed, Duration::ZERO..=FRAME * 3), Default::default());
        Self { network, app, save, now, jobs, chat_log, bots, lines }
    }

    fn save(&mut self) {
        self.save.write(self.app.snapshot()).unwrap();
        self.app.report_save(&SaveOutcome::Saved { warning: None });
    }

    /// Saves, and copies the save.
    fn save_to(&mut self, disk: &Disk) {
        self.save();
        *disk.0.lock().unwrap() = self.save.reader().all().unwrap();
    }

    /// Starts a new server from a copy of a save.
    fn open_saved(disk: &Disk) -> Self {
        Self::start(2, Setup::default(), &disk.0.lock().unwrap())
    }

    fn join(&mut self, name: &str, link: Link, script: Script) {
        self.join_with(&key_for(name), name, link, script);
    }

    fn join_with(&mut self, key: &PlayerKey, name: &str, link: Link, script: Script) {
        let (network, config, line) = (self.network.clone(), key.login_as(name), Line::new((link, None).into()));
        self.lines.push(line.clone());
        let play = PlayArgs { script, view: ViewDistance::new(2), send_rate: 60.try_into().unwrap() };
        self.bots.push(Bot::new(config, dial(network, line), (play, self.bots.len() as u64), None).unwrap());
    }

    fn set_link(&self, line: usize, new: Link) {
        set_link(&self.lines[line], new);
    }

    /// A player whose inputs the test gives. Returns its character.
    fn puppet(&mut self, name: &str, link: Link) -> NetId {
        self.join(name, link, Script::Walk);
        let bot = self.bots.len() - 1;
        self.bots[bot].behaviour = Behaviour::Puppet(Vec::new());
        self.until(20.0, |play| play.bots[bot].stats.arrival.is_some());
        self.body(bot)
    }

    fn body(&self, bot: usize) -> NetId {
        self.bots[bot].client.owned::<Character>().unwrap()
    }

    /// A bot's inventory, as its client shows it.
    fn bag(&self, bot: usize) -> Bag {
        self.bots[bot].client.get::<Carried<Bag>>(self.body(bot)).unwrap().0
    }

    fn act(&mut self, bot: usize, action: impl tradelane::Action) {
        let body = self.body(bot);
        self.bots[bot].client.act(body, &action).unwrap();
    }

    /// Has a puppet use its hands towards a point, with an edit there if a block is given, and waits for the result.
    fn wield(&mut self, bot: usize, verb: Verb, point: DVec3, block: Option<Block>) {
        let (body, Bot { client, world, .. }) = (self.body(bot), &mut self.bots[bot]);
        let using = Use::new(verb, &client.predicted(body).unwrap(), client.drawn()).unwrap();
        let wield = |edit| Wield { using: Use { towards: point - using.from, ..using }, edit };
        match block {
            Some(block) => {
                _ = world
                    .edit_within(client, body, BlockPos::containing(point), block, |edit| wield(Some(edit)))
                    .unwrap()
            }
            None => _ = client.act(body, &wield(None)).unwrap(),
        }
        self.run(0.5);
        self.until(20.0, |play| play.bots[bot].client.pending_actions() == 0);
    }

    /// What a puppet has been told since this was last called.
    fn notices<T>(&mut self, bot: usize, pick: impl FnMut(ClientNotice) -> Option<T>) -> Vec<T> {
        let Behaviour::Puppet(notices) = &mut self.bots[bot].behaviour else { panic!("it is no puppet") };
        notices.drain(..).filter_map(pick).collect()
    }

    fn events<E: 'static>(&mut self, bot: usize) -> Vec<E> {
        self.notices(bot, |notice| if let ClientNotice::Event(event) = notice { event.take().ok() } else { None })
    }

    fn refusals(&mut self, bot: usize) -> Vec<String> {
        self.notices(
            bot,
            |notice| if let ClientNotice::Verdict(verdict) = notice { verdict.outcome.err() } else { None },
        )
    }

    #[track_caller]
    fn console(&mut self, line: &str) {
        let reply = self.app.run_command(line);
        assert_eq!(reply.voice, Voice::Reply, "{reply}");
        self.run(1.0);
    }

    #[track_caller]
    fn audit(&mut self) -> Audit {
        let audit = Audit::of(self.app.world());
        assert!(audit.ok, "{audit:?}");
        audit
    }

    fn run(&mut self, seconds: f64) {
        for _ in 0..(seconds * 60.0) as u32 {
            self.network.advance(FRAME);
            let finished = std::iter::from_fn(|| self.jobs.pop(self.network.now())).collect();
            let jobs = self.app.frame(self.now, finished).unwrap();
            jobs.into_iter().for_each(|job| self.jobs.push(self.network.now(), job.run()));
            self.now += FRAME;
            let chat = |entry| if let LogEntry::Chat(line) = entry { Some(line) } else { None };
            self.chat_log.extend(self.app.take_log().into_iter().filter_map(chat));
            self.bots.iter_mut().for_each(|bot| bot.frame(self.network.now()).unwrap());
        }
    }

    #[track_caller]
    fn until(&mut self, most_s: f64, is_done: impl Fn(&Self) -> bool) {
        let is_done = (0..(most_s * 10.0) as u32).any(|_| {
            self.run(0.1);
            is_done(self)
        });
        assert!(is_done, "it did not happen in {most_s} s");
    }

    fn server(&mut self) -> Mut<'_, NetServer> {
        self.app.world_mut().resource_mut()
    }

    fn truth<C: Component>(&self, entity: NetId) -> Option<&C> {
        self.app.world().get(self.app.world().resource::<NetEntities>().get(entity)?)
    }

    fn ship_of(&self, bot: usize) -> Option<Ship> {
        let client = &self.bots[bot].client;
        client.get(client.owned::<Ship>()?)
    }

    fn teleport(&mut self, body: NetId, place: DVec3) {
        self.server().command(body, &CharacterCommand::Teleport(place)).unwrap();
        self.run(1.0);
    }

    fn ask(&mut self, bot: usize, target: Option<NetId>, ask: Ask) {
        let client = &mut self.bots[bot].client;
        let body = client.owned::<Character>().unwrap();
        match target {
            Some(target) => client.act_at(body, target, &ask).unwrap(),
            None => client.act(body, &ask).unwrap(),
        };
        self.run(1.5);
    }

    fn free_ship(&self) -> (NetId, Pose) {
        let client = &self.bots[0].client;
        let (ship, _) = client.iter::<Helm>().find(|(_, helm)| !helm.is_taken).unwrap();
        (ship, client.get::<Ship>(ship).unwrap().pose)
    }
}
