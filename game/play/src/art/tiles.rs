//! The textures of blocks and models.

use bevy::math::{IVec2, Vec2};
use tradelane_sandbox::{FACING, KINDS};
use tradelane_voxel::{Block, Face};

use super::noise::{hash_noise, value_noise};
use super::{Rgb, SIDE, rgb, shaded};

const LAST: u32 = SIDE - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tile {
    Plain,
    Stone,
    Dirt,
    Turf,
    TurfSide,
    Sand,
    Water,
    Bark,
    Rings,
    Leaves,
    Coal,
    Iron,
    Crystal,
    Planks,
    Torch,
    Chest,
    ChestFront,
    ChestLid,
    Books,
    Crate,
    Plating,
    Windows,
    Grating,
    Cloth,
    Paving,
    Kerb,
    Awning,
    Counter,
}

impl Tile {
    /// In the order of their layers.
    #[rustfmt::skip]
    pub const ALL: [Self; 28] = [
        Self::Plain, Self::Stone, Self::Dirt, Self::Turf, Self::TurfSide, Self::Sand, Self::Water, Self::Bark,
        Self::Rings, Self::Leaves, Self::Coal, Self::Iron, Self::Crystal, Self::Planks, Self::Torch, Self::Chest,
        Self::ChestFront, Self::ChestLid, Self::Books, Self::Crate, Self::Plating, Self::Windows, Self::Grating,
        Self::Cloth, Self::Paving, Self::Kerb, Self::Awning, Self::Counter,
    ];

    pub fn of(block: Block, face: Face) -> Self {
        let is_level = matches!(face, Face::Up | Face::Down);
        let front = |quarters| [Face::North, Face::West, Face::South, Face::East][usize::from(quarters)];
        match KINDS.name(block) {
            "stone" => Self::Stone,
            "grass" if face == Face::Up => Self::Turf,
            "grass" if !is_level => Self::TurfSide,
            "dirt" | "grass" => Self::Dirt,
            "sand" => Self::Sand,
            "water" => Self::Water,
            "log" if is_level => Self::Rings,
            "log" => Self::Bark,
            "leaves" => Self::Leaves,
            "coal_ore" => Self::Coal,
            "iron_ore" => Self::Iron,
            "crystal" => Self::Crystal,
            "torch" => Self::Torch,
            "chest" if is_level => Self::ChestLid,
            "chest" if KINDS.types.state(block, FACING).map(front) == Some(face) => Self::ChestFront,
            "chest" => Self::Chest,
            "bookshelf" if !is_level => Self::Books,
            "paving" => Self::Paving,
            "kerb" => Self::Kerb,
            "awning" => Self::Awning,
            "counter" if !is_level => Self::Counter,
            "planks" | "slab" | "bookshelf" | "counter" => Self::Planks,
            _ => Self::Plain,
        }
    }

    /// The pixels from the top left, each with whether it is emissive.
    pub fn pixels(self) -> impl Iterator<Item = (Rgb, bool)> {
        (0..SIDE * SIDE).map(move |place| {
            let (x, y) = (place % SIDE, place / SIDE);
            self.lamp(x, y).map_or_else(|| (self.paint(x, y), false), |colour| (colour, true))
        })
    }

    fn patches(self, x: u32, y: u32, count: u32) -> f32 {
        value_noise(Vec2::new(x as f32, y as f32) / SIDE as f32, count, self as u32)
    }

    fn lamp(self, x: u32, y: u32) -> Option<Rgb> {
        match self {
            Self::Crystal if self.patches(x, y, 5) > 0.52 => Some(shaded(0x8cf0ff, 0.7 + 0.3 * hash_noise((x, y)))),
            Self::Torch if y < 9 => Some(rgb(if y < 8 { 0xfff0a0 } else { 0xffa030 })),
            Self::Windows if !x.is_multiple_of(4) && y % 4 == 2 && hash_noise((x / 4, y)) > 0.3 => Some(rgb(0xffdf9a)),
            _ => None,
        }
    }

