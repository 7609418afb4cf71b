//! One workload on Tradelane and on every peer.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result};
use serde::Serialize;
use tradelane_bench::command::Options;
use tradelane_bench::scale::{Figures, Resize, Workload};

use crate::field::{PEER_LINK, REPLICON, RIVALS, race};

#[derive(Serialize)]
pub struct Comparison {
    /// The fastest peer's `server_ms` over Tradelane's.
    speedup: f64,
    /// Tradelane's `client_ms` over that of the fastest of bevy_replicon's two forms. `None` unless they ran the same workload.
    client_over_replicon: Option<f64>,
    fastest_peer: &'static str,
    tradelane: Figures,
    peers: BTreeMap<&'static str, Figures>,
    peer_workload: String,
    peer_link: &'static str,
}

pub fn run(workload: Workload, resize: Resize, Options { link, seed, .. }: Options) -> Result<Comparison> {
    // A tick of `universe` would take the peers seconds.
    let peer_workload = if workload == Workload::Universe { Workload::Crowd } else { workload };
    let (scale, peer_scale) = (resize.apply(workload.scale(seed))?, resize.apply(peer_workload.scale(seed))?);

    let (tradelane, peers) = race((scale, link), &RIVALS, peer_scale, resize.ticks)?;
    let (&fastest_peer, fastest) =
        peers.iter().min_by(|(_, a), (_, b)| a.server_ms.total_cmp(&b.server_ms)).context("there are no peers")?;
    let replicons =
        peers.iter().filter(|(name, _)| name.starts_with(REPLICON.engine.name()) && workload == peer_workload);
    let replicon_ms = replicons.map(|(_, figures)| figures.client_ms).reduce(f64::min);
    Ok(Comparison {
        client_over_replicon: replicon_ms.map(|replicon_ms| tradelane.client_ms / replicon_ms),
        speedup: fastest.server_ms / tradelane.server_ms,
        fastest_peer,
        tradelane,
        peers,
        peer_workload: format!("{peer_workload:?}").to_lowercase(),
        peer_link: PEER_LINK,
    })
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { speedup, fastest_peer, tradelane, peers, peer_workload, peer_link, .. } = self;
        let cell = |figure: Option<f64>| figure.map_or("-".into(), |figure| format!("{figure:.3}"));
        let mut row = |name: &str, [a, b, c, d]: [String; 4]| writeln!(f, "{name:<24}{a:>10}{b:>18}{c:>14}{d:>11}");
        row("", ["server_ms", "bytes_per_update", "peak_rss_mib", "client_ms"].map(String::from))?;
        for (name, figures) in [(&"tradelane", tradelane)].into_iter().chain(peers) {
            let Figures { server_ms, bytes_per_update, peak_rss_mib, client_ms, .. } = *figures;
            row(name, [Some(server_ms), bytes_per_update, peak_rss_mib, Some(client_ms)].map(cell))?;
        }
        tradelane
            .shots_ms
            .iter()
            .try_for_each(|shots_ms| writeln!(f, "\nTradelane's shots take {shots_ms:.3} ms more."))?;
        write!(f, "\nspeedup {speedup:.2} over {fastest_peer}. The peers ran {peer_workload} on the {peer_link} link.")
    }
}
