//! What a transport declares about the way to one peer.

use super::limits::{MAX_DATAGRAM_BYTES, MIN_DATAGRAM_BYTES};

/// What QUIC, UDP and IPv4 add to a datagram.
pub(crate) const USUAL_OVERHEAD_BYTES: usize = 68;

/// What a transport declares about the way to one peer. Write `..Default::default()` for the rest, as more may be added.
#[doc(alias = "MTU")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PathProperties {
    /// What the wire adds to each datagram, as in [`Transport::overhead_bytes`](crate::Transport::overhead_bytes).
    pub overhead_bytes: Option<usize>,
    /// The longest datagram that the transport can send. The default is [`MAX_DATAGRAM_BYTES`], and more than that is not used.
    /// Below [`MIN_DATAGRAM_BYTES`], joining fails with a reason that says so.
    pub max_datagram_bytes: usize,
    /// What the transport does about loss and congestion.
    pub kind: PathKind,
}

/// What a transport does about loss and congestion.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PathKind {
    /// Nothing, as with UDP: each datagram leaves at once, and may be lost.
    #[default]
    Plain,
    /// Datagrams may be lost, and wait for the transport's own congestion control, as a browser's do. Such a transport slows down
    /// at each loss, so the engine keeps its packets small by repeating little.
    CongestionControlled,
    /// Datagrams arrive in order, as over TCP, so one loss holds up all that follow. The engine repeats nothing on the chance of
    /// a loss. While the stream is stalled a server sends no states or unreliable events, and it then skips to the present.
    ///
    /// The transport may still drop a datagram when its own queue is full.
    Reliable,
}

impl Default for PathProperties {
    fn default() -> Self {
        Self {
            overhead_bytes: Some(USUAL_OVERHEAD_BYTES),
            max_datagram_bytes: MAX_DATAGRAM_BYTES,
            kind: PathKind::Plain,
        }
    }
}

impl PathProperties {
    /// The properties that the engine will go by, or else why it cannot use the path.
    pub(crate) fn usable(self) -> Result<Self, String> {
        match self.max_datagram_bytes {
            bytes @ ..MIN_DATAGRAM_BYTES => {
                Err(format!("the transport takes datagrams of {bytes} B, and the engine needs {MIN_DATAGRAM_BYTES} B"))
            }
            bytes => Ok(Self { max_datagram_bytes: bytes.min(MAX_DATAGRAM_BYTES), ..self }),
        }
    }
}
