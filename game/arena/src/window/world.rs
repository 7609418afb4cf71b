//! Drawing the arena.

use macroquad::prelude::*;
use tradelane::Client;
use tradelane_arena::Vec2;
use tradelane_arena::map::{CRATE_HALF_SIDE_M, HALF_FLOOR, PLAYER_RADIUS_M, WALLS};
use tradelane_arena::state::{Crate, FULL_HEALTH, Player, Standing, Tracer};

use super::hud::{colour_of, draw_centred};
use super::view::View;

const TRAIL_S: f64 = 0.3;

/// The tracers that are still fading, with when each began.
#[derive(Default)]
pub struct Trails(Vec<(Tracer, f64)>);

impl Trails {
    pub fn update(&mut self, new: Vec<Tracer>) {
        let now = get_time();
        self.0.retain(|(_, began)| now - began < TRAIL_S);
        self.0.extend(new.into_iter().map(|tracer| (tracer, now)));
    }
}

pub fn draw(view: View, client: &Client, trails: &Trails) {
    clear_background(Color::from_hex(0x101218));
    draw_box(view, Vec2::ZERO, HALF_FLOOR, 0.0, Color::from_hex(0x1e232e));
    for wall in WALLS {
        draw_box(view, wall.centre, wall.half_size, 0.0, Color::from_hex(0x4a5468));
    }
    let scene = client.drawn();
    for (_, cargo) in scene.iter::<Crate>() {
        let half_size = Vec2::splat(CRATE_HALF_SIDE_M);
        draw_box(view, cargo.position, half_size, cargo.angle_deg, Color::from_hex(0x7a5426));
        draw_box(view, cargo.position, half_size * 0.8, cargo.angle_deg, Color::from_hex(0xb9853f));
    }
    for (tracer, began) in &trails.0 {
        let a = 1.0 - ((get_time() - began) / TRAIL_S) as f32;
        let colour = Color { a, ..if tracer.is_hit { RED } else { YELLOW } };
        let (from, to) = (view.to_screen(tracer.from), view.to_screen(tracer.to));
        draw_line(from.x, from.y, to.x, to.y, 2.0, colour);
        draw_circle(to.x, to.y, 5.0, colour);
    }
    for (id, player) in scene.iter::<Player>() {
        draw_player(view, &player, &scene.get(id).unwrap_or_default(), colour_of(client, id));
    }
}

fn draw_box(view: View, centre: Vec2, half_size: Vec2, angle_deg: f32, color: Color) {
    let (at, size) = (view.to_screen(centre), half_size * 2.0 * view.pixels_per_m);
    let style = DrawRectangleParams { offset: vec2(0.5, 0.5), rotation: angle_deg.to_radians(), color };
    draw_rectangle_ex(at.x, at.y, size.x, size.y, style);
}

fn draw_player(view: View, player: &Player, standing: &Standing, colour: Color) {
    let (at, radius) = (view.to_screen(player.position), PLAYER_RADIUS_M * view.pixels_per_m);
    let muzzle = view.to_screen(player.position + Vec2::from_angle(player.controls.aim_deg.to_radians()) * 0.8);
    draw_poly(at.x, at.y, 32, radius, 0.0, colour);
    draw_line(at.x, at.y, muzzle.x, muzzle.y, radius * 0.35, WHITE);
    if standing.is_shielded {
        draw_circle_lines(at.x, at.y, radius * 1.3, 2.0, WHITE);
    }
    let health = f32::from(standing.health) / f32::from(FULL_HEALTH);
    draw_rectangle(at.x - radius, at.y - radius - 10.0, 2.0 * radius, 4.0, BLACK);
    draw_rectangle(at.x - radius, at.y - radius - 10.0, 2.0 * radius * health, 4.0, GREEN);
    draw_centred(&standing.name, at - vec2(0.0, radius + 15.0), 16, colour);
}
