//! `dogfight`: a client replaying its ship among fifty others, which all keep colliding.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use cpu_time::ThreadTime;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde::Serialize;
use tradelane::{Client, NetId, Pose, Protocol, Server, ServerConfig, ServerNotice, Tick, Volume};
use tradelane_kit::glam::{DQuat, DVec3};
use tradelane_kit::{Bumped, Ship, ShipInput, Space};
use tradelane_sim::{Game, Guest, Sim};

use crate::feel::ship::random_stick;

const OTHERS: usize = 50;
const REPLAYED_TICKS: u64 = 30;
/// This link's round trip and the client's input lead come to just over `REPLAYED_TICKS`.
const LINK: &str = "delay 250ms";
const CENTRE: DVec3 = DVec3::new(200_000.0, 0.0, 0.0);
/// From the middle of the room to its walls.
const ROOM_M: f64 = 50.0;
const ROCKS: usize = 10;
const CHANGES_PER_TICK: f64 = 2.0 / 60.0;
const FRAME_MS: f64 = 1000.0 / 60.0;
const VALID: &str = "the ship is registered, live and owned";

/// What `dogfight` reports.
#[derive(Serialize)]
pub struct Figures {
    /// Replays of at least 30 ticks. Shorter ones are not timed.
    replays: usize,
    ticks_per_replay: f64,
    replay_ms: f64,
    replay_p99_ms: f64,
    /// The mean replay's share of a 60 Hz frame.
    frame_share: f64,
    /// The player's hard collisions in the time that a replay covers, on the server.
    bumps_per_replay: f64,
}

struct DogfightGame {
    space: Space,
    rng: Pcg64Mcg,
    ships: BTreeMap<NetId, Ship>,
    player: NetId,
    is_fighting: bool,
    /// Each replay's ticks and milliseconds.
    replays: Vec<(u64, f64)>,
    bumps: u64,
}

impl Game for DogfightGame {
    fn server_tick(&mut self, server: &mut Server, _: Tick) {
        for (&entity, ship) in &mut self.ships {
            if entity != self.player && self.rng.random_bool(CHANGES_PER_TICK) {
                let stick = if self.is_fighting { random_stick(&mut self.rng) } else { ShipInput::default() };
                server.drive(entity, &stick).expect(VALID);
            }
            server.step(entity, ship, &self.space).expect(VALID);
        }
        while let Some(notice) = server.poll() {
            let ServerNotice::Sent(event) = notice else { continue };
            self.bumps += u64::from(event.get::<Bumped>().is_some() && event.target() == Some(self.player));
        }
    }

    fn client_tick(&mut self, _: Guest, client: &mut Client, tick: Tick) {
        while client.poll().is_some() {}
        let Some(confirmed) = client.tick_of(self.player) else { return };
        if self.rng.random_bool(CHANGES_PER_TICK) {
            let stick = if self.is_fighting { random_stick(&mut self.rng) } else { ShipInput::default() };
            client.set_input(self.player, &stick).expect(VALID);
        }
        let (replays, start) = (client.prediction().replays, ThreadTime::now());
        client.predict::<Ship>(self.player, &self.space).expect(VALID);
        let (spent_ms, ticks) = (start.elapsed().as_secs_f64() * 1000.0, tick.since(confirmed));
        self.replays
            .extend((client.prediction().replays > replays && ticks >= REPLAYED_TICKS).then_some((ticks, spent_ms)));
    }
}

/// Six walls, and rocks between them.
fn room(rng: &mut Pcg64Mcg) -> Vec<Volume> {
    let walls = DVec3::AXES.into_iter().flat_map(|axis| [axis, -axis]).map(|out| Volume::Cuboid {
        centre: (CENTRE + out * 2.0 * ROOM_M).into(),
        rotation: DQuat::IDENTITY.into(),
        half_extents: (DVec3::splat(2.0 * ROOM_M) - out.abs() * ROOM_M).into(),
    });
    walls.chain((0..ROCKS).map(|_| Volume::Ball { centre: random_position(rng).into(), radius: 6.0 })).collect()
}

fn random_position(rng: &mut Pcg64Mcg) -> DVec3 {
    CENTRE + DVec3::from([(); 3].map(|()| rng.random_range(-0.8..0.8) * ROOM_M))
}

/// Fights for a minute, and then checks that the client agrees with the server once all is still.
pub fn run(seed: u64) -> Result<Figures> {
    let mut sim = Sim::new(Protocol::new().predicted::<Ship>(), ServerConfig::default(), seed)?;
    let (guest, mut rng) = (sim.join(LINK.parse()?)?, Pcg64Mcg::seed_from_u64(seed));
    let (space, mut ships) = (Space::new(room(&mut rng)), BTreeMap::new());
    for _ in 0..=OTHERS {
        ships.insert(sim.server.spawn()?, Ship::at(Pose::at(random_position(&mut rng))));
    }
    let player = *ships.keys().next().expect("there are ships");
    sim.server.set_owner(player, sim.id(guest))?;
    let mut game = DogfightGame { space, rng, ships, player, is_fighting: true, replays: Vec::new(), bumps: 0 };
    sim.run(Duration::from_secs(10), &mut game);
    (game.replays, game.bumps) = (Vec::new(), 0);
    let start = sim.server.tick();
    sim.run(Duration::from_secs(60), &mut game);
    let (mut replays, bumps_per_tick) =
        (game.replays.clone(), game.bumps as f64 / sim.server.tick().since(start) as f64);

    game.is_fighting = false;
    sim.run(Duration::from_secs(20), &mut game);
    let (predicted, truth) = (sim[guest].predicted::<Ship>(player), game.ships[&player]);
    ensure!(predicted == Some(truth), "the client predicts {predicted:?} where the server has {truth:?}");
    ensure!(
        game.ships.values().all(|ship| (ship.pose.position - CENTRE).abs().max_element() < ROOM_M),
        "a ship got out"
    );
    ensure!(!replays.is_empty(), "no replay was {REPLAYED_TICKS} ticks long");

    replays.sort_by(|a, b| a.1.total_cmp(&b.1));
    let mean = |figure: fn(&(u64, f64)) -> f64| replays.iter().map(figure).sum::<f64>() / replays.len() as f64;
    let (ticks_per_replay, replay_ms) = (mean(|replay| replay.0 as f64), mean(|replay| replay.1));
    Ok(Figures {
        replays: replays.len(),
        ticks_per_replay,
        replay_ms,
        replay_p99_ms: replays[replays.len() * 99 / 100].1,
        frame_share: replay_ms / FRAME_MS,
        bumps_per_replay: bumps_per_tick * ticks_per_replay,
    })
}
