//! `dense`, `crowd` and `idle`: many entities and clients, through the Bevy binding.

mod alone;
mod tray;
mod world;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bevy_ecs::entity::Entity;
use serde::Serialize;
use tradelane::{Client, ClientConfig, ClientNotice, Status, Tick, Transport};
use tradelane_bevy::{NetEntity, ReplicateApp};
use tradelane_sim::{Link, Network, SimTransport};

use alone::Transcript;
pub use alone::run_alone;
use tray::{Arrival, Tray};
pub use world::Scale;
use world::{Health, Name, Plain, RANGE_M};

use crate::body::{Body, Errors};

/// The default hysteresis, and the slack of the spatial index.
const FURTHEST_SEEN_M: f32 = RANGE_M * 1.141;
const WARM_UP_TICKS: usize = 150;
const MEASURED_TICKS: usize = 450;
const SETTLING_TICKS: usize = 300;

#[derive(Serialize)]
pub struct Figures {
    server_ms: f64,
    /// `None` when nothing moves.
    bytes_per_update: Option<f64>,
    peak_rss_mib: Option<f64>,
    /// The share of the movers' updates that clients applied. It is 1 on a link that keeps order.
    updates_shown: Option<f64>,
    entities_seen: f64,
    encodes_per_tick: f64,
    states_checked: u64,
}

#[derive(Default)]
struct Totals {
    server_time: Duration,
    payload_bytes: usize,
    bodies_shown: usize,
    /// Movers in each client's view, over all ticks.
    updates: usize,
    encodes: u64,
}

struct Run {
    scale: Scale,
    network: Network,
    listener: SimTransport,
    tray: Tray,
    plain: Plain,
    clients: Vec<Client>,
    transcript: Transcript,
    /// In the order of the server's entities.
    truth: BTreeMap<Tick, Vec<(Body, Health)>>,
    errors: Errors,
}

pub fn run(scale: Scale, link: Link, seed: u64) -> Result<Figures> {
    let mut run = Run::new(scale, link, seed)?;
    while run.clients.iter().any(|client| *client.status() == Status::Joining) {
        run.frames(1, false)?;
    }
    run.frames(WARM_UP_TICKS, true)?;
    if scale == Scale::Idle {
        run.frames(WARM_UP_TICKS, false)?;
    }
    let measured = run.frames(MEASURED_TICKS, scale != Scale::Idle)?;
    run.frames(SETTLING_TICKS, false)?;
    (0..run.clients.len()).try_for_each(|client| run.check(client, true))?;

    let (ticks, per_update) =
        (MEASURED_TICKS as f64, |count: usize| (scale != Scale::Idle).then(|| count as f64 / measured.updates as f64));
    let seen: usize = run.clients.iter().map(|client| client.iter::<Body>().count()).sum();
    Ok(Figures {
        server_ms: measured.server_time.as_secs_f64() * 1000.0 / ticks,
        bytes_per_update: per_update(measured.payload_bytes),
        peak_rss_mib: run.transcript.peak_rss_mib(scale, seed)?,
        updates_shown: per_update(measured.bodies_shown),
        entities_seen: seen as f64 / run.clients.len() as f64,
        encodes_per_tick: measured.encodes as f64 / ticks,
        states_checked: run.errors.copies_checked,
    })
}

impl Run {
    fn new(scale: Scale, link: Link, seed: u64) -> Result<Self> {
        let (network, tray) = (Network::new(seed), Tray::default());
        let plain = Plain::new(scale, seed, tray.clone())?;
        let connect = |_| Client::new(plain.app.protocol(), ClientConfig::default(), network.connect(link).0);
        let clients = (0..scale.counts()[2]).map(connect).collect::<Result<_, _>>()?;
        let (transcript, truth, errors) = Default::default();
        Ok(Self { scale, listener: network.listen(), network, tray, plain, clients, transcript, truth, errors })
    }

    fn frames(&mut self, count: usize, is_moving: bool) -> Result<Totals> {
        let (mut totals, encoded_before) = (Totals::default(), self.plain.server().stats().records_encoded);
        for frame in 0..count {
            self.network.advance(self.plain.server().tick_rate().interval());
            self.server_frame(is_moving, &mut totals)?;
            for client in &mut self.clients {
                client.receive(self.network.now());
                while let Some(notice) = client.poll() {
                    match notice {
                        ClientNotice::Changed { component, .. } => {
                            totals.bodies_shown += usize::from(component.is::<Body>())
                        }
                        ClientNotice::Refused(refusal) => return Err(refusal).context("a client did not get in"),
                        ClientNotice::Disconnected(reason) => return Err(reason).context("a client dropped out"),
                        _ => {}
                    }
                }
                client.send();
            }
            self.check(frame % self.clients.len(), false)?;
        }
        totals.encodes = self.plain.server().stats().records_encoded - encoded_before;
        Ok(totals)
    }

    fn server_frame(&mut self, is_moving: bool, totals: &mut Totals) -> Result<()> {
        if is_moving {
            self.plain.simulate();
        }
        let arrivals = Arrival::all_from(&mut self.listener);
        self.transcript.add_frame(is_moving, &arrivals)?;
        self.tray.put(arrivals);
        totals.server_time += self.plain.update();
        self.tray.take_sent(|peer, datagram| {
            totals.payload_bytes += datagram.len();
            self.transcript.add_sent(datagram);
            self.listener.send(peer, datagram);
        });
        let movers = self.plain.entities[..self.scale.counts()[1]]
            .iter()
            .filter_map(|&mover| self.plain.app.world().get::<NetEntity>(mover));
        totals.updates += movers.map(|mover| self.plain.server().seen_by(mover.id()).count()).sum::<usize>();
        let state = |entity: Entity| self.plain.app.world().entity(entity).components::<(&Body, &Health)>();
        let states = self.plain.entities.iter().copied().map(state).map(|(body, health)| (*body, *health));
        self.truth.insert(self.plain.server().tick(), states.collect());
        Ok(())
    }

    /// Each entity must be as it was on the tick that the client says, or at the end, as it is now.
    fn check(&mut self, client: usize, is_final: bool) -> Result<()> {
        let (eye, client) = (client, &self.clients[client]);
        for (place, &entity) in self.plain.entities.iter().enumerate() {
            let (id, name) = self.plain.app.world().entity(entity).components::<(&NetEntity, &Name)>();
            if is_final && self.scale != Scale::Dense {
                let now = &self.truth[&self.plain.server().tick()];
                let (distance, is_held) =
                    (now[place].0.position.distance(now[eye].0.position), client.contains(id.id()));
                ensure!(
                    if is_held { distance <= FURTHEST_SEEN_M } else { distance > RANGE_M },
                    "a client is wrong about an entity {distance} m away"
                );
                if !is_held {
                    continue;
                }
            }
            let Some(tick) = is_final.then(|| self.plain.server().tick()).or(client.tick_of(id.id())) else { continue };
            let (body, health) = &self.truth[&tick][place];
            self.errors.check(&client.get(id.id()).context("a client lacks an entity")?, body)?;
            ensure!(
                client.get(id.id()) == Some(*health) && client.get(id.id()).as_ref() == Some(name),
                "a client has a wrong name or health"
            );
        }
        Ok(())
    }
}
