//! A client's transport that can follow a referral.

use std::net::SocketAddr;
use std::sync::mpsc::{Receiver, TryRecvError, channel};
use std::sync::{Mutex, PoisonError};

use tradelane::{CloseCause, PathProperties, PeerId, Printable, Transport, TransportEvent};

use crate::address::ServerAddress;
use crate::error::QuicError;
use crate::key::Trust;

type Opened = Result<Box<dyn Transport>, String>;
type Connect = Box<dyn Fn(&[SocketAddr], Trust) -> Opened + Send + Sync>;
/// A name's addresses, from the thread that looks them up. The mutex is there only to make it `Sync`.
type Lookup = Mutex<Receiver<Result<Vec<SocketAddr>, QuicError>>>;

enum State {
    Unstarted(Box<dyn FnOnce() -> Opened + Send + Sync>),
    LookingUp(Lookup, Trust),
    Open(Box<dyn Transport>),
    /// The cause, until it has been reported.
    Failed(Option<String>),
}

/// A client's transport that [`Rejoin`](tradelane::Rejoin) can [redirect](Transport::redirect) to the server that a referral names. It
/// trusts only the key in that referral. It starts connecting when it is first polled.
pub struct Redirectable {
    state: State,
    connect: Connect,
}

fn boxed(outcome: Result<impl Transport, QuicError>) -> Opened {
    outcome.map(|transport| Box::new(transport) as _).map_err(|cause| cause.to_string())
}

impl Redirectable {
    /// `first` connects to the usual server. `connect`, such as [`QuicTransport::connect_to_any`](crate::QuicTransport::connect_to_any), connects to another.
    pub fn new<A: Transport, B: Transport>(
        first: impl FnOnce() -> Result<A, QuicError> + Send + Sync + 'static,
        connect: fn(&[SocketAddr], Trust) -> Result<B, QuicError>,
    ) -> Self {
        let connect = Box::new(move |addresses: &[SocketAddr], trust| boxed(connect(addresses, trust)));
        Self { state: State::Unstarted(Box::new(|| boxed(first()))), connect }
    }

    fn advance(&mut self) {
        let opened = match std::mem::replace(&mut self.state, State::Failed(None)) {
            State::Unstarted(first) => first(),
            State::LookingUp(mut lookup, trust) => {
                match lookup.get_mut().unwrap_or_else(PoisonError::into_inner).try_recv() {
                    Ok(found) => found.map_err(|cause| cause.to_string()).and_then(|all| (self.connect)(&all, trust)),
                    Err(TryRecvError::Empty) => return self.state = State::LookingUp(lookup, trust),
                    Err(TryRecvError::Disconnected) => Err("the server's name could not be looked up".into()),
                }
            }
            settled => return self.state = settled,
        };
        self.state = opened.map_or_else(|cause| State::Failed(Some(cause)), State::Open);
    }
}

impl Transport for Redirectable {
    fn poll(&mut self) -> Option<TransportEvent<'_>> {
        self.advance();
        match &mut self.state {
            State::Open(inner) => inner.poll(),
            State::Failed(cause) => {
                Some(TransportEvent::Closed { peer: PeerId(0), cause: CloseCause::Failed(cause.take()?) })
            }
            State::Unstarted(_) | State::LookingUp(..) => None,
        }
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        if let State::Open(inner) = &mut self.state {
            inner.send(peer, datagram);
        }
    }

    fn flush(&mut self) {
        if let State::Open(inner) = &mut self.state {
            inner.flush();
        }
    }

    fn close(&mut self, peer: PeerId) {
        if let State::Open(inner) = &mut self.state {
            inner.close(peer);
        }
    }

    fn path_to(&self, peer: PeerId) -> PathProperties {
        if let State::Open(inner) = &self.state { inner.path_to(peer) } else { PathProperties::default() }
    }

    fn redirect(&mut self, address: &str, _: &str) -> bool {
        self.state = match address.parse::<ServerAddress>().ok().filter(|to| to.trust() != Trust::AnyKey) {
            Some(to) => {
                let ((found, lookup), trust) = (channel(), to.trust());
                // If no thread starts, the channel says so.
                std::thread::Builder::new().name("lookup".into()).spawn(move || found.send(to.resolve_all())).ok();
                State::LookingUp(lookup.into(), trust)
            }
            None => {
                State::Failed(Some(format!("the player is sent to {}, which is not HOST:PORT#KEY", Printable(address))))
            }
        };
        true
    }
}
