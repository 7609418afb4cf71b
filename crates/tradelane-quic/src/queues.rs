//! The queues between the game's thread and the network thread: commands one way, and events the other.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use mio::Waker;
use rustc_hash::FxHashMap;
use tradelane::PeerId;

use crate::counts::SocketCounts;
use crate::endpoint::OwnedEvent;

/// With this many events unpolled by the game, incoming datagrams are dropped and new connections refused.
const MAX_UNPOLLED: usize = 32_768;
/// Keeps one peer from filling the whole event queue.
const MAX_UNPOLLED_PER_PEER: usize = 2048;
/// With this many commands queued, the game's outgoing datagrams are dropped.
const MAX_UNSENT: usize = 32_768;

#[derive(Clone, Copy)]
pub(crate) enum Command {
    /// Sends a datagram of this length, which is the next in [`Commands::bytes`].
    Send(PeerId, usize),
    Close(PeerId),
    Stop,
}

/// Commands in order. Their datagrams share one buffer, so that the game's thread allocates nothing for them.
#[derive(Default)]
pub(crate) struct Commands {
    pub list: Vec<Command>,
    pub bytes: Vec<u8>,
}

impl Commands {
    pub fn clear(&mut self) {
        self.list.clear();
        self.bytes.clear();
    }

    pub fn take_from(&mut self, newer: &mut Self) {
        if self.list.len() < MAX_UNSENT {
            self.list.extend_from_slice(&newer.list);
            self.bytes.extend_from_slice(&newer.bytes);
        } else {
            self.list.extend(newer.list.iter().filter(|command| !matches!(command, Command::Send(..))));
        }
        newer.clear();
    }
}

#[derive(Default)]
pub(crate) struct Queues {
    pub commands: Commands,
    pub counts: SocketCounts,
    events: VecDeque<OwnedEvent>,
    unpolled_by_peer: FxHashMap<PeerId, usize>,
}

impl Queues {
    /// Moves all events to `into`, which must be empty.
    pub fn take_events(&mut self, into: &mut VecDeque<OwnedEvent>) {
        std::mem::swap(&mut self.events, into);
        self.unpolled_by_peer.clear();
    }

    pub fn has_room(&self) -> bool {
        self.events.len() < MAX_UNPOLLED
    }

    pub fn add(&mut self, event: OwnedEvent) {
        if let OwnedEvent::Datagram { peer, .. } = event {
            self.counts.datagrams_in += 1;
            let count = self.unpolled_by_peer.entry(peer).or_default();
            *count += 1;
            if *count > MAX_UNPOLLED_PER_PEER || !self.has_room() {
                return;
            }
        }
        self.events.push_back(event);
    }
}

pub(crate) struct Shared {
    queues: Mutex<Queues>,
    /// Wakes the network thread when it waits for its sockets.
    waker: Waker,
    /// Wakes the network thread when it waits for commands alone.
    commands_ready: Condvar,
}

impl Shared {
    pub fn new(waker: Waker) -> Self {
        Self { queues: Mutex::default(), waker, commands_ready: Condvar::new() }
    }

    pub fn queues(&self) -> MutexGuard<'_, Queues> {
        self.queues.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn wake(&self) {
        self.commands_ready.notify_one();
        if let Err(cause) = self.waker.wake() {
            tracing::error!("cannot wake the network thread: {cause}");
        }
    }

    pub fn wait_for_commands(&self, at_most: Duration) {
        drop(self.commands_ready.wait_timeout_while(self.queues(), at_most, |queues| queues.commands.list.is_empty()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_waits_for_either_thread_is_bounded_and_one_peer_cannot_take_it_all() {
        let mut queues = Queues::default();
        let mut flood = |peers: std::ops::Range<u64>| {
            for peer in peers.flat_map(|peer| [PeerId(peer); 3000]) {
                queues.add(OwnedEvent::Datagram {
                    peer,
                    bytes: Default::default(),
                    arrived: std::time::Instant::now(),
                });
            }
            (queues.events.len(), queues.has_room())
        };
        assert_eq!([flood(0..1), flood(1..20)], [(MAX_UNPOLLED_PER_PEER, true), (MAX_UNPOLLED, false)]);

        for _ in 0..MAX_UNSENT {
            let list = vec![Command::Send(PeerId(0), 1), Command::Close(PeerId(0))];
            queues.commands.take_from(&mut Commands { list, bytes: vec![0] });
        }
        assert_eq!((queues.commands.bytes.len(), queues.commands.list.len()), (MAX_UNSENT / 2, MAX_UNSENT * 3 / 2));
    }
}
