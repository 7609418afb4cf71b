//! The simulated links between the server and its clients.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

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
    /// By client.
    downloads: Vec<Download>,
}

/// Finds which of the server's datagrams reach a client in time to be shown, without reading them.
#[derive(Clone, Default)]
struct Download {
    /// By a datagram's hash, when it was sent.
    sent_at: HashMap<u64, Time>,
    /// When the newest datagram to have arrived was sent.
    newest: Time,
}

fn hash(datagram: &[u8]) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(datagram)
}

impl Links {
    pub fn new(scale: &Scale, link: Link) -> Self {
        let mut rng = Pcg64Mcg::seed_from_u64(scale.seed);
        let pipes = (0..scale.clients).map(|_| [(); 2].map(|()| Pipe::new(link, rng.random()))).collect();
        Self { now: Time::ZERO, pipes, downloads: vec![Download::default(); scale.clients] }
    }

    pub fn advance(&mut self) {
        self.now += TICK;
    }

    pub fn send(&mut self, direction: Direction, sent: &Datagrams) {
        for Datagram { client, bytes, .. } in sent.iter() {
            self.pipes[client][direction as usize].push(self.now, bytes);
            if direction == Direction::Down {
                self.downloads[client].sent_at.insert(hash(bytes), self.now);
            }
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

    /// Returns how many of the bytes are fresh: nothing of a later tick has reached the client before them, or with them.
    pub fn for_each_arrival_at(&mut self, client: usize, mut deliver: impl FnMut(Datagram)) -> usize {
        let (download, mut fresh_bytes) = (&mut self.downloads[client], 0);
        while let Some((at, bytes)) = self.pipes[client][Direction::Down as usize].pop(self.now) {
            deliver(Datagram { client, bytes: &bytes, waited: self.now.since(at) });
            if let Some(sent_at) = download.sent_at.remove(&hash(&bytes)).filter(|&then| then >= download.newest) {
                fresh_bytes = bytes.len() + if sent_at == download.newest { fresh_bytes } else { 0 };
                download.newest = sent_at;
            }
        }
        fresh_bytes
    }
}
