//! One QUIC connection.

use std::collections::VecDeque;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes};
use quinn_proto::crypto::rustls::HandshakeData;
use quinn_proto::{Connection, ConnectionError, Transmit, TransportErrorCode, VarInt};
use tradelane::{ChannelBinding, CloseCause, PathProperties, PeerId};

use crate::paths::path_to;
use crate::webtransport::{self, Acceptor, Change, DATAGRAM_PREFIX, Streams};

/// Handshake packets are sent this many times, so that joining works at 50% loss.
const HANDSHAKE_COPIES: usize = 3;
/// A client repeats its last handshake packet this often until the server confirms it. quinn would wait three round trips,
/// and twice as long after each loss. But a server that a crowd joins at once answers late and drops packets, and it can read
/// none of a client's datagrams without that packet.
const FINISHED_REPEAT_INTERVAL: Duration = Duration::from_millis(250);
/// The anti-amplification limit (RFC 9000, section 8): until the handshake validates an address, a server may send
/// there only this many times the bytes that came from there.
const AMPLIFICATION_LIMIT: usize = 3;
/// quinn delays an ack by at most a round trip or 25 ms, so on a fast link many acks would go alone, just before a
/// datagram could have carried them. Once datagrams flow, quinn's timers are therefore run this late.
const TIMER_SLACK: Duration = Duration::from_millis(100);

/// The code for a close with no error, which is HTTP/3's (RFC 9114, section 8.1). Native clients ignore it.
pub(crate) const H3_NO_ERROR: VarInt = VarInt::from_u32(0x100);

/// The two ends of a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Path {
    pub remote: SocketAddr,
    /// A host may have several addresses, and a client accepts answers only from the address that it sent to. With
    /// `None` the system chooses.
    pub local_ip: Option<IpAddr>,
}

impl From<&Transmit> for Path {
    fn from(transmit: &Transmit) -> Self {
        Self { remote: transmit.destination, local_ip: transmit.src_ip }
    }
}

/// Where UDP packets go.
pub(crate) trait PacketSink {
    fn transmit(&mut self, path: Path, packet: &[u8]);
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SessionState {
    /// The handshake times out at this time.
    Handshaking(Instant),
    Open,
    /// Closed. The engine has been told, or asked for the close itself.
    Ended,
}

/// The packet with a client's TLS Finished message, until the server confirms the handshake (RFC 9001, section 4.1.2).
struct UnconfirmedFinished {
    /// `None` until it is first sent.
    packet: Option<(Path, Vec<u8>)>,
    repeat_at: Instant,
}

pub(crate) struct Session {
    pub peer: PeerId,
    pub connection: Connection,
    pub state: SessionState,
    /// When the endpoint will next check this session's timers. No timer is due earlier.
    pub alarm: Option<Instant>,
    /// A datagram shows that the peer has finished its handshake too.
    has_received_datagram: bool,
    /// The datagrams of a large send that wait for a thread, as ranges of that send's bytes.
    pub unsent: VecDeque<std::ops::Range<usize>>,
    /// The bytes that may still go to an unvalidated address. quinn's own count misses the copies of handshake packets.
    amplification_budget: Option<usize>,
    finished: Option<UnconfirmedFinished>,
    /// `None` for a native peer.
    browser: Option<Box<Streams>>,
}

impl Session {
    pub fn new(peer: PeerId, connection: Connection, give_up_at: Instant) -> Self {
        let amplification_budget = connection.side().is_server().then_some(0);
        Self {
            peer,
            connection,
            state: SessionState::Handshaking(give_up_at),
            alarm: None,
            has_received_datagram: false,
            unsent: VecDeque::new(),
            amplification_budget,
            finished: None,
            browser: None,
        }
    }

    pub fn count_received(&mut self, bytes: usize) {
        self.amplification_budget = self.amplification_budget.map(|budget| budget + bytes * AMPLIFICATION_LIMIT);
    }

    /// Call after each packet of the handshake. quinn's event for this comes too early if TLS needs a second `ClientHello`.
    pub fn detect_browser(&mut self, acceptor: &Arc<dyn Acceptor>) {
        let data = || self.connection.crypto_session().handshake_data()?.downcast::<HandshakeData>().ok();
        if self.browser.is_none() && data().is_some_and(|data| data.protocol.as_deref() == Some(webtransport::ALPN)) {
            self.browser = Some(Box::new(Streams::new(acceptor.clone())));
        }
    }

    pub fn advance_browser(&mut self) -> Option<Change> {
        self.browser.as_mut().filter(|_| self.state != SessionState::Ended)?.advance(&mut self.connection)
    }

    /// Call when TLS has finished. Returns the channel binding, except that a browser has yet to ask for its session.
    pub fn end_handshake(&mut self, now: Instant) -> Option<ChannelBinding> {
        let finished = UnconfirmedFinished { packet: None, repeat_at: now + FINISHED_REPEAT_INTERVAL };
        (self.finished, self.amplification_budget) = (self.connection.side().is_client().then_some(finished), None);
        let mut binding = [0; 32];
        self.connection.crypto_session().export_keying_material(&mut binding, b"EXPORTER-tradelane-login", b"").ok()?;
        self.browser.is_none().then_some(ChannelBinding(binding))
    }

