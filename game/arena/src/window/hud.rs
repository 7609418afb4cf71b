//! Drawing text: the scores, the state of the link, and why the game has ended.

use std::cmp::Reverse;

use macroquad::prelude::*;
use tradelane::{Client, NetId, Printable, Status};
use tradelane_arena::state::Standing;

/// The height of the bars above and below the arena.
pub const BAR_PX: f32 = 32.0;

pub fn colour_of(client: &Client, player: NetId) -> Color {
    Color::from_hex(if client.owns(player) { 0x5ab8ff } else { 0xff8a5c })
}

pub fn draw(client: &Client) {
    let mut standings: Vec<_> = client.iter::<Standing>().collect();
    standings.sort_by_key(|(_, standing)| Reverse(standing.score));
    let mut x = 16.0;
    for (id, Standing { name, score, .. }) in standings {
        x += draw_text(format!("{:.12}: {score}", Printable(&name)), x, 22.0, 16.0, colour_of(client, id)).width + 24.0;
    }

    let (round_trip_ms, corrections) = (client.link().round_trip.as_millis(), client.prediction().corrections);
    let line = format!("round trip {round_trip_ms} ms   corrections {corrections}   |   WASD, mouse, Escape");
    draw_text(line, 16.0, screen_height() - 12.0, 16.0, LIGHTGRAY);

    if let Status::Disconnected(reason) = client.status() {
        let centre = vec2(screen_width(), screen_height()) / 2.0;
        draw_rectangle(0.0, 0.0, screen_width(), screen_height(), Color { a: 0.7, ..BLACK });
        draw_centred("Game over", centre, 32, WHITE);
        draw_centred(&reason.to_string(), centre + vec2(0.0, 32.0), 16, WHITE);
        draw_centred("Press Escape", centre + vec2(0.0, 56.0), 16, LIGHTGRAY);
    }
}

pub fn draw_centred(text: &str, at: Vec2, size: u16, colour: Color) {
    let text = Printable(text).to_string();
    let left = at.x - measure_text(&text, None, size, 1.0).width / 2.0;
    draw_text(&text, left.round(), at.y.round(), size.into(), colour);
}
