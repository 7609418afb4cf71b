//! The engines that are measured, and how long each peer runs.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use anyhow::{Context, Result};
use tradelane_bench::scale::{Engine, Figures, Run, Scale, Ticks, Tradelane};
use tradelane_sim::Link;

use crate::forms::{Floats, Quantised};
use crate::lightyear::Lightyear;
use crate::peer::Peer;
use crate::replicon::Replicon;

/// What the peers always run on, since bevy_replicon leaves loss and order to a backend.
pub const PEER_LINK: &str = "clean";
const TURNS: usize = 10;

/// A peer in one form.
#[derive(Clone, Copy)]
pub struct Rival {
    pub engine: &'static dyn Engine,
    /// For clients to get and ack the whole world. lightyear goes on resending it if things move any sooner.
    still_ticks: usize,
}

pub const REPLICON: Rival = Rival { engine: &Peer::<Replicon, Floats>(PhantomData), still_ticks: 6 };
pub const LIGHTYEAR: Rival = Rival { engine: &Peer::<Lightyear, Floats>(PhantomData), still_ticks: 30 };
pub const RIVALS: [Rival; 4] = [
    REPLICON,
    Rival { engine: &Peer::<Replicon, Quantised>(PhantomData), ..REPLICON },
    LIGHTYEAR,
    Rival { engine: &Peer::<Lightyear, Quantised>(PhantomData), ..LIGHTYEAR },
];

/// Counting allocations would slow an engine by as much as it allocates.
pub fn uncounted(work: &mut dyn FnMut()) -> Option<u64> {
    work();
    None
}

pub fn engines() -> Vec<&'static dyn Engine> {
    RIVALS.iter().map(|rival| rival.engine).chain([&Tradelane as _]).collect()
}

/// Runs Tradelane and the rivals in turns, so that a machine whose speed wanders slows them alike. Returns
/// Tradelane's figures, and each rival's by name. The rivals run `peer_ticks` measured ticks if that is given.
pub fn race(
    (scale, link): (Scale, Link),
    rivals: &[Rival],
    peer_scale: Scale,
    peer_ticks: Option<usize>,
) -> Result<(Figures, BTreeMap<&'static str, Figures>)> {
    let peer_link = PEER_LINK.parse()?;
    let entries = rivals.iter().map(|rival| (rival.engine, rival.shorten(peer_scale, peer_ticks), peer_link));
    let failed = |engine: &dyn Engine| format!("{} failed", engine.name());
    let mut runs = Vec::new();
    for (engine, scale, link) in entries.chain([(&Tradelane as _, scale, link)]) {
        eprintln!("starting {} with {} entities and {} clients", engine.name(), scale.entities, scale.clients);
        runs.push((engine, scale, Run::warm_up(engine, scale, link, None, uncounted).with_context(|| failed(engine))?));
    }
    for turn in 1..=TURNS {
        for (engine, scale, run) in &mut runs {
            run.measure(scale.ticks.measured * turn / TURNS).with_context(|| failed(*engine))?;
        }
    }
    let finished =
        runs.into_iter().map(|(engine, _, run)| Ok((engine.name(), run.finish().with_context(|| failed(engine))?)));
    let mut figures = finished.collect::<Result<BTreeMap<_, _>>>()?;
    for (name, figures) in &figures {
        figures.check_complete().with_context(|| format!("{name} cannot be compared"))?;
    }
    let tradelane = figures.remove(Tradelane.name()).expect("it has run");
    Ok((tradelane, figures))
}

impl Rival {
    /// The peers have no rate to find, so they are steady after a round trip, and their ticks are slow and alike.
    /// So they run fewer than Tradelane.
    fn shorten(self, scale: Scale, measured_ticks: Option<usize>) -> Scale {
        let (warm_up, measured) = if scale.is_ranged || scale.clients >= 100 { (6, 20) } else { (15, 60) };
        Scale {
            threads: 1,
            ticks: Ticks { still: self.still_ticks, warm_up, measured: measured_ticks.unwrap_or(measured) },
            ..scale
        }
    }
}
