//! All the connections on one UDP port, with no socket or clock of its own.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::net::SocketAddr;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use bytes::Bytes;
use quinn_proto::{ConnectionError, ConnectionHandle, DatagramEvent, EndpointEvent, Event, Incoming, ServerConfig};
use tradelane::{ChannelBinding, CloseCause, PathProperties, PeerId, TransportEvent};

use crate::dial::{ATTEMPT_TIMEOUT, Dial};
use crate::error::QuicError;
use crate::key::ServerKey;
use crate::reset_limiter::ResetLimiter;
use crate::session::{H3_NO_ERROR, PacketSink, Path, Session, SessionState, close_cause, has_long_header};
use crate::webtransport::{Acceptor, Change};
use crate::{tls, tuning};

/// Beyond this, new connections are refused as by a full server.
pub(crate) const MAX_CONNECTIONS: usize = 4096;
/// Beyond this, a new client must first validate its address with a Retry packet (RFC 9000, section 8.1.2), which costs
/// the client a round trip and the server no state.
pub(crate) const MAX_UNVALIDATED_HANDSHAKES: usize = 256;
const SERVER_HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// The id that a client's transport gives to the server.
const SERVER_PEER: PeerId = PeerId(0);

/// A [`TransportEvent`] that owns its data.
pub(crate) enum OwnedEvent {
    Connected { peer: PeerId, binding: ChannelBinding, address: SocketAddr, path: PathProperties },
    Datagram { peer: PeerId, bytes: Bytes, arrived: Instant },
    Closed { peer: PeerId, cause: CloseCause },
}

impl OwnedEvent {
    /// A datagram's bytes move to `held`, from which the returned event borrows them.
    pub fn into_event(self, held: &mut Bytes) -> TransportEvent<'_> {
        match self {
            Self::Connected { peer, binding, address, .. } => {
                TransportEvent::Connected { peer, binding, address: Some(address) }
            }
            Self::Closed { peer, cause } => TransportEvent::Closed { peer, cause },
            Self::Datagram { peer, bytes, arrived } => {
                *held = bytes;
                TransportEvent::Datagram { peer, bytes: held, waited: arrived.elapsed() }
            }
        }
    }
}

pub(crate) struct Endpoint {
    quic: quinn_proto::Endpoint,
    sessions: BTreeMap<ConnectionHandle, Box<Session>>,
    /// The sessions that are open.
    handles: BTreeMap<PeerId, ConnectionHandle>,
    accepted: u64,
    /// A client's connection attempts, until one succeeds or all have failed.
    dial: Option<Dial>,
    browsers: Option<Arc<dyn Acceptor>>,
    /// When to check each session's timers. Most packets only postpone a timer, and then the alarm is not moved.
    alarms: BTreeSet<(Instant, ConnectionHandle)>,
    resets: ResetLimiter,
    pub is_accepting: bool,
    pub events: VecDeque<OwnedEvent>,
    buffer: Vec<u8>,
}

impl Endpoint {
    fn new(quic: quinn_proto::Endpoint, dial: Option<Dial>) -> Self {
        let (sessions, handles) = Default::default();
        Self {
            quic,
            sessions,
            handles,
            accepted: 0,
            dial,
            browsers: None,
            alarms: BTreeSet::new(),
            resets: ResetLimiter::new(MAX_CONNECTIONS),
            is_accepting: true,
            events: VecDeque::new(),
            buffer: Vec::new(),
        }
    }

    pub fn server(
        key: &ServerKey,
        bound: SocketAddr,
        id_bytes: usize,
        browsers: Option<Arc<dyn Acceptor>>,
    ) -> Result<Self, QuicError> {
        let mut config = ServerConfig::with_crypto(tls::server(key, browsers.clone())?);
        config.transport_config(if browsers.is_some() {
            tuning::transport_with_browsers()
        } else {
            tuning::transport()
        });
        let endpoint = tuning::server_endpoint(key.reset_key(bound), id_bytes);
        Ok(Self { browsers, ..Self::new(quinn_proto::Endpoint::new(endpoint, Some(config.into()), false, None), None) })
    }

    /// A client's endpoint, which starts to connect at the first [`on_timers`](Self::on_timers).
    pub fn client(dial: Dial) -> Self {
        Self::new(quinn_proto::Endpoint::new(tuning::client_endpoint(), None, false, None), Some(dial))
    }

    fn advance_dial(&mut self, now: Instant, sink: &mut impl PacketSink) {
        let Some(dial) = self.dial.as_mut().filter(|dial| dial.due <= now) else { return };
        let (started, failure) = (dial.advance(now, &mut self.quic), dial.failure(now));
        for (handle, connection) in started {
            self.sessions.insert(handle, Box::new(Session::new(SERVER_PEER, connection, now + ATTEMPT_TIMEOUT)));
            self.drive(now, handle, sink);
        }
        if let Some(cause) = failure {
            self.dial = None;
            self.close_handshakes(now, sink);
            self.events.push_back(OwnedEvent::Closed { peer: SERVER_PEER, cause });
        }
    }

