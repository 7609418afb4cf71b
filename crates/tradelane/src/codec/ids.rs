//! The codes for the ids of entities and of registered types.

use super::bits::{BitReader, BitWriter, Malformed};
use crate::base::{MAX_ENTITIES, NetId};

/// A type's place in the server's table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TypeIndex(pub u16);

impl TypeIndex {
    const ORDER: u32 = 2;

    pub fn write(self, out: &mut BitWriter) {
        out.write_varint(self.0.into(), Self::ORDER);
    }

    /// `count` is the number of registered types.
    pub fn read(count: usize, input: &mut BitReader) -> Result<Self, Malformed> {
        Ok(Self(input.read_below(count, Self::ORDER, "a type id")? as u16))
    }
}

impl NetId {
    const INDEX_ORDER: u32 = 4;

    pub(crate) fn write_optional(id: Option<Self>, out: &mut BitWriter) {
        out.write_flag(id.is_some());
        id.inspect(|id| id.write(out));
    }

    pub(crate) fn read_optional(input: &mut BitReader) -> Result<Option<Self>, Malformed> {
        input.read_flag()?.then(|| Self::read(input)).transpose()
    }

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
