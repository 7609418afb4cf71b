//! Procedural textures and sprites.

mod noise;
mod sprites;
mod tiles;

pub use noise::{clouds, hash_noise, value_noise};
pub use sprites::Sprite;
pub use tiles::Tile;

/// The pixels along a tile's or a sprite's edge.
pub const SIDE: u32 = 16;

/// Red, green and blue, in sRGB.
pub type Rgb = [u8; 3];

pub const fn rgb(hex: u32) -> Rgb {
    [(hex >> 16) as u8, (hex >> 8) as u8, hex as u8]
}

fn shaded(hex: u32, brightness: f32) -> Rgb {
    rgb(hex).map(|part| (f32::from(part) * brightness) as u8)
}
