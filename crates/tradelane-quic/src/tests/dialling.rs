//! A client whose server has several addresses, or none that works.

use std::net::{IpAddr, Ipv4Addr};

use super::network::Network;
use super::*;
use crate::probe::Unreachable;

const CLIENT: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 9000);
const DELAY_MS: u128 = 20;

/// What is at one of the server's addresses.
#[derive(Clone, Copy, PartialEq)]
enum Host {
    Server,
    /// The server, 200 ms away.
    Distant,
    Full,
    /// A server whose key the client does not trust.
    WrongKey,
    Silent,
    Closed,
    Unrouted,
}
use Host::*;

fn address_of(index: usize) -> SocketAddr {
    ([127, 0, 1, index as u8], 7450).into()
}

struct Scenario {
    network: Network,
    key: ServerKey,
    seen: SeenKey,
}

impl Scenario {
    fn new(hosts: &[Host]) -> Self {
        let delay = |ms| format!("delay {ms}ms").parse().unwrap();
        let (mut network, key) = (Network::new(delay(DELAY_MS)), ServerKey::generate().unwrap());
        let addresses: Vec<_> = (0..hosts.len()).map(address_of).collect();
        for (&address, &host) in addresses.iter().zip(hosts) {
            match host {
                Server | Distant | Full => network.start_server(address, &key),
                WrongKey => network.start_server(address, &ServerKey::generate().unwrap()),
                Silent | Closed | Unrouted => {}
            }
            network.act(address, |server, _, _| server.is_accepting = host != Full);
            if host == Distant {
                network
                    .pipes
                    .extend([(CLIENT, address), (address, CLIENT)].map(|ends| (ends, Pipe::new(delay(200), 1))));
            }
        }
        let hosts_by_address: Vec<_> = addresses.iter().copied().zip(hosts.iter().copied()).collect();
        let probe = Box::new(move |address| match hosts_by_address.iter().find(|&&(at, _)| at == address)?.1 {
            Closed => Some(Unreachable::PortClosed),
            Unrouted => Some(Unreachable::NoRoute),
            _ => None,
        });
        // A resolver may give an address twice.
        let (twice, seen) = (addresses.repeat(2), SeenKey::default());
        let dial = Dial::new(network.clock(), &twice, Trust::Key(key.fingerprint()), seen.clone(), probe);
        network.endpoints.insert(CLIENT, Endpoint::client(dial));
        Self { network, key, seen }
    }

    /// Runs for up to 30 s. Returns the milliseconds until the client is told something, and the address or the failure.
    fn outcome(&mut self) -> Option<(u128, Result<SocketAddr, CloseCause>)> {
        let began = self.network.elapsed;
        while self.network.endpoints[&CLIENT].events.is_empty() {
            (self.network.elapsed - began < Duration::from_secs(30)).then(|| self.network.step())?;
        }
        let waited = (self.network.elapsed - began).as_millis();
        // Nothing may follow from the attempts that lost.
        self.network.run(Duration::from_secs(15));
        let connections: usize = self.network.endpoints.values().map(Endpoint::connections).sum();
        match Vec::from_iter(&self.network.endpoints[&CLIENT].events)[..] {
            [OwnedEvent::Connected { address, .. }] if connections == 2 => Some((waited, Ok(*address))),
            [OwnedEvent::Closed { cause, .. }] if connections == 0 => Some((waited, Err(cause.clone()))),
            _ => panic!("the client was told more than one thing, or a connection is left over"),
        }
    }
}

#[test]
fn a_client_joins_by_the_first_address_that_works() {
    let cases: [(&[Host], usize, u128); 8] = [
        (&[Server, Server], 0, 0),
        (&[Silent, Server], 1, 250),
        (&[Silent, Silent, Server, Server], 2, 500),
        (&[Closed, Unrouted, Server], 2, 0),
        (&[WrongKey, Full, Server], 2, 4 * DELAY_MS),
        (&[Distant, Server], 1, 250),
        (&[Distant, WrongKey], 0, 400 - 2 * DELAY_MS),
        (&[[Silent; 20].as_slice(), &[Server]].concat(), 20, 5000),
    ];
    for (case, (hosts, winner, extra_ms)) in cases.into_iter().enumerate() {
        let mut scenario = Scenario::new(hosts);
        let (waited, outcome) = scenario.outcome().unwrap();
        assert_eq!(
            (outcome, scenario.seen.get()),
            (Ok(address_of(winner)), Some(scenario.key.fingerprint())),
            "case {case}"
        );
        assert!(waited.abs_diff(2 * DELAY_MS + extra_ms) <= 15, "case {case} took {waited} ms");
    }
}

#[test]
fn a_client_is_soon_told_why_no_address_works() {
    let closed =
        "nothing is listening at 127.0.1.0:7450 or 127.0.1.2:7450: check the port, and that the server is running";
    let unrouted = "there is no route to 127.0.1.0:7450: check the address, the network and any firewall";
    let cases: [(&[Host], CloseCause, u128); 5] = [
        (&[Closed, Unrouted, Closed], CloseCause::Failed(closed.into()), 1500),
        (&[Unrouted], CloseCause::Failed(unrouted.into()), 1500),
        (&[Full, Full], CloseCause::Full, 4 * DELAY_MS),
        (&[Closed, Full], CloseCause::Full, 1550),
        (&[Silent, Full], CloseCause::Full, 1550),
    ];
    for (case, (hosts, cause, expected_ms)) in cases.into_iter().enumerate() {
        let (waited, outcome) = Scenario::new(hosts).outcome().unwrap();
        assert_eq!(outcome, Err(cause), "case {case}");
        assert!(waited.abs_diff(expected_ms) <= 15, "case {case} took {waited} ms");
    }
    assert!(matches!(
        Scenario::new(&[WrongKey, Silent]).outcome(),
        Some((..2000, Err(CloseCause::WrongServerKey { .. })))
    ));
}

#[test]
fn a_closed_address_does_not_end_the_wait_for_a_silent_one() {
    let mut scenario = Scenario::new(&[Closed, Silent]);
    assert_eq!(scenario.outcome(), None);
    scenario.network.start_server(address_of(1), &scenario.key);
    assert!(matches!(scenario.outcome(), Some((..2000, Ok(_)))));
}

#[test]
fn a_server_that_opens_its_port_a_second_late_is_still_joined() {
    let mut scenario = Scenario::new(&[Closed]);
    scenario.network.run(Duration::from_secs(1));
    scenario.network.start_server(address_of(0), &scenario.key);
    assert!(matches!(scenario.outcome(), Some((..200, Ok(_)))));
}
