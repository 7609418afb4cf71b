//! From the game's metres to the window's pixels, and back.

use macroquad::prelude::{Vec2 as Pixels, screen_height, screen_width, vec2};
use tradelane_arena::Vec2;
use tradelane_arena::map::{HALF_FLOOR, WALL_THICKNESS_M};

use super::hud::BAR_PX;

#[derive(Clone, Copy)]
pub struct View {
    centre: Pixels,
    pub pixels_per_m: f32,
}

impl View {
    /// Shows the whole arena, between the two bars of text.
    pub fn fit() -> Self {
        let (window, arena) = (vec2(screen_width(), screen_height()), (HALF_FLOOR + WALL_THICKNESS_M) * 2.0);
        let pixels_per_m = (window.x / arena.x).min((window.y - 2.0 * BAR_PX) / arena.y).max(1.0);
        Self { centre: window / 2.0, pixels_per_m }
    }

    pub fn to_screen(self, point: Vec2) -> Pixels {
        self.centre + vec2(point.x, point.y) * self.pixels_per_m
    }

    pub fn to_world(self, pixel: Pixels) -> Vec2 {
        ((pixel - self.centre) / self.pixels_per_m).to_array().into()
    }
}
