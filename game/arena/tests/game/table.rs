//! A server and its players, whose hands a test moves.

use std::collections::BTreeMap;
use std::time::Duration;

use tradelane::{Client, NetId, Server, Tick};
use tradelane_arena::Vec2;
use tradelane_arena::pilot::{self, Intent, Pilot};
use tradelane_arena::referee::Referee;
use tradelane_arena::state::{Player, Standing, Teleport, Tracer, protocol, server_config};
use tradelane_sim::{Game, Guest, Link, Sim};

pub const SEEDS: [u64; 5] = [1, 2, 3, 4, 5];

#[derive(Default)]
pub struct Seat {
    pilot: Pilot,
    pub intent: Intent,
    /// All that it has been given to draw.
    pub tracers: Vec<Tracer>,
}

pub struct Arena {
    pub referee: Referee,
    seats: BTreeMap<Guest, Seat>,
}

impl Game for Arena {
    fn server_frame(&mut self, server: &mut Server) {
        self.referee.admit(server).unwrap();
    }

    fn server_tick(&mut self, server: &mut Server, _: Tick) {
        self.referee.tick(server).unwrap();
    }

    fn client_frame(&mut self, guest: Guest, client: &mut Client) {
        let seat = self.seats.entry(guest).or_default();
        seat.tracers.extend(seat.pilot.steer(client, seat.intent).unwrap());
    }

    fn client_tick(&mut self, _: Guest, client: &mut Client, _: Tick) {
        pilot::predict(client).unwrap();
    }
}

pub struct Table {
    pub sim: Sim,
    pub arena: Arena,
}

impl Table {
    /// Puts a player at each place, and waits for their clocks to settle.
    pub fn new<const N: usize>(seed: u64, link: Link, places: [[f32; 2]; N]) -> (Self, [Guest; N]) {
        println!("seed {seed}");
        let mut sim = Sim::new(protocol(), server_config(), seed).unwrap();
        let arena = Arena { referee: Referee::new(&mut sim.server).unwrap(), seats: BTreeMap::new() };
        let guests = places.map(|_| sim.connect(link));
        let mut table = Self { sim, arena };
        table.run(3.0);
        guests.into_iter().zip(places).for_each(|(guest, place)| table.teleport(guest, place));
        table.run(3.0);
        (table, guests)
    }

    pub fn step(&mut self) {
        self.sim.step(&mut self.arena);
    }

    pub fn run(&mut self, seconds: f32) {
        self.sim.run(Duration::from_secs_f32(seconds), &mut self.arena);
    }

    pub fn seat(&mut self, guest: Guest) -> &mut Seat {
        self.arena.seats.entry(guest).or_default()
    }

    pub fn body(&self, guest: Guest) -> NetId {
        self.sim[guest].owned::<Player>().unwrap()
    }

    pub fn teleport(&mut self, guest: Guest, to: [f32; 2]) {
        let body = self.body(guest);
        self.sim.server.command(body, &Teleport { to: to.into() }).unwrap();
    }

    /// On the server.
    pub fn position(&self, guest: Guest) -> Vec2 {
        self.arena.referee.bodies().players[&self.body(guest)].position
    }

    pub fn standing(&self, guest: Guest) -> Standing {
        self.sim[guest].get(self.body(guest)).unwrap()
    }

    pub fn corrections(&self, guest: Guest) -> u64 {
        self.sim[guest].prediction().corrections
    }

    #[track_caller]
    pub fn assert_converged(&self, guest: Guest) {
        let mut truth = self.arena.referee.bodies().clone();
        truth.players.retain(|&id, _| id == self.body(guest));
        assert_eq!(pilot::predicted_bodies(&self.sim[guest]), truth);
    }
}
