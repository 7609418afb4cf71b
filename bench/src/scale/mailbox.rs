//! A transport that only holds datagrams, so that the links work outside the timed update.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tradelane::limits::MAX_JOINING;
use tradelane::{ChannelBinding, PeerId, Transport, TransportEvent};

use super::datagrams::{Datagram, Datagrams};

/// Clients connect in waves of as many as may be joining at once, this many frames apart.
const FRAMES_PER_WAVE: usize = 60;

#[derive(Default)]
struct Contents {
    arrived: Datagrams,
    sent: Datagrams,
}

/// The harness's side of a [`MailboxTransport`].
#[derive(Clone, Default)]
pub struct Mailbox(Arc<Mutex<Contents>>);

impl Mailbox {
    /// The engine's side, which starts with a connection for each of `clients`.
    pub fn transport(&self, clients: Range<usize>) -> MailboxTransport {
        let (mailbox, reading) = (self.clone(), Datagrams::default());
        MailboxTransport { mailbox, unannounced: clients, announced: 0, frames: 0, reading, read: 0 }
    }

    pub fn put<'a>(&self, arrivals: impl IntoIterator<Item = Datagram<'a>>) {
        let arrived = &mut self.contents().arrived;
        arrivals.into_iter().for_each(|datagram| arrived.push(datagram));
    }

    pub fn take_sent(&self, into: &mut Datagrams) {
        let sent = &mut self.contents().sent;
        sent.iter().for_each(|datagram| into.push(datagram));
        sent.clear_and_reserve();
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct MailboxTransport {
    mailbox: Mailbox,
    unannounced: Range<usize>,
    announced: usize,
    frames: usize,
    /// Swapped out of the mailbox whole, since a polled datagram cannot borrow from behind the lock.
    reading: Datagrams,
    read: usize,
}

impl Transport for MailboxTransport {
    fn poll(&mut self) -> Option<TransportEvent<'_>> {
        if self.announced < (1 + self.frames / FRAMES_PER_WAVE) * MAX_JOINING
            && let Some(client) = self.unannounced.next()
        {
            self.announced += 1;
            let (peer, binding) = (PeerId(client as u64), ChannelBinding::from_serial(client as u64));
            return Some(TransportEvent::Connected { peer, binding, address: None });
        }
        if self.read == self.reading.len() {
            self.reading.clear();
            self.read = 0;
            std::mem::swap(&mut self.reading, &mut self.mailbox.contents().arrived);
        }
        let Datagram { client, bytes, waited } = self.reading.get(self.read)?;
        self.read += 1;
        Some(TransportEvent::Datagram { peer: PeerId(client as u64), bytes, waited })
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        self.mailbox.contents().sent.send(peer.0 as usize, datagram);
    }

    fn flush(&mut self) {
        self.frames += 1;
    }

    fn close(&mut self, _: PeerId) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_echo_allocates_nothing_once_the_buffers_have_grown() {
        let mailbox = Mailbox::default();
        let mut transport = mailbox.transport(0..0);
        for round in 0..40 {
            let (mut arrivals, mut echoed) = (Datagrams::default(), Datagrams::default());
            (0..100 + round).for_each(|client| arrivals.send(client, &[client as u8; 20]));
            mailbox.put(arrivals.iter());
            let counted = allocation_counter::measure(|| {
                while let Some(TransportEvent::Datagram { peer, bytes, .. }) = transport.poll() {
                    let bytes: [u8; 20] = bytes.try_into().unwrap();
                    transport.send(peer, &bytes);
                }
            });
            mailbox.take_sent(&mut echoed);
            assert!(echoed.iter().eq(arrivals.iter()));
            assert!(round == 0 || counted.count_total == 0, "round {round}: {counted:?}");
        }
    }
}
