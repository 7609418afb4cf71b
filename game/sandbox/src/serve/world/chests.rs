//! Blocks that hold items.

use bevy_app::App;
use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};
use tradelane::Visibility;
use tradelane_bevy::{NetEntities, NetEntity, NetServer, NetVisibility, Owner, Replicated, Requested};
use tradelane_kit::{Health, Lids, Loot};
use tradelane_store::Persistent;
use tradelane_voxel::{Block, BlockEntity, BlockPos, ServerWorld, WorldNotice};

use super::inventory::spawn_loot;
use super::players::Location;
use super::towns::Towns;
use crate::rules::Ask;
use crate::rules::blocks::KINDS;
use crate::rules::items::{BOOKS, Bag};
use crate::rules::town::Town;

/// The components that are not saved, for both a chest's entity and its contents' entity. Nearby players see the chest,
/// and only players who have it open see the contents.
pub const UNSAVED_COMPONENTS: (Replicated, NetVisibility) = (Replicated, NetVisibility(Visibility::Viewers));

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

/// Despawns a chest, and spills its contents.
#[derive(EntityEvent)]
struct Break(Entity);

fn empty_contents(block: Block) -> Option<Bag> {
    match KINDS.types.type_of(block) {
        kind if kind == KINDS.chest => Some(Bag::new(27)),
        kind if kind == KINDS.bookshelf => Some(Bag::new(9).only(BOOKS)),
        _ => None,
    }
}

/// Spawns the chest and contents entities for a newly placed block, if the block is a container.
pub fn spawn_if_container(commands: &mut Commands, at: BlockPos, block: Block) {
    if let Some(slots) = empty_contents(block) {
        let contents = commands.spawn((Persistent, UNSAVED_COMPONENTS, slots)).id();
        commands.spawn((Persistent, UNSAVED_COMPONENTS, BlockEntity(at), Chest { at: [at.x, at.y, at.z], contents }));
    }
}

pub fn plugin(app: &mut App) {
    app.init_resource::<Lids>().add_observer(bind).add_observer(spill).add_observer(close);
}

/// Binds a chest to its block, once the chest has a network id.
fn bind(
    named: On<Add, NetEntity>,
    mut commands: Commands,
    (mut server, mut world): (ResMut<NetServer>, ResMut<ServerWorld>),
    chests: Query<(&NetEntity, &Chest)>,
) {
    let Ok((id, chest)) = chests.get(named.entity) else { return };
    // Earlier in this frame, the block may have been dug again, or dug and put back.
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

/// Builds the public chests of each active town that lacks them. Nobody can dig them, so missing ones were never built.
pub fn build_in_towns(mut commands: Commands, towns: Res<Towns>, world: Res<ServerWorld>) {
    let is_bare = |row: &[BlockPos; 4]| row.iter().all(|&at| world.blocks().get(at) == Some(Block::AIR));
    for row in towns.active().map(Town::chests).filter(is_bare) {
        for (at, block) in row.into_iter().zip([KINDS.chest, KINDS.chest, KINDS.chest, KINDS.bookshelf]) {
            world.blocks().set(at, block).expect("it is loaded");
            spawn_if_container(&mut commands, at, block);
        }
    }
}

pub fn break_and_close(
    mut commands: Commands,
    (mut server, mut lids): (ResMut<NetServer>, ResMut<Lids>),
    (world, entities): (Res<ServerWorld>, Res<NetEntities>),
    players: Query<(&Owner, &Location, &Health)>,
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
