//! Three servers and their database, which fail at random while bots trade and jump. `FAULTS` says how often, and is 20 by default.

use std::collections::BTreeSet;
use std::fs::File;
use std::time::Instant;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tradelane_mocks::Cluster;

use super::*;

const SYSTEMS: [&str; 3] = ["rigel", "sol", "vega"];
const SCRIPTS: [&str; 2] = ["trade", "jump"];
const PAST_A_LEASE: Duration = Duration::from_millis(10_500);

/// A process whose output goes to a file, so that it never waits for a reader.
struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    fn start(words: &str, log: PathBuf) -> Self {
        let file = File::create(&log).unwrap();
        let mut command = sandbox(words);
        command.stdin(Stdio::piped()).stdout(file.try_clone().unwrap()).stderr(file);
        Self { child: command.spawn().unwrap(), log }
    }

    fn output(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    fn address(&self) -> Option<String> {
        Some(self.output().split_once("Join with the address ")?.1.split_once('\n')?.0.into())
    }

    fn signal(&self, name: &str) {
        Command::new("kill").args([name, &self.child.id().to_string()]).status().unwrap();
    }

    fn has_ended(&mut self) -> bool {
        let has_ended = self.child.try_wait().unwrap().is_some();
        assert!(
            !has_ended
                || !["panicked", "carried record", "without being read"]
                    .iter()
                    .any(|words| self.output().contains(words)),
            "{}",
            self.output()
        );
        has_ended
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = (self.child.kill(), self.child.wait());
    }
}

struct Fleet {
    servers: Vec<Process>,
    /// One process for each script. Each plays for a minute, and is then started again.
    bots: [Option<Process>; 2],
    /// The traders, who never fly. The console sends them from system to system.
    traders: Vec<String>,
    /// For each script, the jumps and the trades so far.
    counts: [[u64; 2]; 2],
    paused: Option<usize>,
    started: usize,
    rng: Pcg64Mcg,
    folder: String,
    cluster: Cluster,
}

impl Fleet {
    fn start_process(&mut self, words: &str) -> Process {
        self.started += 1;
        Process::start(words, format!("{}/{}.log", self.folder, self.started).into())
    }

    fn start_server(&mut self, system: usize, address: &str) -> Process {
        let flags = format!("--database {} --system {} --listen {address}", self.cluster.url(), SYSTEMS[system]);
        self.start_process(&format!("serve {flags} --autosave 1s --linger 2s --max-view 2 --quiet --for 2h"))
    }

    /// A new server takes the port of one that has ended.
    fn restart(&mut self, system: usize) {
        let address = self.servers[system].address().unwrap_or("127.0.0.1:0".into());
        self.servers[system] = self.start_server(system, address.split('#').next().unwrap());
    }

    fn supervise(&mut self) {
        for system in 0..SYSTEMS.len() {
            self.servers[system].has_ended().then(|| self.restart(system));
        }
        for (script, name) in SCRIPTS.into_iter().enumerate() {
            if let Some(ended) = self.bots[script].take_if(Process::has_ended) {
                let figures = figures(ended.output().lines().rfind(|line| line.starts_with('{')).unwrap());
                (0..2).for_each(|at| self.counts[script][at] += figures[["jumps", "trades"][at]].as_u64().unwrap());
            }
            let entrance = self.servers.choose(&mut self.rng).unwrap().address();
            if let Some(address) = entrance.filter(|_| self.bots[script].is_none()) {
                let flags =
                    format!("--script {name} --count 6 --view 1 --profile {}/{name} --for 60s --json", self.folder);
                self.bots[script] = Some(self.start_process(&format!("bots {address} {flags}")));
            }
        }
    }

    /// Only the server that has the trader can do it, and the others refuse.
    fn send_a_trader(&mut self) {
        let Some(trader) = self.traders.choose(&mut self.rng) else { return };
        let to = SYSTEMS.choose(&mut self.rng).unwrap();
        for (_, server) in self.servers.iter().enumerate().filter(|&(system, _)| self.paused != Some(system)) {
            writeln!(server.child.stdin.as_ref().unwrap(), "jump {trader} {to}").ok();
        }
    }

