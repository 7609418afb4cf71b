//! The meshes of everything but the land, each built when it is first drawn.

use std::f32::consts::FRAC_PI_2;

use bevy::ecs::system::SystemParam;
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use tradelane_sandbox::{Item, KINDS, STATION_RADIUS_M};
use tradelane_voxel::{Block, Face};

use super::figures::{self, Limb, Outfit};
use super::paint::{MaterialKind, WorldMaterial, WorldMaterials};
use super::shapes::{CORNERS, MeshData, Surface, VertexLight};
use super::ships;
use crate::art::{Rgb, SIDE, Sprite, Tile, hash_noise};

/// Identifies a mesh. Each is built round its own origin, and those that are scaled to fit are a metre across.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ModelId {
    Block(Block),
    Sprite(Sprite),
    Limb(Limb, Outfit),
    Ship {
        is_patrol: bool,
    },
    Flames,
    Turret,
    Lift,
    Pad,
    Station,
    Ring,
    Crate,
    Ball,
    /// A shining cube.
    Spark(Rgb),
    /// A particle of rubble.
    Chip(Tile),
    Outline,
    Shadow,
    /// A full-screen quad.
    Sky,
}

impl ModelId {
    pub fn of(item: &Item) -> Self {
        Sprite::of(item).map_or_else(|| Self::Block(item.block().unwrap_or(KINDS.hills.stone)), Self::Sprite)
    }

    fn kind(self) -> MaterialKind {
        match self {
            Self::Shadow => MaterialKind::Shadow,
            Self::Sky => MaterialKind::Sky,
            _ => MaterialKind::Solid,
        }
    }

    fn build(self, shape: &mut MeshData) {
        let (centred, square) =
            (Transform::from_translation(Vec3::splat(-0.5)), CORNERS.map(|corner| IVec2::from(corner).as_vec2()));
        match self {
            Self::Block(block) => _ = shape.part(centred, |shape| whole_block(shape, block)),
            Self::Sprite(sprite) => extruded(shape, sprite),
            Self::Limb(limb, outfit) => figures::build(shape, limb, outfit),
            Self::Ship { is_patrol } => ships::ship(shape, is_patrol),
            Self::Flames => ships::flames(shape),
            Self::Turret => ships::turret(shape),
            Self::Lift => lift(shape),
            Self::Station => _ = shape.part(Transform::from_rotation(Quat::from_rotation_x(-FRAC_PI_2)), station),
            Self::Pad => _ = shape.part(Transform::from_rotation(Quat::from_rotation_x(-FRAC_PI_2)), pad),
            Self::Ring => ring(shape),
            Self::Crate => _ = shape.part(centred, |shape| _ = shape.cuboid(Vec3::ZERO, Vec3::ONE, Tile::Crate.into())),
            Self::Ball => {
                _ = shape.ball(0.5, 6, 1.0, |_, side| {
                    Surface::new(Tile::Cloth, [0xe8563c, 0xfafafa, 0x3c82e0][side / 2 % 3])
                })
            }
            Self::Spark(tint) => {
                _ = shape.cuboid(Vec3::splat(-0.5), Vec3::splat(0.5), Surface { tint, ..Surface::lamp(0) })
            }
            Self::Chip(tile) => {
                _ = shape.part(centred.with_scale(Vec3::splat(4.0)), |shape| {
                    _ = shape.cuboid(Vec3::ZERO, Vec3::splat(0.25), tile.into())
                })
            }
            Self::Outline => outline(shape),
            Self::Shadow => shape.quad(
                square.map(|at| Vec3::new(at.x, 0.0, -at.y) / 2.0),
                square,
                Tile::Plain.into(),
                [VertexLight::DAY; 4],
            ),
            Self::Sky => shape.panel(square.map(|at| at.extend(0.0)), Vec2::ONE, Tile::Plain.into()),
        }
    }
}

fn whole_block(shape: &mut MeshData, block: Block) {
    for (part, face) in KINDS.types.material(block).shape.iter().flat_map(|part| Face::ALL.map(|face| (part, face))) {
        shape.side([part.min.as_vec3(), part.max.as_vec3()], face, Tile::of(block, face).into(), [VertexLight::DAY; 4]);
    }
}

