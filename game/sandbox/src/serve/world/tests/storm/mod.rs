//! The whole game through partitions, stalls, skewed clocks, crashes and restarts, all from one seed.
//!
//! This file has the simulated machines, `faults` injects the faults, and `checks` has the invariants. `bans` and
//! `voyages` each have one kind of event, with its checks.

mod bans;
mod checks;
mod faults;
mod replays;
mod runs;
mod voyages;

use std::collections::{BTreeMap, BTreeSet};

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tradelane::{ClientConfig, Tick, Time};
use tradelane_host::recording::Sink;
use tradelane_store::Snapshot;

use super::*;

type Recipe = tradelane_host::Setup<Rules>;

const NAMES: [&str; 4] = ["Ada", "Bea", "Cy", "Di"];
/// The connection timeout. It is short, so that a run of a few seconds includes lost connections.
const TIMEOUT: Duration = Duration::from_secs(3);

/// A machine's own time.
struct Clock {
    reading: Duration,
    speed: f64,
    stalled_until: Time,
}

impl Clock {
    fn new(rng: &mut Pcg64Mcg) -> Self {
        Self { reading: Duration::ZERO, speed: rng.random_range(0.99..1.01), stalled_until: Time::ZERO }
    }

    /// The local time of the machine's next frame. `None` while the machine is stalled.
    fn advance(&mut self, now: Time) -> Option<Duration> {
        let reading = self.reading;
        self.reading += FRAME.mul_f64(self.speed);
        (now >= self.stalled_until).then_some(reading)
    }
}

struct Host {
    game: Runner<Sandbox>,
    save: Save,
    /// The save in progress: its snapshot, when the write ends, and the state that it must restore.
    writing: Option<(Snapshot, Time, Saved)>,
    clock: Clock,
    jobs: Delays<Finished<Sandbox>>,
}

struct Guest {
    bot: Bot,
    clock: Clock,
    line: Line,
    usual_link: Link,
    cut_until: Option<Time>,
    /// The tick that each entity was last shown as of, and on which of its connections.
    shown: (usize, BTreeMap<NetId, Tick>),
}

/// The world as it was at a save.
type Saved = (checks::Inventory, voyages::Voyages);

struct Storm {
    rng: Pcg64Mcg,
    network: Network,
    recipe: Recipe,
    disk: Disk,
    host: Host,
    guests: Vec<Guest>,
    saved: Saved,
    bans: bans::Bans,
    voyages: voyages::Voyages,
    tally: BTreeMap<&'static str, u64>,
}

impl Host {
    fn start(recipe: &Recipe, (disk, network): (&Disk, &Network), rng: &mut Pcg64Mcg, recording: Option<Sink>) -> Self {
        let (save, records) =
            Save::open_on_demand(disk.clone(), &FORMAT, &Runner::<Sandbox>::on_demand_kinds()).unwrap();
        let mut game = Runner::<Sandbox>::start(recipe.clone(), &records, save.reader(), recording).unwrap();
        game.add_transport(network.listen());
        let (clock, jobs) = (Clock::new(rng), Delays::new(rng.random(), Duration::ZERO..=FRAME * 3));
        Self { game, save, writing: None, clock, jobs }
    }

    fn frame(&mut self, now: Time) {
        let Some(reading) = self.clock.advance(now) else { return };
        let finished = std::iter::from_fn(|| self.jobs.pop(now)).collect();
        self.game.frame(reading, finished).unwrap().into_iter().for_each(|job| self.jobs.push(now, job.run()));
        self.game.take_log().iter().for_each(checks::nobody_honest_is_accused);
    }
}

impl Guest {
    fn join(name: &str, script: Script, network: &Network, rng: &mut Pcg64Mcg, recording: Option<Sink>) -> Self {
        let usual_link = links()[rng.random_range(0..4)].1;
        let (line, network) = (Line::new((usual_link, None).into()), network.clone());
        let send_rate = [30, 60][rng.random_range(0..2)].try_into().unwrap();
        let login = ClientConfig { timeout: TIMEOUT, ..key_for(name).login_as(name) };
        let play = PlayArgs { script, view: ViewDistance::MIN, send_rate };
        let bot = Bot::new(login, dial(network, line.clone()), (play, rng.random()), recording).unwrap();
        let clock = Clock { reading: Duration::from_secs(rng.random_range(0..1_000_000)), ..Clock::new(rng) };
        Self { bot, clock, line, usual_link, cut_until: None, shown: Default::default() }
    }
}

impl Storm {
    /// A trader, a builder, and so many more of any kind. The recordings are of the first server and the first bot.
    fn new(seed: u64, others: usize, [of_server, mut of_bot]: [Option<Sink>; 2]) -> Self {
        let (mut rng, network, disk) = (Pcg64Mcg::seed_from_u64(seed), Network::new(seed), Disk::default());
        let mut recipe = Settings::default().setup();
        (recipe.max_players, recipe.timeout, recipe.upstream_bytes_per_s) =
            (8, TIMEOUT, rng.random_bool(0.2).then_some(64_000));
        let linger = Duration::from_secs(rng.random_range(0..4));
        recipe.game = Rules { seed: Some(seed), max_view: ViewDistance::MIN, linger, ..Default::default() };
        let mut host = Host::start(&recipe, (&disk, &network), &mut rng, of_server);
        let join = |guest| Guest::join(NAMES[guest], script_of(guest), &network, &mut rng, of_bot.take());
        let guests = (0..2 + others).map(join).collect();
        let (saved, (bans, voyages, tally)) =
            ((checks::Inventory::of(&mut host.game), Default::default()), Default::default());
        Self { rng, network, recipe, disk, host, guests, saved, bans, voyages, tally }
    }

    fn count(&mut self, what: &'static str, how_many: u64) {
        *self.tally.entry(what).or_default() += how_many;
    }

    fn frame(&mut self) {
        self.network.advance(FRAME);
        let now = self.network.now();
        self.host.frame(now);
        self.check_voyages();
        self.keep_saving();
        for guest in &mut self.guests {
            if guest.cut_until.take_if(|until| *until <= now).is_some() {
                set_link(&guest.line, guest.usual_link);
            }
            if let Some(reading) = guest.clock.advance(now) {
                guest.bot.frame(reading.into()).unwrap();
            }
        }
    }

    fn run(&mut self, seconds: f64) {
        (0..(seconds * 60.0) as u32).for_each(|_| self.frame());
    }
}

fn script_of(guest: usize) -> Script {
    [Script::Trade, Script::Build, Script::Mixed, Script::Fly][guest]
}