    fn play_for(&mut self, time: Duration) {
        let began = Instant::now();
        while began.elapsed() < time {
            self.supervise();
            self.rng.random_bool(0.25).then(|| self.send_a_trader());
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    #[track_caller]
    fn play_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        assert!((0..1500).any(|_| (self.play_for(Duration::from_millis(200)), is_done(self)).1), "{:?}", self.counts);
    }

    fn are_all_serving(&self) -> bool {
        self.servers.iter().all(|server| server.address().is_some())
    }

    fn inject_fault(&mut self) -> &'static str {
        // Half of the faults come while several handovers are under way.
        if self.rng.random() {
            (0..6).for_each(|_| self.send_a_trader());
            std::thread::sleep(Duration::from_millis(self.rng.random_range(0..200)));
        }
        let system = self.rng.random_range(0..SYSTEMS.len());
        match self.rng.random_range(0..10) {
            0..4 => {
                self.servers[system].child.kill().unwrap();
                self.servers[system].child.wait().unwrap();
                // Mostly the test spares itself the wait for the lease.
                let expire = format!("UPDATE tradelane.lease SET expires = now() WHERE world = '{}'", SYSTEMS[system]);
                self.rng.random_bool(0.8).then(|| self.cluster.sql(&expire));
                self.restart(system);
                "a server was killed"
            }
            4..7 => {
                self.cluster.crash();
                let outage = Duration::from_millis(self.rng.random_range(0..2000));
                self.play_for(outage);
                self.cluster.resume();
                "the database crashed"
            }
            kind => {
                self.servers[system].signal("-STOP");
                let new = (kind > 7).then(|| self.start_server(system, "127.0.0.1:0"));
                let old = new.map(|new| std::mem::replace(&mut self.servers[system], new));
                self.paused = Some(system);
                self.play_for(PAST_A_LEASE);
                self.play_until(Self::are_all_serving);
                self.paused = None;
                old.as_ref().unwrap_or(&self.servers[system]).signal("-CONT");
                let Some(mut old) = old else { return "a server was paused" };
                assert!(
                    !old.child.wait().unwrap().success() && old.output().contains("taken over"),
                    "{}",
                    old.output()
                );
                "a server was paused, and replaced"
            }
        }
    }

    /// Returns the names of the players, each of whom is saved once.
    #[track_caller]
    fn check(&self) -> BTreeSet<String> {
        let audit = check(&format!("--database {}", self.cluster.url()));
        let names = BTreeSet::from_iter(
            audit["saved"].as_array().unwrap().iter().map(|player| player["name"].as_str().unwrap().into()),
        );
        assert_eq!(audit["players"], names.len());
        names
    }
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn items_and_credits_add_up_after_each_fault_of_a_fleet_whose_players_trade_and_jump() {
    let faults = std::env::var("FAULTS").map_or(20, |count| count.parse().unwrap());
    for seed in tradelane_sim::seeds(0..1) {
        let ((_folder, folder), cluster, rng) = (folder(), Cluster::start(None), Pcg64Mcg::seed_from_u64(seed));
        let (servers, bots, traders, counts, paused, started) = Default::default();
        let mut fleet = Fleet { servers, bots, traders, counts, paused, started, rng, folder, cluster };
        fleet.servers = (0..SYSTEMS.len()).map(|system| fleet.start_server(system, "127.0.0.1:0")).collect();
        let traders =
            (1..=6).map(|bot| tradelane_host::player_key(format!("{}/trade/bot-{bot}.key", fleet.folder).as_ref()));
        fleet.traders = traders.map(|key| format!("bot-{:.8}", key.unwrap().identity().0)).collect();
        fleet.play_until(|fleet| fleet.are_all_serving() && fleet.check().len() == 12);
        let players = fleet.check();

        for number in 1..=faults {
            let lull = Duration::from_millis(fleet.rng.random_range(1500..4000));
            fleet.play_for(lull);
            let fault = fleet.inject_fault();
            fleet.play_until(Fleet::are_all_serving);
            println!("{number}: {fault}. Jumps and trades so far, of traders and of pilots: {:?}", fleet.counts);
            assert_eq!(fleet.check(), players);
        }
        fleet.bots.iter().flatten().for_each(|bots| bots.signal("-INT"));
        fleet.play_until(|fleet| {
            fleet.counts.as_flattened().iter().all(|&count| count > 0) && fleet.counts[0][0] >= faults
        });
        println!("In all: {:?}", fleet.counts);
        assert_eq!(fleet.check(), players);
    }
}
