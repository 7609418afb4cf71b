//! A simple opponent, which sees only what its client draws.

use std::time::Duration;

use tradelane::Client;

use crate::Vec2;
use crate::map::HALF_FLOOR;
use crate::pilot::Intent;
use crate::state::{Player, Shot};

/// A bot aims at where its target was this long ago, so that a moving target can dodge.
const REACTION_S: f32 = 0.12;
const WOBBLE_M: f32 = 0.9;
const RANGE_M: f32 = 10.0;

/// Roams the floor, and fires in bursts at the nearest player. Bots with different numbers go different ways.
pub fn intent(client: &Client, number: usize, now: Duration) -> Option<Intent> {
    let (id, scene) = (client.owned::<Player>()?, client.drawn());
    let me = scene.get::<Player>(id)?.position;
    let time_s = now.as_secs_f32() + 37.0 * number as f32;
    let goal = Vec2::new((time_s * 0.37).sin(), (time_s * 0.59).cos()) * HALF_FLOOR * 0.85;
    let walk = (goal - me).clamp_length_max(0.8);

    let others = scene.without(id).iter::<Player>().map(|(_, other)| other);
    let Some(target) = others.min_by(|a, b| a.position.distance(me).total_cmp(&b.position.distance(me))) else {
        return Some(Intent { walk, aim_at: goal, fire: false });
    };
    let aim_at = target.position - target.velocity * REACTION_S + Vec2::from_angle(time_s * 2.3) * WOBBLE_M;
    let is_in_sight = Shot::between(me, target.position).trace(scene.without(id), scene).0.is_hit;
    let fire = is_in_sight && me.distance(target.position) < RANGE_M && time_s % 2.0 < 1.0;
    Some(Intent { walk, aim_at, fire })
}
