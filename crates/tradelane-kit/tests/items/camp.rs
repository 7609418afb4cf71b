//! One game, played with the kit's inventory and with one of its own.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::time::Duration;

use tradelane::{Action, ActionError, Client, Forecast, NetId, Protocol, Replicate, Server, ServerConfig, Tick};
use tradelane_kit::glam::DVec3;
use tradelane_kit::*;
use tradelane_sim::{Game, Guest, Link, Sim};

use crate::Thing::{self, *};
use crate::stack;

/// It has no slots, and holds 20 kg. A log is 4, and all else 1.
#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Sack(Vec<Stack<Thing>>);

fn kilograms(item: Thing) -> u16 {
    if item == Log { 4 } else { 1 }
}

impl Inventory for Sack {
    type Item = Thing;

    fn stacks(&self) -> impl Iterator<Item = &Stack<Thing>> {
        self.0.iter()
    }

    fn add(&mut self, Stack { item, count }: Stack<Thing>) -> Option<Stack<Thing>> {
        let carried: u16 = self.0.iter().map(|one| kilograms(one.item) * one.count).sum();
        let added = count.min((20 - carried) / kilograms(item));
        match self.0.iter_mut().find(|one| one.item == item) {
            Some(there) => there.count += added,
            None => self.0.extend((added > 0).then_some(stack(item, added))),
        }
        (added < count).then_some(stack(item, count - added))
    }

    fn remove(&mut self, stack: &Stack<Thing>) -> Result<(), ItemError> {
        let there = self.0.iter_mut().find(|one| one.item == stack.item && one.count >= stack.count);
        there.ok_or(ItemError::Missing)?.count -= stack.count;
        self.0.retain(|one| one.count > 0);
        Ok(())
    }

    fn take_all(&mut self) -> Vec<Stack<Thing>> {
        std::mem::take(&mut self.0)
    }

    fn held(&self) -> Option<(Slot, &Stack<Thing>)> {
        Some((Slot::At(0), self.0.first()?))
    }
}

