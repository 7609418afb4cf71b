//! Many entities and players at once, which is when the server shares work between them.

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tradelane::glam::DVec3;
use tradelane::{Client, Hertz, NetId, Protocol, Replicate, Server, ServerConfig, Tick, Viewpoint, Visibility};
use tradelane_sim::{Game, Guest, Link, Sim};

use crate::support::*;

/// Whole numbers arrive exactly, and a change takes a few bits.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
struct Mover {
    #[replicate(step = 1, rate = velocity)]
    position: [f64; 3],
    #[replicate(step = 1)]
    velocity: [f64; 3],
}

/// A change takes hundreds of bits.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
struct Exact([f64; 4], [f64; 4]);

/// Its fields' costs are in two blocks.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
struct Wide(u8, u8, u8, u8, u8, u8, u8, u8, u8);

type State = (Mover, Count, Exact, Wide);

struct Herd {
    rng: Pcg64Mcg,
    live: Vec<(NetId, State)>,
    past: BTreeMap<(NetId, Tick), State>,
    is_resting: bool,
}

fn set_all(server: &mut Server, entity: NetId, (mover, count, exact, wide): &State) {
    [server.set(entity, mover), server.set(entity, count), server.set(entity, exact), server.set(entity, wide)]
        .into_iter()
        .for_each(Result::unwrap);
}

impl Herd {
    fn change(&mut self, server: &mut Server, place: usize) {
        let (rng, (entity, state)) = (&mut self.rng, &mut self.live[place]);
        let (mover, count, exact, wide) = state;
        match (place % 50, rng.random_range(0..200)) {
            (_, 0..5) => count.0 ^= 1,
            (_, 5) => server.set(*entity, &Count(99)).unwrap(),
            (_, 6) => mover.position[1] += 1e6,
            (_, 7) => {
                let owner = server.players().nth(place % 40).map(|player| player.id());
                server.set_owner(*entity, owner).unwrap();
            }
            (_, 8) => {
                let successor = server.spawn().unwrap();
                server.despawn(std::mem::replace(entity, successor)).unwrap();
            }
            (0, _) => *exact = Exact(rng.random(), rng.random()),
            (1, _) => (wide.0, wide.8) = rng.random(),
            // It comes back to where its baseline was.
            (2, _) => mover.position[0] = 1.0 - mover.position[0],
            (20..25, _) => count.0 += 1,
            _ => {
                mover.velocity[0] += f64::from(rng.random_range(-1..=1));
                mover.position[0] += f64::from(rng.random_range(0..3));
            }
        }
        set_all(server, *entity, state);
    }

    /// Unless it `is_current`, a client may have each entity from another tick.
    fn check(&self, client: &Client, is_current: bool) {
        let newest = client.entities().filter_map(|entity| client.tick_of(entity)).max();
        for entity in client.entities() {
            let tick = if is_current { newest } else { client.tick_of(entity) }.unwrap();
            let (_, &(mover, count, exact, wide)) = self.past.range(..=(entity, tick)).next_back().unwrap();
            let held = (client.get(entity), client.get(entity), client.get(entity), client.get(entity));
            assert_eq!(held, (Some(mover), Some(count), Some(exact), Some(wide)), "{entity} at {tick:?}");
        }
    }
}

impl Game for Herd {
    fn server_tick(&mut self, server: &mut Server, tick: Tick) {
        while self.live.len() < 150 {
            self.live.push((server.spawn().unwrap(), State::default()));
        }
        for place in 0..if self.is_resting { 0 } else { self.live.len() } {
            self.change(server, place);
            self.past.insert((self.live[place].0, tick), self.live[place].1);
        }
    }
}

fn herd(send_rate: Hertz, link: impl Fn(usize) -> Link, is_steady: bool) {
    let protocol = Protocol::new().component::<Mover>().component::<Count>().component::<Exact>().component::<Wide>();
    let mut sim =
        Sim::new(protocol, ServerConfig { send_rate, adapts_to_links: false, ..Default::default() }, 1).unwrap();
    let guests: Vec<Guest> = (0..10).map(|number| sim.join(link(number)).unwrap()).collect();
    wait(&mut sim, 1.0);
    let mut herd = Herd { rng: Pcg64Mcg::seed_from_u64(1), live: Vec::new(), past: BTreeMap::new(), is_resting: false };
    for frame in 0..300 {
        herd.is_resting = frame > 180;
        sim.step(&mut herd);
        guests.iter().for_each(|&guest| herd.check(&sim[guest], is_steady || frame == 299));
    }
    let stats = sim.server.stats();
    // On a rough link baselines differ more, and a lost packet holds its versions until it is forgotten.
    let is_thrifty = stats.records_sent > 2 * stats.records_encoded && stats.versions <= 2 * herd.live.len();
    assert!(is_thrifty || !is_steady, "{stats:?}");
    for guest in guests {
        assert_eq!(sim[guest].entities().count(), herd.live.len());
        let sent = sim.server.player(sim.id(guest).unwrap()).unwrap().traffic().sent;
        assert!(!is_steady || sent.types == sim[guest].traffic().received.types);
    }
}

