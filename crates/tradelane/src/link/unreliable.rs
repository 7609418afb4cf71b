//! Events that are sent once, in the latest lane.

use std::collections::VecDeque;

use super::ordered::Message;
use crate::base::{MAX_UNRELIABLE_BACKLOG_BYTES, MAX_UNRELIABLE_EVENT_BYTES};
use crate::codec::{BitReader, BitWriter, Malformed};

const LENGTH_ORDER: u32 = 3;
/// The most that a message's flag and length take.
const HEADER_BITS: usize = 20;

#[derive(Default)]
pub(crate) struct UnreliableQueue {
    messages: VecDeque<Message>,
    bytes: usize,
    /// The number of events that did not fit in this queue, or in their round.
    pub dropped: u64,
}

impl UnreliableQueue {
    #[inline]
    pub fn push(&mut self, message: Message) {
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

    pub fn drop_all(&mut self) {
        self.dropped += self.messages.drain(..).count() as u64;
        self.bytes = 0;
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

/// The unreliable messages of one packet, in a buffer that serves packet after packet.
#[derive(Default)]
pub(crate) struct UnreliableMessages {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl UnreliableMessages {
    /// Replaces the messages with a packet's.
    pub(super) fn read(&mut self, input: &mut BitReader) -> Result<(), Malformed> {
        self.bytes.clear();
        self.ends.clear();
        while input.read_flag()? {
            let len = input.read_below(MAX_UNRELIABLE_EVENT_BYTES + 1, LENGTH_ORDER, "an event's length")?;
            input.read_bytes(len, &mut self.bytes)?;
            self.ends.push(self.bytes.len());
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.ends.iter().scan(0, |start, &end| Some(&self.bytes[std::mem::replace(start, end)..end]))
    }
}
