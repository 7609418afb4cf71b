//! The receiving side of the bulk channel.

use std::collections::BTreeMap;

use super::{BulkId, BulkProgress, BulkTag, PieceHead};
use crate::base::MAX_BULK_PAYLOADS;
use crate::codec::Malformed;

/// A payload, with its bytes unless it was cancelled.
type Ended = (BulkTag, Option<Vec<u8>>);

struct Arriving {
    tag: BulkTag,
    total_bytes: usize,
    bytes: Vec<u8>,
}

#[derive(Default)]
pub(crate) struct BulkReceiver {
    arriving: BTreeMap<BulkId, Arriving>,
    promised_bytes: usize,
}

impl BulkReceiver {
    pub const MAX_MESSAGE_BYTES: usize = super::sender::PIECE_BYTES;

    pub fn progress(&self) -> impl Iterator<Item = BulkProgress> {
        self.arriving.values().map(|one| BulkProgress {
            tag: one.tag,
            done_bytes: one.bytes.len(),
            total_bytes: one.total_bytes,
        })
    }

    /// Returns the payload that this piece ends, if any. The sizes of all unfinished payloads may add up to `most_bytes`.
    pub fn read(&mut self, message: &[u8], most_bytes: usize) -> Result<Option<Ended>, Malformed> {
        let (id, head, bytes) = PieceHead::read(message)?;
        if let PieceHead::First { tag, total_bytes } = head {
            let has_room =
                total_bytes <= (most_bytes - self.promised_bytes) as u64 && self.arriving.len() < MAX_BULK_PAYLOADS;
            if !has_room
                || self
                    .arriving
                    .insert(id, Arriving { tag, total_bytes: total_bytes as usize, bytes: Vec::new() })
                    .is_some()
            {
                return Err(Malformed::TooLarge("the set of payloads"));
            }
            self.promised_bytes += total_bytes as usize;
        }
        let payload =
            self.arriving.get_mut(&id).filter(|payload| payload.bytes.len() + bytes.len() <= payload.total_bytes);
        let payload = payload.ok_or(Malformed::Unexpected("a piece that is of no payload"))?;
        payload.bytes.extend_from_slice(bytes);
        let is_cancelled = matches!(head, PieceHead::Cancel);
        if (is_cancelled || payload.bytes.len() == payload.total_bytes)
            && let Some(Arriving { tag, total_bytes, bytes }) = self.arriving.remove(&id)
        {
            self.promised_bytes -= total_bytes;
            return Ok(Some((tag, (!is_cancelled).then_some(bytes))));
        }
        Ok(None)
    }
}
