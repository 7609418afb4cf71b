//! The measurements behind the charts: workloads at growing sizes.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fmt;

use anyhow::Result;
use serde::Serialize;
use tradelane_bench::command::Options;
use tradelane_bench::scale::{Engine, Resize, Scale, Tradelane, Workload};

use crate::field::{LIGHTYEAR, REPLICON, race};

/// Of `crowd`'s size.
const FACTORS: [f64; 5] = [0.1, 0.3, 1.0, 3.0, 10.0];

/// What a panel varies.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Growth {
    Entities,
    Clients,
    Both,
    /// The players of a played `universe`, with its entities for each.
    Players,
    /// The players of a `battle`.
    Battle,
}

#[derive(Clone, Copy, Serialize)]
pub struct Point {
    pub entities: usize,
    pub clients: usize,
    pub server_ms: f64,
}

#[derive(Serialize)]
pub struct Panel {
    pub growth: Growth,
    /// By engine. A peer's curve may stop short.
    pub curves: BTreeMap<&'static str, Vec<Point>>,
}

#[derive(Serialize)]
pub struct Sweep {
    pub panels: Vec<Panel>,
}

/// Measures `crowd` from a tenth of its size to ten times it. Leaves the peers out wherever entities times clients is above `most_peer_pairs`.
pub fn run(most_peer_pairs: usize, Options { link, seed, .. }: Options) -> Result<Sweep> {
    // The largest sizes are those of `universe` and more, so all run for as long as that does.
    let crowd = Scale { ticks: Workload::Universe.scale(seed).ticks, ..Workload::Crowd.scale(seed) };
    let (mut panels, mut measured) = (Vec::new(), BTreeMap::new());
    for growth in [Growth::Entities, Growth::Clients, Growth::Both] {
        let mut curves = BTreeMap::<_, Vec<_>>::new();
        for factor in FACTORS {
            let grown = |count: usize, grows: bool| grows.then(|| (count as f64 * factor).round() as usize);
            let entities = grown(crowd.entities, growth != Growth::Clients);
            let clients = grown(crowd.clients, growth != Growth::Entities);
            let scale @ Scale { entities, clients, .. } =
                Resize { entities, clients, ..Resize::default() }.apply(crowd)?;
            let times = match measured.entry((entities, clients)) {
                Entry::Occupied(times) => times.into_mut(),
                Entry::Vacant(room) => {
                    let rivals = if entities * clients <= most_peer_pairs { &[REPLICON, LIGHTYEAR][..] } else { &[] };
                    let (tradelane, peers) = race((scale, link), rivals, scale, None)?;
                    let all = peers.into_iter().chain([(Tradelane.name(), tradelane)]);
                    room.insert(all.map(|(name, figures)| (name, figures.server_ms)).collect::<Vec<_>>())
                }
            };
            for &(name, server_ms) in &*times {
                curves.entry(name).or_default().push(Point { entities, clients, server_ms });
            }
        }
        panels.push(Panel { growth, curves });
    }
    Ok(Sweep { panels })
}

/// The name of Tradelane's curve with a second thread.
pub const TWO_THREADS: &str = "tradelane_2_threads";

/// As [`run`], for played workloads with more and more players.
pub fn run_played(most_peer_pairs: usize, Options { link, seed, .. }: Options) -> Result<Sweep> {
    let mut panels = Vec::new();
    for (growth, workload, sizes) in [
        (Growth::Players, Workload::Universe, [50, 200, 500, 1000, 2000]),
        (Growth::Battle, Workload::Battle, [25, 50, 100, 200, 400]),
    ] {
        let (usual, mut curves) = (workload.scale(seed), BTreeMap::<_, Vec<_>>::new());
        for clients in sizes {
            let entities = clients * usual.entities / usual.clients;
            let resize = Resize { entities: Some(entities), clients: Some(clients), played: true, ..Resize::default() };
            let scale = resize.apply(usual)?;
            let rivals = if entities * clients <= most_peer_pairs { &[REPLICON, LIGHTYEAR][..] } else { &[] };
            let (one_thread, peers) = race((scale, link), rivals, scale, None)?;
            let (two_threads, _) = race((Scale { threads: 2, ..scale }, link), &[], scale, None)?;
            for (name, figures) in peers.into_iter().chain([(Tradelane.name(), one_thread), (TWO_THREADS, two_threads)])
            {
                curves.entry(name).or_default().push(Point { entities, clients, server_ms: figures.server_ms });
            }
        }
        panels.push(Panel { growth, curves });
    }
    Ok(Sweep { panels })
}

impl fmt::Display for Sweep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:<22}{:>9}{:>9}{:>11}", "", "entities", "clients", "server_ms")?;
        for (name, points) in self.panels.iter().flat_map(|panel| &panel.curves) {
            for Point { entities, clients, server_ms } in points {
                writeln!(f, "{name:<22}{entities:>9}{clients:>9}{server_ms:>11.3}")?;
            }
        }
        Ok(())
    }
}
