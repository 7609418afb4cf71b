//! The game that these stories play, far from the origin.

use std::collections::BTreeMap;
use std::time::Duration;

use tradelane::{
    Client, ClientNotice, Hertz, NetId, Pose, Protocol, Server, ServerConfig, ServerNotice, Tick, Time, Volume,
};
use tradelane_kit::glam::{DQuat, DVec3};
use tradelane_kit::*;
use tradelane_sim::{Game, Guest, Link, Sim};

pub const HERE: DVec3 = DVec3::new(200_000.0, 0.0, 0.0);
pub const FRAME_S: f64 = 1.0 / 144.0;
pub const FULL: ShipInput = ShipInput { throttle: 1.0, ..IDLE };
pub const CRUISE: ShipInput = ShipInput { cruise: true, ..FULL };
pub const IDLE: ShipInput = ShipInput {
    pitch: 0.0,
    yaw: 0.0,
    roll: 0.0,
    throttle: 0.0,
    right: 0.0,
    up: 0.0,
    thrust: false,
    cruise: false,
    take_lane: false,
};

pub fn bad_links() -> [Link; 3] {
    [Link::clean(), Link::rough(), Link::lossy()]
}

/// Facing −z, at a speed.
pub fn flying(offset: DVec3, speed_m_per_s: f64) -> Ship {
    let pose = Pose { velocity: DVec3::NEG_Z * speed_m_per_s, ..Pose::at(HERE + offset) };
    Ship { charge: if speed_m_per_s >= 300.0 { 1.0 } else { 0.0 }, ..Ship::at(pose) }
}

pub fn facing_back(ship: Ship) -> Ship {
    let rotation = DQuat::from_rotation_y(std::f64::consts::PI);
    Ship::at(Pose { rotation, velocity: -ship.pose.velocity, ..ship.pose })
}

/// What one client did and saw.
#[derive(Default)]
pub struct Screen {
    pub stick: ShipInput,
    pub feet: CharacterInput,
    pub notices: Vec<ClientNotice>,
    pub frames: Vec<BTreeMap<NetId, Pose>>,
}

pub struct World {
    pub space: Space,
    ground: Surroundings,
    pub ships: BTreeMap<NetId, Ship>,
    pub guns: BTreeMap<NetId, Guns>,
    pub characters: BTreeMap<NetId, Character>,
    pub fixtures: BTreeMap<NetId, Fixture>,
    pub bolts: BTreeMap<NetId, Bolt>,
    pub props: PropWorld<NetId>,
    pub screens: BTreeMap<Guest, Screen>,
    pub bumps: Vec<(NetId, Bumped)>,
    /// What each beam and bolt hit.
    pub hits: Vec<Option<NetId>>,
}

impl World {
    fn judge_shots(&mut self, server: &mut Server) {
        while let Some(request) = server.next_action() {
            let (guns, ship) = (self.guns.entry(request.body()).or_default(), &self.ships[&request.body()]);
            match guns.judge((&request, request.get().unwrap()), ship, server, &self.space) {
                Ok(Discharge::Beam(hit)) => {
                    self.hits.push(hit);
                    server.accept(request, &[]).unwrap();
                }
                Ok(Discharge::Bolt(bolt)) => {
                    let entity = server.spawn().unwrap();
                    server.set_owner(entity, request.client()).unwrap();
                    self.bolts.insert(entity, bolt);
                    server.accept(request, &[entity]).unwrap();
                }
                Err(misfire) => server.refuse(request, misfire).unwrap(),
            }
        }
    }
}

impl Game for World {
    fn server_tick(&mut self, server: &mut Server, _: Tick) {
        let delta = server.tick_rate().interval();
        self.judge_shots(server);
        self.ships.iter_mut().for_each(|(&entity, ship)| server.step(entity, ship, &self.space).unwrap());
        for (&entity, character) in &mut self.characters {
            server.step(entity, character, &self.ground).unwrap();
            self.props.push_with(entity, character.figure(), character.position);
        }
        self.bolts.retain(|&entity, bolt| {
            server.step(entity, bolt, &()).unwrap();
            let Some(strike) = bolt.strike(server, &self.space) else { return true };
            self.hits.push(if let Strike::Hit(target) = strike { Some(target) } else { None });
            server.despawn(entity).is_err()
        });
        for (&entity, Fixture(pose)) in &mut self.fixtures {
            *pose = pose.advanced(delta.as_secs_f64());
            server.set(entity, &Fixture(*pose)).unwrap();
        }
        self.props.step(delta, |entity, prop| server.set(entity, &prop).unwrap());
        while let Some(notice) = server.poll() {
            if let ServerNotice::Sent(event) = notice {
                self.bumps.extend(event.target().zip(event.get().copied()));
            }
        }
    }

    fn client_tick(&mut self, guest: Guest, client: &mut Client, _: Tick) {
        let screen = self.screens.entry(guest).or_default();
        client.owned::<Ship>().inspect(|&ship| client.set_input(ship, &screen.stick).unwrap());
        client.owned::<Character>().inspect(|&body| client.take_input(body, &mut screen.feet).unwrap());
        client.predict_all::<Character>(&self.ground).unwrap();
        client.predict_all::<Ship>(&self.space).unwrap();
        client.predict_all::<Bolt>(&()).unwrap();
    }

