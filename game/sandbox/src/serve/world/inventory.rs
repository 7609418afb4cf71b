//! What players carry, drop and pick up, and the count of all items.

use std::time::Duration;

use bevy_app::App;
use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};
use tradelane::Pose;
use tradelane_bevy::{NetServer, Replicated, Requested};
use tradelane_kit::{
    Carried, Fixture, Health, Held, Inventory, ItemError, Lids, Loot, PickUp, Select, Sound, Stack, Toss, Transfer,
};
use tradelane_store::Persistent;
use tradelane_voxel::Blocks;

use super::players::Location;
use super::{Rules, seen_within};
use crate::rules::blocks::KINDS;
use crate::rules::items::{Bag, Item};

const NEW_PICK: Item = Item::Pick { durability: Item::PICK_USES };
const LOOT_SEEN_WITHIN_M: f64 = 48.0;
/// How often resting loot checks whether it should fall.
const RESTING_TICKS: u64 = 16;

/// The counts of all items and credits ever created and destroyed, which an audit compares with those in a save.
#[derive(Resource, Serialize, Deserialize, Clone, Copy, Debug, Default)]
pub struct Ledger {
    pub created: u64,
    pub destroyed: u64,
    #[serde(default)]
    pub credits_created: u64,
    #[serde(default)]
    pub credits_destroyed: u64,
}

pub fn item_names() -> impl Iterator<Item = &'static str> {
    let types = KINDS.types.blocks().filter(|&block| KINDS.types.type_of(block) == block);
    types.filter(|&block| KINDS.types.material(block).is_tangible()).map(|block| KINDS.name(block)).chain([
        "pick",
        "power_pick",
        "book",
    ])
}

impl Ledger {
    /// Creates one item. `name` is one of [`item_names`].
    pub fn create(&mut self, name: &str) -> Stack<Item> {
        self.created += 1;
        let item = match name {
            "pick" => NEW_PICK,
            "power_pick" => Item::PowerPick,
            "book" => Item::Book { number: self.created },
            block => Item::Block(block.into()),
        };
        Stack { item, count: 1 }
    }

    /// Creates up to `count` items in a bag, and returns how many fitted.
    pub fn give(&mut self, bag: &mut Bag, name: &str, count: u16) -> u16 {
        let added = (0..count).take_while(|_| bag.add(self.create(name)).is_none()).count() as u16;
        self.destroyed += u64::from(added < count);
        added
    }
}

/// Where and when loot was dropped. This is saved along with its items.
#[derive(Component, Serialize, Deserialize, Clone)]
pub struct Dropped {
    pub position: [f64; 3],
    /// When the loot was dropped, by the world's clock.
    pub since: Duration,
}

impl Dropped {
    /// The loot's components that are not saved.
    pub fn unsaved_components(&self) -> impl Bundle + use<> {
        (Replicated, Fixture(Pose::at(self.position.into())), seen_within(LOOT_SEEN_WITHIN_M))
    }
}

pub fn spawn_loot(commands: &mut Commands, server: &NetServer, (loot, place): (Loot<Item>, Fixture)) -> Entity {
    let dropped = Dropped { position: place.0.position.into(), since: server.clocks().world };
    commands.spawn((Persistent, loot, dropped.unsaved_components(), dropped)).id()
}

type Carrier = (&'static mut Carried<Bag>, &'static Location, &'static Health);

/// Runs `act` on a living player's bag, and accepts or refuses the action by the result.
fn with_bag<A: tradelane::Action>(
    asked: &mut Requested<A>,
    carriers: &mut Query<Carrier>,
    act: impl FnOnce(&Requested<A>, &mut Bag, &Location) -> Result<Option<Entity>, ItemError>,
) {
    let Some((mut bag, at, _)) = carriers.get_mut(asked.body).ok().filter(|(.., health)| !health.is_dead()) else {
        return asked.refuse("only a living character carries anything");
    };
    match act(asked, &mut bag.0, at) {
        Ok(spawned) => asked.accept_with(spawned),
        Err(reason) => asked.refuse(reason),
    }
}

pub fn plugin(app: &mut App) {
    app.init_resource::<Ledger>().add_observer(select).add_observer(transfer).add_observer(toss).add_observer(pick_up);
}

fn select(mut asked: On<Requested<Select<Item>>>, mut carriers: Query<Carrier>) {
    with_bag(&mut asked, &mut carriers, |asked, bag, _| bag.select(asked.action().slot).map(|()| None));
}

fn transfer(
    mut asked: On<Requested<Transfer<Item>>>,
    mut carriers: Query<Carrier>,
    mut containers: Query<&mut Bag>,
    lids: Res<Lids>,
) {
    with_bag(&mut asked, &mut carriers, |asked, bag, at| {
        let uses_container = asked.action().uses_container();
        if uses_container {
            lids.check(asked.client, asked.request().target(), at.feet)?;
        }
        let container = asked.target.filter(|_| uses_container).and_then(|target| containers.get_mut(target).ok());
        asked.action().apply(bag, container.map(Mut::into_inner)).map(|()| None)
    });
}

fn toss(
    mut asked: On<Requested<Toss<Bag>>>,
    mut commands: Commands,
    mut carriers: Query<Carrier>,
    server: Res<NetServer>,
) {
    with_bag(&mut asked, &mut carriers, |asked, bag, at| {
        Ok(Some(spawn_loot(&mut commands, &server, asked.action().judge(bag, at.feet)?)))
    });
}

fn pick_up(
    mut asked: On<Requested<PickUp<Bag>>>,
    mut commands: Commands,
    mut server: ResMut<NetServer>,
    mut carriers: Query<Carrier>,
    mut lying: Query<(Entity, &mut Loot<Item>, &Fixture)>,
) {
    with_bag(&mut asked, &mut carriers, |asked, bag, at| {
        let (entity, mut loot, place) =
            asked.target.and_then(|target| lying.get_mut(target).ok()).ok_or(ItemError::Missing)?;
        PickUp::judge((bag, at.feet), (&mut loot, place.0.position))?;
        if loot.0.is_none() {
            commands.entity(entity).despawn();
        }
        Sound::play_to(&mut server, "pick_up", asked.client).ok();
        Ok(None)
    });
}

type Holder = (&'static Carried<Bag>, &'static mut Held<Item>);

pub fn update_held_items(mut holders: Query<Holder, Changed<Carried<Bag>>>) {
    holders.iter_mut().for_each(|(Carried(bag), mut held)| _ = held.set_if_neq(Held::of(bag)));
}

pub fn update_loot(
    mut commands: Commands,
    (server, blocks, rules): (Res<NetServer>, Res<Blocks>, Res<Rules>),
    mut ledger: ResMut<Ledger>,
    mut lying: Query<(Entity, &Loot<Item>, &mut Fixture, &mut Dropped)>,
) {
    let (tick, now) = (server.tick(), server.clocks().world);
    for (entity, loot, mut place, mut dropped) in &mut lying {
        if now.saturating_sub(dropped.since) >= rules.loot_lifetime {
            ledger.destroyed += loot.0.as_ref().map_or(0, |stack| stack.count.into());
            commands.entity(entity).despawn();
        } else if place.is_changed()
            || (tick.0 + u64::from(entity.index_u32())).is_multiple_of(RESTING_TICKS)
            || place.0.velocity.y != 0.0
        {
            let mut fallen = *place;
            Loot::<Item>::fall(&mut fallen, &*blocks, tick, server.tick_rate());
            place.set_if_neq(fallen);
            dropped.position = fallen.0.position.into();
        }
    }
}
