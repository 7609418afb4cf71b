//! The random game's types, and random changes to their values.

use std::collections::HashMap;
use std::rc::Rc;

use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand_pcg::Pcg64Mcg;
use tradelane::{AssetName, Condition, EntityRef, NetId, Protocol, Replicate, Server};

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Motion {
    #[replicate(step = 0.01, rate = velocity)]
    pub position: [f64; 3],
    #[replicate(step = 0.1, min = -50, max = 50)]
    pub velocity: [f64; 3],
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Pilot {
    pub health: u8,
    #[replicate(step = 0.5, owner_step = 0.125)]
    pub shield: f64,
    #[replicate(to = owner)]
    pub credits: u64,
    #[replicate(to = owner)]
    pub badge: AssetName,
    #[replicate(to = others)]
    pub disguise: Option<bool>,
    /// Only ever rises.
    #[replicate(initial)]
    pub rank: u32,
    /// Stays the same until the component is removed, and is never used again. Zero until it is written.
    #[replicate(initial)]
    pub serial: u32,
    #[replicate(when = is_docked)]
    pub berth: u8,
    #[replicate(when = is_owner)]
    pub plan: (u64, AssetName),
    #[replicate(from = owner, validate = unless_odd)]
    pub paint: u8,
    pub target: EntityRef,
}

#[derive(Replicate, Clone, Debug, PartialEq)]
pub enum Item {
    Rock,
    Ore(u16),
    Letter { text: String, seal: AssetName },
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Hold {
    pub items: Vec<Item>,
    pub stock: HashMap<AssetName, i32>,
    /// Often too large for a packet.
    pub log: Vec<u32>,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Docked;

fn is_docked(condition: &Condition) -> bool {
    condition.has::<Docked>()
}

fn is_owner(condition: &Condition) -> bool {
    condition.is_owner
}

fn unless_odd(_: &Pilot, paint: u8) -> Option<u8> {
    paint.is_multiple_of(2).then_some(paint)
}

/// Ordered.
#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Score {
    pub points: u32,
    #[replicate(to = owner)]
    pub bonus: u32,
    #[replicate(to = owner)]
    pub prize: AssetName,
}

/// Sent both ways, numbered from zero for each client.
#[derive(Replicate, Clone, Debug, PartialEq)]
pub struct Note {
    pub number: u32,
    pub padding: Vec<u8>,
    /// From the server, the name for its number.
    pub stamp: AssetName,
}

/// Aimed at an entity, with a number that rises.
#[derive(Replicate, Clone, Debug, PartialEq)]
pub struct Poke(pub u32);

/// Likewise, but unreliable.
#[derive(Replicate, Clone, Debug, PartialEq)]
pub struct Spark(pub u32);

pub fn protocol(interpolates: bool) -> Protocol {
    let bodies = match interpolates {
        true => Protocol::new().interpolated::<Motion>().interpolated::<Pilot>(),
        false => Protocol::new().component::<Motion>().component::<Pilot>(),
    };
    let components = bodies.component::<Hold>().component::<Docked>();
    let notes = components.ordered_component::<Score>().server_event::<Note>().client_event::<Note>();
    notes.server_event::<Poke>().client_event::<Poke>().unreliable_server_event::<Spark>()
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Components {
    pub motion: Option<Motion>,
    pub pilot: Option<Pilot>,
    pub hold: Option<Rc<Hold>>,
    pub docked: Option<Docked>,
    pub score: Option<Score>,
}

pub fn note(count: &mut u32, rng: &mut Pcg64Mcg) -> Note {
    *count += 1;
    Note { number: *count - 1, padding: vec![7; *[0, 0, 50, 3000].choose(rng).unwrap()], stamp: AssetName::default() }
}

/// One of few enough names that they come up again, in fields that are hidden and that are not.
pub fn asset(number: u64) -> AssetName {
    format!("asset/{}", number % 300).into()
}

pub fn write(server: &mut Server, id: NetId, components: &Components) {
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
    one(server, id, components.score.as_ref());
}

/// Values come from small sets where they can, so that fields often go back to what they were.
pub fn change_components(components: &mut Components, other: NetId, rng: &mut Pcg64Mcg) {
    let Components { motion, pilot, hold, docked, score } = components;
    match rng.random_range(0..30) {
        0 => *motion = None,
        1 => *pilot = None,
        2 if rng.random_bool(0.3) => *hold = None,
        3 => *docked = docked.is_none().then_some(Docked),
        4 => motion.get_or_insert_default().position = [(); 3].map(|()| rng.random_range(-60.0..60.0)),
        5 => motion.get_or_insert_default().velocity = [(); 3].map(|()| rng.random_range(-60.0..60.0)),
        6 => motion.get_or_insert_default().velocity = [0.0; 3],
        7..=9 => pilot.get_or_insert_default().health = rng.random_range(0..3),
        10 => pilot.get_or_insert_default().shield = rng.random_range(0.0..2.0),
        11 => pilot.get_or_insert_default().credits = rng.random(),
        12 => pilot.get_or_insert_default().disguise = rng.random_bool(0.7).then(|| rng.random()),
        13 => pilot.get_or_insert_default().rank += 1,
        14 => pilot.get_or_insert_default().berth = rng.random_range(0..3),
        15..=16 => pilot.get_or_insert_default().target = rng.random_bool(0.9).then_some(other).into(),
        17..=18 => score.get_or_insert_default().points += 1,
        19 => {
            *score = rng.random_bool(0.7).then(|| Score { points: 0, bonus: rng.random(), prize: asset(rng.random()) })
        }
        20..=21 => *pilot = Some(Pilot::default()),
        22 => pilot.get_or_insert_default().badge = asset(rng.random()),
        _ => change_hold(Rc::make_mut(hold.get_or_insert_default()), rng),
    }
}

fn change_hold(Hold { items, stock, log }: &mut Hold, rng: &mut Pcg64Mcg) {
    let item = match rng.random_range(0..3) {
        0 => Item::Rock,
        1 => Item::Ore(rng.random_range(0..3)),
        _ => Item::Letter { text: "né".repeat(rng.random_range(0..9)), seal: asset(rng.random()) },
    };
    match rng.random_range(0..10) {
        0..=1 => items.insert(rng.random_range(0..=items.len()), item),
        2 => items.retain(|_| rng.random_bool(0.7)),
        3 => items.iter_mut().choose(rng).into_iter().for_each(|slot| *slot = item.clone()),
        4..=5 => stock.extend([(); 3].map(|()| (asset(rng.random()), rng.random_range(-2..2)))),
        6 => stock.retain(|_, count| *count > 0),
        7 => *log = (0..*[0, 5, 220, 600].choose(rng).unwrap()).map(|_| rng.random()).collect(),
        _ => log.iter_mut().choose(rng).into_iter().for_each(|entry| *entry ^= 1),
    }
}
