//! The arena's layout, and the sizes of what is in it.

use crate::Vec2;

/// From the middle of the floor to its edges.
pub const HALF_FLOOR: Vec2 = Vec2::new(12.0, 8.0);
/// The radius of a player, which is a disc.
pub const PLAYER_RADIUS_M: f32 = 0.5;
/// Half the side of a crate, which is a square.
pub const CRATE_HALF_SIDE_M: f32 = 0.7;
/// The thickness of every wall.
pub const WALL_THICKNESS_M: f32 = 1.0;

/// A rectangle that never moves.
#[derive(Clone, Copy, Debug)]
pub struct Wall {
    /// The middle of the wall.
    pub centre: Vec2,
    /// From the middle of the wall to its edges.
    pub half_size: Vec2,
}

const HALF: f32 = WALL_THICKNESS_M / 2.0;

const fn wall(x: f32, y: f32, half_width: f32, half_height: f32) -> Wall {
    Wall { centre: Vec2::new(x, y), half_size: Vec2::new(half_width, half_height) }
}

/// The walls: four round the floor, and four for cover.
pub const WALLS: [Wall; 8] = [
    wall(0.0, -HALF_FLOOR.y - HALF, HALF_FLOOR.x + WALL_THICKNESS_M, HALF),
    wall(0.0, HALF_FLOOR.y + HALF, HALF_FLOOR.x + WALL_THICKNESS_M, HALF),
    wall(-HALF_FLOOR.x - HALF, 0.0, HALF, HALF_FLOOR.y),
    wall(HALF_FLOOR.x + HALF, 0.0, HALF, HALF_FLOOR.y),
    wall(-6.0, -4.0, 1.5, HALF),
    wall(6.0, -4.0, 1.5, HALF),
    wall(-6.0, 4.0, 1.5, HALF),
    wall(6.0, 4.0, 1.5, HALF),
];

/// Where the crates start.
pub const CRATES: [Vec2; 5] =
    [Vec2::ZERO, Vec2::new(0.0, -5.0), Vec2::new(0.0, 5.0), Vec2::new(-9.5, -4.0), Vec2::new(9.5, 4.0)];

/// Where players may start.
pub const SPAWNS: [Vec2; 8] = [
    Vec2::new(-10.5, 0.0),
    Vec2::new(10.5, 0.0),
    Vec2::new(-10.5, -6.5),
    Vec2::new(10.5, 6.5),
    Vec2::new(-10.5, 6.5),
    Vec2::new(10.5, -6.5),
    Vec2::new(-3.0, 6.5),
    Vec2::new(3.0, -6.5),
];
