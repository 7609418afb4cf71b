//! A stack of crates and some balls, for characters and ships to knock about.

use anyhow::{Result, ensure};
use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane::{AttachedTo, Pose, Posed};
use tradelane_bevy::{NetServer, Replicated};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Character, Figure, Gait, Mode, Prop, PropShape, PropWorld, Ship};
use tradelane_store::{Key, Records, Snapshot, including_disabled};
use tradelane_voxel::Blocks;

use super::seen_within;
use super::ship_record::KeptPose;

pub const STACK: DVec3 = DVec3::new(-15.0, 0.0, 5.0);
const STACK_ROWS: u8 = 5;
const SEEN_WITHIN_M: f64 = 200.0;
const SHIP: Figure = Figure { radius_m: Ship::RADIUS_M, height_m: 2.0 * Ship::RADIUS_M };
/// No prop gets this high, so higher ships are left out of the props' physics.
const CEILING_M: f64 = 100.0;

#[derive(Resource)]
pub struct Props(pub PropWorld<Entity>);

/// A prop's id in the save.
#[derive(Component, Clone, Copy)]
struct PropNumber(u8);

pub fn plugin(app: &mut App) {
    let mut props = PropWorld::new(DVec3::NEG_Y * Gait::default().gravity_m_per_s2);
    let places = (0..STACK_ROWS).flat_map(|row| (row..STACK_ROWS).map(move |place| [row, place].map(f64::from)));
    let crates =
        places.map(|[row, place]| (PropShape::default(), DVec3::new(0.0, row + 0.5, (place - row / 2.0 - 2.0) * 1.1)));
    let balls = [-3.0, 0.0, 3.0].map(|z| (PropShape::Ball { radius_m: 0.6 }, DVec3::new(4.0, 0.6, z + 8.0)));
    for (number, (shape, offset)) in (0..).map(PropNumber).zip(crates.chain(balls)) {
        let prop = Prop { position: STACK + offset, ..Prop::default() };
        let entity = app.world_mut().spawn((Replicated, number, shape, prop, seen_within(SEEN_WITHIN_M))).id();
        props.insert(entity, shape, &prop.pose());
    }
    app.insert_resource(Props(props));
}

pub fn save(world: &World, snapshot: &mut Snapshot) {
    for (entity, PropNumber(number)) in including_disabled(world) {
        // A prop that the physics has flung to infinity keeps its last valid record.
        let pose = world.resource::<Props>().0.pose(entity).map(KeptPose::from).filter(|pose| pose.is_possible());
        pose.inspect(|&pose| snapshot.put("prop", number.to_string(), pose));
    }
}

pub fn restore(world: &mut World, records: &Records) -> Result<()> {
    let props =
        world.query::<(Entity, &PropNumber, &PropShape)>().iter(world).map(|(a, &b, &c)| (a, b, c)).collect::<Vec<_>>();
    for (entity, PropNumber(number), shape) in props {
        let Some(kept) = records.get::<KeptPose>("prop", &number.to_string())? else { continue };
        ensure!(kept.is_possible(), Key::new("prop", number.to_string()).unfit("no prop can be there"));
        let pose @ Pose { position, velocity, rotation, .. } = kept.into();
        world.resource_mut::<Props>().0.insert(entity, shape, &pose);
        world.entity_mut(entity).insert(Prop { position, velocity, rotation });
    }
    Ok(())
}

pub fn step(
    (server, blocks): (Res<NetServer>, Res<Blocks>),
    mut world: ResMut<Props>,
    characters: Query<(Entity, &Character)>,
    ships: Query<(Entity, &Ship)>,
    mut props: Query<&mut Prop>,
) {
    let Props(world) = &mut *world;
    for (entity, character) in &characters {
        if character.parent == AttachedTo::NOTHING && character.mode == Mode::Walking {
            world.push_with(entity, character.figure(), character.position);
        }
    }
    for (entity, Ship { pose, .. }) in &ships {
        if pose.parent == AttachedTo::NOTHING && pose.position.y < CEILING_M {
            world.push_with(entity, SHIP, pose.position - DVec3::Y * Ship::RADIUS_M);
        }
    }
    world.follow_terrain(&blocks, server.tick_rate().interval());
    world.step(server.tick_rate().interval(), |entity, moved| _ = props.get_mut(entity).map(|mut prop| *prop = moved));
}
