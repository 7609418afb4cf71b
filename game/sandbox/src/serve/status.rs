//! What the host is shown: comings and goings, and a table of the players' connections.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Instant;

use tradelane::{ClientId, LinkStats, Printable, Server, ServerNotice};

/// Rates are over the time since a player's row was last made.
struct Earlier {
    name: String,
    at: Instant,
    link: LinkStats,
}

#[derive(Default)]
pub struct Status {
    players: BTreeMap<ClientId, Earlier>,
}

impl Status {
    /// The line to log for a notice.
    pub fn follow(&mut self, notice: &ServerNotice, server: &Server) -> Option<String> {
        let from =
            |address: Option<std::net::SocketAddr>| address.map_or(String::new(), |address| format!(" from {address}"));
        match notice {
            ServerNotice::Joined(client) => {
                let player = server.player(*client)?;
                let name = Printable(player.name()).to_string();
                let line = format!("{name} joined{}", from(player.address()));
                self.players.insert(*client, Earlier { name, at: Instant::now(), link: player.link() });
                Some(line)
            }
            ServerNotice::Left { client, reason } => Some(format!("{}: {reason}", self.players.remove(client)?.name)),
            ServerNotice::Refused { address, reason } => {
                Some(format!("A player{} did not get in: {reason}", from(*address)))
            }
            _ => None,
        }
    }

    pub fn table(&mut self, server: &Server, most_rows: usize) -> String {
        let count = server.players().len();
        let mut table = format!("Tick {}, {count} playing", server.tick());
        if count > 0 {
            table += "\n  player            round trip   loss in  loss out     B/s in    B/s out  corrections";
        }
        for (row, player) in server.players().enumerate() {
            let Some(earlier) = self.players.get_mut(&player.id()) else { continue };
            let (link, seconds) = (player.link(), earlier.at.elapsed().as_secs_f64());
            if row < most_rows {
                _ = write!(
                    table,
                    "\n  {:<16.16} {:>8.1} ms {:>8.1}% {:>8.1}% {:>10.0} {:>10.0} {:>12}",
                    earlier.name,
                    link.round_trip.as_secs_f64() * 1000.0,
                    link.loss_in * 100.0,
                    link.loss_out * 100.0,
                    (link.bytes_in - earlier.link.bytes_in) as f64 / seconds,
                    (link.bytes_out - earlier.link.bytes_out) as f64 / seconds,
                    player.corrections(),
                );
            }
            (earlier.at, earlier.link) = (Instant::now(), link);
        }
        if count > most_rows {
            _ = write!(table, "\n  and {} more", count - most_rows);
        }
        table
    }
}