    fn datagram_prefix(&self) -> &'static [u8] {
        if self.browser.is_some() { DATAGRAM_PREFIX } else { &[] }
    }

    pub fn path(&mut self) -> PathProperties {
        let room_bytes = self.connection.datagrams().max_size().unwrap_or(0);
        path_to(self.connection.remote_address(), self.datagram_prefix().len(), room_bytes)
    }

    /// The next datagram for the engine, if the session is open.
    pub fn next_datagram(&mut self) -> Option<Bytes> {
        let prefix = (self.state == SessionState::Open).then(|| self.datagram_prefix())?;
        let mut datagram =
            std::iter::from_fn(|| self.connection.datagrams().recv()).find(|one| one.starts_with(prefix))?;
        datagram.advance(prefix.len());
        self.has_received_datagram = true;
        Some(datagram)
    }

    pub fn queue_datagram(&mut self, datagram: Bytes) {
        let datagram = if self.browser.is_some() { [DATAGRAM_PREFIX, &datagram].concat().into() } else { datagram };
        if let Err(cause) = self.connection.datagrams().send(datagram, true) {
            tracing::debug!("a datagram was dropped: {cause}");
        }
    }

    /// Transmits the next `count` of the `unsent` datagrams. Returns whether the endpoint must then look at the session.
    pub fn transmit_unsent(
        &mut self,
        now: Instant,
        count: usize,
        bytes: &[u8],
        buffer: &mut Vec<u8>,
        sink: &mut impl PacketSink,
    ) -> bool {
        let mut unsent = std::mem::take(&mut self.unsent);
        for datagram in unsent.drain(..count) {
            self.queue_datagram(Bytes::copy_from_slice(&bytes[datagram]));
            self.transmit_all(now, buffer, sink);
        }
        self.unsent = unsent;
        let is_due_sooner = self.deadline().is_some_and(|due| self.alarm.is_none_or(|alarm| due < alarm));
        is_due_sooner || self.connection.is_closed()
    }

    pub fn close(&mut self, now: Instant) {
        self.state = SessionState::Ended;
        self.connection.close(now, H3_NO_ERROR, Default::default());
    }

    pub fn deadline(&mut self) -> Option<Instant> {
        let give_up_at = if let SessionState::Handshaking(at) = self.state { Some(at) } else { None };
        // A browser's congestion control goes by the acks, so they must be on time.
        let slack = if self.has_received_datagram && self.browser.is_none() { TIMER_SLACK } else { Duration::ZERO };
        let repeat_at = self.finished.as_ref().map(|finished| finished.repeat_at);
        [self.connection.poll_timeout().map(|due| due + slack), give_up_at, repeat_at].into_iter().flatten().min()
    }

    pub fn transmit_all(&mut self, now: Instant, buffer: &mut Vec<u8>, sink: &mut impl PacketSink) {
        self.repeat_finished(now, sink);
        let mut handshake_packets = Vec::new();
        buffer.clear();
        while let Some(transmit) = self.connection.poll_transmit(now, 1, buffer) {
            let (path, packet) = (Path::from(&transmit), &buffer[..transmit.size]);
            self.transmit_within_budget(path, packet, sink);
            handshake_packets.extend(has_long_header(packet).then(|| (path, packet.to_vec())));
            buffer.clear();
        }
        // Copies go last, so that they do not take the budget from the rest of a long certificate chain.
        for _ in 1..HANDSHAKE_COPIES {
            handshake_packets.iter().for_each(|(path, packet)| self.transmit_within_budget(*path, packet, sink));
        }
        if let Some(finished) = self.finished.as_mut().filter(|finished| finished.packet.is_none()) {
            finished.packet = handshake_packets.into_iter().next();
        }
    }

    fn transmit_within_budget(&mut self, path: Path, packet: &[u8], sink: &mut impl PacketSink) {
        if self.amplification_budget.is_none_or(|budget| budget >= packet.len()) {
            self.amplification_budget.iter_mut().for_each(|budget| *budget -= packet.len());
            sink.transmit(path, packet);
        }
    }

    fn repeat_finished(&mut self, now: Instant, sink: &mut impl PacketSink) {
        self.finished.take_if(|_| self.connection.is_closed() || self.connection.stats().frame_rx.handshake_done > 0);
        if let Some(finished) = self.finished.as_mut().filter(|finished| finished.repeat_at <= now) {
            finished.repeat_at = now + FINISHED_REPEAT_INTERVAL;
            finished.packet.iter().for_each(|(path, packet)| sink.transmit(*path, packet));
        }
    }
}

/// Handshake packets have a long header (RFC 9000, section 17.2). Later packets and stateless resets do not.
pub(crate) fn has_long_header(packet: &[u8]) -> bool {
    packet[0] & 0x80 != 0
}

pub(crate) fn close_cause(error: ConnectionError) -> CloseCause {
    match error {
        ConnectionError::TimedOut => CloseCause::TimedOut,
        ConnectionError::ConnectionClosed(close) if close.error_code == TransportErrorCode::CONNECTION_REFUSED => {
            CloseCause::Full
        }
        ConnectionError::ApplicationClosed(_) | ConnectionError::Reset | ConnectionError::LocallyClosed => {
            CloseCause::Gone
        }
        other => CloseCause::Failed(other.to_string()),
    }
}
