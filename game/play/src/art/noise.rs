//! Deterministic noise for procedural textures.

use std::hash::{BuildHasher, Hash};

use bevy::math::{FloatExt, Vec2};
use bevy::platform::hash::FixedHasher;

/// From 0 to 1, and always the same for the same key.
pub fn hash_noise(key: impl Hash) -> f32 {
    let mixed = FixedHasher.hash_one(FixedHasher.hash_one(key));
    (mixed >> 40) as f32 / (1 << 24) as f32
}

/// Smooth value noise from 0 to 1, with `count` cells along each side of a unit square. The square tiles.
pub fn value_noise(at: Vec2, count: u32, seed: u32) -> f32 {
    let (cell, within) = ((at * count as f32).floor().as_uvec2(), (at * count as f32).fract());
    let (corner, ease) =
        (|x, y| hash_noise(((cell.x + x) % count, (cell.y + y) % count, seed)), within * within * (3.0 - 2.0 * within));
    corner(0, 0).lerp(corner(1, 0), ease.x).lerp(corner(0, 1).lerp(corner(1, 1), ease.x), ease.y)
}

/// A tiling square of fractal noise, with four independent channels.
pub fn clouds(side: u32) -> Vec<u8> {
    let billow = |at, channel: u32| {
        (0..5).map(|octave| value_noise(at, 4 << octave, channel * 8 + octave) * 0.516 / (1 << octave) as f32).sum()
    };
    let pixels = (0..side * side).map(|place| Vec2::new((place % side) as f32, (place / side) as f32) / side as f32);
    pixels
        .flat_map(|at| [0, 1, 2, 3].map(|channel| billow(at, channel)).map(|value: f32| (value * 255.0) as u8))
        .collect()
}