/// Makes a log into four planks. The kit knows nothing of it.
#[derive(Replicate, Default)]
struct Saw<V>(#[replicate(skip)] PhantomData<V>);

fn saw(inventory: &mut impl Inventory<Item = Thing>) -> Result<(), ItemError> {
    let mut after = inventory.clone();
    after.remove(&stack(Log, 1))?;
    after.add(stack(Plank, 4)).map_or(Ok(()), |_| Err(ItemError::NoRoom)).map(|()| *inventory = after)
}

impl<V: Inventory<Item = Thing>> Action for Saw<V> {
    fn predict(&self, forecast: &mut Forecast) -> Result<(), ActionError> {
        Carried::<V>::change(forecast, saw)
    }
}

struct Rules<V> {
    body: NetId,
    inventory: V,
    chest: (NetId, Slots<Thing>),
    health: Health,
    damage: f32,
    lying: BTreeMap<NetId, (Loot<Thing>, Fixture)>,
}

impl<V> Rules<V> {
    fn lay(&mut self, server: &mut Server, loot: (Loot<Thing>, Fixture)) -> NetId {
        let entity = server.spawn().unwrap();
        self.lying.insert(entity, loot);
        entity
    }
}

impl<V: Inventory<Item = Thing>> Game for Rules<V> {
    fn server_tick(&mut self, server: &mut Server, tick: Tick) {
        while let Some(request) = server.next_action() {
            let outcome = if let Some(toss) = request.get::<Toss<V>>() {
                toss.judge(&mut self.inventory, DVec3::ZERO).map(|loot| vec![self.lay(server, loot)])
            } else if let Some(exchange) = request.get::<Exchange<V>>() {
                exchange.apply(&mut self.inventory, &mut self.chest.1).map(|()| vec![])
            } else if request.get::<Saw<V>>().is_some() {
                saw(&mut self.inventory).map(|()| vec![])
            } else {
                let (loot, place) = self.lying.get_mut(&request.target().unwrap()).unwrap();
                PickUp::judge((&mut self.inventory, DVec3::ZERO), (loot, place.0.position)).map(|()| vec![])
            };
            match outcome {
                Ok(spawned) => server.accept(request, &spawned).unwrap(),
                Err(reason) => server.refuse(request, reason).unwrap(),
            }
        }
        if self.health.take(std::mem::take(&mut self.damage)) {
            Loot::eject(&mut self.inventory, DVec3::Y).into_iter().for_each(|loot| _ = self.lay(server, loot));
        }
        self.lying.retain(|&entity, (loot, place)| {
            Loot::<Thing>::fall(place, &FlatGround::default(), tick, server.tick_rate());
            server.set(entity, loot).and(server.set(entity, place)).unwrap();
            loot.0.is_some() || server.despawn(entity).is_err()
        });
        server.set(self.chest.0, &self.chest.1).unwrap();
        server.set(self.body, &Carried(self.inventory.clone())).unwrap();
    }
}

struct Camp<V> {
    sim: Sim,
    guest: Guest,
    rules: Rules<V>,
}

impl<V: Inventory<Item = Thing>> Camp<V> {
    fn new(inventory: V, seed: u64) -> Self {
        let things =
            Protocol::new().ordered_component::<Carried<V>>().ordered_component::<Loot<Thing>>().posed::<Fixture>();
        let protocol = things
            .ordered_component::<Slots<Thing>>()
            .action::<Exchange<V>>()
            .action::<PickUp<V>>()
            .action::<Toss<V>>()
            .action::<Saw<V>>();
        let mut sim = Sim::new(protocol, ServerConfig::default(), seed).unwrap();
        let (guest, body) = (sim.join(Link::lossy()).unwrap(), sim.server.spawn().unwrap());
        sim.server.set_owner(body, sim.id(guest)).unwrap();
        let chest = (sim.server.spawn().unwrap(), Slots::new(1));
        let rules = Rules { body, inventory, chest, health: Health::default(), damage: 0.0, lying: BTreeMap::new() };
        let mut camp = Self { sim, guest, rules };
        camp.sim.run(Duration::from_secs(3), &mut camp.rules);
        camp
    }

    fn client(&mut self) -> &mut Client {
        &mut self.sim[self.guest]
    }

    /// How many of an item the client shows as carried, and as lying.
    fn shown(&self, item: Thing) -> [u32; 2] {
        let client = &self.sim[self.guest];
        let lying = client.iter::<Loot<Thing>>().filter_map(|(_, loot)| loot.0).filter(|stack| stack.item == item);
        [
            client.get::<Carried<V>>(self.rules.body).unwrap().0.count(&item),
            lying.map(|stack| u32::from(stack.count)).sum(),
        ]
    }

    /// Plays until the verdicts are in, and gives what was shown on the way, without repeats.
    fn settle(&mut self, item: Thing) -> Vec<[u32; 2]> {
        let mut shown = vec![self.shown(item)];
        for _ in 0..300 {
            self.sim.step(&mut self.rules);
            shown.push(self.shown(item));
        }
        shown.dedup();
        shown
    }
}

/// For an inventory that holds `most_logs` when it is otherwise empty.
fn picks_up_drops_and_dies<V: Inventory<Item = Thing>>(empty: V, most_logs: u32) {
    for seed in 0..10 {
        let mut camp = Camp::new(empty.clone(), seed);
        camp.rules.lay(&mut camp.sim.server, (Loot(Some(stack(Log, 30))), Fixture::default()));
        camp.settle(Log);
        let (body, client) = (camp.rules.body, camp.client());
        let logs = PickUp::<V>::find(client, body, DVec3::ZERO).unwrap();
        client.act_at(body, logs, &PickUp::<V>::default()).unwrap();
        assert_eq!(PickUp::<V>::find(client, body, DVec3::ZERO), None, "it is full");
        assert_eq!(camp.settle(Log), [[most_logs, 30 - most_logs]]);

        camp.client().act(body, &Toss::<V> { stack: stack(Log, 2), from: None, at: DVec3::Y }).unwrap();
        assert_eq!(camp.settle(Log), [[most_logs - 2, 32 - most_logs]]);
        camp.rules.damage = 100.0;
        assert_eq!(camp.settle(Log), [[most_logs - 2, 32 - most_logs], [0, 30]], "seed {seed}");
        assert!(camp.rules.lying.values().all(|(_, place)| place.0.position.y == 0.0));
    }
}

#[test]
fn pickups_drops_and_death_work_with_slots() {
    picks_up_drops_and_dies(Slots::new(2), 20);
}

#[test]
fn pickups_drops_and_death_work_unchanged_with_an_inventory_by_weight() {
    picks_up_drops_and_dies(Sack::default(), 5);
}

#[test]
fn an_inventory_by_weight_uses_containers() {
    let mut camp = Camp::new(Sack(vec![stack(Log, 5)]), 1);
    let (body, chest) = (camp.rules.body, camp.rules.chest.0);
    camp.rules.chest.1.add(stack(Log, 6));
    camp.settle(Log);
    let mut exchange = |count, take_from| {
        let outcome = camp.client().act_at(body, chest, &Exchange::<Sack> { stack: stack(Log, count), take_from });
        (outcome.map(drop), camp.settle(Log), camp.rules.chest.1.count(&Log))
    };
    assert_eq!(exchange(5, None), (Err(ItemError::NoRoom.into()), vec![[5, 0]], 6));
    assert_eq!(exchange(4, None), (Ok(()), vec![[1, 0]], 10));
    assert_eq!(exchange(5, Some(Slot::At(0))), (Err(ItemError::NoRoom.into()), vec![[1, 0]], 10));
    assert_eq!(exchange(3, Some(Slot::At(0))), (Ok(()), vec![[4, 0]], 7));
}

#[test]
fn a_game_adds_crafting_that_shows_at_once_and_is_undone_when_its_log_is_gone() {
    let mut slots = Slots::new(4);
    slots.add(stack(Log, 3));
    let mut camp = Camp::new(slots, 1);
    let (body, saw) = (camp.rules.body, Saw::<Slots<Thing>>::default());
    (0..2).for_each(|_| _ = camp.client().act(body, &saw).unwrap());
    assert_eq!((camp.settle(Plank), camp.rules.inventory.count(&Plank)), (vec![[8, 0]], 8));

    camp.rules.inventory.remove(&stack(Log, 1)).unwrap();
    camp.client().act(body, &saw).unwrap();
    assert_eq!(camp.settle(Plank), [[12, 0], [8, 0]]);
    assert_eq!(camp.client().act(body, &saw), Err(ItemError::Missing.into()));
}
