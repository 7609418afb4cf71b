//! Random players, views, links and edits, all from one seed.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tradelane::glam::DVec3;
use tradelane_sim::{Direction, Link};
use tradelane_voxel::*;

use crate::light::wrongly_lit;
use crate::realm::*;

const FRAMES: u32 = 900;
/// Players keep within this of a place with hills and caves, so that they meet each other's edits and their own.
const ROAMING_M: f64 = 80.0;
const MIDDLE: DVec3 = DVec3::new(300.0, -10.0, -200.0);

struct Chaos {
    realm: Realm,
    rng: Pcg64Mcg,
    players: Vec<Player>,
}

impl Chaos {
    fn link(&mut self) -> Link {
        let links = ["clean", "typical", "rough", "lossy", "delay 80ms rate 96kbit"];
        links.choose(&mut self.rng).unwrap().parse().unwrap()
    }

    fn way(&mut self, most: f64) -> DVec3 {
        DVec3::from([(); 3].map(|()| self.rng.random_range(-most..most)))
    }

    fn block(&mut self) -> Block {
        let all: Vec<_> = KINDS.types.blocks().chain([Block::AIR; 8]).chain([KINDS.torch; 3]).collect();
        *all.choose(&mut self.rng).unwrap()
    }

    fn join(&mut self) {
        let (link, cached_chunks) = (self.link(), *[0, 10, 4096].choose(&mut self.rng).unwrap());
        let player = self.realm.join(link, ViewConfig { cached_chunks, has_light: true, ..view(1) });
        self.realm.figure(player).position = MIDDLE;
        self.players.push(player);
    }

    fn frame(&mut self) {
        let place = self.rng.random_range(0..self.players.len());
        let (player, block) = (self.players[place], self.block());
        let here = self.realm.figure(player).position;
        let [near, around] = [4.0, 50.0].map(|most| BlockPos::containing(here + self.way(most)));
        // Land that is not loaded, and edits that make no sense, are refused.
        match self.rng.random_range(0..1000) {
            0..250 => _ = self.realm.edit(player, near, block),
            250..500 => _ = self.realm.truth().set(around, block),
            500..600 => _ = self.realm.truth().set(near, block),
            600..630 => {
                _ = self.realm.truth().fill(around, BlockPos::containing(around.bounds().min + self.way(24.0)), block)
            }
            630..634 => _ = self.realm.truth().fill(near.chunk().corners()[0], near.chunk().corners()[1], block),
            634..654 => self.realm.figure(player).velocity = self.way(30.0) * f64::from(self.rng.random_range(0..2)),
            654..660 => self.realm.figure(player).position = MIDDLE + self.way(ROAMING_M),
            660..668 => {
                self.realm.screen(player).world.set_view_distance(ViewDistance::new(self.rng.random_range(1..=2)))
            }
            668..674 => {
                let link = self.link();
                self.realm.sim.cable(player.guest).set(link);
            }
            674..677 => self.realm.sim.set_paused(player.guest, true),
            677..700 => self.realm.sim.set_paused(player.guest, false),
            700 => {
                self.realm.sim.set_paused(player.guest, false);
                self.realm.sim[player.guest].disconnect();
                self.players.remove(place);
                self.join();
            }
            _ => {}
        }
        for figure in self.realm.rules.figures.values_mut() {
            figure.position = figure.position.clamp(MIDDLE - ROAMING_M, MIDDLE + ROAMING_M);
        }
        self.realm.step();
    }

    fn play(seed: u64) -> Self {
        let mut chaos = Self { realm: Realm::new(seed), rng: Pcg64Mcg::seed_from_u64(seed), players: Vec::new() };
        (0..3).for_each(|_| chaos.join());
        chaos.realm.sim.cable(chaos.players[0].guest).record(Direction::Down);
        (0..FRAMES).for_each(|_| chaos.frame());
        chaos
    }
}

#[test]
fn every_client_ends_with_the_servers_blocks_and_the_light_that_follows_from_them() {
    for seed in tradelane_sim::seeds(0..12) {
        println!("seed {seed}");
        let Chaos { mut realm, players, .. } = Chaos::play(seed);
        for &player in &players {
            realm.sim.set_paused(player.guest, false);
            realm.sim.cable(player.guest).set(Link::typical());
            realm.figure(player).velocity = DVec3::ZERO;
        }
        realm.run(12.0);
        for player in players {
            let (outcome, copy) = (realm.screen(player).outcome.clone(), realm.copy(player));
            assert_eq!((outcome, copy.progress().share(), copy.pending_edits()), (Ok(()), 1.0, 0), "seed {seed}");
            assert!(realm.rules.world.has_ground(player.id) && copy.is_lit(), "seed {seed}");
            assert_eq!((realm.wrong_chunk(player), wrongly_lit(copy, hills().heights())), (None, None), "seed {seed}");
        }
    }
}

#[test]
fn one_seed_gives_the_same_bytes() {
    let [first, again] = [3, 3].map(|seed| {
        let Chaos { realm, .. } = Chaos::play(seed);
        realm.sim.cable(realm.sim.guests().next().unwrap()).take_recorded(Direction::Down)
    });
    assert!(first.len() > 10 && first == again);
}
