//! What a server and its fleet say to each other. These are plain data, so that a game can be recorded, and tested with no database.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

/// The kind under which a snapshot has an [`Offer`], named by the player's identity. It is not kept as a record.
pub const OFFER_KIND: &str = "fleet.offer";
/// The kind under which a snapshot has a change to the fleet's roster, as text under a key. It is not kept as a record.
pub const ROSTER_KIND: &str = "fleet.roster";

/// A world's leave for another to claim one of its players. It holds until that world does, or until the player logs in here again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offer {
    /// The world that may claim the player.
    pub to: String,
    /// The player's epoch when it last logged in. If a commit is tried again, the player may have moved on, and this tells.
    pub epoch: i64,
}

impl Offer {
    /// What a snapshot has for it.
    pub fn to_bytes(&self) -> Vec<u8> {
        [&self.epoch.to_be_bytes(), self.to.as_bytes()].concat()
    }

    /// Undoes [`to_bytes`](Self::to_bytes).
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (epoch, to) = bytes.split_first_chunk()?;
        Some(Self { to: str::from_utf8(to).ok()?.into(), epoch: i64::from_be_bytes(*epoch) })
    }
}

/// A world's request to hold a player who is logging in.
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    /// Tells it from the server's other claims.
    pub number: u64,
    /// The player's key or account.
    pub identity: String,
    /// The name that the player wants, which nobody else in the fleet may have.
    pub name: String,
    /// Whether the server has a seat for the player. If not, nothing changes.
    pub has_room: bool,
}

/// How a handover has ended for a player who is joining.
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq, Eq)]
pub enum Arrival {
    /// The player has come from this world.
    From(String),
    /// The player was to go to this world, did not get in, and is back.
    TurnedBack(String),
}

/// The answer to a [`Claim`].
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq, Eq)]
pub enum Claimed {
    /// This world holds the player.
    Held {
        /// It rises each time that the player passes to another world.
        epoch: i64,
        /// The outcome of any handover.
        arrival: Option<Arrival>,
        /// If the player has only now come to this world, each kind that is carried, and the record of it if there is one.
        records: Vec<(String, Option<ByteBuf>)>,
    },
    /// This other world holds the player, and has not offered it.
    Elsewhere(String),
    /// This other world has offered the player, but its save is of another game or version.
    OtherVersion(String),
    /// The claim had no room.
    NoRoom,
    /// Another player has the name.
    NameTaken,
    /// The database has not answered. The claim may have taken effect or not.
    Failed,
}

/// A world that players may be sent to.
#[derive(Serialize, Deserialize, Clone, Debug, Default, PartialEq, Eq)]
pub struct Destination {
    /// Where players join it, with its key. `None` if it has no server that has been heard from in the last 3 s.
    pub address: Option<String>,
    /// Where browsers join its server, or joined its last.
    pub url: Option<String>,
    /// Whether its server has as many players as it takes.
    pub is_full: bool,
}

/// Every world of a fleet, by name.
pub type Directory = BTreeMap<String, Destination>;

/// What a server hears from its fleet.
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq, Eq)]
pub enum News {
    /// The worlds as they are now. `None` while the database is away.
    Directory(Option<Directory>),
    /// The roster's entries that have changed, each a key and its text. A server first hears of all that ever have.
    Roster(Vec<(String, Option<String>)>),
    /// A claim has its answer.
    Answer(Claim, Claimed),
}
