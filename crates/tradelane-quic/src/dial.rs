//! A client's attempts to reach its server, which race each other as in Happy Eyeballs (RFC 8305, section 5).

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn_proto::{ClientConfig, Connection, ConnectionHandle};
use tradelane::CloseCause;

use crate::key::{SERVER_NAME, SeenKey, Trust};
use crate::probe::Unreachable;
use crate::tls::{self, KeyVerifier};
use crate::tuning;

/// QUIC doubles its wait after each loss, so after this long a fresh attempt is quicker. The timeout is also longer
/// than any round trip that the engine can use.
pub(crate) const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(4);
/// The head start of each address over the next: the RFC's Connection Attempt Delay. Probes are repeated as often.
const ATTEMPT_DELAY: Duration = Duration::from_millis(250);
/// How long an unanswered attempt goes on after an ICMP error, or a refusal at another address. QUIC sends its first
/// packet for the fourth time after 1.05 s, so a server that was started together with its client has a second to open
/// its port.
const GRACE_PERIOD: Duration = Duration::from_millis(1500);

/// Sends a probe to an address, and returns any ICMP error that has come back from there so far.
pub(crate) type Probe = Box<dyn FnMut(SocketAddr) -> Option<Unreachable> + Send>;

struct Attempt {
    started: Instant,
    /// Records the key that the server presented.
    verifier: Arc<KeyVerifier>,
    is_answered: bool,
    unreachable: Option<Unreachable>,
}

enum State {
    Waiting,
    Trying(Attempt),
    /// A server turned the client away, and is not asked again.
    Refused(CloseCause),
    /// No packet can be sent to such an address.
    Invalid(String),
}

/// One of the server's addresses.
struct Candidate {
    address: SocketAddr,
    state: State,
}

impl Candidate {
    /// The attempt that is under way, unless a server has answered it.
    fn unanswered(&self) -> Option<&Attempt> {
        if let State::Trying(attempt) = &self.state { Some(attempt).filter(|one| !one.is_answered) } else { None }
    }

    fn unreachable(&self) -> Option<Unreachable> {
        self.unanswered()?.unreachable
    }

    fn probe_if_unanswered(&mut self, probe: &mut Probe) {
        if let State::Trying(Attempt { is_answered: false, unreachable: found @ None, .. }) = &mut self.state {
            *found = probe(self.address);
        }
    }
}

pub(crate) struct Dial {
    /// Waiting candidates are tried in this order.
    candidates: Vec<Candidate>,
    trust: Trust,
    seen: SeenKey,
    probe: Probe,
    /// When [`advance`](Self::advance) is next to be called.
    pub due: Instant,
}

impl Dial {
    pub fn new(now: Instant, servers: &[SocketAddr], trust: Trust, seen: SeenKey, probe: Probe) -> Self {
        // QUIC tells a client's connections apart by their addresses, so duplicates are removed.
        let distinct = servers.iter().enumerate().filter(|&(index, address)| !servers[..index].contains(address));
        let candidates = distinct.map(|(_, &address)| Candidate { address, state: State::Waiting }).collect();
        Self { candidates, trust, seen, probe, due: now }
    }

    /// Starts an attempt at the next address, and at those after it for as long as they fail at once. Returns their connections.
    pub fn advance(&mut self, now: Instant, quic: &mut quinn_proto::Endpoint) -> Vec<(ConnectionHandle, Connection)> {
        self.due = now + ATTEMPT_DELAY;
        self.candidates.iter_mut().for_each(|candidate| candidate.probe_if_unanswered(&mut self.probe));
        let mut started = Vec::new();
        for candidate in self.candidates.iter_mut().filter(|candidate| matches!(candidate.state, State::Waiting)) {
            let (crypto, verifier) = tls::client(self.trust);
            let mut config = ClientConfig::new(crypto);
            config.transport_config(tuning::transport());
            match quic.connect(now, config, candidate.address, SERVER_NAME) {
                Ok(connection) => started.push(connection),
                Err(cause) => {
                    candidate.state = State::Invalid(cause.to_string());
                    continue;
                }
            }
            candidate.state = State::Trying(Attempt { started: now, verifier, is_answered: false, unreachable: None });
            // Hosts limit their ICMP errors, so the probe goes ahead of the handshake's packets.
            candidate.probe_if_unanswered(&mut self.probe);
            if candidate.unreachable().is_none() {
                break;
            }
        }
        started
    }

    fn state_of(&mut self, address: SocketAddr) -> Option<&mut State> {
        self.candidates.iter_mut().find(|candidate| candidate.address == address).map(|candidate| &mut candidate.state)
    }

    pub fn on_answered(&mut self, address: SocketAddr) {
        if let Some(State::Trying(attempt)) = self.state_of(address) {
            attempt.is_answered = true;
        }
    }

    /// Queues the address of an attempt that timed out to be tried again, after the addresses that are waiting already.
    pub fn on_expired(&mut self, now: Instant, address: SocketAddr) {
        self.candidates.retain(|candidate| candidate.address != address);
        self.candidates.push(Candidate { address, state: State::Waiting });
        self.due = now;
    }

    pub fn on_refused(&mut self, now: Instant, address: SocketAddr, cause: CloseCause) {
        let trust = self.trust;
        let Some(state) = self.state_of(address) else { return };
        let State::Trying(attempt) = state else { return };
        *state = State::Refused(match (trust, attempt.verifier.presented_key.get()) {
            (Trust::Key(expected), Some(&found)) if found != expected => {
                CloseCause::WrongServerKey { expected: expected.to_string(), found: found.to_string() }
            }
            _ => cause,
        });
        self.due = now;
    }

    pub fn on_connected(mut self, address: SocketAddr) {
        if let Some(State::Trying(attempt)) = self.state_of(address)
            && let Some(&proven) = attempt.verifier.presented_key.get()
        {
            self.seen.0.get_or_init(|| proven);
        }
    }

    /// Why the server cannot be joined, once no address is worth waiting for.
    ///
    /// Silence alone is no failure, as a link may be down for a while. But once a server has refused the client, silent
    /// addresses get only the grace period.
    pub fn failure(&self, now: Instant) -> Option<CloseCause> {
        let refusal = self.candidates.iter().find_map(|candidate| match &candidate.state {
            State::Refused(cause) => Some(cause),
            _ => None,
        });
        let has_failed = |candidate: &Candidate| {
            matches!(candidate.state, State::Refused(_) | State::Invalid(_))
                || candidate.unanswered().is_some_and(|attempt| {
                    attempt.started + GRACE_PERIOD <= now && (attempt.unreachable.is_some() || refusal.is_some())
                })
        };
        let cause = || refusal.cloned().unwrap_or_else(|| CloseCause::Failed(self.explain_unreachable()));
        self.candidates.iter().all(has_failed).then(cause)
    }

    fn explain_unreachable(&self) -> String {
        let addresses = |kind| {
            let found = self.candidates.iter().filter(|candidate| candidate.unreachable() == Some(kind));
            found.map(|candidate| candidate.address.to_string()).reduce(|list, next| format!("{list} or {next}"))
        };
        if let Some(closed) = addresses(Unreachable::PortClosed) {
            format!("nothing is listening at {closed}: check the port, and that the server is running")
        } else if let Some(unrouted) = addresses(Unreachable::NoRoute) {
            format!("there is no route to {unrouted}: check the address, the network and any firewall")
        } else {
            let invalid = self.candidates.iter().filter_map(|candidate| match &candidate.state {
                State::Invalid(cause) => Some(cause.as_str()),
                _ => None,
            });
            invalid.collect::<Vec<_>>().join(", ")
        }
    }
}
