//! How large each scale workload is, and how long it runs.

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use serde::{Deserialize, Serialize};

/// How far a client sees, in workloads with interest management.
pub const RANGE_M: f32 = 100.0;
/// One tick at 30 Hz, rounded up so that every frame runs a tick.
pub const TICK: Duration = Duration::from_nanos(1_000_000_000u64.div_ceil(30));

/// The harness keeps every tick's state for its checks, so these bound its memory.
const MAX_ENTITIES: usize = 1_000_000;
const MAX_TICKS: usize = 100_000;
const MAX_CLIENTS: usize = 10_000;
const MAX_THREADS: usize = 256;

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
    /// 200 played bodies that all see each other, each with a client.
    Battle,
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
            is_played: false,
            threads: 1,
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
            Self::Battle => {
                let ticks = Ticks { still: 0, warm_up: 150, measured: 150 };
                let everyone = Scale { entities: 200, movers: 200, clients: 200, side_m: 100.0, ticks, ..crowd };
                Scale { is_ranged: false, is_played: true, ..everyone }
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
    /// Whether bodies are predicted and interpolated, clients drive and shoot, and movers make footsteps.
    pub is_played: bool,
    /// How many threads the server may use.
    pub threads: usize,
    /// How long the workload runs.
    pub ticks: Ticks,
    /// Decides the world and the links' faults.
    pub seed: u64,
}

impl Scale {
    /// How many of the first movers are driven by clients.
    pub fn players(&self) -> usize {
        if self.is_played { self.clients } else { 0 }
    }

    pub(super) fn check(&self) -> Result<()> {
        let Self { entities, movers, clients, threads, ticks: Ticks { measured, .. }, .. } = *self;
        for (flag, count, most) in [
            ("clients", clients, MAX_CLIENTS),
            ("entities", entities, MAX_ENTITIES),
            ("ticks", measured, MAX_TICKS),
            ("threads", threads, MAX_THREADS),
        ] {
            ensure!((1..=most).contains(&count), "--{flag} must be from 1 to {most}, and is {count}");
        }
        ensure!(
            !(self.is_ranged || self.is_played) || clients <= movers,
            "each client needs a mover of its own: --clients is {clients}, but --entities {entities} gives {movers}"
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

/// Changes to a workload.
#[derive(Args, Clone, Copy, Debug, Default)]
pub struct Resize {
    /// Another number of entities, at the same density and with the same share of movers
    #[arg(long, value_name = "N")]
    pub entities: Option<usize>,
    /// Another number of clients. In `battle` each brings its body
    #[arg(long, value_name = "N")]
    pub clients: Option<usize>,
    /// Another number of measured ticks
    #[arg(long, value_name = "N")]
    pub ticks: Option<usize>,
    /// Bodies are predicted and interpolated, each client drives one and shoots, and movers make footsteps
    #[arg(long)]
    pub played: bool,
    /// The threads that Tradelane's server may use. With more than one, server_ms is the time that passes
    #[arg(long, value_name = "N")]
    pub threads: Option<usize>,
}

impl Resize {
    /// The resized workload, or why there can be none.
    pub fn apply(self, scale: Scale) -> Result<Scale> {
        let clients = self.clients.unwrap_or(scale.clients);
        let entities = self.entities.unwrap_or(if scale.entities == scale.clients { clients } else { scale.entities });
        let (is_played, threads) = (scale.is_played || self.played, self.threads.unwrap_or(scale.threads));
        let measured = self.ticks.unwrap_or(scale.ticks.measured);
        let growth = entities as f64 / scale.entities as f64;
        let movers = (scale.movers as f64 * growth).round() as usize;
        let (side_m, ticks) = (scale.side_m * growth.sqrt() as f32, Ticks { measured, ..scale.ticks });
        let resized = Scale { entities, movers, clients, side_m, is_played, threads, ticks, ..scale };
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
