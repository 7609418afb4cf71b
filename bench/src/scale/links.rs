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

/// Finds which of the server's datagrams reach a client in time to be shown, without reading them. It takes each tick's first
/// datagram to be about the same entities, and so on for the second.
#[derive(Clone, Default)]
struct Download {
    /// By a datagram's hash, when it was sent, and its place among the tick's datagrams.
    sent: HashMap<u64, (Time, usize)>,
    last_sent: (Time, usize),
    /// By place, when the newest datagram to have arrived was sent, and when it was delivered.
    newest: Vec<Option<[Time; 2]>>,
}

impl Download {
    fn on_sent(&mut self, now: Time, datagram: &[u8]) {
        self.last_sent = (now, if self.last_sent.0 == now { self.last_sent.1 + 1 } else { 0 });
        self.sent.insert(hash(datagram), self.last_sent);
    }

    /// Whether a datagram gives its frame a newer state of its entities, where no other has yet.
    fn is_fresh(&mut self, now: Time, datagram: &[u8]) -> bool {
        let Some((sent_at, place)) = self.sent.remove(&hash(datagram)) else { return false };
        self.newest.resize(self.newest.len().max(place + 1), None);
        let newest = &mut self.newest[place];
        newest.is_none_or(|[newest, _]| newest < sent_at)
            && newest.replace([sent_at, now]).is_none_or(|[_, delivered_at]| delivered_at < now)
    }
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
                self.downloads[client].on_sent(self.now, bytes);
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

    /// Returns how many of the bytes are fresh: they are not overtaken, and no other tick's arrive in the same frame.
    pub fn for_each_arrival_at(&mut self, client: usize, mut deliver: impl FnMut(Datagram)) -> usize {
        let (download, mut fresh_bytes) = (&mut self.downloads[client], 0);
        while let Some((at, bytes)) = self.pipes[client][Direction::Down as usize].pop(self.now) {
            deliver(Datagram { client, bytes: &bytes, waited: self.now.since(at) });
            fresh_bytes += if download.is_fresh(self.now, &bytes) { bytes.len() } else { 0 };
        }
        fresh_bytes
    }
}
