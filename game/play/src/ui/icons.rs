//! The icons of items in inventory slots.

use bevy::prelude::{ResMut, Resource, Result};
use bevy_egui::EguiContexts;
use bevy_egui::egui::*;
use tradelane::Printable;
use tradelane_kit::Stack;
use tradelane_sandbox::{Item, KINDS};
use tradelane_voxel::{Block, Face};

use super::theme::{GREEN, TEXT, bar, caption, sentence};
use crate::art::{SIDE, Sprite, Tile};
use crate::view::{CORNERS, axes};

pub const SLOT: f32 = 40.0;
const ROWS: usize = Tile::ALL.len() + Sprite::ALL.len();

/// The icon atlas: one column of all tiles, and then all sprites.
#[derive(Resource, Default)]
pub struct Icons(Option<TextureHandle>);

pub fn load(mut contexts: EguiContexts, mut icons: ResMut<Icons>) -> Result {
    if icons.0.is_none() {
        let tiles = Tile::ALL.into_iter().flat_map(Tile::pixels).map(|(colour, _)| Some(colour));
        let pixels = tiles.chain(Sprite::ALL.into_iter().flat_map(Sprite::pixels));
        let pixels = pixels.map(|pixel| pixel.map_or(Color32::TRANSPARENT, |[r, g, b]| Color32::from_rgb(r, g, b)));
        let image = ColorImage::new([SIDE as usize, SIDE as usize * ROWS], pixels.collect());
        icons.0 = Some(contexts.ctx_mut()?.load_texture("icons", image, TextureOptions::NEAREST));
    }
    Ok(())
}

fn uv(row: usize, within: Vec2) -> Pos2 {
    pos2(within.x, (row as f32 + within.y.clamp(0.01, 0.99)) / ROWS as f32)
}

/// Adds an isometric view of a block: its top and two sides.
fn add_block(mesh: &mut Mesh, place: Rect, block: Block) {
    let Some(part) = KINDS.types.material(block).shape.first() else { return };
    for (face, brightness) in [(Face::Up, 255), (Face::North, 215), (Face::West, 160)] {
        let ([normal, right, up], first) = (axes(face).map(|axis| axis.as_dvec3()), mesh.vertices.len() as u32);
        for [x, y] in CORNERS.map(|corner| corner.map(f64::from)) {
            let at = (part.centre() + (normal + right * x + up * y) * (part.max - part.min) / 2.0) - 0.5;
            let flat = vec2((at.z - at.x) as f32 * 0.46, (-0.25 * (at.x + at.z) - 0.54 * at.y) as f32);
            let within = vec2(0.5 + at.dot(right) as f32, 0.5 - at.dot(up) as f32);
            let (uv, color) = (uv(Tile::of(block, face) as usize, within), Color32::from_gray(brightness));
            mesh.vertices.push(epaint::Vertex { pos: place.center() + flat * place.width(), uv, color });
        }
        mesh.indices.extend([0, 1, 2, 0, 2, 3].map(|corner| first + corner));
    }
}

impl Icons {
    pub fn draw(&self, painter: &Painter, slot: Rect, Stack { item, count }: &Stack<Item>) {
        let Some(texture) = &self.0 else { return };
        let (mut mesh, place) = (Mesh::with_texture(texture.id()), slot.shrink(5.0));
        match Sprite::of(item).map(|sprite| Tile::ALL.len() + sprite as usize) {
            Some(row) => mesh.add_rect_with_uv(
                place,
                Rect::from_min_max(uv(row, Vec2::ZERO), uv(row, Vec2::ONE)),
                Color32::WHITE,
            ),
            None => add_block(&mut mesh, place, item.block().unwrap_or(KINDS.hills.stone)),
        }
        painter.add(mesh);
        if let &Item::Pick { durability: durability @ ..Item::PICK_USES } = item {
            bar(
                painter,
                place.with_min_y(place.bottom() - 2.0),
                f32::from(durability) / f32::from(Item::PICK_USES),
                GREEN,
            );
        }
        if *count > 1 {
            caption(
                painter,
                slot.right_bottom() - vec2(3.0, 1.0),
                Align2::RIGHT_BOTTOM,
                &count.to_string(),
                14.0,
                TEXT,
            );
        }
    }
}

pub fn name_of(item: &Item) -> String {
    match item {
        Item::Block(name) => sentence(&Printable(name).to_string().replace('_', " ")),
        Item::Pick { durability } => format!("Pick, {durability} uses left"),
        Item::PowerPick => "Power pick".into(),
        Item::Book { number } => format!("Book no. {number}"),
    }
}