    /// Ends a client's attempts that are still under way.
    fn close_handshakes(&mut self, now: Instant, sink: &mut impl PacketSink) {
        for session in
            self.sessions.values_mut().filter(|session| matches!(session.state, SessionState::Handshaking(_)))
        {
            session.close(now);
            session.transmit_all(now, &mut self.buffer, sink);
        }
    }

    pub fn on_packet(&mut self, now: Instant, path: Path, packet: &[u8], sink: &mut impl PacketSink) {
        self.buffer.clear();
        let response = match self.quic.handle(now, path.remote, path.local_ip, None, packet.into(), &mut self.buffer) {
            Some(DatagramEvent::ConnectionEvent(handle, event)) => {
                if let Some(session) = self.sessions.get_mut(&handle) {
                    session.count_received(packet.len());
                    session.connection.handle_event(event);
                }
                if let Some(dial) = &mut self.dial {
                    dial.on_answered(path.remote);
                }
                return self.drive(now, handle, sink);
            }
            Some(DatagramEvent::NewConnection(incoming)) => self.admit(now, incoming, packet.len(), sink),
            Some(DatagramEvent::Response(response)) => {
                let is_reset = !has_long_header(&self.buffer);
                (!is_reset || self.resets.allows(now, response.destination)).then_some(response)
            }
            None => None,
        };
        response.inspect(|response| sink.transmit(response.into(), &self.buffer[..response.size]));
    }

    /// Accepts a new connection, or returns the packet that refuses it or asks for a retry.
    fn admit(
        &mut self,
        now: Instant,
        incoming: Incoming,
        bytes: usize,
        sink: &mut impl PacketSink,
    ) -> Option<quinn_proto::Transmit> {
        if !self.is_accepting || self.sessions.len() >= MAX_CONNECTIONS {
            return Some(self.quic.refuse(incoming, &mut self.buffer));
        }
        if self.sessions.len() - self.handles.len() >= MAX_UNVALIDATED_HANDSHAKES
            && !incoming.remote_address_validated()
        {
            return self
                .quic
                .retry(incoming, &mut self.buffer)
                .map_err(|error| self.quic.ignore(error.into_incoming()))
                .ok();
        }
        let (handle, connection) = match self.quic.accept(incoming, now, &mut self.buffer, None) {
            Ok(accepted) => accepted,
            Err(error) => return error.response,
        };
        self.accepted += 1;
        let mut session = Session::new(PeerId(self.accepted), connection, now + SERVER_HANDSHAKE_TIMEOUT);
        session.count_received(bytes);
        self.sessions.insert(handle, Box::new(session));
        self.drive(now, handle, sink);
        None
    }

    pub fn send(&mut self, now: Instant, peer: PeerId, datagram: Bytes, sink: &mut impl PacketSink) {
        self.with_session(now, peer, sink, |session| session.queue_datagram(datagram));
    }

    /// Like [`send`](Self::send) for many datagrams, each a range of `bytes`. Each of `sinks` has a thread, which
    /// encrypts and transmits. The threads take the datagrams in order, since the engine has chosen which ones a full link drops.
    pub fn send_on_threads<S: PacketSink + Send>(
        &mut self,
        now: Instant,
        (datagrams, bytes): (impl Iterator<Item = (PeerId, Range<usize>)>, &[u8]),
        sinks: &mut [S],
    ) {
        let queue = |(peer, datagram)| {
            let handle = *self.handles.get(&peer)?;
            self.sessions.get_mut(&handle)?.unsent.push_back(datagram);
            Some(handle)
        };
        // A turn only says whose next datagram is due, so a connection's datagrams keep their order whichever thread is first.
        let turns = Vec::from_iter(datagrams.filter_map(queue));
        let waiting = Mutex::new(turns.chunk_by(PartialEq::eq));
        let sessions =
            BTreeMap::from_iter(self.sessions.iter_mut().map(|(&handle, session)| (handle, Mutex::new(session))));
        let to_drive = Mutex::new(BTreeSet::new());
        let work = |sink: &mut S| {
            let (next, mut buffer) = (|| waiting.lock().unwrap_or_else(PoisonError::into_inner).next(), Vec::new());
            for run in std::iter::from_fn(next) {
                let mut session = sessions[&run[0]].lock().unwrap_or_else(PoisonError::into_inner);
                if session.transmit_unsent(now, run.len(), bytes, &mut buffer, sink) {
                    to_drive.lock().unwrap_or_else(PoisonError::into_inner).insert(run[0]);
                }
            }
        };
        let (own, others) = sinks.split_first_mut().expect("there is a sink for the calling thread");
        thread::scope(|scope| {
            // A thread that cannot be started leaves its share to the others.
            let helper = || thread::Builder::new().name("tradelane-quic".into());
            others.iter_mut().for_each(|sink| _ = helper().spawn_scoped(scope, || work(sink)));
            work(own);
        });
        to_drive
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
            .into_iter()
            .for_each(|handle| self.drive(now, handle, own));
    }

