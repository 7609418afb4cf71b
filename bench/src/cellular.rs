//! `cellular`: one player with a crowd and an endless download, on a recorded mobile link.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rand::prelude::*;
use rand_pcg::Pcg64Mcg;
use serde::Serialize;
use tradelane::glam::{Quat, Vec3};
use tradelane::{BulkTag, ClientNotice, NetId, Priority, Protocol, Server, ServerConfig, ServerNotice, Status, Tick};
use tradelane_sim::{Bottleneck, Direction, Game, Link, Sim, Trace};

use crate::body::{Body, CopyChecker};

const WALKERS: usize = 200;
const SPEED_M_PER_S: f32 = 5.0;
const PAYLOAD_BYTES: usize = 1 << 20;
/// Enough that the download never runs dry.
const PAYLOADS_QUEUED: usize = 4;
const DURATION: Duration = Duration::from_secs(120);
const VALID: &str = "the body is registered and live, and the backlog is small";

/// What `cellular` reports.
#[derive(Serialize)]
pub struct Figures {
    /// The share of the trace's capacity that was delivered.
    used: f64,
    /// The median time that packets waited in the link's queue.
    queue_p50_ms: f64,
    queue_p95_ms: f64,
    /// The share of the capacity that arrived as new bytes of the download.
    downloaded: f64,
    /// How far behind the server the walkers were on the client.
    state_age_p50_ms: f64,
    capacity_kbit_per_s: f64,
    seconds: f64,
    states_checked: u64,
}

/// An entity that walks round a circle.
struct Walker {
    entity: NetId,
    centre: Vec3,
    radius: f32,
    phase: f32,
}

impl Walker {
    fn at(&self, seconds: f32) -> Body {
        let rotation = Quat::from_rotation_y(self.phase + seconds * SPEED_M_PER_S / self.radius);
        let position = self.centre + rotation * Vec3::X * self.radius;
        Body { position, rotation, velocity: rotation * Vec3::NEG_Z * SPEED_M_PER_S }
    }
}

struct CellularGame {
    walkers: Vec<Walker>,
    payload: Arc<[u8]>,
}

fn seconds_at(tick: Tick, server: &Server) -> f32 {
    tick.0 as f32 / f32::from(server.tick_rate().per_second())
}

impl Game for CellularGame {
    fn server_frame(&mut self, server: &mut Server) {
        while let Some(notice) = server.poll() {
            let (client, count) = match notice {
                ServerNotice::Joined(client) => (client, PAYLOADS_QUEUED),
                ServerNotice::BulkDelivered { client, .. } => (client, 1),
                _ => continue,
            };
            (0..count).for_each(|_| {
                _ = server.send_bulk(client, BulkTag(0), self.payload.clone(), Priority(0)).expect(VALID)
            });
        }
    }

    fn server_tick(&mut self, server: &mut Server, tick: Tick) {
        let seconds = seconds_at(tick, server);
        self.walkers.iter().for_each(|walker| server.set(walker.entity, &walker.at(seconds)).expect(VALID));
    }
}

/// Reads a trace in Mahimahi's format.
pub fn read(file: &Path) -> Result<Trace> {
    let text = std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    text.parse().with_context(|| format!("cannot use {}", file.display()))
}

fn percentile_ms(samples: &mut [Duration], percent: usize) -> f64 {
    samples.sort_unstable();
    samples.get(samples.len() * percent / 100).map_or(0.0, |sample| sample.as_secs_f64() * 1000.0)
}

/// Plays for two minutes from the first packet. A shorter trace repeats.
pub fn run(trace: &Trace, seed: u64) -> Result<Figures> {
    let mut sim = Sim::new(Protocol::new().component::<Body>(), ServerConfig::default(), seed)?;
    let mut rng = Pcg64Mcg::seed_from_u64(seed);
    let mut walker = || -> Result<_> {
        let centre = Vec3::new(rng.random_range(-50.0..50.0), 0.0, rng.random_range(-50.0..50.0));
        let (radius, phase) = (rng.random_range(5.0..50.0), rng.random_range(0.0..std::f32::consts::TAU));
        Ok(Walker { entity: sim.server.spawn()?, centre, radius, phase })
    };
    let walkers = (0..WALKERS).map(|_| walker()).collect::<Result<_>>()?;
    let mut game = CellularGame { walkers, payload: rng.random_iter().take(PAYLOAD_BYTES).collect() };
    let guest = sim.connect(Link { limit_packets: usize::MAX, .."delay 20ms".parse()? });
    sim.cable(guest).set_bottleneck(Direction::Down, &Bottleneck::from_trace(trace.clone()));

    let (mut waits, mut ages, mut checker, mut payloads) = (Vec::new(), Vec::new(), CopyChecker::default(), 0);
    while sim.cable(guest).stats(Direction::Down).sent == 0 {
        sim.step(&mut game);
    }
    let began = sim.now();
    for frame in 0.. {
        if sim.now().since(began) >= DURATION {
            break;
        }
        sim.step(&mut game);
        waits.extend(sim.cable(guest).take_queue_waits(Direction::Down));
        while let Some(notice) = sim[guest].poll() {
            let ClientNotice::Bulk { bytes, .. } = notice else { continue };
            ensure!(bytes[..] == game.payload[..], "a payload arrived altered");
            payloads += 1;
        }
        let (client, walker) = (&sim[guest], &game.walkers[frame % WALKERS]);
        ensure!(matches!(client.status(), Status::Joining | Status::Joined(_)), "the player is {}", client.status());
        if let Some((copy, tick)) = client.get::<Body>(walker.entity).zip(client.tick_of(walker.entity)) {
            checker.check(&copy, &walker.at(seconds_at(tick, &sim.server)))?;
            ages.push(sim.server.tick_rate().interval() * sim.server.tick().since(tick) as u32);
        }
    }
    ensure!(checker.copies_checked > 0, "the player never saw the crowd");

    let capacity = trace.capacity_bytes(DURATION) as f64;
    let downloaded = payloads * PAYLOAD_BYTES + sim[guest].bulk_progress().map(|one| one.done_bytes).sum::<usize>();
    Ok(Figures {
        used: sim.cable(guest).stats(Direction::Down).delivered_wire_bytes as f64 / capacity,
        queue_p50_ms: percentile_ms(&mut waits, 50),
        queue_p95_ms: percentile_ms(&mut waits, 95),
        downloaded: downloaded as f64 / capacity,
        state_age_p50_ms: percentile_ms(&mut ages, 50),
        capacity_kbit_per_s: capacity / 125.0 / DURATION.as_secs_f64(),
        seconds: DURATION.as_secs_f64(),
        states_checked: checker.copies_checked,
    })
}