    fn client_draw(&mut self, guest: Guest, client: &mut Client, _: Time) {
        let screen = self.screens.entry(guest).or_default();
        screen.notices.extend(std::iter::from_fn(|| client.poll()));
        screen.frames.push(client.entities().filter_map(|one| Some((one, client.drawn().pose(one)?))).collect());
    }
}

pub struct Sector {
    pub sim: Sim,
    pub world: World,
}

impl Sector {
    pub fn new(seed: u64) -> Self {
        let bodies = Protocol::new().predicted::<Ship>().predicted::<Character>().predicted::<Bolt>();
        let protocol = bodies.posed::<Fixture>().posed::<Prop>().action::<Fire>();
        let (ships, guns, characters, fixtures, bolts, screens, bumps, hits) = Default::default();
        let mut props = PropWorld::new(DVec3::NEG_Y * 20.0);
        props.add_ground(FlatGround::default());
        let (space, ground) =
            (Space::new(Vec::<Volume>::new()), Surroundings::new(FlatGround::default(), Gait::default()));
        let world = World { space, ground, ships, guns, characters, fixtures, bolts, props, screens, bumps, hits };
        Self { sim: Sim::new(protocol, ServerConfig::default(), seed).unwrap(), world }
    }

    /// A client that draws 144 frames a second.
    pub fn join(&mut self, link: Link) -> Guest {
        let guest = self.sim.connect(link);
        self.sim.set_frame(guest, Hertz::new(144).interval());
        self.sim.finish_joining(guest, &mut self.world).unwrap();
        guest
    }

    pub fn spawn(&mut self, owner: Option<Guest>) -> NetId {
        let entity = self.sim.server.spawn().unwrap();
        self.give(entity, owner);
        entity
    }

    pub fn give(&mut self, entity: NetId, owner: Option<Guest>) {
        self.sim.server.set_owner(entity, owner.and_then(|guest| self.sim.id(guest))).unwrap();
    }

    pub fn add_ship(&mut self, owner: Option<Guest>, ship: Ship) -> NetId {
        let entity = self.spawn(owner);
        self.world.ships.insert(entity, ship);
        entity
    }

    /// A ship that the server flies.
    pub fn add_npc(&mut self, ship: Ship, input: ShipInput) -> NetId {
        let entity = self.add_ship(None, ship);
        self.sim.server.drive(entity, &input).unwrap();
        entity
    }

    pub fn add_character(&mut self, owner: Option<Guest>, character: Character) -> NetId {
        let entity = self.spawn(owner);
        self.world.characters.insert(entity, character);
        entity
    }

    pub fn add_fixture(&mut self, pose: Pose) -> NetId {
        let entity = self.spawn(None);
        self.world.fixtures.insert(entity, Fixture(pose));
        entity
    }

    pub fn run(&mut self, seconds: f64) {
        self.sim.run(Duration::from_secs_f64(seconds), &mut self.world);
    }

    pub fn step(&mut self) {
        self.sim.step(&mut self.world);
    }

    /// Plays until the clients have measured their links, and drops what they recorded.
    pub fn warm_up(&mut self) {
        self.run(6.0);
        self.forget();
    }

    pub fn forget(&mut self) {
        self.world.screens.values_mut().for_each(|screen| (screen.notices, screen.frames) = Default::default());
    }

    pub fn screen(&mut self, guest: Guest) -> &mut Screen {
        self.world.screens.entry(guest).or_default()
    }

    /// The server's own.
    pub fn ship(&self, entity: NetId) -> Ship {
        self.world.ships[&entity]
    }

    pub fn corrections(&self, guest: Guest) -> usize {
        self.world.screens[&guest].notices.iter().filter(|notice| matches!(notice, ClientNotice::Corrected(_))).count()
    }

    /// Panics unless it was drawn in every frame.
    pub fn path(&self, guest: Guest, entity: NetId) -> Vec<Pose> {
        self.world.screens[&guest].frames.iter().map(|frame| frame[&entity]).collect()
    }

    /// How far it moved from each frame to the next.
    pub fn moves(&self, guest: Guest, entity: NetId) -> Vec<DVec3> {
        self.path(guest, entity).windows(2).map(|pair| pair[1].position - pair[0].position).collect()
    }

    /// The most that one frame's move differed from the last's.
    pub fn largest_jump_m(&self, guest: Guest, entity: NetId) -> f64 {
        largest(self.moves(guest, entity).windows(2).map(|pair| pair[0].distance(pair[1])))
    }

    /// Where it was drawn, in the axes of another as that was drawn.
    pub fn path_aboard(&self, guest: Guest, entity: NetId, parent: NetId) -> Vec<DVec3> {
        let frames = self.path(guest, parent).into_iter().zip(self.path(guest, entity));
        frames.map(|(carrier, rider)| carrier.take_aboard(parent, &rider).position).collect()
    }

    pub fn drawn(&self, guest: Guest, entity: NetId) -> Pose {
        self.sim[guest].drawn().pose(entity).unwrap()
    }
}

pub fn largest(numbers: impl IntoIterator<Item = f64>) -> f64 {
    numbers.into_iter().inspect(|number| assert!(number.is_finite())).reduce(f64::max).expect("there were none")
}
