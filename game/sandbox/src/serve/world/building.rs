//! Digging and placing, and the entities of chests.

use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane::{AttachedTo, Visibility};
use tradelane_bevy::{NetEntities, NetEntity, NetServer, NetVisibility, Replicated, Requested};
use tradelane_kit::{Character, Mode};
use tradelane_voxel::{Block, BlockEdit, BlockEntity, Edit, ServerWorld, WorldNotice};

use crate::rules::blocks::KINDS;
use crate::rules::map::PROTECTED_M;

pub fn plugin(app: &mut App) {
    app.add_observer(edit).add_observer(bind_chest);
}

fn is_chest(block: Block) -> bool {
    KINDS.types.type_of(block) == KINDS.chest
}

fn permit(Edit { at, new, .. }: Edit, characters: &Query<&Character>) -> Result<(), &'static str> {
    let material = KINDS.types.material(new);
    let is_in_the_way = |character: &Character| {
        let body = character.figure().bounds(character.position).grown(-0.001);
        let is_loose = character.parent == AttachedTo::NOTHING && character.mode == Mode::Walking;
        is_loose && material.shape.iter().any(|part| part.moved(at.bounds().min).overlaps(body))
    };
    match at.bounds().centre().with_y(0.0).length() {
        ..PROTECTED_M => Err("the spawn is protected"),
        _ if material.is_solid() && characters.iter().any(is_in_the_way) => Err("someone is in the way"),
        _ => Ok(()),
    }
}

fn edit(
    mut asked: On<Requested<BlockEdit>>,
    mut commands: Commands,
    mut world: ResMut<ServerWorld>,
    characters: Query<&Character>,
) {
    let Some(builder) = characters.get(asked.body).ok().filter(|builder| builder.parent == AttachedTo::NOTHING) else {
        return asked.refuse("only a character that rides nothing can dig or build");
    };
    match world.judge(asked.client, asked.action(), builder.eye(), |edit| Ok(permit(edit, &characters)?)) {
        Ok(Edit { at, new, .. }) => {
            if is_chest(new) {
                commands.spawn((Replicated, BlockEntity(at), NetVisibility(Visibility::Viewers)));
            }
            asked.accept();
        }
        Err(reason) => asked.refuse(reason),
    }
}

/// A chest is bound by its network id, so it waits for that.
fn bind_chest(
    named: On<Add, NetEntity>,
    mut commands: Commands,
    (mut server, mut world): (ResMut<NetServer>, ResMut<ServerWorld>),
    chests: Query<(&NetEntity, &BlockEntity)>,
) {
    let Ok((id, &BlockEntity(at))) = chests.get(named.entity) else { return };
    // It may have been dug again within the frame, or dug and put back, when the earlier entity serves.
    if !world.blocks().get(at).is_some_and(is_chest) || world.bind(&mut server, at, id.id()).is_err() {
        commands.entity(named.entity).despawn();
    }
}

pub fn clear_dug_chests(mut commands: Commands, world: Res<ServerWorld>, entities: Res<NetEntities>) {
    for notice in world.notices() {
        if let &WorldNotice::EntityLost { entity, .. } = notice {
            entities.get(entity).inspect(|&chest| commands.entity(chest).despawn());
        }
    }
}
