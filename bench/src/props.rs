//! `props`: 900 crates that tumble to the ground and go to sleep, replicated to one client.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use cpu_time::ThreadTime;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde::Serialize;
use tradelane::{Lane, NetId, Pose, Protocol, Server, ServerConfig, Tick};
use tradelane_kit::glam::{DQuat, DVec3};
use tradelane_kit::{FlatGround, Prop, PropShape, PropWorld};
use tradelane_sim::{Game, Guest, Link, Sim};

use crate::body::is_nearest_step;

const SIDE: u32 = 30;
const SPACING_M: f64 = 2.0;
/// The warm-up, which has the spawns, and then the measured time. Every crate is in the air or rolling throughout.
const TUMBLING: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(2)];
const SLEEP_TIMEOUT: Duration = Duration::from_secs(60);
const SLEEPING: Duration = Duration::from_secs(10);

/// What `props` reports. Bytes are all payload down, and times are the server's for physics and capture in a tick.
#[derive(Serialize)]
pub struct Figures {
    props: usize,
    /// The mean number of awake props while they tumble.
    awake: f64,
    moving_bytes_per_s: f64,
    /// Bytes for each record sent.
    bytes_per_update: f64,
    /// Records for each awake prop in each send. A prop that has all but stopped needs none.
    updates_sent: f64,
    moving_ms: f64,
    asleep_after_s: f64,
    asleep_bytes_per_s: f64,
    /// The part of `asleep_bytes_per_s` that is entity state.
    asleep_entity_bytes_per_s: f64,
    asleep_ms: f64,
}

struct PropsGame {
    world: PropWorld<NetId>,
    truth: BTreeMap<NetId, Prop>,
    /// Ticks, the props awake after each, and the time that they took.
    totals: (u64, usize, Duration),
}

impl Game for PropsGame {
    fn server_tick(&mut self, server: &mut Server, _: Tick) {
        let start = ThreadTime::now();
        self.world.step(server.tick_rate().interval(), |entity, prop| {
            server.set(entity, &prop).expect("the prop is registered and live");
            self.truth.insert(entity, prop);
        });
        self.totals = (self.totals.0 + 1, self.totals.1 + self.world.awake(), self.totals.2 + start.elapsed());
    }
}

/// The means over one phase of the run.
struct PhaseMeans {
    bytes_per_s: f64,
    entity_bytes_per_s: f64,
    records_per_s: f64,
    awake: f64,
    tick_ms: f64,
}

impl PropsGame {
    fn measure(&mut self, sim: &mut Sim, guest: Guest, time: Duration) -> Result<PhaseMeans> {
        let counts = |sim: &Sim| {
            let sent = sim.id(guest).and_then(|id| sim.server.player(id)).context("the client is out")?.traffic().sent;
            anyhow::Ok([sent.bytes as f64, sent.lane(Lane::Latest).bytes(), sim.server.stats().records_sent as f64])
        };
        let before = counts(sim)?;
        self.totals = Default::default();
        sim.run(time, self);
        let (after, (ticks, awake, spent)) = (counts(sim)?, self.totals);
        let [bytes_per_s, entity_bytes_per_s, records_per_s] =
            [0, 1, 2].map(|one| (after[one] - before[one]) / time.as_secs_f64());
        let (awake, tick_ms) = (awake as f64 / ticks as f64, spent.as_secs_f64() * 1000.0 / ticks as f64);
        Ok(PhaseMeans { bytes_per_s, entity_bytes_per_s, records_per_s, awake, tick_ms })
    }
}

/// Throws the crates into the air, and runs until all have slept for a while.
pub fn run(link: Link, seed: u64) -> Result<Figures> {
    let config = ServerConfig { adapts_to_links: false, ..ServerConfig::default() };
    let sends_per_s = f64::from(config.send_rate.per_second());
    let mut sim = Sim::new(Protocol::new().posed::<Prop>().component::<PropShape>(), config, seed)?;
    let (guest, mut rng) = (sim.join(link)?, Pcg64Mcg::seed_from_u64(seed));
    let mut game =
        PropsGame { world: PropWorld::new(DVec3::NEG_Y * 10.0), truth: BTreeMap::new(), totals: Default::default() };
    game.world.add_ground(FlatGround::default());
    for index in 0..SIDE * SIDE {
        let mut random = |size: f64| DVec3::from([(); 3].map(|()| rng.random_range(-size..size)));
        let pose = Pose {
            velocity: random(3.0) + DVec3::Y * 10.0,
            rotation: DQuat::from_scaled_axis(random(2.0)),
            spin: random(10.0),
            ..Pose::at(DVec3::new(f64::from(index % SIDE), 1.5, f64::from(index / SIDE)) * SPACING_M)
        };
        let entity = sim.server.spawn()?;
        sim.server.set(entity, &PropShape::default())?;
        game.world.insert(entity, PropShape::default(), &pose);
    }

    let start = sim.now();
    sim.run(TUMBLING[0], &mut game);
    let moving = game.measure(&mut sim, guest, TUMBLING[1])?;
    while game.world.awake() > 0 {
        ensure!(sim.now().since(start) < SLEEP_TIMEOUT, "{} props never slept", game.world.awake());
        sim.step(&mut game);
    }
    let asleep_after_s = sim.now().since(start).as_secs_f64();
    sim.run(SLEEPING, &mut game);
    let asleep = game.measure(&mut sim, guest, SLEEPING)?;

    for (&entity, truth) in &game.truth {
        let drawn = sim[guest].drawn().get::<Prop>(entity);
        let is_right = drawn.is_some_and(|drawn| {
            is_nearest_step(drawn.position, truth.position)
                && drawn.velocity == DVec3::ZERO
                && drawn.rotation.angle_between(truth.rotation).to_degrees() <= 0.25
        });
        ensure!(is_right, "the client draws {drawn:?} where the server has {truth:?}");
    }
    Ok(Figures {
        props: game.truth.len(),
        awake: moving.awake,
        moving_bytes_per_s: moving.bytes_per_s,
        bytes_per_update: moving.bytes_per_s / moving.records_per_s,
        updates_sent: moving.records_per_s / sends_per_s / moving.awake,
        moving_ms: moving.tick_ms,
        asleep_after_s,
        asleep_bytes_per_s: asleep.bytes_per_s,
        asleep_entity_bytes_per_s: asleep.entity_bytes_per_s,
        asleep_ms: asleep.tick_ms,
    })
}
