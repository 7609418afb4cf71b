//! The names by which every machine knows an entity or a player.

use std::fmt;

use super::limits::MAX_ENTITIES;

/// A replicated entity. It is the same on the server and on every client, and no two entities of
/// one server's run ever share one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[doc(alias("network id", "NetworkEntity"))]
pub struct NetId {
    pub(crate) index: u32,
    /// Counts the earlier users of `index`.
    pub(crate) generation: u32,
}

impl NetId {
    /// Marks the index of an entity that a client made for itself.
    const LOCAL_BIT: u32 = 1 << 30;
    const PROVISIONAL_BIT: u32 = 1 << 31;

    pub(crate) fn local(serial: u64) -> Self {
        Self { index: Self::LOCAL_BIT | (serial >> 32) as u32, generation: serial as u32 }
    }

    /// For an entity that a pending action has spawned.
    pub(crate) fn provisional(serial: u64) -> Self {
        Self { index: Self::PROVISIONAL_BIT | Self::local(serial).index, ..Self::local(serial) }
    }

    /// Whether it is an entity that an [action](crate::Forecast::spawn) has spawned on this client, and that
    /// stands in for the server's until the verdict.
    pub fn is_provisional(self) -> bool {
        self.index & Self::PROVISIONAL_BIT != 0
    }

    /// An id from a peer. An index beyond `MAX_ENTITIES` cannot be encoded, so it is marked local, and is sent on as none.
    pub(crate) fn from_untrusted((index, generation): (u32, u32)) -> Self {
        Self { index: if (index as usize) < MAX_ENTITIES { index } else { index | Self::LOCAL_BIT }, generation }
    }

    /// Packs an id into a word. `None` gives zero, and so does a client's local entity, which means nothing elsewhere.
    pub(crate) fn to_word(id: Option<Self>) -> i64 {
        id.filter(|id| id.index & Self::LOCAL_BIT == 0)
            .map_or(0, |id| i64::from(id.index + 1) << 32 | i64::from(id.generation))
    }

    pub(crate) fn from_word(word: i64) -> Option<Self> {
        Some(Self { index: ((word >> 32) as u32).checked_sub(1)?, generation: word as u32 })
    }
}

impl fmt::Display for NetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = ["", "local ", "", "provisional "][(self.index / Self::LOCAL_BIT) as usize];
        write!(f, "{prefix}{}v{}", self.index % Self::LOCAL_BIT, self.generation)
    }
}

impl fmt::Debug for NetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "NetId({self})")
    }
}

/// One connection to a server. A player who rejoins gets a new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClientId(pub(crate) u64);

impl ClientId {
    /// A number that no other connection of this server's run has.
    pub fn number(self) -> u64 {
        self.0
    }
}

impl fmt::Display for ClientId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// An index into the server's connections. A later connection may reuse it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ClientSlot(pub u32);

impl ClientSlot {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}
