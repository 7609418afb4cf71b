//! A handover between two servers, with a fault at each of its steps. The servers run in virtual time on one thread, and the database is real.
#![cfg(unix)]

mod bank;
mod node;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use node::Node;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tradelane::{Client, MemoryConnector, MemoryTransport, PeerId, Protocol, Rejoin, Transport, TransportEvent};
use tradelane_fleet::Database;
use tradelane_kit::PlayerKey;
use tradelane_mocks::Cluster;
use tradelane_sim::seeds;

const WORLDS: [&str; 2] = ["sol", "vega"];
const FRAME: Duration = Duration::from_millis(17);
/// A minute, which is time for several timeouts.
const MAX_FRAMES: usize = 3600;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    /// Another server takes the world at once.
    Crash,
    /// So it does here, but the old one wakes at the end, and goes on from where it was.
    Pause,
    /// The server's next commit or claim happens, and it is told that it failed.
    LostAnswer,
    /// That, and a crash four frames later.
    LostAnswerAndCrash,
}

#[derive(Clone, Copy, PartialEq)]
enum Bug {
    NoEpochCheck,
    ReleaseInItsOwnTransaction,
}

type Connectors = Arc<Mutex<[MemoryConnector; 2]>>;

/// A transport to the first world's present server, or to the one that it is redirected to.
struct Dialled(MemoryTransport, Connectors);

impl Transport for Dialled {
    fn poll(&mut self) -> Option<TransportEvent<'_>> {
        self.0.poll()
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        self.0.send(peer, datagram);
    }

    fn close(&mut self, peer: PeerId) {
        self.0.close(peer);
    }

    fn redirect(&mut self, address: &str, _: &str) -> bool {
        WORLDS
            .iter()
            .position(|&name| name == address)
            .map(|world| self.0 = self.1.lock().unwrap()[world].connect())
            .is_some()
    }
}

struct Player {
    identity: String,
    client: Client,
    rejoin: Rejoin,
}

impl Player {
    fn join(name: &'static str, connectors: Connectors) -> Self {
        let key = PlayerKey::from_bytes(format!("{name:32}").as_bytes()).unwrap();
        let (identity, login) = (key.identity().0, key.login_as(name));
        let connect = move || {
            let first = connectors.lock().unwrap()[0].connect();
            Client::new(Protocol::new(), login.clone(), Dialled(first, connectors.clone())).ok()
        };
        Self { identity, client: connect().unwrap(), rejoin: Rejoin::new(connect) }
    }
}

struct Run<'a> {
    url: &'a str,
    bug: Option<Bug>,
    rng: Pcg64Mcg,
    nodes: Vec<Node>,
    paused: Option<Node>,
    connectors: Connectors,
    /// Ada is handed over, and Bea stays.
    players: [Player; 2],
    now: Duration,
}

impl<'a> Run<'a> {
    fn start(url: &'a str, bug: Option<Bug>, seed: u64) -> Self {
        let nodes = WORLDS.map(|world| Node::start(url, world, bug == Some(Bug::ReleaseInItsOwnTransaction)));
        let connectors = Connectors::new(nodes.each_ref().map(|node| node.connector.clone()).into());
        let (players, rng) =
            (["Ada", "Bea"].map(|name| Player::join(name, connectors.clone())), Pcg64Mcg::seed_from_u64(seed));
        let mut this =
            Self { url, bug, rng, nodes: nodes.into(), paused: None, connectors, players, now: Duration::ZERO };
        this.until(|run| run.is_in(0, 0) && run.is_in(1, 0));
        this.save_all();
        this
    }

    fn is_in(&self, player: usize, world: usize) -> bool {
        self.nodes[world].game.player(&self.players[player].identity).is_some()
    }

    fn frame(&mut self) {
        self.now += FRAME;
        for node in &mut self.nodes {
            assert!(node.frame([(); 2].map(|()| self.rng.random_bool(0.7))) || self.bug.is_some());
        }
        for Player { client, rejoin, .. } in &mut self.players {
            client.receive(self.now);
            client.send();
            rejoin.follow(client, self.now).into_iter().for_each(|next| *client = next);
        }
        assert!(!(self.is_in(0, 0) && self.is_in(0, 1)), "Ada is in both worlds");
    }

