//! The random game: what happens to the world, to the players and to their links.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tradelane::{
    AssetName, Client, ClientConfig, ClientId, Disconnect, Hertz, NetId, Refusal, Replicate, Server, ServerConfig,
    ServerNotice, Status, Tick, Visibility,
};
use tradelane_sim::{Direction, Game, Guest, Link, Sim};

use crate::checks::Witness;
use crate::model::{Components, Docked, Entity, Hold, Item, Note, Seen, World, protocol};

/// Longer than the whole run, so that no fault ends a connection.
const TIMEOUT: Duration = Duration::from_secs(60);

pub struct Chaos {
    rng: Pcg64Mcg,
    pub is_calm: bool,
    most_entities: usize,
    world: World,
    history: BTreeMap<Tick, World>,
    witnesses: BTreeMap<Guest, Witness>,
    /// The notes that the server has sent to each player, and had from it.
    notes: BTreeMap<ClientId, (u32, u32)>,
    has_crashed_player: bool,
}

impl Chaos {
    pub fn start(seed: u64) -> (Sim, Self) {
        let mut rng = Pcg64Mcg::seed_from_u64(seed);
        let mut rate = || Hertz::new(*[20, 30, 60, 60, 144].choose(&mut rng).unwrap());
        let (tick_rate, send_rate, client_send_rate) = (rate(), rate(), rate());
        // Most runs cross a wrap of the ticks on the wire.
        let start_tick = Tick(65_536 * rng.random_range(1..4000) - rng.random_range(0..500));
        let config =
            ServerConfig { tick_rate, send_rate, client_send_rate, start_tick, timeout: TIMEOUT, ..Default::default() };
        let mut sim = Sim::new(protocol(), config, seed).unwrap();
        sim.frame = sim.frame.mul_f64(*[1.0, 1.0, 0.7, 2.3].choose(&mut rng).unwrap());
        let mut chaos = Self {
            most_entities: *[2, 8, 60].choose(&mut rng).unwrap(),
            rng,
            is_calm: false,
            world: World::new(),
            history: BTreeMap::new(),
            witnesses: BTreeMap::new(),
            notes: BTreeMap::new(),
            has_crashed_player: false,
        };
        (0..2).for_each(|_| chaos.connect(&mut sim));
        (sim, chaos)
    }

    fn link(&mut self) -> Link {
        let mut up_to = |most: u32| self.rng.random_range(0..=most);
        match up_to(9) {
            0 => Link::cut(),
            1 => Link::default(),
            2 => Link::rough(),
            3 => Link::lossy(),
            4 => format!("delay {}ms rate {}kbit limit {}", up_to(50), 300 + up_to(2000), 10 + up_to(60))
                .parse()
                .unwrap(),
            5 => format!("delay {}ms {}ms reorder {}%", 500 + up_to(1000), up_to(500), up_to(20)).parse().unwrap(),
            _ => {
                let delay = format!("delay {}ms {}ms {}%", 1 + up_to(200), up_to(100), up_to(50));
                let loss = format!("loss {}% {}% corrupt {}%", up_to(60), up_to(80), up_to(5));
                format!("{delay} {loss} duplicate {}% reorder {}% {}%", up_to(20), up_to(40), up_to(60))
                    .parse()
                    .unwrap()
            }
        }
    }

    fn connect(&mut self, sim: &mut Sim) {
        let guest =
            sim.connect_as(protocol(), ClientConfig { timeout: TIMEOUT, ..Default::default() }, self.link()).unwrap();
        [Direction::Up, Direction::Down].into_iter().for_each(|way| sim.cable(guest).record(way));
        self.witnesses.insert(guest, Witness::default());
    }

