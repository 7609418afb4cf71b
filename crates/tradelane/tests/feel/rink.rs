//! The game that most of these stories play: pucks on ice.

use std::collections::BTreeMap;
use std::time::Duration;

use tradelane::glam::{DQuat, DVec2};
use tradelane::{
    Action, Client, ClientNotice, Correction, Hertz, NetId, Predicted, Protocol, Replicate, Request, Server,
    ServerConfig, Step, Tick, Time,
};
use tradelane_sim::{Game, Guest, Link, Sim};

pub const SPEED: f64 = 5.0;

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Puck {
    #[replicate(step = 0.01, owner_step = 0.0001, rate = velocity)]
    pub position: DVec2,
    #[replicate(step = 0.01)]
    pub velocity: DVec2,
    #[replicate(degrees = 0.01)]
    pub rotation: DQuat,
    pub charge: f32,
    pub presses: u32,
}

#[derive(Replicate, Clone, Copy, Default)]
pub struct Stick {
    #[replicate(step = 0.01, min = -1, max = 1)]
    pub tilt: DVec2,
    #[replicate(press)]
    pub button: bool,
}

impl Stick {
    pub const RIGHT: Self = Self { tilt: DVec2::X, button: false };
}

#[derive(Replicate)]
pub enum Order {
    Shove(DVec2),
    Warp(DVec2),
}

#[derive(Replicate)]
pub struct Dash;

impl Action for Dash {}

#[derive(Clone, Copy, Default)]
pub struct Ice {
    /// The most that each step is off by, in a way that follows from the seed.
    pub noise: (f64, u64),
    pub poisons: bool,
    /// Pucks stop this far from each other.
    pub spacing: f64,
}

impl Predicted for Puck {
    type Input = Stick;
    type Context = Ice;

    fn step(&mut self, stick: &Stick, step: &mut Step<Ice>) {
        let (Ice { noise: (noise, seed), poisons, spacing }, seconds) = (*step.context, step.delta.as_secs_f64());
        for order in step.commands() {
            match *order {
                Order::Shove(change) => self.velocity += change,
                Order::Warp(position) => {
                    self.position = position;
                    step.mark_teleport();
                }
            }
        }
        self.position.y += step.actions::<Dash>().count() as f64;
        self.presses += u32::from(stick.button);
        self.velocity = self.velocity.move_towards(stick.tilt * SPEED, 40.0 * seconds);
        self.position += self.velocity * seconds;
        if self.velocity != DVec2::ZERO {
            self.position.x += noise * (0.3 + ((step.tick.0 * 7919 + seed) as f64).sin());
        }
        self.charge = if poisons { f32::NAN } else { self.charge };
        for (_, other) in step.others.iter::<Puck>().filter(|_| spacing > 0.0) {
            if other.position.x > self.position.x - spacing {
                self.position.x = self.position.x.min(other.position.x - spacing);
            }
        }
    }

    fn declare(protocol: Protocol) -> Protocol {
        protocol.command::<Order>().action::<Dash>()
    }
}

/// What one client did and saw.
#[derive(Default)]
pub struct Screen {
    pub stick: Stick,
    pub notices: Vec<(Time, ClientNotice)>,
    pub frames: Vec<(Time, BTreeMap<NetId, Puck>)>,
}

type Judge = Box<dyn FnMut(&mut Server, Request)>;

pub struct Play {
    pub pucks: BTreeMap<NetId, Puck>,
    pub screens: BTreeMap<Guest, Screen>,
    pub servers_ice: Ice,
    pub clients_ice: Ice,
    pub judge: Judge,
}

impl Game for Play {
    fn server_tick(&mut self, server: &mut Server, _: Tick) {
        while let Some(request) = server.next_action() {
            (self.judge)(server, request);
        }
        self.pucks.iter_mut().for_each(|(&entity, puck)| server.step(entity, puck, &self.servers_ice).unwrap());
    }

    fn client_frame(&mut self, guest: Guest, client: &mut Client) {
        let stick = &mut self.screens.entry(guest).or_default().stick;
        if let Some(body) = client.owned::<Puck>() {
            client.set_input(body, &*stick).unwrap();
            stick.button = false;
        }
    }