    fn paint(self, x: u32, y: u32) -> Rgb {
        let grain = |depth: f32| 1.0 + depth * (hash_noise((x, y, self)) - 0.5);
        let mottled = |count, depth: f32| (1.0 + depth * (self.patches(x, y, count) - 0.5)) * grain(depth * 0.6);
        let from_edge = x.min(y).min(LAST - x).min(LAST - y);
        let board = |along: u32, across: u32| {
            (0.9 + 0.14 * hash_noise((along / 5, across))) * (0.94 + 0.1 * hash_noise(across / 4))
        };
        match self {
            Self::Plain => rgb(0xffffff),
            Self::Cloth => shaded(0xf4f4f4, grain(0.08)),
            Self::Stone => shaded(0x8a8b90, mottled(4, 0.26)),
            Self::Dirt if hash_noise((x, y)) > 0.95 => rgb(0x8d8478),
            Self::Dirt => shaded(0x94704a, mottled(8, 0.3)),
            Self::Turf => shaded(0x76ad4c, grain(0.17)),
            Self::TurfSide if y < 6 + (hash_noise(x) * 4.0) as u32 => shaded(0x70a848, grain(0.18)),
            Self::TurfSide => Self::Dirt.paint(x, y),
            Self::Sand => shaded(0xdfcf98, mottled(4, 0.1)),
            Self::Water => shaded(0x2f78b4, mottled(4, 0.15)),
            Self::Bark => shaded(0x6a4c2e, 0.75 + 0.3 * hash_noise(x) + 0.15 * hash_noise((x, (y + x * 5) / 4))),
            Self::Rings if from_edge == 0 => Self::Bark.paint(x, y),
            Self::Rings => shaded(if from_edge.is_multiple_of(2) { 0xa98450 } else { 0xc29d64 }, grain(0.06)),
            Self::Leaves if hash_noise((x, y)) < 0.14 => rgb(0x24501f),
            Self::Leaves => shaded(0x549632, mottled(8, 0.4)),
            Self::Coal if self.patches(x, y, 6) > 0.66 => shaded(0x2a2a30, grain(0.4)),
            Self::Iron if self.patches(x, y, 6) > 0.66 => shaded(0xd6a284, grain(0.2)),
            Self::Coal | Self::Iron => Self::Stone.paint(x, y),
            Self::Crystal => shaded(0x35588a, grain(0.3)),
            Self::Planks if y % 4 == 3 || x == (y / 4 * 7 + 3) % SIDE => rgb(0x86663a),
            Self::Planks => shaded(0xc39c5e, board(x, y)),
            Self::Torch => shaded(0x80593a, grain(0.2)),
            Self::ChestFront if (7..9).contains(&x) && (5..9).contains(&y) => {
                rgb(if y == 7 { 0x50505a } else { 0xe4e0d0 })
            }
            Self::Chest | Self::ChestFront if y == 2 || y == 6 || y == LAST || !(2..LAST - 1).contains(&x) => {
                rgb(0x4c3520)
            }
            Self::ChestLid if from_edge < 2 => rgb(0x4c3520),
            Self::Chest | Self::ChestFront | Self::ChestLid => shaded(0xb67d35, board(x, y)),
            Self::Books if from_edge == 0 || (7..9).contains(&y) => shaded(0xb08a50, board(x, y)),
            Self::Books if y % 8 < 1 + (hash_noise((x / 2, y / 8)) * 2.5) as u32 => rgb(0x33241a),
            Self::Books => {
                let covers = [0xa83c38, 0x3c62a8, 0x3f8a52, 0xc9a23c, 0x7a4a94];
                shaded(
                    covers[(hash_noise((y / 8, x / 2, 1)) * 5.0) as usize],
                    if x.is_multiple_of(2) { 1.0 } else { 0.8 },
                )
            }
            Self::Crate if from_edge < 2 || x.abs_diff(y) < 2 => shaded(0x96703c, grain(0.12)),
            Self::Crate => shaded(0xd0a866, if x % 4 == 1 { 0.75 } else { board(y, x) }),
            Self::Plating | Self::Windows if x == 0 || y == 0 => rgb(0xb4b8c0),
            Self::Plating if (IVec2::new(x as i32, y as i32) - 8).abs() == IVec2::splat(6) => rgb(0xc4c8d0),
            Self::Plating => shaded(0xeceff4, mottled(2, 0.05)),
            Self::Paving if y.is_multiple_of(8) || (x + y / 8 * 4).is_multiple_of(8) => rgb(0x938c80),
            Self::Paving => {
                shaded(0xc4bcac, (0.92 + 0.1 * hash_noise(((x + y / 8 * 4) % SIDE / 8, y / 8))) * grain(0.06))
            }
            Self::Kerb if y.is_multiple_of(4) || (x + y / 4 * 4).is_multiple_of(8) => rgb(0x7c4a3c),
            Self::Kerb => shaded(0xb8503c, grain(0.14)),
            Self::Awning => shaded(if (x / 4).is_multiple_of(2) { 0xf08a28 } else { 0xf6f0e2 }, grain(0.05)),
            Self::Counter if Vec2::new(x as f32, y as f32).distance(Vec2::splat(7.5)) < 4.0 => {
                shaded(0xf2c12e, grain(0.1))
            }
            Self::Counter => shaded(if from_edge == 0 { 0x4c3520 } else { 0x2f5f8a }, board(x, y)),
            Self::Windows => rgb(0x566074),
            Self::Grating => rgb(if x.is_multiple_of(4) || y.is_multiple_of(4) { 0xa8adb6 } else { 0x555a64 }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_block_has_a_tile_of_its_own_layer() {
        assert!(Tile::ALL.iter().enumerate().all(|(layer, &tile)| tile as usize == layer));
        for block in KINDS.types.blocks().skip(1) {
            assert!(Face::ALL.iter().all(|&face| Tile::of(block, face) != Tile::Plain), "{}", KINDS.name(block));
        }
    }
}
