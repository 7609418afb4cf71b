//! The server's console status: joins and leaves, and a table of the players' connections.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Instant;

use tradelane::{ClientId, LinkStats, Printable, Server, ServerNotice};

/// A player's link counters when the table was last made. Rates are measured from then.
struct LastSample {
    name: String,
    at: Instant,
    link: LinkStats,
}

#[derive(Default)]
pub struct StatusTable {
    players: BTreeMap<ClientId, LastSample>,
}

impl StatusTable {
    /// The line to log for a notice.
    pub fn on_notice(&mut self, notice: &ServerNotice, server: &Server) -> Option<String> {
        let from =
            |address: Option<std::net::SocketAddr>| address.map_or(String::new(), |address| format!(" from {address}"));
        match notice {
            ServerNotice::Joined(client) => {
                let player = server.player(*client)?;
                let name = Printable(player.name()).to_string();
                let line = format!("{name} joined{}", from(player.address()));
                self.players.insert(*client, LastSample { name, at: Instant::now(), link: player.link() });
                Some(line)
            }
            ServerNotice::Left { client, reason } => Some(format!("{}: {reason}", self.players.remove(client)?.name)),
            ServerNotice::Refused { address, reason } => {
                Some(format!("A player{} did not get in: {reason}", from(*address)))
            }
            _ => None,
        }
    }

    pub fn table(&mut self, server: &Server, max_rows: usize) -> String {
        let count = server.players().len();
        let mut table = format!("Tick {}, {count} playing", server.tick());
        if count > 0 {
            table += "\n  player            round trip   loss in  loss out     B/s in    B/s out  corrections";
        }
        for (row, player) in server.players().enumerate() {
            let Some(last) = self.players.get_mut(&player.id()) else { continue };
            let (link, seconds) = (player.link(), last.at.elapsed().as_secs_f64());
            if row < max_rows {
                _ = write!(
                    table,
                    "\n  {:<16.16} {:>8.1} ms {:>8.1}% {:>8.1}% {:>10.0} {:>10.0} {:>12}",
                    last.name,
                    link.round_trip.as_secs_f64() * 1000.0,
                    link.loss_in * 100.0,
                    link.loss_out * 100.0,
                    (link.bytes_in - last.link.bytes_in) as f64 / seconds,
                    (link.bytes_out - last.link.bytes_out) as f64 / seconds,
                    player.corrections(),
                );
            }
            (last.at, last.link) = (Instant::now(), link);
        }
        if count > max_rows {
            _ = write!(table, "\n  and {} more", count - max_rows);
        }
        table
    }
}
