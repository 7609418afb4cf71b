//! The bulk channel: large payloads that go either way in what the budget has left.
//!
//! It is a separate ordered channel, which is fed one piece at a time from the payload with the highest priority. So a
//! change of priority or a cancellation takes effect within a packet.

mod receiver;
mod sender;

pub(crate) use receiver::BulkReceiver;
pub(crate) use sender::BulkSender;

use crate::codec::{BitReader, BitWriter, Malformed};

/// One payload on its way, to one client or from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[doc(alias("file transfer", "stream"))]
pub struct BulkId(u64);

/// A game's own label for a payload, such as the key of a chunk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BulkTag(pub u64);

/// How much a payload matters. The highest goes first, and among equals the oldest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Priority(pub i64);

/// How far a payload has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BulkProgress {
    /// The sender's label for the payload.
    pub tag: BulkTag,
    /// The bytes that have arrived.
    pub done_bytes: usize,
    /// The payload's size.
    pub total_bytes: usize,
}

/// What comes before a piece's bytes, which start at the next whole byte.
#[derive(Clone, Copy)]
enum PieceHead {
    First { tag: BulkTag, total_bytes: u64 },
    More,
    Cancel,
}

impl PieceHead {
    const ORDER: u32 = 6;

    fn start(self, id: BulkId) -> BitWriter {
        let mut out = BitWriter::default();
        out.write_varint(id.0, Self::ORDER);
        if out.write_flag(!matches!(self, Self::More))
            && out.write_flag(!matches!(self, Self::Cancel))
            && let Self::First { tag, total_bytes } = self
        {
            [tag.0, total_bytes].into_iter().for_each(|number| out.write_varint(number, Self::ORDER));
        }
        out.finish();
        out
    }

    fn read(message: &[u8]) -> Result<(BulkId, Self, &[u8]), Malformed> {
        let mut input = BitReader::new(message);
        let id = BulkId(input.read_varint(Self::ORDER)?);
        let head = if !input.read_flag()? {
            Self::More
        } else if !input.read_flag()? {
            Self::Cancel
        } else {
            Self::First { tag: BulkTag(input.read_varint(Self::ORDER)?), total_bytes: input.read_varint(Self::ORDER)? }
        };
        Ok((id, head, &message[input.position_bits().div_ceil(8)..]))
    }
}
