//! Blocks that hold items.

use bevy_app::App;
use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};
use tradelane::Visibility;
use tradelane_bevy::{NetEntities, NetEntity, NetServer, NetVisibility, Owner, Replicated, Requested};
use tradelane_kit::{Health, Lids, Loot};
use tradelane_store::Persistent;
use tradelane_voxel::{Block, BlockEntity, BlockPos, ServerWorld, WorldNotice};

use super::belongings::spawn_loot;
use super::players::Whereabouts;
use super::towns::Towns;
use crate::rules::Ask;
use crate::rules::blocks::KINDS;
use crate::rules::items::{BOOKS, Bag};
use crate::rules::town::Town;

/// What a chest's entity and its contents' need besides what is saved. Those near it see the one, and those who have it open
/// the other.
pub const FURNISHINGS: (Replicated, NetVisibility) = (Replicated, NetVisibility(Visibility::Viewers));

/// On the entity of a block that holds items.
#[derive(Component, Serialize, Deserialize, Clone)]
pub struct Chest {
    at: [i32; 3],
    #[entities]
    pub contents: Entity,
}

impl Chest {
    pub fn at(&self) -> BlockPos {
        BlockPos::default().offset(self.at)
    }
}

/// Ends a chest, and spills its contents.
#[derive(EntityEvent)]
struct Break(Entity);

fn empty_contents(block: Block) -> Option<Bag> {
    match KINDS.types.type_of(block) {
        kind if kind == KINDS.chest => Some(Bag::new(27)),
        kind if kind == KINDS.bookshelf => Some(Bag::new(9).only(BOOKS)),
        _ => None,
    }
}

/// Gives a block that has just been placed its entities, if it holds items.
pub fn furnish(commands: &mut Commands, at: BlockPos, block: Block) {
    if let Some(slots) = empty_contents(block) {
        let contents = commands.spawn((Persistent, FURNISHINGS, slots)).id();
        commands.spawn((Persistent, FURNISHINGS, BlockEntity(at), Chest { at: [at.x, at.y, at.z], contents }));
    }
}

pub fn plugin(app: &mut App) {
    app.init_resource::<Lids>().add_observer(bind).add_observer(spill).add_observer(close);
}

/// A chest is bound by its network id, so it waits for that.
fn bind(
    named: On<Add, NetEntity>,
    mut commands: Commands,
    (mut server, mut world): (ResMut<NetServer>, ResMut<ServerWorld>),
    chests: Query<(&NetEntity, &Chest)>,
) {
    let Ok((id, chest)) = chests.get(named.entity) else { return };
    // Within the frame it may have been dug again, or dug and put back.
    let is_gone = world.blocks().get(chest.at()).is_some_and(|block| empty_contents(block).is_none());
    if is_gone || world.bind(&mut server, chest.at(), id.id()).is_err() {
        commands.trigger(Break(named.entity));
    }
}

fn spill(
    broken: On<Break>,
    mut commands: Commands,
    server: Res<NetServer>,
    chests: Query<&Chest>,
    mut bags: Query<&mut Bag>,
) {
    let Ok(chest) = chests.get(broken.0) else { return };
    let spilt = bags.get_mut(chest.contents).map(|mut bag| Loot::eject(&mut *bag, chest.at().bounds().centre()));
    spilt.into_iter().flatten().for_each(|loot| _ = spawn_loot(&mut commands, &server, loot));
    [broken.0, chest.contents].into_iter().for_each(|entity| commands.entity(entity).try_despawn());
}

fn close(mut asked: On<Requested<Ask>>, mut server: ResMut<NetServer>, mut lids: ResMut<Lids>) {
    if let Ask::Close = asked.action() {
        lids.close(&mut server, asked.client);
        asked.accept();
    }
}

/// Nobody can dig a market, so one that is not there has not been built yet.
pub fn build_markets(mut commands: Commands, towns: Res<Towns>, world: Res<ServerWorld>) {
    let is_bare = |market: &[BlockPos; 4]| market.iter().all(|&at| world.blocks().get(at) == Some(Block::AIR));
    for market in towns.alive().map(Town::market).filter(is_bare) {
        for (at, block) in market.into_iter().zip([KINDS.chest, KINDS.chest, KINDS.chest, KINDS.bookshelf]) {
            world.blocks().set(at, block).expect("it is loaded");
            furnish(&mut commands, at, block);
        }
    }
}

pub fn tend(
    mut commands: Commands,
    (mut server, mut lids): (ResMut<NetServer>, ResMut<Lids>),
    (world, entities): (Res<ServerWorld>, Res<NetEntities>),
    players: Query<(&Owner, &Whereabouts, &Health)>,
) {
    for notice in world.notices() {
        if let &WorldNotice::EntityLost { entity, .. } = notice {
            entities.get(entity).inspect(|&chest| commands.trigger(Break(chest)));
        }
    }
    let living = players.iter().filter(|(.., health)| !health.is_dead());
    let feet: std::collections::BTreeMap<_, _> = living.map(|(owner, at, _)| (owner.0, at.feet)).collect();
    lids.close_abandoned(&mut server, |player| feet.get(&player).copied());
}