    #[track_caller]
    fn until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) {
        assert!((0..MAX_FRAMES).any(|_| (self.frame(), is_done(self)).1), "Ada: {}", self.players[0].client.status());
    }

    fn save_all(&mut self) {
        self.nodes.iter_mut().for_each(|node| node.wants_save = true);
        self.until(|run| run.nodes.iter().all(Node::is_idle));
    }

    /// Returns the old server.
    fn replace(&mut self, world: usize) -> Node {
        self.nodes[world].lease = None;
        let new = Node::start(self.url, WORLDS[world], self.bug == Some(Bug::ReleaseInItsOwnTransaction));
        self.connectors.lock().unwrap()[world] = new.connector.clone();
        std::mem::replace(&mut self.nodes[world], new)
    }

    fn inject(&mut self, fault: Fault, world: usize) {
        match fault {
            Fault::Crash => drop(self.replace(world)),
            Fault::Pause => self.paused = Some(self.replace(world)),
            Fault::LostAnswer => self.nodes[world].lose_an_answer(),
            Fault::LostAnswerAndCrash => {
                self.nodes[world].lose_an_answer();
                (0..4).for_each(|_| self.frame());
                self.replace(world);
            }
        }
    }

    /// Hands Ada over, again if she is turned back, until she is in a world.
    fn send_ada(&mut self, to: usize) {
        self.until(|run| {
            run.nodes[1 - to].game.hand_over(&run.players[0].identity, WORLDS[to]);
            run.is_in(0, to)
        });
    }

    /// Whether the coins add up, and each player has one purse.
    fn is_whole(&self) -> bool {
        let worlds = Database::connect(self.url).unwrap().read_all(&[bank::PURSE]).unwrap();
        bank::surplus(&worlds) == 0
            && worlds.values().map(|records| records.bytes(bank::PURSE).count()).sum::<usize>() == 2
    }

    /// Has a fault so many frames into a handover, and plays on. Returns whether all is whole, or `None` if the handover was over by then.
    fn with_fault(mut self, step: usize, fault: Fault, world: usize) -> Option<bool> {
        (0..self.rng.random_range(1..5)).for_each(|_| self.frame());
        assert!(self.nodes[0].game.hand_over(&self.players[0].identity, WORLDS[1]));
        let mut has_arrived = false;
        for _ in 0..step {
            // The handover's last step is the first save of the world that Ada has come to.
            (!has_arrived || !self.nodes[1].is_idle()).then(|| self.frame())?;
            let is_new = self.is_in(0, 1) && !std::mem::replace(&mut has_arrived, true);
            self.nodes[1].wants_save |= is_new;
        }
        self.inject(fault, world);
        self.send_ada(1);
        self.until(|run| run.is_in(1, 0));
        self.save_all();
        let mut is_whole = self.is_whole();
        if let Some(mut old) = self.paused.take() {
            old.wants_save = true;
            _ = (0..8).all(|_| old.frame([true; 2]));
            is_whole &= self.is_whole();
        }
        if self.bug.is_none() {
            self.send_ada(0);
            self.save_all();
        }
        Some(is_whole && self.is_whole())
    }
}

/// Runs each fault on each server at each step. Returns how many steps there are, or else the first case that leaves the saves wrong.
fn search(seed: u64, bug: Option<Bug>) -> Result<usize, (usize, Fault, &'static str)> {
    let cluster = Cluster::start(None);
    let url = match bug {
        Some(Bug::NoEpochCheck) => cluster.url_through(remove_epoch_check),
        _ => cluster.url(),
    };
    for step in 0.. {
        for fault in [Fault::Crash, Fault::Pause, Fault::LostAnswer, Fault::LostAnswerAndCrash] {
            for (world, name) in WORLDS.into_iter().enumerate() {
                match Run::start(&url, bug, seed).with_fault(step, fault, world) {
                    Some(true) => _ = cluster.sql("DELETE FROM tradelane.world"),
                    Some(false) => return Err((step, fault, name)),
                    None => return Ok(step),
                }
            }
        }
    }
    unreachable!("a handover ends")
}

/// Changes the real statements on their way to the database.
fn remove_epoch_check(piece: &mut [u8]) -> bool {
    let check = b"AND world.epoch = $2 AND world.serial BETWEEN $3 AND $4";
    if let Some(start) = piece.windows(check.len()).position(|window| window == check) {
        piece[start..][..check.len()].fill(b' ');
    }
    true
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn no_fault_at_any_step_of_a_handover_makes_or_loses_a_coin_or_strands_a_player() {
    for seed in seeds(0..1) {
        let steps = search(seed, None).unwrap();
        assert!(steps >= 12, "a handover has more than {steps} steps");
    }
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn the_search_catches_a_commit_that_checks_no_epoch() {
    seeds(0..3).for_each(|seed| assert!(matches!(search(seed, Some(Bug::NoEpochCheck)), Err((_, Fault::Pause, _)))));
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn the_search_catches_a_release_in_its_own_transaction() {
    seeds(0..3)
        .for_each(|seed| assert!(matches!(search(seed, Some(Bug::ReleaseInItsOwnTransaction)), Err((_, _, "sol")))));
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn a_player_who_leaves_while_a_save_is_being_written_is_not_forgotten_until_the_next() {
    for seed in seeds(0..6) {
        let cluster = Cluster::start(None);
        let url = cluster.url();
        let mut run = Run::start(&url, None, seed);
        run.nodes[0].wants_save = true;
        run.frame();
        run.send_ada(1);
        run.save_all();
        assert!(run.is_whole());
    }
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn a_game_that_saves_its_old_copy_of_a_player_who_is_back_is_told_so_and_writes_nothing() {
    let cluster = Cluster::start(None);
    let url = cluster.url();
    let mut run = Run::start(&url, None, 0);
    run.nodes[0].game.keeps_purses = true;
    [1, 0].into_iter().for_each(|world| run.send_ada(world));
    run.save_all();
    assert!(format!("{:?}", run.nodes[0].last_save).contains("without being read") && run.is_whole());
}
