//! The sending side of the bulk channel.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use super::{BulkId, BulkProgress, BulkTag, PieceHead, Priority};
use crate::base::MAX_BULK_PAYLOADS;
use crate::link::ordered::{Delivery, OrderedSender, Receipt};

/// Four whole fragments, which is what a packet holds.
pub(super) const PIECE_BYTES: usize = 1024;

struct Payload {
    tag: BulkTag,
    bytes: Arc<[u8]>,
    priority: Priority,
    /// `None` until the payload's first piece is on the channel.
    sent_bytes: Option<usize>,
    done_bytes: usize,
}

#[derive(Default)]
pub(crate) struct BulkSender {
    payloads: BTreeMap<BulkId, Payload>,
    /// The payloads with pieces left to send, highest priority first.
    waiting: BTreeSet<(Reverse<Priority>, BulkId)>,
    /// Each undelivered piece on the channel, with its payload and the offset at which it ends there.
    pieces: VecDeque<(Receipt, BulkId, usize)>,
    backlog_bytes: usize,
    next_id: u64,
}

impl BulkSender {
    /// `None` if the payload would take the backlog beyond `most_bytes`, or beyond `MAX_BULK_PAYLOADS`.
    pub fn push(&mut self, tag: BulkTag, bytes: Arc<[u8]>, priority: Priority, most_bytes: usize) -> Option<BulkId> {
        if self.backlog_bytes + bytes.len() > most_bytes || self.payloads.len() == MAX_BULK_PAYLOADS {
            return None;
        }
        let id = BulkId(self.next_id);
        self.next_id += 1;
        self.backlog_bytes += bytes.len();
        self.payloads.insert(id, Payload { tag, bytes, priority, sent_bytes: None, done_bytes: 0 });
        self.waiting.insert((Reverse(priority), id));
        Some(id)
    }

    /// The number of payloads that are not known to have arrived.
    pub fn count(&self) -> usize {
        self.payloads.len()
    }

    pub fn has_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn progress(&self, id: BulkId) -> Option<BulkProgress> {
        self.payloads.get(&id).map(|payload| BulkProgress {
            tag: payload.tag,
            done_bytes: payload.done_bytes,
            total_bytes: payload.bytes.len(),
        })
    }

    pub fn set_priority(&mut self, id: BulkId, priority: Priority) -> bool {
        let Some(payload) = self.payloads.get_mut(&id) else { return false };
        if self.waiting.remove(&(Reverse(std::mem::replace(&mut payload.priority, priority)), id)) {
            self.waiting.insert((Reverse(priority), id));
        }
        true
    }

    /// Returns false if it is too late: the last piece is on its way, or has arrived.
    pub fn cancel(&mut self, id: BulkId, channel: &mut OrderedSender) -> bool {
        if !self.payloads.get(&id).is_some_and(|payload| self.waiting.remove(&(Reverse(payload.priority), id))) {
            return false;
        }
        if self.forget(id).is_some_and(|payload| payload.sent_bytes.is_some()) {
            channel.push(PieceHead::Cancel.start(id).finish(), Delivery::Patient);
        }
        true
    }

    fn forget(&mut self, id: BulkId) -> Option<Payload> {
        self.payloads.remove(&id).inspect(|payload| self.backlog_bytes -= payload.bytes.len())
    }

    /// Keeps a packet's worth of pieces ready on the channel.
    pub fn feed(&mut self, channel: &mut OrderedSender) {
        while channel.due_bytes(PIECE_BYTES) < PIECE_BYTES
            && !channel.is_busy()
            && let Some(&(_, id)) = self.waiting.first()
        {
            let payload = self.payloads.get_mut(&id).expect("what waits has not been forgotten");
            let first = PieceHead::First { tag: payload.tag, total_bytes: payload.bytes.len() as u64 };
            let (mut piece, start) =
                (payload.sent_bytes.map_or(first, |_| PieceHead::More).start(id), payload.sent_bytes.unwrap_or(0));
            let end = payload.bytes.len().min(start + PIECE_BYTES - piece.finished().len());
            piece.write_bytes(&payload.bytes[start..end]);
            payload.sent_bytes = Some(end);
            self.pieces.push_back((channel.push(piece.finish(), Delivery::Patient), id, end));
            if end == payload.bytes.len() {
                self.waiting.pop_first();
            }
        }
    }

    /// Whether [`next_delivered`](Self::next_delivered) has anything to work on.
    pub fn has_delivered(&self, channel: &OrderedSender) -> bool {
        self.pieces.front().is_some_and(|&(receipt, ..)| channel.is_delivered(receipt))
    }

    /// The next payload that has now arrived whole.
    pub fn next_delivered(&mut self, channel: &OrderedSender) -> Option<(BulkId, BulkTag)> {
        while let Some((_, id, end)) = self.pieces.pop_front_if(|(receipt, ..)| channel.is_delivered(*receipt)) {
            let Some(payload) = self.payloads.get_mut(&id) else { continue };
            payload.done_bytes = end;
            if end == payload.bytes.len() {
                return self.forget(id).map(|payload| (id, payload.tag));
            }
        }
        None
    }
}
