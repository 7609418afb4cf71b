//! The transports of a replay.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_bytes::ByteBuf;
use tradelane::{ClientConfig, Credentials, PathProperties, PeerId, Transport, TransportEvent};

use crate::error::RecordingError;
use crate::replay::ReplayStats;
use crate::step::{Happened, PeerPath, Polled, StepTraffic};

/// The parts of the current step that the game has not yet taken, and the replay's counters.
#[derive(Default)]
pub(crate) struct PlaybackState {
    pub taps: VecDeque<Option<u16>>,
    pub paths: Vec<PeerPath>,
    pub credentials: VecDeque<ByteBuf>,
    pub events: VecDeque<Polled>,
    pub traffic: StepTraffic,
    pub stats: ReplayStats,
    taps_taken: u32,
}

/// Stands in for the transports and logins that a [`Recorder`](crate::Recorder) tapped. Clones share their state.
#[derive(Clone, Default)]
pub struct Transports(Arc<Mutex<PlaybackState>>);

impl Transports {
    pub(crate) fn lock(&self) -> MutexGuard<'_, PlaybackState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The next transport. Call this where the recorded game called [`tap`](crate::Recorder::tap).
    pub fn take(&self) -> Result<Playback, RecordingError> {
        let mut shared = self.lock();
        let diverged = RecordingError::Diverged { step: shared.stats.steps, what: "its transports" };
        let overhead_bytes = shared.taps.pop_front().ok_or(diverged)?.map(usize::from);
        shared.taps_taken += 1;
        Ok(Playback { transports: self.clone(), number: shared.taps_taken - 1, overhead_bytes, polled: None })
    }

    /// Gives a client the credentials that [`tap_login`](crate::Recorder::tap_login) recorded.
    pub fn login(&self, config: ClientConfig) -> ClientConfig {
        let transports = self.clone();
        let recorded = move |_| transports.lock().credentials.pop_front().unwrap_or_default().into_vec();
        ClientConfig { credentials: Credentials::new(recorded), ..config }
    }
}

/// A transport that gives what was recorded, and sends nothing.
pub struct Playback {
    transports: Transports,
    number: u32,
    overhead_bytes: Option<usize>,
    polled: Option<Happened>,
}

impl Transport for Playback {
    fn poll(&mut self) -> Option<TransportEvent<'_>> {
        let mut shared = self.transports.lock();
        let turn = (self.number, shared.traffic.count_poll());
        let Polled(.., peer, happened) = shared.events.pop_front_if(|next| (next.0, next.1) == turn)?;
        if let Happened::Datagram(bytes, _) = &happened {
            shared.stats.datagrams_in += 1;
            shared.stats.bytes_in += bytes.len() as u64;
        }
        Some(self.polled.insert(happened).event(PeerId(peer)))
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        let mut shared = self.transports.lock();
        shared.traffic.add_sent(peer, datagram);
        shared.stats.datagrams_out += 1;
        shared.stats.bytes_out += datagram.len() as u64;
    }

    fn close(&mut self, _: PeerId) {}

    fn overhead_bytes(&self) -> Option<usize> {
        self.overhead_bytes
    }

    fn path_to(&self, peer: PeerId) -> PathProperties {
        let shared = self.transports.lock();
        let recorded = shared.paths.iter().find(|path| (path.0, path.1) == (self.number, peer.0));
        recorded
            .map_or(PathProperties { overhead_bytes: self.overhead_bytes, ..PathProperties::default() }, PeerPath::path)
    }
}