    fn client_tick(&mut self, _: Guest, client: &mut Client, _: Tick) {
        client.predict_all::<Puck>(&self.clients_ice).unwrap();
    }

    fn client_draw(&mut self, guest: Guest, client: &mut Client, now: Time) {
        let screen = self.screens.entry(guest).or_default();
        screen.notices.extend(std::iter::from_fn(|| client.poll()).map(|notice| (now, notice)));
        screen.frames.push((now, client.drawn().iter().collect()));
    }
}

pub struct Rink {
    pub sim: Sim,
    pub play: Play,
}

impl Rink {
    pub fn new(seed: u64) -> Self {
        Self::with(Protocol::new(), ServerConfig::default(), seed)
    }

    pub fn with(protocol: Protocol, config: ServerConfig, seed: u64) -> Self {
        let (pucks, screens, servers_ice, clients_ice) = Default::default();
        let judge: Judge = Box::new(|server, request| server.accept(request, &[]).unwrap());
        let sim = Sim::new(protocol.predicted::<Puck>(), config, seed).unwrap();
        Self { sim, play: Play { pucks, screens, servers_ice, clients_ice, judge } }
    }

    /// A client that draws 144 frames a second.
    pub fn watcher(&mut self, link: Link) -> Guest {
        let guest = self.sim.connect(link);
        self.sim.set_frame(guest, Hertz::new(144).interval());
        self.sim.finish_joining(guest, &mut self.play).unwrap();
        guest
    }

    pub fn give_puck(&mut self, guest: Guest) -> NetId {
        let entity = self.sim.server.spawn().unwrap();
        self.sim.server.set_owner(entity, self.sim.id(guest)).unwrap();
        self.play.pucks.insert(entity, Puck::default());
        entity
    }

    /// A client that has been holding `stick` for long enough to have measured its link.
    pub fn player(&mut self, link: Link, stick: Stick) -> (Guest, NetId) {
        let guest = self.watcher(link);
        let puck = self.give_puck(guest);
        self.screen(guest).stick = stick;
        self.run(6.0);
        self.forget();
        (guest, puck)
    }

    pub fn run(&mut self, seconds: f64) {
        self.sim.run(Duration::from_secs_f64(seconds), &mut self.play);
    }

    pub fn step(&mut self) {
        self.sim.step(&mut self.play);
    }

    /// Drops what the screens have recorded.
    pub fn forget(&mut self) {
        self.play.screens.values_mut().for_each(|screen| *screen = Screen { stick: screen.stick, ..Screen::default() });
    }

    pub fn screen(&mut self, guest: Guest) -> &mut Screen {
        self.play.screens.entry(guest).or_default()
    }

    /// The server's own.
    pub fn puck(&mut self, entity: NetId) -> &mut Puck {
        self.play.pucks.get_mut(&entity).unwrap()
    }

    /// Where an entity was drawn, in each frame that it was.
    pub fn path(&self, guest: Guest, entity: NetId) -> Vec<(Time, DVec2)> {
        let frames = self.play.screens[&guest].frames.iter();
        frames.filter_map(|(now, pucks)| Some((*now, pucks.get(&entity)?.position))).collect()
    }

    /// How far it moved from each frame to the next.
    pub fn moves(&self, guest: Guest, entity: NetId) -> Vec<DVec2> {
        self.path(guest, entity).windows(2).map(|pair| pair[1].1 - pair[0].1).collect()
    }

    pub fn corrections(&self, guest: Guest) -> Vec<Correction> {
        let notices = self.play.screens[&guest].notices.iter();
        notices
            .filter_map(|(_, notice)| if let ClientNotice::Corrected(one) = notice { Some(*one) } else { None })
            .collect()
    }

    /// When a notice first came.
    pub fn time_of(&self, guest: Guest, is_it: impl Fn(&ClientNotice) -> bool) -> Time {
        self.play.screens[&guest].notices.iter().find(|(_, notice)| is_it(notice)).expect("no such notice came").0
    }
}

pub fn longest(moves: impl IntoIterator<Item = f64>) -> f64 {
    moves.into_iter().map(f64::abs).reduce(f64::max).expect("nothing was drawn")
}

pub fn ms(span: Duration) -> f64 {
    span.as_secs_f64() * 1000.0
}
