//! What happens in a game that its log tells of.

use std::fmt;
use std::net::SocketAddr;

use tradelane::{Disconnect, Printable, Refusal};
use tradelane_kit::{ChatLine, Identity};

/// A line of a server's log. It displays safely, whatever players have put in it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum LogEntry {
    /// A player is in the game.
    Joined {
        /// Its name.
        name: String,
        /// Its key or account.
        identity: Option<Identity>,
        /// Where it is from.
        address: Option<SocketAddr>,
    },
    /// The player with this name is out of the game.
    Left(String, Disconnect),
    /// A connection from this address ended before it joined.
    Refused(Option<SocketAddr>, Refusal),
    /// What was said to all, a command that needs a permission, or a notice of the game's.
    Chat(ChatLine),
}

impl fmt::Display for LogEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let from = |address: &Option<SocketAddr>| address.map_or(String::new(), |address| format!(" from {address}"));
        match self {
            Self::Joined { name, address, .. } => write!(f, "{} joined{}", Printable(name), from(address)),
            Self::Left(name, Disconnect::HandedOver(to)) => {
                write!(f, "{} leaves for {}", Printable(name), Printable(&to.world))
            }
            Self::Refused(address, Refusal::Elsewhere(to)) => {
                write!(f, "A player{} is sent to its character in {}", from(address), Printable(&to.world))
            }
            Self::Left(name, reason) => write!(f, "{}: {reason}", Printable(name)),
            Self::Refused(address, reason) => write!(f, "A player{} did not get in: {reason}", from(address)),
            Self::Chat(line) => line.fmt(f),
        }
    }
}

impl LogEntry {
    /// Makes it a tracing event, with fields for a program to search by.
    pub(super) fn emit(&self) {
        match self {
            Self::Joined { name, identity, address } => {
                let (identity, address) =
                    (identity.as_ref().map(|one| one.0.as_str()), address.map(|one| one.ip().to_string()));
                tracing::info!(
                    host.event = "joined",
                    host.player = name,
                    host.identity = identity,
                    host.address = address,
                    "{self}"
                );
            }
            Self::Left(name, _) => tracing::info!(host.event = "left", host.player = name, "{self}"),
            Self::Refused(address, _) => {
                tracing::info!(host.event = "refused", host.address = address.map(|one| one.ip().to_string()), "{self}")
            }
            Self::Chat(_) => tracing::info!(host.event = "chat", "{self}"),
        }
    }
}