    /// Meddles with players and links, about twice a second.
    pub fn disturb(&mut self, sim: &mut Sim) {
        let guest = *self.witnesses.keys().choose(&mut self.rng).unwrap();
        if !self.rng.random_bool((sim.frame.as_secs_f64() * 2.0).min(1.0)) {
            return;
        }
        match self.rng.random_range(0..12) {
            0 if self.witnesses.len() < 5 => self.connect(sim),
            1 if self.witnesses.len() > 2 => {
                self.witnesses.remove(&guest);
                if self.rng.random_bool(0.8) {
                    sim[guest].disconnect();
                } else {
                    sim.remove(guest);
                }
                // Its farewell may be lost too.
                self.has_crashed_player = true;
            }
            2 => sim.set_paused(guest, true),
            3..=5 => sim.set_paused(guest, false),
            6 => sim.cable(guest).set_one_way(Direction::Up, self.link()),
            7 => sim.cable(guest).set_one_way(Direction::Down, self.link()),
            _ => sim.cable(guest).set(self.link()),
        }
    }

    fn change_world(&mut self, server: &mut Server) {
        let (chosen, player) =
            (self.world.keys().copied().choose(&mut self.rng), self.notes.keys().copied().choose(&mut self.rng));
        let player = player.filter(|&player| server.player(player).is_some());
        let (Some(id), action @ 3..) = (chosen, self.rng.random_range(0..60)) else {
            if self.world.len() < self.most_entities {
                assert!(self.world.insert(server.spawn().unwrap(), Rc::default()).is_none());
            }
            return;
        };
        let entity = Rc::make_mut(self.world.get_mut(&id).unwrap());
        match (action, player) {
            (3, _) => {
                self.world.remove(&id);
                server.despawn(id).unwrap();
            }
            (4..=5, _) => {
                entity.owner = player.filter(|_| self.rng.random_bool(0.8));
                server.set_owner(id, entity.owner).unwrap();
            }
            (6..=7, _) => {
                entity.visibility =
                    *[Visibility::Everyone, Visibility::Everyone, Visibility::Viewers, Visibility::Owner]
                        .choose(&mut self.rng)
                        .unwrap();
                server.set_visibility(id, entity.visibility).unwrap();
            }
            (8..=10, Some(player)) if entity.viewers.insert(player) => server.add_viewer(id, player).unwrap(),
            (8..=10, Some(player)) if entity.viewers.remove(&player) => server.remove_viewer(id, player).unwrap(),
            (11..=12, Some(player)) => {
                server.send_event(player, &note(&mut self.notes.get_mut(&player).unwrap().0, &mut self.rng)).unwrap()
            }
            _ => {
                change_components(&mut entity.components, &mut self.rng);
                write(server, id, &entity.components);
            }
        }
    }

    pub fn assert_converged(&self, sim: &Sim) {
        for (&guest, witness) in &self.witnesses {
            let id = sim.id(guest).expect("every client has joined by now");
            let expected = self.world.iter().filter_map(|(&entity, state)| Some((entity, state.seen_by(id)?)));
            let held: BTreeMap<_, _> =
                sim[guest].entities().map(|entity| (entity, Seen::read(&sim[guest], entity))).collect();
            assert_eq!(held, expected.collect());
            assert_eq!(held, witness.noticed);
            assert_eq!(self.notes[&id], (witness.notes_received, witness.notes_sent));
        }
        if !self.has_crashed_player {
            assert!(sim.server.stats().versions <= self.world.len() * 2, "old versions were not released");
        }
    }
}

impl Game for Chaos {
    fn server_frame(&mut self, server: &mut Server) {
        while let Some(notice) = server.poll() {
            match notice {
                ServerNotice::Joined(client) => assert!(self.notes.insert(client, (0, 0)).is_none()),
                ServerNotice::Left { client, reason: Disconnect::Left } => {
                    assert!(self.notes.remove(&client).is_some())
                }
                ServerNotice::Refused { reason: Refusal::Interrupted(Disconnect::Left), .. } => {}
                ServerNotice::Event { client, event } => {
                    let (_, received) = self.notes.get_mut(&client).unwrap();
                    assert_eq!(event.get::<Note>().unwrap().number, *received);
                    *received += 1;
                }
                other => panic!("nothing here should cause {other:?}"),
            }
        }
    }

