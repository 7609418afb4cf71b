//! `motion`: a recording of real bodies, replicated to one client.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use tradelane::{Bits, Client, ClientNotice, Lane, NetId, Protocol, Role, Server, Status, Tick};
use tradelane_sim::{Game, Link, Sim};

use crate::body::{Body, CopyChecker, every_tick_at_30_hz};
use crate::recording::Row;

/// Long enough for the last rows to arrive on any link that a client stays connected on.
const DRAIN_TIME: Duration = Duration::from_secs(20);

/// What `motion` reports.
#[derive(Serialize)]
pub struct Figures {
    rows: usize,
    /// Both lanes, with ids, despawns and repeats.
    bytes_per_update: f64,
    position_bytes: f64,
    rotation_bytes: f64,
    velocity_bytes: f64,
    max_position_error_m: f64,
    max_rotation_error_deg: f64,
    states_checked: u64,
}

struct MotionGame<'a> {
    /// The rows not yet played.
    rows: &'a [Row],
    first_tick: Tick,
    live: BTreeMap<u64, NetId>,
    /// Every value that each entity has had, by the tick on which the value was set.
    truth: BTreeMap<(NetId, Tick), Body>,
}

impl Game for MotionGame<'_> {
    fn server_tick(&mut self, server: &mut Server, tick: Tick) {
        const VALID: &str = "rows are checked when they are read";
        while self.rows.first().is_some_and(|row| self.first_tick + row.tick <= tick) {
            let row = self.rows.split_off_first().expect("there is a first");
            match row.body {
                Some(body) => {
                    let entity = *self.live.entry(row.id).or_insert_with(|| server.spawn().expect(VALID));
                    server.set(entity, &body).expect(VALID);
                    self.truth.insert((entity, tick), body);
                }
                None => server.despawn(self.live.remove(&row.id).expect(VALID)).expect(VALID),
            }
        }
    }
}

impl MotionGame<'_> {
    fn check(&self, client: &Client, entity: NetId, at: Option<Tick>, checker: &mut CopyChecker) -> Result<()> {
        let truth = at.and_then(|at| self.truth.range((entity, Tick(0))..=(entity, at)).next_back());
        let (copy, (_, truth)) =
            client.get(entity).zip(truth).with_context(|| format!("entity {entity} is on one side only"))?;
        checker.check(&copy, truth)
    }
}

/// Plays the rows to one client.
pub fn run(rows: &[Row], link: Link, seed: u64) -> Result<Figures> {
    let mut sim = Sim::new(Protocol::new().component::<Body>(), every_tick_at_30_hz(), seed)?;
    let guest = sim.join(link)?;
    sim.run(Duration::from_secs(3), &mut ());
    let sent = |sim: &Sim| {
        sim.server.players().next().map(|player| player.traffic().sent).context("the client lost its connection")
    };
    let before = sent(&sim)?;

    let mut game =
        MotionGame { rows, first_tick: sim.server.tick() + 1, live: BTreeMap::new(), truth: BTreeMap::new() };
    let (mut checker, mut last_row_at) = (CopyChecker::default(), sim.now());
    while sim.now().since(last_row_at) < DRAIN_TIME {
        last_row_at = if game.rows.is_empty() { last_row_at } else { sim.now() };
        sim.step(&mut game);
        while let Some(notice) = sim[guest].poll() {
            if let ClientNotice::Added { entity, .. } | ClientNotice::Changed { entity, .. } = notice
                && sim[guest].contains(entity)
            {
                game.check(&sim[guest], entity, sim[guest].tick_of(entity), &mut checker)?;
            }
        }
    }
    let (client, after) = (&sim[guest], sent(&sim)?);
    ensure!(matches!(client.status(), Status::Joined(_)), "the client lost its connection");
    ensure!(client.entities().count() == game.live.len(), "the client ends with other bodies than the server");
    game.live.values().try_for_each(|&entity| game.check(client, entity, Some(sim.server.tick()), &mut checker))?;

    let per_row = |bits: Bits| bits.bytes() / rows.len() as f64;
    let lane = |lane| after.lane(lane) - before.lane(lane);
    let field = |name| per_row(after.of(Role::Component, "Body").and_then(|body| body.field(name)).unwrap_or_default());
    Ok(Figures {
        rows: rows.len(),
        bytes_per_update: per_row(lane(Lane::Latest) + lane(Lane::Ordered)),
        position_bytes: field("position"),
        rotation_bytes: field("rotation"),
        velocity_bytes: field("velocity"),
        max_position_error_m: checker.position_m,
        max_rotation_error_deg: checker.rotation_deg,
        states_checked: checker.copies_checked,
    })
}