    pub fn close(&mut self, now: Instant, peer: PeerId, sink: &mut impl PacketSink) {
        self.with_session(now, peer, sink, |session| session.close(now));
        self.handles.remove(&peer);
    }

    pub fn close_all(&mut self, now: Instant, sink: &mut impl PacketSink) {
        self.dial = None;
        for session in self.sessions.values_mut() {
            session.close(now);
            session.transmit_all(now, &mut self.buffer, sink);
        }
    }

    fn with_session(&mut self, now: Instant, peer: PeerId, sink: &mut impl PacketSink, act: impl FnOnce(&mut Session)) {
        let Some(&handle) = self.handles.get(&peer) else { return };
        self.sessions.get_mut(&handle).map(Box::as_mut).map(act);
        self.drive(now, handle, sink);
    }

    pub fn connections(&self) -> usize {
        self.handles.len()
    }

    /// When [`on_timers`](Self::on_timers) next has something to do.
    pub fn deadline(&self) -> Option<Instant> {
        self.alarms.first().map(|&(at, _)| at).into_iter().chain(self.dial.as_ref().map(|dial| dial.due)).min()
    }

    pub fn on_timers(&mut self, now: Instant, sink: &mut impl PacketSink) {
        // The loop is bounded, as an alarm may be set again for a time that has passed.
        for _ in 0..self.alarms.len() {
            let Some(&(at, handle)) = self.alarms.first().filter(|&&(at, _)| at <= now) else { break };
            self.alarms.remove(&(at, handle));
            let session = self.sessions.get_mut(&handle).expect("a session's alarm goes with it");
            session.alarm = None;
            if matches!(session.state, SessionState::Handshaking(give_up_at) if give_up_at <= now) {
                if let Some(dial) = &mut self.dial {
                    dial.on_expired(now, session.connection.remote_address());
                }
                self.sessions.remove(&handle);
                self.quic.handle_event(handle, EndpointEvent::drained());
            } else {
                if session.deadline().is_some_and(|due| due <= now) {
                    session.connection.handle_timeout(now);
                }
                self.drive(now, handle, sink);
            }
        }
        self.advance_dial(now, sink);
    }

    /// Queues a session's events for the engine, transmits its packets, and updates its alarm.
    fn drive(&mut self, now: Instant, handle: ConnectionHandle, sink: &mut impl PacketSink) {
        let Some(session) = self.sessions.get_mut(&handle) else { return };
        let (peer, address) = (session.peer, session.connection.remote_address());
        let (mut close_reason, mut binding, mut have_streams_changed) = (None, None, false);
        if let (Some(acceptor), SessionState::Handshaking(_)) = (&self.browsers, session.state) {
            session.detect_browser(acceptor);
            have_streams_changed = true;
        }
        while let Some(event) = session.connection.poll() {
            have_streams_changed |= !matches!(event, Event::DatagramReceived);
            match event {
                Event::Connected => binding = session.end_handshake(now),
                Event::ConnectionLost { reason } => close_reason = Some(reason),
                _ => {}
            }
        }
        match (have_streams_changed && close_reason.is_none()).then(|| session.advance_browser()).flatten() {
            Some(Change::Opened(agreed)) => binding = Some(agreed),
            Some(Change::Ended) => {
                session.connection.close(now, H3_NO_ERROR, Bytes::new());
                close_reason = Some(ConnectionError::LocallyClosed);
            }
            None => {}
        }
        let has_won_race = binding.and_then(|_| self.dial.take()).map(|dial| dial.on_connected(address)).is_some();
        if let Some(binding) = binding {
            session.state = SessionState::Open;
            self.handles.insert(peer, handle);
            self.events.push_back(OwnedEvent::Connected { peer, binding, address, path: session.path() });
        }
        while let Some(bytes) = session.next_datagram() {
            self.events.push_back(OwnedEvent::Datagram { peer, bytes, arrived: now });
        }
        if let Some(reason) = close_reason {
            match (std::mem::replace(&mut session.state, SessionState::Ended), &mut self.dial) {
                (SessionState::Open, _) => {
                    self.handles.remove(&peer);
                    self.events.push_back(OwnedEvent::Closed { peer, cause: close_cause(reason) });
                }
                (SessionState::Handshaking(_), Some(dial)) => dial.on_refused(now, address, close_cause(reason)),
                _ => {}
            }
        }
        while let Some(event) = session.connection.poll_endpoint_events() {
            self.quic
                .handle_event(handle, event)
                .into_iter()
                .for_each(|answer| session.connection.handle_event(answer));
        }
        session.transmit_all(now, &mut self.buffer, sink);
        let is_drained = session.connection.is_drained();
        let due = session.deadline().filter(|_| !is_drained);
        if is_drained || due.is_some_and(|due| session.alarm.is_none_or(|alarm| due < alarm)) {
            std::mem::replace(&mut session.alarm, due).inspect(|&old| _ = self.alarms.remove(&(old, handle)));
            self.alarms.extend(due.map(|due| (due, handle)));
        }
        if is_drained {
            self.sessions.remove(&handle);
        }
        if has_won_race {
            self.close_handshakes(now, sink);
        }
    }
}
