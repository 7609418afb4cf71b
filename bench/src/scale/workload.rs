//! How large each scale workload is, and how long it runs.

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use serde::{Deserialize, Serialize};
use tradelane::limits::MAX_JOINING;

/// How far a client sees, in workloads with interest management.
pub const RANGE_M: f32 = 100.0;
/// One tick at 30 Hz, rounded up so that every frame runs a tick.
pub const TICK: Duration = Duration::from_nanos(1_000_000_000u64.div_ceil(30));

/// The harness keeps every tick's state for its checks, so these bound its memory.
const MAX_ENTITIES: usize = 1_000_000;
const MAX_TICKS: usize = 100_000;

/// The named sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workload {
    /// 1,000 movers that 16 clients all see.
    Dense,
    /// 10,000 entities on 1 km², 2,000 of them movers, and 100 clients that each see 100 m.
    Crowd,
    /// As `Crowd`, with nothing changing.
    Idle,
    /// 50,000 entities on 5 km², 10,000 of them movers, and 1,000 clients that each see 100 m.
    Universe,
}

impl Workload {
    /// The workload's size and duration.
    pub fn scale(self, seed: u64) -> Scale {
        let crowd = Scale {
            entities: 10_000,
            movers: 2000,
            clients: 100,
            side_m: 1000.0,
            is_ranged: true,
            is_idle: false,
            ticks: Ticks { still: 0, warm_up: 150, measured: 450 },
            seed,
        };
        match self {
            Self::Dense => Scale { entities: 1000, movers: 1000, clients: 16, is_ranged: false, ..crowd },
            Self::Crowd => crowd,
            Self::Idle => Scale { is_idle: true, ..crowd },
            Self::Universe => {
                // Each tick has ten times the work of `crowd`'s, so fewer ticks give as steady a mean.
                let ticks = Ticks { still: 0, warm_up: 90, measured: 60 };
                Scale { entities: 50_000, movers: 10_000, clients: 1000, side_m: 2236.0, ticks, ..crowd }
            }
        }
    }
}

/// All that decides what a run's server does.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scale {
    /// The number of entities, movers included.
    pub entities: usize,
    /// How many entities move. They are the first by number.
    pub movers: usize,
    /// The number of clients. Where views are ranged, each client sees from the mover with its own number.
    pub clients: usize,
    /// The side of the square that entities start on.
    pub side_m: f32,
    /// Whether clients see [`RANGE_M`], or everything.
    pub is_ranged: bool,
    /// Whether the world stops after the warm-up.
    pub is_idle: bool,
    /// How long the workload runs.
    pub ticks: Ticks,
    /// Decides the world and the links' faults.
    pub seed: u64,
}

impl Scale {
    pub(super) fn check(&self) -> Result<()> {
        let Self { entities, movers, clients, ticks: Ticks { measured, .. }, .. } = *self;
        for (flag, count, most) in
            [("entities", entities, MAX_ENTITIES), ("clients", clients, MAX_JOINING), ("ticks", measured, MAX_TICKS)]
        {
            ensure!((1..=most).contains(&count), "--{flag} must be from 1 to {most}, and is {count}");
        }
        ensure!(
            !self.is_ranged || clients <= movers,
            "each client needs a mover to see from: --clients is {clients}, but --entities {entities} gives {movers}"
        );
        ensure!(movers <= entities && self.side_m.is_finite() && self.side_m > 0.0, "no world is like {self:?}");
        Ok(())
    }
}

/// The phases of a run, which start once all clients have joined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ticks {
    /// Ticks before anything moves.
    pub still: usize,
    /// Unmeasured ticks with movement. An idle world then rests for as long again.
    pub warm_up: usize,
    /// The ticks that the figures are means of.
    pub measured: usize,
}

/// Changes to a workload's size.
#[derive(Args, Clone, Copy, Debug, Default)]
pub struct Resize {
    /// Another number of entities, at the same density and with the same share of movers
    #[arg(long, value_name = "N")]
    pub entities: Option<usize>,
    /// Another number of clients
    #[arg(long, value_name = "N")]
    pub clients: Option<usize>,
    /// Another number of measured ticks
    #[arg(long, value_name = "N")]
    pub ticks: Option<usize>,
}

impl Resize {
    /// The resized workload, or why there can be none.
    pub fn apply(self, scale: Scale) -> Result<Scale> {
        let (entities, clients) = (self.entities.unwrap_or(scale.entities), self.clients.unwrap_or(scale.clients));
        let measured = self.ticks.unwrap_or(scale.ticks.measured);
        let growth = entities as f64 / scale.entities as f64;
        let movers = (scale.movers as f64 * growth).round() as usize;
        let (side_m, ticks) = (scale.side_m * growth.sqrt() as f32, Ticks { measured, ..scale.ticks });
        let resized = Scale { entities, movers, clients, side_m, ticks, ..scale };
        resized.check().map(|()| resized)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resizing_keeps_the_density_and_the_share_of_movers() {
        let crowd = Workload::Crowd.scale(1);
        assert_eq!(Resize::default().apply(crowd).unwrap(), crowd);
        let larger = Resize { entities: Some(40_000), ..Default::default() }.apply(crowd).unwrap();
        assert_eq!((larger.movers, larger.side_m, larger.clients), (8000, 2000.0, 100));
    }
}
