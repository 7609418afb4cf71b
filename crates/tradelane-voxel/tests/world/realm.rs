//! The game that these stories play: players are points that the test moves, and each has a purse of blocks to place.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use tradelane::glam::DVec3;
use tradelane::{Client, ClientId, ClientNotice, NetId, Protocol, Replicate, Server, ServerConfig, Tick, Time};
use tradelane_sim::{Delays, Game, Guest, Link, Sim};
use tradelane_voxel::*;

pub const FACING: State = State { name: "facing", values: 4 };
/// Just above the level ground, in the middle of a chunk.
pub const HOME: DVec3 = DVec3::new(16.0, 1.0, 16.0);

pub struct Kinds {
    pub types: Arc<BlockTypes>,
    pub hills: HillBlocks,
    pub glass: Block,
    pub torch: Block,
    pub chest: Block,
}

pub static KINDS: LazyLock<Kinds> = LazyLock::new(|| {
    let mut types = BlockTypes::default();
    let hills = HillBlocks::add_to(&mut types).unwrap();
    let glass = types.add("glass", Material::shaped([Bounds::CUBE])).unwrap();
    let torch = types.add("torch", Material { emission: Level::new(14), ..Material::passable(Bounds::CUBE) }).unwrap();
    let chest = types.add_with_states("chest", [FACING], |_| Material::solid()).unwrap();
    Kinds { types: types.into(), hills, glass, torch, chest }
});

#[derive(Replicate, Debug, PartialEq)]
pub struct Spark(pub u8);

pub fn hills() -> Hills {
    Hills::new(KINDS.hills, 1).with_clearing(60.0)
}

pub fn view(chunks: u8) -> ViewConfig {
    ViewConfig { distance: ViewDistance::new(chunks), has_light: false, ..Default::default() }
}

pub struct Screen {
    pub world: ClientWorld,
    /// Those that are not the world's.
    pub notices: Vec<ClientNotice>,
    /// Each chunk that came, in order.
    pub arrivals: Vec<ChunkPos>,
    pub outcome: Result<(), StreamError>,
    held: std::collections::BTreeSet<ChunkPos>,
}

#[derive(Clone, Copy, Default)]
pub struct Figure {
    pub position: DVec3,
    pub velocity: DVec3,
    pub purse: u32,
}

pub struct Rules {
    pub world: ServerWorld,
    pub figures: BTreeMap<ClientId, Figure>,
    pub screens: BTreeMap<Guest, Screen>,
    pub notices: Vec<WorldNotice>,
    jobs: Delays<Done>,
}

impl Game for Rules {
    fn server_frame(&mut self, server: &mut Server) {
        std::iter::from_fn(|| server.poll()).for_each(|notice| _ = self.world.notice(&notice));
    }

    fn server_tick(&mut self, server: &mut Server, tick: Tick) {
        while let Some(request) = server.next_action() {
            let Figure { position, purse, .. } = self.figures.get_mut(&request.client()).unwrap();
            let pay = |edit: Edit| {
                *purse = purse.checked_sub((edit.new != Block::AIR).into()).ok_or("the purse is empty")?;
                Ok(())
            };
            match self.world.judge(request.client(), request.get().unwrap(), *position, pay) {
                Ok(_) => server.accept(request, &[]).unwrap(),
                Err(reason) => server.refuse(request, reason).unwrap(),
            }
        }
        for (&player, figure) in &mut self.figures {
            figure.position += figure.velocity * server.tick_rate().interval().as_secs_f64();
            self.world.set_focus(player, figure.position, figure.velocity);
        }
        let now = Time::from(server.tick_rate().time_of(tick));
        std::iter::from_fn(|| self.jobs.pop(now)).for_each(|done| self.world.finish(done));
        self.world.update(server);
        std::iter::from_fn(|| self.world.next_job()).for_each(|job| self.jobs.push(now, job.run()));
        self.notices.extend(self.world.notices());
    }

    fn client_frame(&mut self, guest: Guest, client: &mut Client) {
        let Screen { world, notices, arrivals, outcome, held } = self.screens.get_mut(&guest).unwrap();
        notices.extend(std::iter::from_fn(|| client.poll()).filter(|notice| !world.notice(notice)));
        *outcome = world.update(client);
        for chunk in world.changed() {
            match world.blocks().chunk(chunk) {
                Some(_) => arrivals.extend(held.insert(chunk).then_some(chunk)),
                None => _ = held.remove(&chunk),
            }
        }
    }
}

#[derive(Clone, Copy)]
pub struct Player {
    pub guest: Guest,
    pub id: ClientId,
    pub body: NetId,
}

pub struct Realm {
    pub sim: Sim,
    pub rules: Rules,
}

impl Realm {
    pub fn new(seed: u64) -> Self {
        Self::of(hills(), seed)
    }

