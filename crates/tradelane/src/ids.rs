//! The names by which every machine knows an entity or a player.

use std::fmt;

use crate::limits::MAX_ENTITIES;
use crate::wire::{BitReader, BitWriter, Malformed};

/// A replicated entity. It is the same on the server and on every client, and no two entities of
/// one server's run ever share one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NetId {
    pub(crate) index: u32,
    /// Counts the earlier users of `index`.
    pub(crate) generation: u32,
}

impl NetId {
    const INDEX_ORDER: u32 = 4;

    pub(crate) fn write(self, out: &mut BitWriter) {
        out.write_varint(self.index.into(), Self::INDEX_ORDER);
        out.write_varint(self.generation.into(), 0);
    }

    pub(crate) fn read(input: &mut BitReader) -> Result<Self, Malformed> {
        Ok(Self {
            index: input.read_below(MAX_ENTITIES, Self::INDEX_ORDER, "an entity index")? as u32,
            generation: u32::try_from(input.read_varint(0)?)
                .map_err(|_| Malformed::OutOfRange("an entity generation"))?,
        })
    }
}

impl fmt::Display for NetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}v{}", self.index, self.generation)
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

impl fmt::Display for ClientId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
