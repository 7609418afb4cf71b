//! The whole game, played by bots in virtual time.

mod items;
mod land;
mod person;
mod presence;
mod returning;
mod saves;
mod simulation;
mod space;
mod storm;
mod talk;
mod towns;

use std::sync::{Arc, Mutex};

use bevy_time::TimeUpdateStrategy;
use tradelane::{AttachedTo, Client, ClientNotice, NetId, PlayerInfo, Pose, Status};
use tradelane_bevy::NetEntities;
use tradelane_kit::glam::DVec3;
use tradelane_kit::*;
use tradelane_sim::{Cable, Delays, Link, Network, SimTransport, seeds};
use tradelane_store::{Change, Save, Store, StoreError};
use tradelane_voxel::{Block, BlockPos, Blocks, Done, ViewDistance};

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

    fn commit(&mut self, changes: &mut dyn Iterator<Item = Change>) -> Result<(), StoreError> {
        let Records(records) = &mut *self.0.lock().unwrap();
        for (key, bytes) in changes {
            match bytes {
                Some(bytes) => records.insert(key.clone(), bytes.into()),
                None => records.remove(key),
            };
        }
        Ok(())
    }
}

struct Play {
    network: Network,
    app: App,
    jobs: Delays<Done>,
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
        Self::start(seed, Setup { gait, ..Default::default() }, &Records::default())
    }

    fn start(seed: u64, setup: Setup, records: &Records) -> Self {
        let network = Network::new(seed);
        let mut app = build(setup, records).unwrap();
        app.world_mut().resource_mut::<NetServer>().add_transport(network.listen());
        app.insert_resource(TimeUpdateStrategy::ManualDuration(FRAME));
        Self { network, app, jobs: Delays::new(seed, Duration::ZERO..=FRAME * 3), bots: Vec::new(), lines: Vec::new() }
    }

    fn save_to(&mut self, disk: &Disk) {
        Save::open(disk.clone(), &FORMAT).unwrap().0.write(snapshot(self.app.world_mut())).unwrap();
    }

    /// Starts a new server from the last save.
    fn open_saved(disk: &Disk) -> Self {
        Self::start(2, Setup::default(), &Save::open(disk.clone(), &FORMAT).unwrap().1)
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
        let reply = run_line(self.app.world_mut(), line);
        assert_eq!(reply.voice, Voice::Reply, "{reply}");
        self.run(1.0);
    }

    #[track_caller]
    fn audit(&mut self) -> Audit {
        let audit = Audit::of(self.app.world_mut());
        assert!(audit.ok, "{audit:?}");
        audit
    }

    fn run(&mut self, seconds: f64) {
        for _ in 0..(seconds * 60.0) as u32 {
            self.network.advance(FRAME);
            self.app.update();
            let mut world = self.app.world_mut().resource_mut::<ServerWorld>();
            std::iter::from_fn(|| world.next_job()).for_each(|job| self.jobs.push(self.network.now(), job.run()));
            std::iter::from_fn(|| self.jobs.pop(self.network.now())).for_each(|done| world.finish(done));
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
