//! The table of players that a terminal shows.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Instant;

use tradelane::{ClientId, LinkStats, Printable, Server};

const MAX_ROWS: usize = 16;

/// Each player's link counters when the table was last made. Rates are measured from then.
#[derive(Default)]
pub(super) struct StatusTable(BTreeMap<ClientId, (Instant, LinkStats)>);

impl StatusTable {
    pub fn render(&mut self, server: &Server) -> String {
        let (count, earlier) = (server.players().len(), std::mem::take(&mut self.0));
        let mut table = format!("Tick {}, {count} playing", server.tick());
        if count > 0 {
            table += "\n  player            round trip   loss in  loss out     B/s in    B/s out  corrections";
        }
        for player in server.players().take(MAX_ROWS) {
            let link = player.link();
            let rate = |bytes: fn(&LinkStats) -> u64| {
                earlier
                    .get(&player.id())
                    .map_or(0.0, |(at, last)| (bytes(&link) - bytes(last)) as f64 / at.elapsed().as_secs_f64())
            };
            _ = write!(
                table,
                "\n  {:<16.16} {:>8.1} ms {:>8.1}% {:>8.1}% {:>10.0} {:>10.0} {:>12}",
                Printable(player.name()).to_string(),
                link.round_trip.as_secs_f64() * 1000.0,
                link.loss_in * 100.0,
                link.loss_out * 100.0,
                rate(|link| link.bytes_in),
                rate(|link| link.bytes_out),
                player.corrections(),
            );
            self.0.insert(player.id(), (Instant::now(), link));
        }
        if count > MAX_ROWS {
            _ = write!(table, "\n  and {} more", count - MAX_ROWS);
        }
        table
    }
}
