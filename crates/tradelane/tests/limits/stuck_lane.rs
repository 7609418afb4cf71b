//! A link that carries small packets, and none with a long message in it.

use std::time::Duration;

use tradelane::limits::MAX_ACKS_PAST_A_MESSAGE;
use tradelane::*;
use tradelane_sim::{Link, Network, SimTransport};

const TIMEOUT: Duration = Duration::from_secs(1);
const BLOCKED_FROM: Duration = Duration::from_secs(2);

#[derive(Replicate)]
struct Letter(String);

struct Narrow {
    inner: SimTransport,
    network: Network,
    blocked_for: Duration,
}

impl Transport for Narrow {
    fn poll(&mut self) -> Option<TransportEvent<'_>> {
        self.inner.poll()
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        let blocked = BLOCKED_FROM..BLOCKED_FROM + self.blocked_for;
        if datagram.len() < 100 || !blocked.contains(&self.network.now().since(Time::ZERO)) {
            self.inner.send(peer, datagram);
        }
    }

    fn close(&mut self, peer: PeerId) {
        self.inner.close(peer);
    }
}

/// Sends a letter as the link narrows. Gives the seconds until it arrives, or until the server gives up and why.
fn post(timeout: Duration, blocked_for: Duration) -> (f64, Result<(), Disconnect>) {
    let (network, protocol) = (Network::new(1), Protocol::new().server_event::<Letter>());
    let mut server = Server::new(protocol.clone(), ServerConfig { timeout, ..Default::default() }).unwrap();
    server.add_transport(Narrow { inner: network.listen(), network: network.clone(), blocked_for });
    let mut client = Client::new(protocol, ClientConfig::default(), network.connect(Link::clean()).0).unwrap();
    let mut letter = Some(Letter("x".repeat(200)));
    loop {
        network.advance(Hertz::new(60).interval());
        let (now, waited) = (network.now(), network.now().since(Time::ZERO + BLOCKED_FROM));
        server.receive(now);
        while let Some(notice) = server.poll() {
            if let ServerNotice::Left { reason, .. } = notice {
                return (waited.as_secs_f64(), Err(reason));
            }
        }
        if let Some(letter) = letter.take_if(|_| !waited.is_zero()) {
            server.send_event(To::All, &letter).unwrap();
        }
        while server.next_tick().is_some() {}
        server.send();
        client.receive(now);
        if std::iter::from_fn(|| client.poll()).any(|notice| matches!(notice, ClientNotice::Event(_))) {
            return (waited.as_secs_f64(), Ok(()));
        }
        client.send();
    }
}

/// The time in which the server sends that many packets.
fn time_of_the_limit() -> Duration {
    ServerConfig::default().send_rate.interval() * MAX_ACKS_PAST_A_MESSAGE
}

#[test]
fn a_message_may_be_unlucky_for_many_timeouts() {
    let (waited_s, outcome) = post(TIMEOUT, time_of_the_limit());
    assert_eq!(outcome, Ok(()));
    assert!((20.0..20.5).contains(&waited_s), "{waited_s}");
}

#[test]
fn a_client_that_acks_all_but_one_message_is_cut_off() {
    let (waited_s, outcome) = post(TIMEOUT, time_of_the_limit() * 10);
    assert_eq!(outcome, Err(Disconnect::TooSlow));
    // The packets that carry the letter again are lost too.
    assert!((20.0..30.0).contains(&waited_s), "{waited_s}");
}

#[test]
fn it_has_two_timeouts_however_much_it_acks() {
    let (waited_s, outcome) = post(TIMEOUT * 30, time_of_the_limit() * 10);
    assert_eq!((waited_s.round(), outcome), (60.0, Err(Disconnect::TooSlow)));
}
