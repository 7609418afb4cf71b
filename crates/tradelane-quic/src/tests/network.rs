//! Any number of endpoints that reach each other by address, in virtual time.

use std::collections::BTreeMap;

use super::*;

/// What an endpoint has sent in one step.
#[derive(Default)]
pub struct Outbox(pub Vec<(SocketAddr, Vec<u8>)>);

impl PacketSink for Outbox {
    fn transmit(&mut self, path: Path, packet: &[u8]) {
        self.0.push((path.remote, packet.to_vec()));
    }
}

pub struct Network {
    pub endpoints: BTreeMap<SocketAddr, Endpoint>,
    /// The link that a pair of addresses gets with its first packet.
    pub link: Link,
    /// By source and destination.
    pub pipes: BTreeMap<(SocketAddr, SocketAddr), Pipe>,
    pub elapsed: Duration,
    start: Instant,
}

impl Network {
    pub const STEP: Duration = Duration::from_millis(5);

    pub fn new(link: Link) -> Self {
        let (endpoints, pipes, elapsed) = Default::default();
        Self { endpoints, link, pipes, elapsed, start: Instant::now() }
    }

    pub fn clock(&self) -> Instant {
        self.start + self.elapsed
    }

    /// Any server already at the address vanishes without closing its connections, as if killed.
    pub fn start_server(&mut self, address: SocketAddr, key: &ServerKey) {
        self.endpoints.insert(address, Endpoint::server(key, address, SERVER_CONNECTION_ID_BYTES, None).unwrap());
    }

    /// Runs `act` on an endpoint, if there is one at the address, and carries what it sends.
    pub fn act(&mut self, at: SocketAddr, act: impl FnOnce(&mut Endpoint, Instant, &mut Outbox)) {
        let (clock, mut outbox) = (self.clock(), Outbox::default());
        let Some(endpoint) = self.endpoints.get_mut(&at) else { return };
        act(endpoint, clock, &mut outbox);
        for (to, packet) in outbox.0 {
            let seed = self.pipes.len() as u64;
            self.pipes.entry((at, to)).or_insert_with(|| Pipe::new(self.link, seed)).push(self.elapsed.into(), &packet);
        }
    }

    pub fn step(&mut self) {
        self.elapsed += Self::STEP;
        let mut arrivals = Vec::new();
        for (&ends, pipe) in &mut self.pipes {
            arrivals.extend(std::iter::from_fn(|| pipe.pop(self.elapsed.into())).map(|(_, packet)| (ends, packet)));
        }
        for ((from, to), packet) in arrivals {
            let path = Path { remote: from, local_ip: None };
            self.act(to, |endpoint, clock, outbox| endpoint.on_packet(clock, path, &packet, outbox));
        }
        for address in self.endpoints.keys().copied().collect::<Vec<_>>() {
            self.act(address, |endpoint, clock, outbox| endpoint.on_timers(clock, outbox));
        }
    }

    pub fn run(&mut self, time: Duration) {
        (0..time.as_millis() / Self::STEP.as_millis()).for_each(|_| self.step());
    }
}
