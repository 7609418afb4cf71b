//! The `trade` script: dig ore and trade at the town's counter, and in between move items among the public chests, drop them,
//! pick them up and fight over them.

use anyhow::Result;
use rand::seq::IteratorRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tradelane::{Client, NetId};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Carried, Character, Hands, Health, Place, Side, Slot, Stack, Toss, Transfer, Verb};
use tradelane_voxel::ClientWorld;

use super::dealer::Dealer;
use super::hands::{begin_use, pick_up};
use super::miner::{ENOUGH_ORE, mine, ore_carried};
use crate::rules::Ask;
use crate::rules::items::{Bag, Item, Wield};
use crate::rules::market::Good;
use crate::rules::town::Town;

const ACTIONS_PER_SECOND: f64 = 5.0;
const STANDS_OFF_M: f64 = 1.5;
const STRIKES_WITHIN_M: f64 = 4.0;
/// The chance that a bot goes for ore rather than to a chest.
const MINING_CHANCE: f64 = 0.5;
/// The chance on each turn that a bot stops digging before it has enough, or leaves the counter.
const MOVING_ON_CHANCE: [f64; 2] = [0.03, 0.2];

#[derive(Clone, Copy, PartialEq)]
enum Errand {
    Chest,
    Outcrop,
    Counter,
}

pub struct Trader {
    errand: Errand,
    pub dealer: Dealer,
    rng: Pcg64Mcg,
    hands: Hands,
    /// The index of the chest that the bot walks to, in the nearest town.
    chest_index: usize,
    /// How many item transfers the bot has requested.
    pub moves: u64,
}

impl Trader {
    pub fn new(seed: u64) -> Self {
        let (mut rng, (dealer, hands)) = (Pcg64Mcg::seed_from_u64(seed), Default::default());
        let errand = if rng.random_bool(MINING_CHANCE) { Errand::Outcrop } else { Errand::Chest };
        Self { errand, dealer, rng, hands, chest_index: 0, moves: 0 }
    }

    pub fn tick(&mut self, client: &mut Client, body: NetId, world: &mut ClientWorld) -> Result<()> {
        let (Some(rate), character) = (client.tick_rate(), client.predicted::<Character>(body)) else { return Ok(()) };
        let character = character.unwrap_or_default();
        let has_turn = self.rng.random::<f64>() < ACTIONS_PER_SECOND * rate.interval().as_secs_f64();
        let counter = Town::nearest(character.position).counter().bounds().centre() + DVec3::X * STANDS_OFF_M;
        let input = match self.errand {
            Errand::Chest => character.steer_to(self.chest_near(character.position) - DVec3::Z * STANDS_OFF_M),
            Errand::Outcrop => mine(client, body, &mut self.hands, world),
            Errand::Counter => character.steer_to(counter),
        };
        match self.errand {
            _ if !has_turn => {}
            Errand::Chest => _ = self.act(client, body, character.position),
            Errand::Outcrop if ore_carried(client, body) >= ENOUGH_ORE || self.rng.random_bool(MOVING_ON_CHANCE[0]) => {
                self.errand = Errand::Counter;
            }
            Errand::Counter if counter.distance(character.position) < STRIKES_WITHIN_M => {
                self.dealer.deal(client, body, &[Good::PowerPick, Good::Coal]);
                self.errand = if self.rng.random_bool(MOVING_ON_CHANCE[1]) { Errand::Chest } else { Errand::Counter };
            }
            _ => {}
        }
        Ok(client.set_input(body, &input)?)
    }

    fn chest_near(&self, feet: DVec3) -> DVec3 {
        Town::nearest(feet).chests()[self.chest_index].bounds().centre()
    }

    fn random_stack(&mut self, slots: &Bag) -> Option<(Slot, Stack<Item>)> {
        let all = slots.iter().chain([(Slot::Cursor, slots.get(Slot::Cursor))]);
        let (slot, stack) = all.filter_map(|(slot, stack)| Some((slot, stack?))).choose(&mut self.rng)?;
        let count = if self.rng.random() { stack.count } else { self.rng.random_range(1..=stack.count) };
        Some((slot, Stack { item: stack.item.clone(), count }))
    }

    /// Takes one random action. `None` if the chosen action is not possible.
    fn act(&mut self, client: &mut Client, body: NetId, feet: DVec3) -> Option<()> {
        let (Carried(bag), chest) = (client.get::<Carried<Bag>>(body)?, client.iter::<Bag>().next());
        let wield = |client: &mut Client, aim, hands: &mut Hands| {
            client.act(body, &Wield { using: begin_use(client, body, hands, aim)?, edit: None }).ok().map(drop)
        };
        match (self.rng.random_range(0..40), chest) {
            (0, _) if self.rng.random_bool(MINING_CHANCE) => self.errand = Errand::Outcrop,
            (0, _) => self.chest_index = self.rng.random_range(0..Town::FIRST.chests().len()),
            (1, Some(_)) => _ = client.act(body, &Ask::Close).ok()?,
            (2..5, _) => {
                let (slot, stack) = self.random_stack(&bag)?;
                client.act(body, &Toss::<Bag> { stack, from: Some(slot), at: feet + DVec3::Y }).ok()?;
            }
            (5..14, _) => pick_up(client, body, feet),
            (14..17, _) => {
                let near = client.drawn().without(body).near::<Character>(feet.into(), STRIKES_WITHIN_M);
                let (_, rival) =
                    near.filter(|&(other, _)| client.get::<Health>(other).is_some()).choose(&mut self.rng)?;
                wield(client, (Verb::Attack, rival.position + DVec3::Y * 1.2), &mut self.hands)?;
            }
            (_, None) => wield(client, (Verb::Interact, self.chest_near(feet)), &mut self.hands)?,
            (_, Some((entity, chest))) => {
                let [from, to] = [(); 2].map(|()| if self.rng.random() { Side::Own } else { Side::Container });
                let (slot, stack) = self.random_stack(if from == Side::Own { &bag } else { &chest })?;
                let places = [
                    Place::Anywhere(to),
                    Place::Slot(to, Slot::At(self.rng.random_range(0..9))),
                    Place::Slot(Side::Own, Slot::Cursor),
                ];
                let to = places[self.rng.random_range(0..places.len())];
                client.act_at(body, entity, &Transfer { stack, from: (from, slot), to }).ok()?;
                self.moves += 1;
            }
        }
        Some(())
    }
}
