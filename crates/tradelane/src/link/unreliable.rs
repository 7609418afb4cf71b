//! Events that are sent once, in the latest lane.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::base::{MAX_UNRELIABLE_BACKLOG_BYTES, MAX_UNRELIABLE_EVENT_BYTES};
use crate::codec::{BitReader, BitWriter, Malformed};

const LENGTH_ORDER: u32 = 3;
/// The most that a message's flag and length take.
const HEADER_BITS: usize = 20;

#[derive(Default)]
pub(crate) struct UnreliableQueue {
    messages: VecDeque<Arc<[u8]>>,
    bytes: usize,
    /// The number of events that did not fit in this queue, or in their round.
    pub dropped: u64,
}

impl UnreliableQueue {
    pub fn push(&mut self, message: Arc<[u8]>) {
        if self.bytes + message.len() > MAX_UNRELIABLE_BACKLOG_BYTES {
            self.dropped += 1;
            return;
        }
        self.bytes += message.len();
        self.messages.push_back(message);
    }

    pub fn bits(&self) -> usize {
        self.bytes * 8 + self.messages.len() * HEADER_BITS
    }

    /// Keeps the oldest messages that fit in `bits`, and at least one. Returns whether any were dropped.
    pub fn trim(&mut self, bits: usize) -> bool {
        let before = self.dropped;
        while self.messages.len() > 1 && self.bits() > bits {
            self.bytes -= self.messages.pop_back().map_or(0, |message| message.len());
            self.dropped += 1;
        }
        self.dropped > before
    }

    pub(super) fn write(&mut self, until_bits: usize, out: &mut BitWriter) {
        while let Some(message) =
            self.messages.pop_front_if(|message| out.len_bits() + HEADER_BITS + message.len() * 8 <= until_bits)
        {
            self.bytes -= message.len();
            out.write_flag(true);
            out.write_varint(message.len() as u64, LENGTH_ORDER);
            out.write_bytes(&message);
        }
    }
}

pub(super) fn read(input: &mut BitReader) -> Result<Vec<Vec<u8>>, Malformed> {
    let mut messages = Vec::new();
    while input.read_flag()? {
        let len = input.read_below(MAX_UNRELIABLE_EVENT_BYTES + 1, LENGTH_ORDER, "an event's length")?;
        messages.push(input.read_bytes(len)?);
    }
    Ok(messages)
}
