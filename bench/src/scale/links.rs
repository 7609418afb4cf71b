//! The simulated links between the server and its clients.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tradelane::Time;
use tradelane_sim::{Direction, Link, Pipe};

use super::datagrams::{Datagram, Datagrams};
use super::workload::{Scale, TICK};

pub struct Links {
    now: Time,
    /// By client, then by direction.
    pipes: Vec<[Pipe; 2]>,
}

impl Links {
    pub fn new(scale: &Scale, link: Link) -> Self {
        let mut rng = Pcg64Mcg::seed_from_u64(scale.seed);
        let pipes = (0..scale.clients).map(|_| [(); 2].map(|()| Pipe::new(link, rng.random()))).collect();
        Self { now: Time::ZERO, pipes }
    }

    pub fn advance(&mut self) {
        self.now += TICK;
    }

    pub fn send(&mut self, direction: Direction, sent: &Datagrams) {
        for Datagram { client, bytes, .. } in sent.iter() {
            self.pipes[client][direction as usize].push(self.now, bytes);
        }
    }

    /// What has reached the server, in the order that one socket would give it.
    pub fn arrivals_at_server(&mut self) -> Datagrams {
        let mut arrived = Vec::new();
        for (client, pipes) in self.pipes.iter_mut().enumerate() {
            while let Some((at, bytes)) = pipes[Direction::Up as usize].pop(self.now) {
                arrived.push((at, client, bytes));
            }
        }
        arrived.sort_by_key(|&(at, ..)| at);
        let mut arrivals = Datagrams::default();
        for (at, client, bytes) in arrived {
            arrivals.push(Datagram { client, bytes: &bytes, waited: self.now.since(at) });
        }
        arrivals
    }

    pub fn for_each_arrival_at(&mut self, client: usize, mut deliver: impl FnMut(Datagram)) {
        while let Some((at, bytes)) = self.pipes[client][Direction::Down as usize].pop(self.now) {
            deliver(Datagram { client, bytes: &bytes, waited: self.now.since(at) });
        }
    }
}
