//! Hitscan: where a shot ends, which the shooter and the server work out in the same way.

use tradelane::{Hitbox, NetId, Ray, Scene, Volume};

use crate::Vec2;
use crate::map::{CRATE_HALF_SIDE_M, PLAYER_RADIUS_M, WALLS};
use crate::state::{Crate, Player, Shot, Tracer};

/// The ticks from one shot to the next.
pub const COOLDOWN_TICKS: u64 = 20;
/// A shot's range, which is longer than the arena's diagonal.
const RANGE_M: f64 = 40.0;

impl Hitbox for Player {
    type Part = ();

    fn parts(&self, _: NetId, _: &Scene) -> impl IntoIterator<Item = ((), Volume)> {
        [((), Volume::ball(self.position.to_array(), PLAYER_RADIUS_M.into()))]
    }
}

impl Hitbox for Crate {
    type Part = ();

    fn parts(&self, _: NetId, _: &Scene) -> impl IntoIterator<Item = ((), Volume)> {
        [((), rectangle(self.position, Vec2::splat(CRATE_HALF_SIDE_M), self.angle_deg))]
    }
}

fn rectangle(centre: Vec2, half_size: Vec2, angle_deg: f32) -> Volume {
    Volume::rectangle(centre.to_array(), half_size.to_array(), angle_deg.to_radians().into())
}

impl Shot {
    /// A shot from one point through another.
    pub fn between(from: Vec2, through: Vec2) -> Self {
        Self { from, aim_deg: (through - from).to_angle().to_degrees() }
    }

    /// Traces the shot to the first wall, crate or player, and returns any player that it hit. The two scenes may be of
    /// different times. Leave the shooter out of `players`.
    pub fn trace(&self, players: Scene, crates: Scene) -> (Tracer, Option<NetId>) {
        let direction = Vec2::from_angle(self.aim_deg.to_radians());
        let ray = Ray::new(self.from.to_array(), direction.to_array(), RANGE_M);
        let walls = WALLS.iter().filter_map(|wall| rectangle(wall.centre, wall.half_size, 0.0).cast_ray(ray));
        let crates = crates.cast_ray::<Crate>(ray).into_iter().map(|hit| hit.distance);
        let clear_m = walls.chain(crates).fold(RANGE_M, f64::min);

        let hit = players.first_hit::<Player>(Ray { length: clear_m, ..ray });
        let to = self.from + direction * hit.map_or(clear_m, |hit| hit.distance) as f32;
        (Tracer { from: self.from, to, is_hit: hit.is_some() }, hit.map(|hit| hit.entity))
    }
}
