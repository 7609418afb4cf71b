//! The shapes of ships. Their noses are −z.

use bevy::prelude::*;

use super::shapes::{MeshData, Surface};
use crate::art::Tile;

const DARK: Surface = Surface::new(Tile::Plating, 0x4a5262);
const ENGINES: [Vec3; 2] = [Vec3::new(-1.35, -0.05, 0.0), Vec3::new(1.35, -0.05, 0.0)];
/// Where the flames start.
pub const NOZZLE_Z: f32 = 3.2;

/// An eight-sided section of half a width, between two heights.
fn section(z: f32, half_width: f32, [low, high]: [f32; 2]) -> Vec<Vec3> {
    let (narrow, bevel) = (half_width * 0.55, (high - low) * 0.3);
    let right = [[narrow, low], [half_width, low + bevel], [half_width, high - bevel], [narrow, high]];
    let left = right.into_iter().rev().map(|[x, y]| [-x, y]);
    right.into_iter().chain(left).map(|[x, y]| Vec3::new(x, y, z)).collect()
}

/// A wing or a fin through several chords, each with its front point, its length and its thickness.
fn blade(shape: &mut MeshData, chords: &[(Vec3, f32, f32)], thick_way: Vec3, surface: impl Fn(usize) -> Surface) {
    let ring = |&(front, length, thickness): &(Vec3, f32, f32)| {
        let (middle, half) = (front + Vec3::Z * length * 0.4, thick_way * thickness / 2.0);
        vec![front, middle + half, front + Vec3::Z * length, middle - half]
    };
    shape.loft(&chords.iter().map(ring).collect::<Vec<_>>(), 1.5, |row, _| surface(row));
}

pub fn ship(shape: &mut MeshData, is_patrol: bool) {
    let (skin, trim) = if is_patrol { (0x6a7080, 0xe03c34) } else { (0xf2f4f8, 0xf08a28) };
    let [skin, trim] = [skin, trim].map(|tint| Surface::new(Tile::Plating, tint));
    let hull = [
        section(-3.95, 0.0, [-0.25, -0.25]),
        section(-3.3, 0.42, [-0.55, 0.05]),
        section(-2.4, 0.8, [-0.85, 0.42]),
        section(-1.0, 1.1, [-1.05, 1.22]),
        section(0.2, 1.2, [-1.1, 1.28]),
        section(0.7, 1.2, [-1.1, 1.28]),
        section(2.4, 1.1, [-0.9, 1.28]),
        section(3.0, 0.7, [-0.5, 0.7]),
        section(3.0, 0.0, [0.1, 0.1]),
    ];
    shape.loft(&hull, 1.5, |row, side| match (row, side) {
        (2, 2..=4) => Surface::new(Tile::Plain, 0x24507c),
        (0 | 4, _) => trim,
        (7, _) | (_, 7) => DARK,
        _ => skin,
    });
    for engine in ENGINES {
        let side = engine.x.signum();
        let chords = [(1.0, -0.9, 3.4, 0.5), (2.7, 0.8, 1.8, 0.24), (3.4, 1.5, 1.2, 0.14), (3.45, 2.0, 0.5, 0.0)];
        let wing = chords.map(|(x, z, length, thickness)| (Vec3::new(x * side, -0.08 * x, z), length, thickness));
        blade(shape, &wing, Vec3::Y * side, |row| if row == 0 { skin } else { trim });
        let fin = [(engine + vec3(0.0, 0.3, 1.3), 1.6, 0.18), (engine + vec3(side * 0.55, 1.6, 2.6), 0.7, 0.0)];
        blade(shape, &fin, Vec3::NEG_X, |_| trim);
        shape.part(Transform::from_translation(engine), |shape| {
            let outline =
                [[0.0, 0.5], [0.36, 0.4], [0.52, 0.9], [0.56, 2.6], [0.46, NOZZLE_Z], [0.38, NOZZLE_Z], [0.0, 3.0]];
            shape.lathe(&outline, 8, 1.5, |row, _| [DARK, DARK, skin, DARK, DARK, Surface::lamp(0x8fe6ff)][row]);
        });
        let tip = Vec3::new(3.42 * side, -0.27, 1.55);
        shape.cuboid(tip - 0.08, tip + 0.08, Surface::lamp(if side < 0.0 { 0xff4838 } else { 0x50ff78 }));
    }
}

/// The exhaust flames, which are a metre long and start at the nozzles.
pub fn flames(shape: &mut MeshData) {
    for engine in ENGINES {
        shape.part(Transform::from_translation(engine), |shape| {
            shape.lathe(&[[0.34, 0.0], [0.26, 0.35], [0.0, 1.0]], 6, 1.0, |row, _| {
                Surface::lamp([0xd8f6ff, 0x58b8ff][row])
            });
        });
    }
}

pub fn turret(shape: &mut MeshData) {
    shape.ball(0.55, 4, 1.0, |_, _| DARK);
    for x in [-0.22, 0.22] {
        shape.cuboid([x - 0.07, -0.07, -1.5], [x + 0.07, 0.07, 0.0], Surface::new(Tile::Plating, 0xe03c34));
    }
}
