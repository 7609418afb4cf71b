//! A game that keeps every kind of message and of value on the wire. It passes over errors, as a peer may cause any.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use tradelane::glam::{DVec3, Quat, Vec2};
use tradelane::*;
use tradelane_kit::{Character, CharacterInput, Gait, Look, Ship, ShipInput, Space, Surroundings};
use tradelane_voxel::*;

#[derive(Replicate, Clone)]
enum Prop {
    Nothing,
    Balls(u16),
    Sign { text: String, paint: AssetName },
}

#[derive(Replicate, Clone, Default)]
struct Clown {
    #[replicate(initial)]
    name: String,
    #[replicate(to = owner)]
    wage: u64,
    #[replicate(from = owner)]
    paint: (u8, String),
    mood: Option<f32>,
    partner: EntityRef,
    props: Vec<Prop>,
    tally: BTreeMap<i8, bool>,
    routine: Vec<u32>,
}

#[derive(Replicate, Default)]
struct Cart {
    #[replicate(step = 0.01, rate = velocity)]
    position: Vec2,
    #[replicate(step = 0.1, min = -50, max = 50)]
    velocity: Vec2,
    #[replicate(degrees = 0.5)]
    rotation: Quat,
}

#[derive(Replicate, Default)]
struct Purse(u32);

#[derive(Replicate)]
struct Shout(Prop);

#[derive(Replicate)]
struct Honk(i32);

#[derive(Replicate)]
struct Throw(u32);

impl Action for Throw {
    fn predict(&self, forecast: &mut Forecast) -> Result<(), ActionError> {
        let thrown = forecast.spawn()?;
        forecast.set(thrown, &Cart::default()).and(forecast.set(forecast.body(), &Purse(self.0)))
    }
}

impl Predicted for Cart {
    type Input = Vec<i8>;
    type Context = ();

    fn step(&mut self, pushes: &Vec<i8>, step: &mut Step<()>) {
        self.velocity.x +=
            pushes.iter().map(|&push| f32::from(push)).chain(step.commands().map(|&Honk(by)| by as f32)).sum::<f32>();
        self.position += self.velocity * step.delta.as_secs_f32();
        self.rotation *= Quat::from_rotation_y(0.1);
        if step.tick.0.is_multiple_of(5) {
            step.emit(Honk(0));
        }
    }
}

fn protocol() -> Protocol {
    let state =
        Protocol::new().module("circus", "1").component::<Clown>().ordered_component::<Purse>().predicted::<Cart>();
    let shouts = state.settings::<Purse>().server_event::<Shout>().client_event::<Shout>().action::<Throw>();
    shouts.command::<Honk>().delayed_server_event::<Honk>().unreliable_client_event::<Honk>()
}

/// Whether there are also voxels, a character and a ship.
#[derive(Clone, Copy, PartialEq)]
pub enum Land {
    Without,
    With,
}

impl Land {
    fn protocol(self) -> Protocol {
        if self == Self::With { declare(protocol().predicted::<Character>().predicted::<Ship>()) } else { protocol() }
    }
}

static TYPES: LazyLock<(Arc<BlockTypes>, Block)> = LazyLock::new(|| {
    let mut types = BlockTypes::default();
    let stone = types.add("stone", Material::solid()).unwrap();
    (types.into(), stone)
});

/// Level, with one chunk that takes coding.
struct Plain;

impl Generator for Plain {
    fn heights(&self) -> Heights {
        Heights { ceiling_y: 32, daylight_y: 0 }
    }

    fn generate(&self, at: ChunkPos) -> Chunk {
        static STEP: LazyLock<Chunk> =
            LazyLock::new(|| Chunk::from_fn(|cell| if cell.offset().y < 31 { TYPES.1 } else { Block::AIR }));
        if at == ChunkPos::new(1, -1, 1) {
            STEP.clone()
        } else {
            Chunk::filled(if at.y < 0 { TYPES.1 } else { Block::AIR })
        }
    }
}

