//! The bots' figures.

use std::fmt;
use std::time::Duration;

use serde::Serialize;
use tradelane::{PredictionStats, Status};

use super::bot::{Arrival, Behaviour, Bot};

#[derive(Serialize, Default)]
pub struct Summary {
    pub joined: usize,
    pub connected: usize,
    /// The mean for one bot.
    pub corrections_per_min: f64,
    pub inputs_on_time: f64,
    pub distance_m: f64,
    /// The share of the chunks in view that the bots have loaded.
    pub land_held: f64,
    /// This count and those below are totals over all bots.
    pub digs: u64,
    pub placements: u64,
    pub item_moves: u64,
    pub trades: u64,
    pub deaths: u64,
    pub lane_trips: u64,
    pub dockings: u64,
    pub shots: u64,
    pub jumps: u64,
    /// The median and the longest time of a jump, from asking for it to steering in the next system.
    pub jump_median_ms: Option<u128>,
    pub jump_max_ms: Option<u128>,
    pub arrivals: Vec<Arrival>,
}

impl Summary {
    pub fn of(bots: &[Bot]) -> Self {
        let ratio = |part: f64, whole: f64| if whole > 0.0 { part / whole } else { 0.0 };
        let total = |figure: fn(&Bot) -> f64| bots.iter().map(figure).sum::<f64>();
        let connections =
            bots.iter().flat_map(|bot| bot.stats.earlier.iter().copied().chain([bot.client.prediction()]));
        let predicted = |figure: fn(PredictionStats) -> u64| connections.clone().map(figure).sum::<u64>() as f64;
        let joined = bots.iter().filter(|bot| bot.stats.has_joined).count();
        let mut jumps_ms = Vec::from_iter(bots.iter().flat_map(|bot| &bot.stats.jumps.times).map(Duration::as_millis));
        jumps_ms.sort_unstable();
        let mut summary = Self {
            jumps: jumps_ms.len() as u64,
            jump_median_ms: jumps_ms.get(jumps_ms.len() / 2).copied(),
            jump_max_ms: jumps_ms.last().copied(),
            joined,
            connected: bots.iter().filter(|bot| matches!(bot.client.status(), Status::Joined(_))).count(),
            corrections_per_min: ratio(
                predicted(|one| one.corrections),
                total(|bot| bot.stats.played.as_secs_f64() / 60.0),
            ),
            inputs_on_time: ratio(predicted(|one| one.inputs_on_time), predicted(|one| one.inputs_due)),
            distance_m: ratio(total(|bot| bot.stats.distance_m), joined as f64),
            land_held: ratio(total(|bot| bot.world.progress().share().into()), joined as f64),
            deaths: bots.iter().map(|bot| bot.stats.deaths).sum(),
            arrivals: bots.iter().filter_map(|bot| bot.stats.arrival.clone()).collect(),
            ..Self::default()
        };
        bots.iter().for_each(|bot| summary.count_actions(&bot.behaviour));
        summary
    }

    fn count_actions(&mut self, behaviour: &Behaviour) {
        match behaviour {
            Behaviour::Builder(builder) => {
                (self.digs, self.placements) = (self.digs + builder.digs, self.placements + builder.placements)
            }
            Behaviour::Trader(trader) => {
                self.item_moves += trader.moves;
                self.trades += trader.dealer.trades;
            }
            Behaviour::Flier(flier) => {
                self.trades += flier.dealer.trades;
                self.lane_trips += flier.lane_trips;
                (self.dockings, self.shots) = (self.dockings + flier.dockings, self.shots + flier.shots);
            }
            _ => {}
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { joined, connected, corrections_per_min, inputs_on_time, distance_m, land_held, .. } = self;
        write!(f, "{joined} joined, {connected} connected, {:.0}% of their land loaded, ", land_held * 100.0)?;
        write!(f, "{corrections_per_min:.1} corrections a minute, ")?;
        write!(f, "{:.1}% of inputs on time, {distance_m:.0} m travelled each", inputs_on_time * 100.0)?;
        let names =
            ["digs", "placements", "item moves", "trades", "deaths", "lane trips", "dockings", "shots", "jumps"];
        let counts = [
            self.digs,
            self.placements,
            self.item_moves,
            self.trades,
            self.deaths,
            self.lane_trips,
            self.dockings,
            self.shots,
            self.jumps,
        ];
        names
            .iter()
            .zip(counts)
            .filter(|&(_, count)| count > 0)
            .try_for_each(|(name, count)| write!(f, "; {name} {count}"))
    }
}
