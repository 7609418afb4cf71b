//! A transport that only holds datagrams, so that the real one can work outside the timed update,
//! and so that a server can be fed the same datagrams again.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tradelane::{ChannelBinding, PeerId, Transport, TransportEvent};

#[derive(Serialize, Deserialize, Clone)]
pub struct Arrival {
    peer: u64,
    /// `None` for a new connection.
    datagram: Option<(Vec<u8>, Duration)>,
}

impl Arrival {
    pub fn all_from(transport: &mut impl Transport) -> Vec<Self> {
        let next = || match transport.poll()? {
            TransportEvent::Connected { peer, .. } => Some(Self { peer: peer.0, datagram: None }),
            TransportEvent::Datagram { peer, bytes, waited } => {
                Some(Self { peer: peer.0, datagram: Some((bytes.into(), waited)) })
            }
            TransportEvent::Closed { .. } => unreachable!("the simulator reports no closing"),
        };
        std::iter::from_fn(next).collect()
    }
}

#[derive(Default)]
struct Contents {
    arrivals: VecDeque<Arrival>,
    sent_bytes: Vec<u8>,
    /// Each datagram's peer and length.
    sent: Vec<(PeerId, usize)>,
}

/// Clones share their contents.
#[derive(Clone, Default)]
pub struct Tray {
    contents: Arc<Mutex<Contents>>,
    polled: Option<Arrival>,
}

impl Tray {
    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn put(&self, arrivals: Vec<Arrival>) {
        self.contents().arrivals.extend(arrivals);
    }

    pub fn take_sent(&self, mut each: impl FnMut(PeerId, &[u8])) {
        let Contents { sent_bytes, sent, .. } = &mut *self.contents();
        sent.drain(..).fold(0, |start, (peer, len)| {
            each(peer, &sent_bytes[start..start + len]);
            start + len
        });
        sent_bytes.clear();
    }
}

impl Transport for Tray {
    fn poll(&mut self) -> Option<TransportEvent<'_>> {
        let next = self.contents().arrivals.pop_front()?;
        let Arrival { peer, datagram } = self.polled.insert(next);
        Some(match datagram {
            Some((bytes, waited)) => TransportEvent::Datagram { peer: PeerId(*peer), bytes, waited: *waited },
            None => TransportEvent::Connected {
                peer: PeerId(*peer),
                binding: ChannelBinding::from_serial(*peer),
                address: None,
            },
        })
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        let mut contents = self.contents();
        contents.sent_bytes.extend_from_slice(datagram);
        contents.sent.push((peer, datagram.len()));
    }

    fn close(&mut self, _: PeerId) {}
}