fn physics(blocks: &Blocks) -> (Surroundings, Space) {
    (Surroundings::new(blocks.clone(), Gait::default()), Space::new(blocks.clone()))
}

struct Performer {
    player: ClientId,
    bodies: [NetId; 3],
    state: (Cart, Character, Ship),
    clown: Clown,
}

pub struct Ring {
    pub server: Server,
    world: Option<ServerWorld>,
    performer: Option<Performer>,
    passer_by: Option<NetId>,
}

impl Ring {
    pub fn new(land: Land, transport: impl Transport) -> Self {
        let mut server = Server::new(land.protocol(), ServerConfig::default()).unwrap();
        let config = WorldConfig { max_distance: ViewDistance::MIN, ..Default::default() };
        let world =
            (land == Land::With).then(|| ServerWorld::new(&mut server, TYPES.0.clone(), Plain, config).unwrap());
        server.add_transport(transport);
        server.set_settings(&Purse(9)).unwrap();
        Self { server, world, performer: None, passer_by: None }
    }

    pub fn frame(&mut self, now: Duration) {
        self.server.receive(now);
        while let Some(notice) = self.server.poll() {
            self.world.iter_mut().for_each(|world| _ = world.notice(&notice));
            match (notice, &mut self.performer) {
                (ServerNotice::Joined(player), _) => {
                    let bodies = [(); 3].map(|()| self.server.spawn().unwrap());
                    bodies.iter().for_each(|&body| _ = self.server.set_owner(body, player));
                    let state = (Cart::default(), Character::default(), Ship::at(Pose::at(DVec3::Y * 9.0)));
                    self.performer = Some(Performer { player, bodies, state, clown: Clown::default() });
                }
                (ServerNotice::Write(write), Some(performer)) => _ = self.server.apply(&write, &mut performer.clown),
                (ServerNotice::Event { event, .. }, _) => {
                    _ = event.get::<Shout>().map(|shout| self.server.send_event(To::All, shout))
                }
                _ => {}
            }
        }
        while let Some(tick) = self.server.next_tick() {
            self.answer_actions(tick);
            self.step_bodies();
            self.put_on_a_show(tick);
        }
        self.server.send();
    }

    fn answer_actions(&mut self, tick: Tick) {
        while let Some(request) = self.server.next_action() {
            self.server.rewind(&request).iter::<Cart>().for_each(drop);
            let is_accepted = match (request.get(), &mut self.world) {
                (Some(edit), Some(world)) => world.judge(request.client(), edit, DVec3::Y, |_| Ok(())).is_ok(),
                _ => self.server.set(request.body(), &Purse(tick.0 as u32)).is_ok() && tick.0.is_multiple_of(2),
            };
            self.server.command(request.body(), &Honk(1)).ok();
            match is_accepted {
                true => _ = self.server.accept(request, self.passer_by.as_slice()),
                false => _ = self.server.refuse(request, "no"),
            }
        }
    }

    fn step_bodies(&mut self) {
        let (server, Some(Performer { player, bodies, state, clown })) = (&mut self.server, &mut self.performer) else {
            return;
        };
        server.step(bodies[0], &mut state.0, &()).and(server.set(bodies[0], clown)).unwrap();
        let Some(world) = &mut self.world else { return };
        let (surroundings, space) = physics(world.blocks());
        server.step(bodies[1], &mut state.1, &surroundings).and(server.step(bodies[2], &mut state.2, &space)).unwrap();
        world.set_focus(*player, state.1.position, state.1.velocity);
        world.update(server);
        while let Some(job) = world.next_job() {
            world.finish(job.run());
        }
    }

