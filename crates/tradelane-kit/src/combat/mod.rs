//! A ship's weapons, and what takes their damage.

mod armour;
mod bolt;
mod guns;

pub use armour::Armour;
pub use bolt::{Bolt, Strike};
use glam::DVec3;
pub use guns::{Discharge, Fire, Guns, Misfire, Weapon};
use tradelane::{Hitbox, NetId, Posed, Ray, Scene};

use crate::character::Character;
use crate::ship::{Ship, Space};

/// What a shot along `way` meets first: `Some(None)` for scenery, or else a ship or a character.
#[doc(alias("hitscan", "raycast"))]
pub fn first_hit(from: DVec3, way: DVec3, scene: Scene, space: &Space) -> Option<Option<NetId>> {
    let blocked = space.scenery.sweep(0.0, from, way).map(|touch| (touch.fraction * way.length(), None));
    let bodies = [nearest::<Ship>(from, way, scene), nearest::<Character>(from, way, scene)];
    let hits = bodies.into_iter().flatten().map(|(distance, entity)| (distance, Some(entity))).chain(blocked);
    hits.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, entity)| entity)
}

fn nearest<H: Hitbox + Posed>(from: DVec3, way: DVec3, scene: Scene) -> Option<(f64, NetId)> {
    let ray = Ray::new(from, way, way.length());
    let distance = |(entity, _)| {
        let hitbox = scene.get::<H>(entity)?;
        let distances = hitbox.parts(entity, &scene).into_iter().filter_map(|(_, volume)| volume.cast_ray(ray));
        Some((distances.reduce(f64::min)?, entity))
    };
    let near = scene.near::<H>((from + way / 2.0).into(), way.length() / 2.0 + Ship::RADIUS_M);
    near.filter_map(distance).min_by(|a, b| a.0.total_cmp(&b.0))
}