#[test]
fn players_on_like_links_get_every_change_at_once_and_count_the_bits_that_the_server_does() {
    [60, 20].into_iter().for_each(|send_rate| herd(Hertz::new(send_rate), |_| Link::clean(), true));
}

#[test]
fn so_do_players_whose_baselines_differ() {
    herd(Hertz::new(60), |number| format!("delay {}ms", 20 + number % 3 * 40).parse().unwrap(), true);
}

#[test]
fn players_on_rough_links_hold_each_entity_as_it_was_at_one_tick() {
    herd(Hertz::new(60), |_| Link::rough(), false);
}

/// Something that keeps its course for a while, in a cube of several cells.
struct Wanderer {
    position: DVec3,
    step: DVec3,
}

impl Wanderer {
    fn wander(&mut self, corner: f64, rng: &mut Pcg64Mcg) {
        if self.step == DVec3::ZERO || rng.random_bool(0.005) {
            self.position = DVec3::from(rng.random::<[f64; 3]>()) * 300.0 + corner;
        }
        if self.step == DVec3::ZERO || rng.random_bool(0.05) {
            self.step = (DVec3::from(rng.random::<[f64; 3]>()) - 0.5) * [1e-3, 1.0, 10.0][rng.random_range(0..3)];
        }
        self.position += self.step;
    }
}

#[test]
fn what_is_in_range_is_seen_and_what_is_well_beyond_it_is_not_however_far_out() {
    for corner in [-150.0, 3e7, -1e13] {
        let (mut sim, mut rng) =
            (Sim::new(protocol(), ServerConfig::default(), 1).unwrap(), Pcg64Mcg::seed_from_u64(1));
        let new = || Wanderer { position: DVec3::ZERO, step: DVec3::ZERO };
        let guests: Vec<Guest> = (0..4).map(|_| sim.join(Link::clean()).unwrap()).collect();
        let mut players: Vec<_> = guests.iter().map(|&guest| (sim.id(guest).unwrap(), vec![new()])).collect();
        let ranges = (0..400).map(|number| [100.0, 40.0, 50.0][number % 3]);
        let mut entities: Vec<_> = ranges.map(|range| (spawn(&mut sim, &Count(0)), range, new())).collect();
        let mut sightings = 0;
        for round in 0..300 {
            // A third of them never move again, so that only a viewpoint's move can find them.
            for (entity, range, wanderer) in entities.iter_mut().skip(if round == 0 { 0 } else { 133 }) {
                wanderer.wander(corner, &mut rng);
                sim.server.set_visibility(*entity, Visibility::Within { range: *range }).unwrap();
                sim.server.place(*entity, wanderer.position).unwrap();
            }
            for (player, eyes) in &mut players {
                if rng.random_bool(0.02) {
                    eyes.resize_with(rng.random_range(0..4), new);
                }
                eyes.iter_mut().for_each(|eye| eye.wander(corner, &mut rng));
                let viewpoints: Vec<_> = eyes.iter().map(|eye| Viewpoint::At(eye.position.into())).collect();
                sim.server.set_viewpoints(*player, &viewpoints).unwrap();
            }
            wait(&mut sim, 0.04);
            for ((player, eyes), (entity, range, one)) in
                players.iter().flat_map(|a| entities.iter().map(move |b| (a, b)))
            {
                let distance = eyes.iter().map(|eye| eye.position.distance(one.position)).fold(f64::INFINITY, f64::min);
                let is_seen = sim.server.is_seen_by(*entity, *player);
                assert!(if is_seen { distance < range * 1.15 } else { distance > *range }, "{distance} of {range}");
                sightings += usize::from(is_seen);
            }
        }
        assert!(sightings > 10_000, "{sightings}");
    }
}
