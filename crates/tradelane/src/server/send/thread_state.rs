//! What each thread of a send works with, and what it leaves for the calling thread.

use std::ops::Range;

use crate::base::ClientSlot;
use crate::server::peer::{PacketBuffers, PacketWriter, Peer, RoundOutcome, Route};

/// One client's round, written and not yet sent.
#[derive(Clone)]
pub(super) struct WrittenRound {
    slot: ClientSlot,
    pub route: Route,
    pub was_backlogged: bool,
    pub outcome: RoundOutcome,
    /// Its places in [`WrittenPackets::datagrams`].
    datagrams: Range<usize>,
}

/// The packets that one thread has written.
#[derive(Default)]
pub(super) struct WrittenPackets {
    rounds: Vec<WrittenRound>,
    datagrams: Vec<Range<usize>>,
    bytes: Vec<u8>,
    pub spent_bytes: usize,
}

impl WrittenPackets {
    pub fn write_round(&mut self, writer: &mut PacketWriter, peer: &mut Peer) {
        let (first, was_backlogged) = (self.datagrams.len(), peer.budget.is_backlogged);
        let outcome = writer.write_round(peer, |datagram| {
            self.datagrams.push(self.bytes.len()..self.bytes.len() + datagram.len());
            self.bytes.extend_from_slice(datagram);
        });
        let (slot, route, datagrams) = (peer.slot, peer.endpoint.route, first..self.datagrams.len());
        self.rounds.push(WrittenRound { slot, route, was_backlogged, outcome, datagrams });
        self.spent_bytes = writer.upstream.spent_bytes;
    }
}

/// It is aligned so that no two threads share a cache line.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct ThreadState {
    pub buffers: PacketBuffers,
    pub written: WrittenPackets,
}

#[derive(Default)]
pub(crate) struct ThreadStates {
    states: Vec<ThreadState>,
    /// By slot, the thread that has written the client's round, and the round's place among that thread's.
    written_by: Vec<Option<(usize, usize)>>,
}

impl ThreadStates {
    pub(super) fn first(&mut self, threads: usize) -> &mut [ThreadState] {
        self.states.resize_with(self.states.len().max(threads), ThreadState::default);
        &mut self.states[..threads]
    }

    /// Makes the rounds that were written findable by [`round`](Self::round).
    pub(super) fn index_rounds(&mut self, slot_count: usize) {
        self.written_by.resize(slot_count, None);
        for (thread, state) in self.states.iter().enumerate() {
            for (place, round) in state.written.rounds.iter().enumerate() {
                self.written_by[round.slot.index()] = Some((thread, place));
            }
        }
    }

    /// A client's round and its datagrams, unless the slot is vacant.
    pub(super) fn round(&self, slot: ClientSlot) -> Option<(&WrittenRound, impl Iterator<Item = &[u8]>)> {
        let (thread, place) = self.written_by[slot.index()]?;
        let WrittenPackets { rounds, datagrams, bytes, .. } = &self.states[thread].written;
        Some((&rounds[place], datagrams[rounds[place].datagrams.clone()].iter().map(|range| &bytes[range.clone()])))
    }

    /// Forgets the rounds, and returns the wire bytes that they took of the upstream.
    pub(super) fn clear_rounds(&mut self) -> usize {
        self.written_by.clear();
        let clear = |ThreadState { written, .. }: &mut ThreadState| {
            written.rounds.clear();
            written.datagrams.clear();
            written.bytes.clear();
            std::mem::take(&mut written.spent_bytes)
        };
        self.states.iter_mut().map(clear).sum()
    }
}
