//! The game that these stories play: one player, with a character or a ship.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use tradelane::{Client, ClientId, NetId, Posed, Predicted, Protocol, Server, ServerConfig, Tick, Time};
use tradelane_kit::glam::DVec3;
use tradelane_kit::*;
use tradelane_sim::{Delays, Game, Guest, Link, Sim};
use tradelane_voxel::*;

pub struct Kinds {
    pub types: Arc<BlockTypes>,
    pub hills: HillBlocks,
    pub slab: Block,
}

pub static KINDS: LazyLock<Kinds> = LazyLock::new(|| {
    let mut types = BlockTypes::default();
    let hills = HillBlocks::add_to(&mut types).unwrap();
    let slab = types.add("slab", Material::shaped([Bounds::new([0.0; 3], [1.0, 0.4375, 1.0])])).unwrap();
    Kinds { types: types.into(), hills, slab }
});

/// Stone below y = 0.
pub struct Plain;

impl Generator for Plain {
    fn heights(&self) -> Heights {
        Heights { ceiling_y: 64, daylight_y: 0 }
    }

    fn generate(&self, at: ChunkPos) -> Chunk {
        Chunk::filled(if at.y < 0 { KINDS.hills.stone } else { Block::AIR })
    }
}

pub trait Body: Predicted<Context: Sized> + Posed {
    fn context(blocks: &Blocks) -> Self::Context;
}

impl Body for Character {
    fn context(blocks: &Blocks) -> Surroundings {
        Surroundings::new(blocks.clone(), Gait::default())
    }
}

impl Body for Ship {
    fn context(blocks: &Blocks) -> Space {
        Space::new(blocks.clone())
    }
}

pub struct Rules<B: Body> {
    pub world: ServerWorld,
    pub copy: ClientWorld,
    pub body: B,
    pub input: B::Input,
    /// While it is set, no job comes back.
    pub is_stalled: bool,
    pub bumps: usize,
    /// The server's, and the client's.
    contexts: [B::Context; 2],
    player: Option<ClientId>,
    entity: Option<NetId>,
    jobs: Delays<Done>,
}

impl<B: Body> Game for Rules<B> {
    fn server_frame(&mut self, server: &mut Server) {
        while let Some(notice) = server.poll() {
            self.world.notice(&notice);
            self.bumps +=
                usize::from(matches!(notice, tradelane::ServerNotice::Sent(event) if event.get::<Bumped>().is_some()));
        }
    }

    fn server_tick(&mut self, server: &mut Server, tick: Tick) {
        while let Some(request) = server.next_action() {
            match self.world.judge(request.client(), request.get().unwrap(), self.body.pose().position, |_| Ok(())) {
                Ok(_) => server.accept(request, &[]).unwrap(),
                Err(reason) => server.refuse(request, reason).unwrap(),
            }
        }
        self.entity.inspect(|&entity| server.step(entity, &mut self.body, &self.contexts[0]).unwrap());
        self.player
            .inspect(|&player| self.world.set_focus(player, self.body.pose().position, self.body.pose().velocity));
        let now = Time::from(server.tick_rate().time_of(tick));
        std::iter::from_fn(|| self.jobs.pop(if self.is_stalled { Time::ZERO } else { now }))
            .for_each(|done| self.world.finish(done));
        self.world.update(server);
        std::iter::from_fn(|| self.world.next_job()).for_each(|job| self.jobs.push(now, job.run()));
    }

    fn client_frame(&mut self, _: Guest, client: &mut Client) {
        std::iter::from_fn(|| client.poll()).for_each(|notice| _ = self.copy.notice(&notice));
        self.copy.update(client).unwrap();
    }

    fn client_tick(&mut self, _: Guest, client: &mut Client, _: Tick) {
        client.owned::<B>().inspect(|&body| client.take_input(body, &mut self.input).unwrap());
        client.predict_all::<B>(&self.contexts[1]).unwrap();
    }
}

pub struct Country<B: Body> {
    pub sim: Sim,
    pub rules: Rules<B>,
    pub guest: Guest,
    pub entity: NetId,
}

impl<B: Body> Country<B> {
    /// With the body spawned on its ground, and the link measured.
    pub fn new(generator: impl Generator, body: B, (link, view): (Link, ViewConfig), seed: u64) -> Self {
        let mut sim = Sim::new(declare(Protocol::new().predicted::<B>()), ServerConfig::default(), seed).unwrap();
        let world = ServerWorld::new(&mut sim.server, KINDS.types.clone(), generator, WorldConfig::default()).unwrap();
        let (copy, guest) = (ClientWorld::new(KINDS.types.clone(), view), sim.connect(link));
        let contexts = [world.blocks(), copy.blocks()].map(B::context);
        let jobs = Delays::new(seed, Duration::ZERO..=Duration::from_millis(40));
        let (input, is_stalled, bumps, player, entity) = Default::default();
        let mut rules = Rules { world, copy, body, input, is_stalled, bumps, contexts, player, entity, jobs };
        let player = sim.finish_joining(guest, &mut rules).unwrap();
        rules.player = Some(player);
        while !rules.world.has_ground(player) {
            sim.step(&mut rules);
        }
        let entity = *rules.entity.insert(sim.server.spawn().unwrap());
        sim.server.set_owner(entity, player).unwrap();
        let mut country = Self { sim, rules, guest, entity };
        country.run(5.0);
        country
    }

    pub fn on_plain(body: B, link: Link) -> Self {
        Self::new(Plain, body, (link, ViewConfig { distance: ViewDistance::new(2), ..Default::default() }), 1)
    }

    pub fn run(&mut self, seconds: f64) {
        self.sim.run(Duration::from_secs_f64(seconds), &mut self.rules);
    }

    /// The server's position after each tick.
    pub fn path(&mut self, seconds: f64) -> Vec<DVec3> {
        let step = |_| {
            self.sim.step(&mut self.rules);
            self.position()
        };
        (0..(seconds * 60.0) as u32).map(step).collect()
    }

    pub fn position(&self) -> DVec3 {
        self.rules.body.pose().position
    }

    pub fn corrections(&self) -> u64 {
        self.sim[self.guest].prediction().corrections
    }

    /// Writes a box on the server, and waits for the client to have it.
    pub fn build(&mut self, a: [i32; 3], b: [i32; 3], block: Block) {
        let [a, b] = [a, b].map(|corner| BlockPos::default().offset(corner));
        self.rules.world.blocks().fill(a, b, block).unwrap();
        self.run(1.5);
    }
}
