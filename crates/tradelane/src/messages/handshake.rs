//! The messages with which a client joins, and those that update the tables and clocks later.

use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::calendar::Calendar;
use super::kind::{MAX_TICK, MessageKind};
use crate::base::{Hertz, MAX_CREDENTIAL_BYTES, MAX_PLAYER_NAME_BYTES};
use crate::link::{PerSecond, Rates};
use crate::schema::{Entry, write_plain};
use crate::value::{Replicate, ValueError};

/// The variants are listed in the order in which they are sent. The client sends `Login` and `Downstream`, and the
/// server the rest. Only `Tables`, `Assets`, `Calendar` and `Downstream` are sent again later.
#[derive(Replicate, Debug)]
pub(crate) enum Handshake {
    Offer {
        #[replicate(max = MAX_TICK)]
        tick: u64,
        rates: Rates,
    },
    Tables(Vec<Entry>),
    /// In place of `Tables`: they are those whose digest the `Hello` had.
    SameTables,
    AwaitingLogin,
    Login {
        #[replicate(max_len = MAX_PLAYER_NAME_BYTES)]
        name: String,
        #[replicate(max_len = MAX_CREDENTIAL_BYTES)]
        credentials: Vec<u8>,
        #[replicate(with = PerSecond)]
        send_rate: Hertz,
        resume_token: Option<[u8; 32]>,
    },
    /// The next private asset names of this client.
    Assets(Vec<String>),
    Calendar(Calendar),
    Welcome {
        client: u64,
        max_upload_bytes: u64,
    },
    Downstream {
        bytes_per_s: Option<u64>,
    },
}

impl Handshake {
    /// The digest of a log of tables, given that of its earlier entries. An empty log has 0.
    pub fn digest_tables(earlier: u64, entries: &[Entry]) -> u64 {
        let bytes_of = |entry: &Entry| Self::Tables(vec![entry.clone()]).try_encode().unwrap_or_default();
        entries.iter().fold(earlier, |digest, entry| xxh3_64_with_seed(&bytes_of(entry), digest))
    }

    pub fn try_encode(&self) -> Result<Arc<[u8]>, ValueError> {
        let mut out = MessageKind::Handshake.start();
        write_plain(self, &mut out)?;
        Ok(out.finish().into())
    }

    /// For every message but `Login`, whose size depends on the game's credentials.
    pub fn encode(&self) -> Arc<[u8]> {
        self.try_encode().expect("table entries are checked to fit when they are registered")
    }
}