    pub fn of(generator: impl Generator, seed: u64) -> Self {
        let protocol = declare(Protocol::new().server_event::<AtBlock<Spark>>());
        let mut sim = Sim::new(protocol, ServerConfig::default(), seed).unwrap();
        let world = ServerWorld::new(&mut sim.server, KINDS.types.clone(), generator, WorldConfig::default()).unwrap();
        let (figures, screens, notices) = Default::default();
        let jobs = Delays::new(seed, Duration::ZERO..=Duration::from_millis(60));
        Self { sim, rules: Rules { world, figures, screens, notices, jobs } }
    }

    pub fn join(&mut self, link: Link, config: ViewConfig) -> Player {
        self.join_with(link, ClientWorld::new(KINDS.types.clone(), config))
    }

    pub fn join_with(&mut self, link: Link, world: ClientWorld) -> Player {
        let (guest, (notices, arrivals, held)) = (self.sim.connect(link), Default::default());
        self.rules.screens.insert(guest, Screen { world, notices, arrivals, outcome: Ok(()), held });
        let id = self.sim.finish_joining(guest, &mut self.rules).unwrap();
        let body = self.sim.server.spawn().unwrap();
        self.sim.server.set_owner(body, id).unwrap();
        self.rules.figures.insert(id, Figure { position: HOME, purse: u32::MAX, ..Default::default() });
        Player { guest, id, body }
    }

    /// A player who has all of its view.
    pub fn arrive(&mut self, link: Link, config: ViewConfig) -> Player {
        let player = self.join(link, config);
        self.load(player);
        player
    }

    #[track_caller]
    pub fn load(&mut self, player: Player) {
        self.run(0.1);
        let centre = BlockPos::containing(self.figure(player).position).chunk();
        self.until(120.0, |realm| realm.copy(player).progress().share() == 1.0 && realm.holds(player, centre));
        self.run(1.0);
    }

    pub fn step(&mut self) {
        self.sim.step(&mut self.rules);
    }

    pub fn run(&mut self, seconds: f64) {
        self.sim.run(Duration::from_secs_f64(seconds), &mut self.rules);
    }

    /// Returns the seconds that it took.
    #[track_caller]
    pub fn until(&mut self, most_s: f64, mut is_done: impl FnMut(&mut Self) -> bool) -> f64 {
        let frames = (0..(most_s * 60.0) as u32).find(|_| {
            self.step();
            is_done(self)
        });
        f64::from(frames.unwrap_or_else(|| panic!("it did not happen in {most_s} s"))) / 60.0
    }

    pub fn truth(&self) -> Blocks {
        self.rules.world.blocks().clone()
    }

    pub fn figure(&mut self, player: Player) -> &mut Figure {
        self.rules.figures.get_mut(&player.id).unwrap()
    }

    pub fn screen(&mut self, player: Player) -> &mut Screen {
        self.rules.screens.get_mut(&player.guest).unwrap()
    }

    pub fn copy(&self, player: Player) -> &ClientWorld {
        &self.rules.screens[&player.guest].world
    }

    pub fn shown(&self, player: Player, at: BlockPos) -> Option<Block> {
        self.copy(player).blocks().get(at)
    }

    pub fn holds(&self, player: Player, chunk: ChunkPos) -> bool {
        self.copy(player).blocks().chunk(chunk).is_some()
    }

    pub fn edit(&mut self, player: Player, at: BlockPos, block: Block) -> Result<(), EditError> {
        let world = &mut self.rules.screens.get_mut(&player.guest).unwrap().world;
        world.edit(&mut self.sim[player.guest], player.body, at, block).map(drop)
    }

    /// The outcomes of a player's actions since this was last called.
    pub fn verdicts(&mut self, player: Player) -> Vec<Result<(), String>> {
        let outcome = |notice| if let ClientNotice::Verdict(verdict) = notice { Some(verdict.outcome) } else { None };
        self.screen(player).notices.drain(..).filter_map(outcome).collect()
    }

    /// What a player has been sent on the ordered lane, and on the bulk lane.
    pub fn bytes(&self, player: Player) -> [u64; 2] {
        let received = self.sim[player.guest].traffic().received;
        [tradelane::Lane::Ordered, tradelane::Lane::Bulk].map(|lane| received.lane(lane).0 / 8)
    }

    pub fn bytes_for(&mut self, player: Player, play: impl FnOnce(&mut Self)) -> [u64; 2] {
        let before = self.bytes(player);
        play(self);
        [0, 1].map(|lane| self.bytes(player)[lane] - before[lane])
    }

    /// The first chunk that a player has otherwise than the server.
    pub fn wrong_chunk(&self, player: Player) -> Option<ChunkPos> {
        let blocks = self.copy(player).blocks();
        blocks.chunks().into_iter().find(|&at| blocks.chunk(at) != self.truth().chunk(at))
    }
}