fn extruded(shape: &mut MeshData, sprite: Sprite) {
    for (place, tint) in (0..).zip(sprite.pixels()).filter_map(|(place, pixel)| Some((place, pixel?))) {
        let corner = Vec3::new((place % SIDE) as f32 - 8.0, 7.0 - (place / SIDE) as f32, -0.5) / SIDE as f32;
        let shines = sprite == Sprite::Torch && tint[0] == 255;
        shape.cuboid(corner, corner + 1.0 / SIDE as f32, Surface { tile: Tile::Plain, tint, shines });
    }
}

fn outline(shape: &mut MeshData) {
    for (axis, [a, b]) in (0..3).flat_map(|axis| CORNERS.map(|corner| (axis, corner))) {
        let [along, across, over] = [0, 1, 2].map(|next| Vec3::AXES[(axis + next) % 3] / 2.0);
        let middle = across * a as f32 + over * b as f32;
        shape.cuboid(middle - along - 0.007, middle + along + 0.007, Surface::lamp(0x181818));
    }
}

fn lift(shape: &mut MeshData) {
    shape.cuboid([-2.75, -0.25, -2.75], [2.75, 0.0, 2.75], Tile::Grating.into());
    for quarter in 0..4 {
        shape.part(Transform::from_rotation(Quat::from_rotation_y(FRAC_PI_2 * quarter as f32)), |shape| {
            shape.cuboid([-3.0, -0.35, 2.75], [2.75, 0.02, 3.0], Surface::new(Tile::Plating, 0xf2c12e));
            shape.cuboid([1.9, -0.5, 1.9], [2.5, -0.25, 2.5], Surface::lamp(0x7fe4ff));
        });
    }
}

/// A landing pad, which lies flat and faces z.
fn pad(shape: &mut MeshData) {
    shape.lathe(&[[6.0, 0.012], [5.6, 0.012], [5.3, 0.012], [0.0, 0.012]], 16, 2.0, |row, side| match row {
        0 => Surface::new(Tile::Plain, [0xf2c12e, 0x30343c][side % 2]),
        1 => Surface::lamp(0x7fe4ff),
        _ => Surface::new(Tile::Plain, 0x6c7484),
    });
}

/// The station's model, which stays close to the sphere that ships collide with.
fn station(shape: &mut MeshData) {
    let radius = STATION_RADIUS_M as f32;
    shape.ball(radius, 24, 14.0, |row, side| match row {
        0 | 23 => Surface::lamp(0x7fe4ff),
        4 | 7 | 10 | 13 | 16 | 19 => Tile::Windows.into(),
        _ if side % 8 == 0 => Surface::new(Tile::Plating, 0xe89040),
        _ => Surface::new(Tile::Plating, [0xdfe4ec, 0xb9c2d0, 0x98a3b6][(hash_noise((row, side / 2)) * 3.0) as usize]),
    });
    let belt = [[-2.0, -12.0], [2.5, -9.0], [2.5, -1.5], [2.5, 1.5], [2.5, 9.0], [-2.0, 12.0]]
        .map(|[out, z]| [radius + out, z]);
    shape.lathe(
        &belt,
        48,
        8.0,
        |row, _| if row == 2 { Surface::lamp(0x7fe4ff) } else { Surface::new(Tile::Plating, 0x596378) },
    );
}

/// A lane's ring, with a radius of 1 about z.
fn ring(shape: &mut MeshData) {
    let outline = [[1.0, -0.04], [1.09, -0.06], [1.09, 0.06], [1.0, 0.04], [1.0, -0.04]];
    shape.lathe(&outline, 24, 0.12, |row, side| match (row, side % 3) {
        (3, _) | (0 | 2, 0) => Surface::lamp(0x6fdcff),
        _ => Surface::new(Tile::Plating, 0x8792a8),
    });
}

#[derive(Resource, Default)]
pub struct MeshCache(HashMap<ModelId, Handle<Mesh>>);

#[derive(SystemParam)]
pub struct Models<'w> {
    built: ResMut<'w, MeshCache>,
    meshes: ResMut<'w, Assets<Mesh>>,
    materials: Res<'w, WorldMaterials>,
}

impl Models<'_> {
    pub fn get(&mut self, model_id: ModelId) -> (Mesh3d, MeshMaterial3d<WorldMaterial>) {
        let mesh = self
            .built
            .0
            .entry(model_id)
            .or_insert_with(|| self.meshes.add(MeshData::of(|shape| model_id.build(shape))));
        (Mesh3d(mesh.clone()), self.materials.get(model_id.kind()))
    }
}