    fn server_tick(&mut self, server: &mut Server, tick: Tick) {
        if !self.is_calm {
            (0..self.rng.random_range(0..4)).for_each(|_| self.change_world(server));
            let delta = server.tick_rate().interval().as_secs_f64();
            for (&id, entity) in self.world.iter_mut().filter(|(_, entity)| is_moving(entity)) {
                let motion = Rc::make_mut(entity).components.motion.as_mut().unwrap();
                motion.position = [0, 1, 2].map(|axis| motion.position[axis] + motion.velocity[axis] * delta);
                server.set(id, motion).unwrap();
            }
        }
        self.history.insert(tick, self.world.clone());
    }

    fn client_frame(&mut self, guest: Guest, client: &mut Client) {
        let Some(witness) = self.witnesses.get_mut(&guest) else { return };
        match *client.status() {
            Status::Joining => {}
            Status::Joined(id) => {
                witness.check(client, id, &self.history);
                if !self.is_calm && self.rng.random_bool(0.03) {
                    client.send_event(&note(&mut witness.notes_sent, &mut self.rng)).unwrap();
                }
            }
            ref ended => panic!("nothing here should cause {ended:?}"),
        }
    }
}

fn is_moving(entity: &Entity) -> bool {
    entity.components.motion.as_ref().is_some_and(|motion| motion.velocity != [0.0; 3])
}

fn note(count: &mut u32, rng: &mut Pcg64Mcg) -> Note {
    *count += 1;
    Note { number: *count - 1, padding: vec![7; *[0, 0, 50, 3000].choose(rng).unwrap()] }
}

fn write(server: &mut Server, id: NetId, components: &Components) {
    fn one<T: Replicate>(server: &mut Server, id: NetId, component: Option<&T>) {
        match component {
            Some(component) => server.set(id, component).unwrap(),
            None => server.remove::<T>(id).unwrap(),
        }
    }
    one(server, id, components.motion.as_ref());
    one(server, id, components.pilot.as_ref());
    one(server, id, components.hold.as_deref());
    one(server, id, components.docked.as_ref());
}

/// Values come from small sets where they can, so that fields often go back to what they were.
fn change_components(components: &mut Components, rng: &mut Pcg64Mcg) {
    let Components { motion, pilot, hold, docked } = components;
    match rng.random_range(0..20) {
        0 => *motion = None,
        1 => *pilot = None,
        2 if rng.random_bool(0.3) => *hold = None,
        3 => *docked = docked.is_none().then_some(Docked),
        4 => motion.get_or_insert_default().position = [(); 3].map(|()| rng.random_range(-2e5..2e5)),
        5 => motion.get_or_insert_default().velocity = [(); 3].map(|()| rng.random_range(-60.0..60.0)),
        6 => motion.get_or_insert_default().velocity = [0.0; 3],
        7..=9 => pilot.get_or_insert_default().health = rng.random_range(0..3),
        10 => pilot.get_or_insert_default().shield = rng.random_range(0.0..2.0),
        11 => pilot.get_or_insert_default().credits = rng.random(),
        12 => pilot.get_or_insert_default().disguise = rng.random_bool(0.7).then(|| rng.random()),
        _ => change_hold(Rc::make_mut(hold.get_or_insert_default()), rng),
    }
}

fn change_hold(Hold { items, stock, log }: &mut Hold, rng: &mut Pcg64Mcg) {
    let asset = |rng: &mut Pcg64Mcg| AssetName::from(format!("asset/{}", rng.random_range(0..300)));
    let item = match rng.random_range(0..3) {
        0 => Item::Rock,
        1 => Item::Ore(rng.random_range(0..3)),
        _ => Item::Letter { text: "né".repeat(rng.random_range(0..9)), seal: asset(rng) },
    };
    match rng.random_range(0..10) {
        0..=1 => items.insert(rng.random_range(0..=items.len()), item),
        2 => items.retain(|_| rng.random_bool(0.7)),
        3 => items.iter_mut().choose(rng).into_iter().for_each(|slot| *slot = item.clone()),
        4..=5 => stock.extend([(); 3].map(|()| (asset(rng), rng.random_range(-2..2)))),
        6 => stock.retain(|_, count| *count > 0),
        7 => *log = (0..*[0, 5, 220, 600].choose(rng).unwrap()).map(|_| rng.random()).collect(),
        _ => log.iter_mut().choose(rng).into_iter().for_each(|entry| *entry ^= 1),
    }
}
