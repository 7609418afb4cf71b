//! A step, as it is stored in CBOR. The most frequent parts are tuples, so that their field names are not stored.

use std::net::SocketAddr;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use tradelane::{ChannelBinding, CloseCause, PathKind, PathProperties, PeerId, TransportEvent};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::error::RecordingError;

pub(crate) fn encode(step: u64, value: &impl Serialize) -> Result<Vec<u8>, RecordingError> {
    let mut bytes = Vec::new();
    let outcome = ciborium::into_writer(value, &mut bytes);
    outcome.map(|()| bytes).map_err(|cause| RecordingError::Unfit { step, cause: cause.to_string() })
}

pub(crate) fn decode<T: DeserializeOwned>(step: u64, bytes: &[u8]) -> Result<T, RecordingError> {
    ciborium::from_reader(bytes).map_err(|error| match error {
        ciborium::de::Error::Semantic(_, cause) => RecordingError::Unfit { step, cause },
        _ => RecordingError::Damaged(step),
    })
}

#[derive(Serialize, Deserialize, Default)]
pub(crate) struct Step {
    /// The game's input, in CBOR. The input of step 0 is the game's name and its setup.
    #[serde(rename = "i")]
    pub input: ByteBuf,
    /// The overhead of each transport that was tapped.
    #[serde(rename = "t", default, skip_serializing_if = "Vec::is_empty")]
    pub taps: Vec<Option<u16>>,
    /// The paths that the step asked for, where a peer's is not its transport's default.
    #[serde(rename = "p", default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<PeerPath>,
    #[serde(rename = "l", default, skip_serializing_if = "Vec::is_empty")]
    pub credentials: Vec<ByteBuf>,
    #[serde(rename = "e", default, skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<Polled>,
    /// The digests of the state and of what was sent. A step that never ended has none.
    #[serde(rename = "d", default, skip_serializing_if = "Option::is_none")]
    pub digests: Option<(u64, u64)>,
}

pub(crate) fn stored_overhead(overhead_bytes: Option<usize>) -> Option<u16> {
    overhead_bytes.map(|bytes| bytes.try_into().unwrap_or(u16::MAX))
}

/// The number of the tap, the peer, and its path: the overhead, the longest datagram, and the kind's place in `KINDS`.
#[derive(Serialize, Deserialize)]
pub(crate) struct PeerPath(pub u32, pub u64, Option<u16>, u16, usize);

impl PeerPath {
    const KINDS: [PathKind; 3] = [PathKind::Plain, PathKind::CongestionControlled, PathKind::Reliable];

    pub fn new(tap: u32, peer: PeerId, path: PathProperties) -> Self {
        let kind = Self::KINDS.iter().position(|&kind| kind == path.kind).unwrap_or_default();
        Self(
            tap,
            peer.0,
            stored_overhead(path.overhead_bytes),
            path.max_datagram_bytes.try_into().unwrap_or(u16::MAX),
            kind,
        )
    }

    pub fn path(&self) -> PathProperties {
        let kind = Self::KINDS.get(self.4).copied().unwrap_or_default();
        PathProperties { overhead_bytes: self.2.map(usize::from), max_datagram_bytes: self.3.into(), kind }
    }
}

/// The number of the tap, how many of the step's polls came before, the peer, and what was polled.
#[derive(Serialize, Deserialize)]
pub(crate) struct Polled(pub u32, pub u32, pub u64, pub Happened);

/// A [`TransportEvent`] without its peer, in a form that can be stored.
#[derive(Serialize, Deserialize)]
pub(crate) enum Happened {
    Connected([u8; 32], Option<SocketAddr>),
    /// The payload, and the nanoseconds that it had waited to be polled.
    #[serde(rename = "D")]
    Datagram(ByteBuf, u64),
    Gone,
    TimedOut,
    Full,
    WrongServerKey(String, String),
    Failed(String),
}

impl Happened {
    pub fn of(event: &TransportEvent) -> (PeerId, Self) {
        match *event {
            TransportEvent::Connected { peer, binding, address } => (peer, Self::Connected(binding.0, address)),
            TransportEvent::Datagram { peer, bytes, waited } => {
                (peer, Self::Datagram(ByteBuf::from(bytes), waited.as_nanos() as u64))
            }
            TransportEvent::Closed { peer, ref cause } => (peer, Self::closed(cause.clone())),
        }
    }

    fn closed(cause: CloseCause) -> Self {
        match cause {
            CloseCause::Gone => Self::Gone,
            CloseCause::TimedOut => Self::TimedOut,
            CloseCause::Full => Self::Full,
            CloseCause::WrongServerKey { expected, found } => Self::WrongServerKey(expected, found),
            CloseCause::Failed(text) => Self::Failed(text),
            other => Self::Failed(format!("{other:?}")),
        }
    }

    pub fn event(&self, peer: PeerId) -> TransportEvent<'_> {
        let cause = match self {
            &Self::Connected(binding, address) => {
                return TransportEvent::Connected { peer, binding: ChannelBinding(binding), address };
            }
            Self::Datagram(bytes, waited) => {
                return TransportEvent::Datagram { peer, bytes, waited: Duration::from_nanos(*waited) };
            }
            Self::Gone => CloseCause::Gone,
            Self::TimedOut => CloseCause::TimedOut,
            Self::Full => CloseCause::Full,
            Self::WrongServerKey(expected, found) => {
                CloseCause::WrongServerKey { expected: expected.clone(), found: found.clone() }
            }
            Self::Failed(text) => CloseCause::Failed(text.clone()),
        };
        TransportEvent::Closed { peer, cause }
    }
}

/// What has passed through the transports in one step.
#[derive(Default)]
pub(crate) struct StepTraffic {
    pub polls: u32,
    /// A running hash of the datagrams that were sent.
    pub sent_digest: u64,
}

impl StepTraffic {
    /// Counts a poll, and returns how many came before it.
    pub fn count_poll(&mut self) -> u32 {
        self.polls = self.polls.wrapping_add(1);
        self.polls.wrapping_sub(1)
    }

    pub fn add_sent(&mut self, peer: PeerId, datagram: &[u8]) {
        self.sent_digest = xxh3_64_with_seed(datagram, self.sent_digest ^ peer.0);
    }
}
