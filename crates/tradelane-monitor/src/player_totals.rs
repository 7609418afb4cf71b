//! Counters and histograms over all players, past and present, so that no metric needs a series for each.

use tradelane::{ClientId, Server, Tick};

use crate::histogram::Histogram;

const ROUND_TRIP_BUCKETS_S: [f64; 9] = [0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.25, 0.5, 1.0];
const LOSS_BUCKETS: [f64; 7] = [0.0, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5];

#[derive(Clone, Copy, Default)]
pub(crate) struct PlayerCounters {
    pub corrections: u64,
    pub ignored: u64,
}

impl PlayerCounters {
    /// It saturates, as a client can report any number of corrections.
    fn add_growth(&mut self, before: Self, now: Self) {
        self.corrections = self.corrections.saturating_add(now.corrections.saturating_sub(before.corrections));
        self.ignored = self.ignored.saturating_add(now.ignored.saturating_sub(before.ignored));
    }
}

#[derive(Clone)]
pub(crate) struct PlayerTotals {
    pub counters: PlayerCounters,
    pub round_trip_s: Histogram,
    pub loss_in: Histogram,
    pub loss_out: Histogram,
    links_observed_at: Tick,
    /// Each player's own counters as of the last frame, in the order of their ids.
    last_frame: Vec<(ClientId, PlayerCounters)>,
}

impl Default for PlayerTotals {
    fn default() -> Self {
        Self {
            counters: PlayerCounters::default(),
            round_trip_s: Histogram::new(&ROUND_TRIP_BUCKETS_S),
            loss_in: Histogram::new(&LOSS_BUCKETS),
            loss_out: Histogram::new(&LOSS_BUCKETS),
            links_observed_at: Tick(0),
            last_frame: Vec::new(),
        }
    }
}

impl PlayerTotals {
    /// Counters are read in every frame, as a player's are gone once it leaves. Links are observed once a second.
    pub fn add_frame(&mut self, server: &Server) {
        self.add_counters(server);
        if server.tick().since(self.links_observed_at) >= server.tick_rate().per_second().into() {
            self.links_observed_at = server.tick();
            for link in server.players().map(|player| player.link()) {
                self.round_trip_s.observe(link.round_trip.as_secs_f64(), 1);
                self.loss_in.observe(link.loss_in.into(), 1);
                self.loss_out.observe(link.loss_out.into(), 1);
            }
        }
    }

    fn add_counters(&mut self, server: &Server) {
        // This frame's entries go after the last frame's, which are then dropped. That needs no allocation.
        let known = self.last_frame.len();
        for player in server.players() {
            let now = PlayerCounters { corrections: player.corrections(), ignored: player.ignored() };
            let place = self.last_frame[..known].binary_search_by_key(&player.id(), |&(id, _)| id);
            self.counters.add_growth(place.map(|place| self.last_frame[place].1).unwrap_or_default(), now);
            self.last_frame.push((player.id(), now));
        }
        self.last_frame.drain(..known);
    }
}