    fn put_on_a_show(&mut self, tick: Tick) {
        let (server, Some(Performer { player, bodies, clown, .. })) = (&mut self.server, &mut self.performer) else {
            return;
        };
        let sign = Prop::Sign { text: "ho".into(), paint: format!("paint {}", tick.0 % 32).into() };
        match tick.0 % 16 {
            0 | 8 => {
                let (entity, len) = (server.spawn().unwrap(), [3, 250][(tick.0 % 32 / 24) as usize]);
                let visitor = Clown {
                    name: "Bo".into(),
                    routine: vec![u32::MAX; len],
                    partner: bodies[0].into(),
                    ..clown.clone()
                };
                server.set(entity, &visitor).and(server.set(entity, &Cart::default())).unwrap();
                let leave = if tick.0.is_multiple_of(16) { Server::despawn } else { Server::tear_away };
                self.passer_by.replace(entity).map(|old| leave(server, old));
            }
            2 => (clown.props, clown.mood) = (vec![Prop::Nothing, sign, Prop::Balls(tick.0 as u16)], Some(0.5)),
            4 => (clown.wage, _) = (tick.0, clown.tally.insert(tick.0 as i8, true)),
            6 => _ = server.send_event_at(bodies[0], To::All, &Shout(sign)),
            10 => _ = server.set_world_clock(Duration::from_secs(tick.0), 2.0),
            12 => _ = server.send_bulk(*player, BulkTag(1), [7; 90], Priority(0)),
            14 if server.is_driven(bodies[0]) => server.release(bodies[0]),
            14 => _ = server.drive(bodies[0], &vec![1i8]),
            _ => {}
        }
    }
}

pub struct Visitor {
    pub client: Client,
    world: ClientWorld,
}

impl Visitor {
    pub fn new(land: Land, transport: impl Transport) -> Self {
        let config = ClientConfig { credentials: Credentials::new(|_| vec![1, 2, 3]), ..Default::default() };
        let view = ViewConfig { distance: ViewDistance::MIN, has_light: false, ..Default::default() };
        Self {
            client: Client::new(land.protocol(), config, transport).unwrap(),
            world: ClientWorld::new(TYPES.0.clone(), view),
        }
    }

    pub fn frame(&mut self, now: Duration) {
        let Self { client, world } = self;
        client.receive(now);
        std::iter::from_fn(|| client.poll()).for_each(|notice| _ = world.notice(&notice));
        world.update(client).ok();
        while let Some(tick) = self.client.next_tick() {
            self.perform(tick);
            self.roam(tick);
        }
        let client = &mut self.client;
        client.send();
        client.iter::<Clown>().for_each(drop);
        client.drawn().iter::<Cart>().for_each(drop);
        client.entities().for_each(|entity| _ = client.drawn().pose(entity));
        _ = (client.clocks(), client.prediction(), client.link());
    }

    fn perform(&mut self, Tick(tick): Tick) {
        let (Some(cart), client) = (self.client.owned::<Cart>(), &mut self.client) else { return };
        _ = (client.set_input(cart, &vec![1i8; tick as usize % 4]), client.predict_all::<Cart>(&()));
        match tick % 8 {
            0 => _ = client.act_at(cart, cart, &Throw(1)),
            2 => _ = client.send_event(&Shout(Prop::Sign { text: "hi".into(), paint: Default::default() })),
            4 => _ = client.send_event_at(cart, &Honk(2)),
            5 => client.set_downstream(Bandwidth::from_kbit_per_s(9000 + tick % 2000)),
            6 => _ = client.set(cart, &Clown { paint: (tick as u8, "red".into()), ..Default::default() }),
            _ => {}
        }
    }

    fn roam(&mut self, Tick(tick): Tick) {
        let Self { client, world } = self;
        let Some((body, ship)) = client.owned::<Character>().zip(client.owned::<Ship>()) else { return };
        let (look, (surroundings, space)) =
            (Some(Look { yaw_deg: tick as f32, pitch_deg: 0.0 }), physics(world.blocks()));
        client.set_input(body, &CharacterInput { forward: 1.0, look, jump: tick % 20 == 0, ..Default::default() }).ok();
        client.set_input(ship, &ShipInput { up: 1.0, ..Default::default() }).ok();
        _ = (client.predict_all::<Character>(&surroundings), client.predict_all::<Ship>(&space));
        if tick.is_multiple_of(9) {
            world.edit(client, body, BlockPos::new((tick / 9 % 4) as i32, -1, 2), Block::AIR).ok();
        }
    }
}
