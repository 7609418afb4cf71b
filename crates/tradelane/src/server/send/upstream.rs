//! Sharing the server's upstream among its clients, max-min fairly.
//!
//! Each round has a *level*: the most that any one client gets. It is set so that the clients who want
//! less get all that they want, and the rest share what is left equally.

use std::collections::VecDeque;
use std::time::Duration;

use crate::base::{Bandwidth, Time};
use crate::server::peer::UpstreamRoom;

const SECOND: Duration = Duration::from_secs(1);
/// What was not used, or was overspent, is made up over about this many rounds.
const CATCH_UP_ROUNDS: f64 = 4.0;

/// A token bucket for the server's total bandwidth limit.
#[derive(Default)]
pub(crate) struct Upstream {
    pub limit: Option<Bandwidth>,
    /// Earned and not spent, in wire bytes. It goes below zero when several clients burst at once.
    balance: f64,
    per_round: f64,
    /// What was sent in the last second, and its sum.
    recent: VecDeque<(Time, usize)>,
    recent_bytes: usize,
    demands: Vec<f64>,
}

impl Upstream {
    pub fn new(limit: Option<Bandwidth>) -> Self {
        Self { limit, ..Self::default() }
    }

    /// Returns the level, in wire bytes. `demands` is what each client would use of this round.
    pub fn start_round(
        &mut self,
        now: Time,
        interval: Duration,
        packet_bytes: usize,
        demands: impl Iterator<Item = f64>,
    ) -> f64 {
        while let Some((_, bytes)) = self.recent.pop_front_if(|(then, _)| now.since(*then) > SECOND) {
            self.recent_bytes -= bytes;
        }
        let Some(limit) = self.limit else { return f64::INFINITY };
        // A second can span one round more than it holds whole, and the last packet must fit too.
        let rounds_per_s = 1.0 / interval.as_secs_f64();
        self.per_round = (limit.bytes_per_s() as f64 - packet_bytes as f64 / 2.0) / (rounds_per_s + 0.5);
        let mut left = self.per_round + self.balance / CATCH_UP_ROUNDS;
        self.balance = (self.balance + self.per_round).min(self.per_round * 2.0);

        self.demands.clear();
        self.demands.extend(demands);
        self.demands.sort_unstable_by(f64::total_cmp);
        for (served, &demand) in self.demands.iter().enumerate() {
            let equal_share = left / (self.demands.len() - served) as f64;
            if demand >= equal_share || served + 1 == self.demands.len() {
                return equal_share.max(0.0);
            }
            left -= demand;
        }
        left
    }

    /// What this round's packets may take.
    pub fn room(&self) -> UpstreamRoom {
        let Some(limit) = self.limit else { return UpstreamRoom::new(f64::INFINITY, f64::INFINITY) };
        UpstreamRoom::new(limit.bytes_per_s() as f64 - self.recent_bytes as f64, self.balance + self.per_round)
    }

    pub fn spend(&mut self, now: Time, wire_bytes: usize) {
        match self.recent.back_mut() {
            Some((then, bytes)) if *then == now => *bytes += wire_bytes,
            _ => self.recent.push_back((now, wire_bytes)),
        }
        self.recent_bytes += wire_bytes;
        self.balance = if self.limit.is_some() { self.balance - wire_bytes as f64 } else { 0.0 };
    }
}
