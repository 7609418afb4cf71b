//! Greedy meshing of a chunk, with smooth lighting and ambient occlusion.

use std::collections::BTreeMap;

use bevy::prelude::*;
use tradelane_sandbox::{KINDS, LitChunk};
use tradelane_voxel::{Block, BlockPos, Bounds, Cell, ChunkPos, Face, Matter, SIDE};

use super::shapes::{CORNERS, MeshData, Surface, VertexLight, axes};
use crate::art::{Tile, hash_noise, value_noise};

const PADDED: i32 = SIDE + 2;
/// A corner's brightness under ambient occlusion, indexed by how many of the three blocks round it are cubes.
const OPENNESS: [u8; 4] = [255, 195, 155, 115];
const WATER_LEVEL: f32 = 0.875;
/// Merged faces overlap by this, or the sky would glint through where their corners do not meet.
const OVERLAP_M: f32 = 0.0015;
/// The share of sunny grass with a tuft, and with a flower.
const TUFTS: f32 = 0.05;
const FLOWERS: f32 = 0.008;

#[derive(Clone, Copy, PartialEq)]
enum Fill {
    /// The block's chunk is not loaded. No face is drawn against such a block.
    Unknown,
    Air,
    Cube,
    Liquid,
    Shaped,
}

#[derive(Clone, Copy)]
struct Voxel {
    block: Block,
    fill: Fill,
    sun: u8,
    glow: u8,
}

fn fill_of(block: Block) -> Fill {
    let material = KINDS.types.material(block);
    match material.shape[..] {
        [] => Fill::Air,
        _ if material.matter == Matter::Liquid => Fill::Liquid,
        [Bounds::CUBE] => Fill::Cube,
        _ => Fill::Shaped,
    }
}

/// A chunk and the blocks that touch it.
struct PaddedChunk(Vec<Voxel>);

fn padded() -> impl Iterator<Item = BlockPos> {
    BlockPos::between(BlockPos::new(-1, -1, -1), BlockPos::new(SIDE, SIDE, SIDE))
}

impl PaddedChunk {
    fn new(chunks: &[Option<LitChunk>]) -> Self {
        let mut last = (Block::AIR, Fill::Air);
        let voxel = |at: BlockPos| {
            let ChunkPos { x, y, z } = at.chunk();
            let Some(LitChunk { blocks, light }) = &chunks[(13 + x + 3 * z + 9 * y) as usize] else {
                return Voxel { block: Block::AIR, fill: Fill::Unknown, sun: 0, glow: 0 };
            };
            let (block, light) = (blocks.get(at.cell()), light.get(at.cell()));
            if block != last.0 {
                last = (block, fill_of(block));
            }
            Voxel { block, fill: last.1, sun: light.sun().get(), glow: light.glow().get() }
        };
        Self(padded().map(voxel).collect())
    }

    fn get(&self, at: IVec3) -> Voxel {
        self.0[(at + 1).dot(IVec3::new(1, PADDED * PADDED, PADDED)) as usize]
    }

    /// The light at each corner of the face that looks into the block at `front`.
    fn corner_lights(&self, front: IVec3, face: Face) -> [VertexLight; 4] {
        let [_, right, up] = axes(face);
        CORNERS.map(|[x, y]| {
            let [own, a, b, diagonal] =
                [IVec3::ZERO, right * x, up * y, right * x + up * y].map(|by| self.get(front + by));
            let is_cube = |voxel: Voxel| voxel.fill == Fill::Cube;
            // Light does not come round a closed corner.
            let around = [a, b, if is_cube(a) && is_cube(b) { a } else { diagonal }];
            let open = around.into_iter().filter(|voxel| !matches!(voxel.fill, Fill::Cube | Fill::Unknown));
            let sum = open.chain([own]).map(|voxel| UVec3::new(voxel.sun.into(), voxel.glow.into(), 1)).sum::<UVec3>();
            let [sun, glow] = [sum.x, sum.y].map(|levels| (levels * 17 / sum.z) as u8);
            VertexLight { sun, glow, openness: OPENNESS[around.into_iter().filter(|&voxel| is_cube(voxel)).count()] }
        })
    }
}

impl Voxel {
    fn lit(self) -> VertexLight {
        VertexLight { sun: self.sun * 17, glow: self.glow * 17, openness: 255 }
    }
}

/// The evenly lit faces of one plane, indexed by the two other axes in turn.
type FaceMask = Box<[[Option<(Surface, VertexLight)>; SIDE as usize]; SIDE as usize]>;

#[derive(Default)]
pub struct Meshed {
    pub solid: MeshData,
    pub water: MeshData,
}

#[derive(Default)]
struct Mesher {
    meshed: Meshed,
    /// Keyed by the face's index in [`Face::ALL`], and the plane's position along that face's axis.
    face_masks: BTreeMap<(usize, i32), FaceMask>,
    tiles: BTreeMap<Block, [Tile; 6]>,
}

/// `chunks` are the 27 with the one at `at` in their middle, in the order of [`ChunkPos::between`].
pub fn mesh(at: ChunkPos, chunks: &[Option<LitChunk>]) -> Meshed {
    mesh_voxels(at, &PaddedChunk::new(chunks))
}

fn mesh_voxels(at: ChunkPos, voxels: &PaddedChunk) -> Meshed {
    let mut mesher = Mesher::default();
    for cell in Cell::all() {
        let (offset, voxel) = (cell.offset(), voxels.get(cell.offset()));
        match voxel.fill {
            Fill::Air | Fill::Unknown => {}
            Fill::Shaped => mesher.add_shaped(offset, voxel),
            Fill::Cube | Fill::Liquid => mesher.add_cube(offset, at.block(cell), voxels),
        }
        let above = voxels.get(offset + IVec3::Y);
        if voxel.block == KINDS.hills.grass && above.fill == Fill::Air && above.sun > 12 {
            mesher.add_growth(offset.as_vec3() + Vec3::Y, at.block(cell), above.lit());
        }
    }
    for ((side, plane), mut face_mask) in std::mem::take(&mut mesher.face_masks) {
        mesher.merge(side, plane, &mut face_mask);
    }
    mesher.meshed
}

/// Grass has broad patches, and each tree a shade of its own. There are few shades, so that faces still merge.
fn tinted(tile: Tile, BlockPos { x, z, .. }: BlockPos) -> Surface {
    let tint = match tile {
        Tile::Turf => {
            let richness = value_noise(IVec2::new(x & 1022, z & 1022).as_vec2() / 1024.0, 64, 0);
            [0xffffe8, 0xf6fbf0, 0xebf5f2, 0xe0eef4][(richness * 4.0) as usize % 4]
        }
        Tile::Leaves => [0xffffff, 0xe0f0f0, 0xfff0b0, 0xc8e0d8][(hash_noise((x >> 3, z >> 3)) * 4.0) as usize],
        _ => 0xffffff,
    };
    Surface::new(tile, tint)
}

impl Mesher {
    fn tile(&mut self, block: Block, side: usize) -> Tile {
        self.tiles.entry(block).or_insert_with(|| Face::ALL.map(|face| Tile::of(block, face)))[side]
    }

    fn add_face(&mut self, [min, mut max]: [Vec3; 2], face: Face, surface: Surface, lit: [VertexLight; 4]) {
        if surface.tile == Tile::Water {
            max.y -= if face == Face::Up { 1.0 - WATER_LEVEL } else { 0.0 };
            self.meshed.water.side([min, max], face, surface, lit);
        } else {
            self.meshed.solid.side([min, max], face, surface, lit);
        }
    }

    fn add_cube(&mut self, at: IVec3, place: BlockPos, voxels: &PaddedChunk) {
        let Voxel { block, fill, .. } = voxels.get(at);
        for (side, face) in Face::ALL.into_iter().enumerate() {
            let front = voxels.get(at + face.normal());
            if front.fill == fill || matches!(front.fill, Fill::Cube | Fill::Unknown) {
                continue;
            }
            let lit =
                if fill == Fill::Liquid { [front.lit(); 4] } else { voxels.corner_lights(at + face.normal(), face) };
            let (surface, axis) = (tinted(self.tile(block, side), place), side / 2);
            if lit == [lit[0]; 4] {
                let face_mask = self.face_masks.entry((side, at[axis])).or_default();
                face_mask[at[(axis + 1) % 3] as usize][at[(axis + 2) % 3] as usize] = Some((surface, lit[0]));
            } else {
                self.add_face([at.as_vec3(), at.as_vec3() + 1.0], face, surface, lit);
            }
        }
    }

    fn add_shaped(&mut self, at: IVec3, voxel: Voxel) {
        for part in &KINDS.types.material(voxel.block).shape {
            for (side, face) in Face::ALL.into_iter().enumerate() {
                let (tile, corners) =
                    (self.tile(voxel.block, side), [part.min, part.max].map(|corner| corner.as_vec3() + at.as_vec3()));
                self.add_face(corners, face, tile.into(), [voxel.lit(); 4]);
            }
        }
    }

    /// Adds any tuft or flower, which is decoration and not a block.
    fn add_growth(&mut self, corner: Vec3, key: BlockPos, lit: VertexLight) {
        let (luck, chance) = (hash_noise(key), |salt: u8| hash_noise((key, salt)));
        if luck >= TUFTS {
            return;
        }
        let root = corner + Vec3::new(0.2 + 0.6 * chance(0), 0.0, 0.2 + 0.6 * chance(1));
        let shape = &mut self.meshed.solid;
        let mut blade = |lean: Vec3, tint| {
            let (across, surface) =
                (Vec3::new(lean.z, 0.0, -lean.x).normalize_or(Vec3::X) * 0.045, Surface::new(Tile::Plain, tint));
            let (corners, shade) = (
                [root + lean * 0.3 - across, root + lean * 0.3 + across].map(|at| at.with_y(root.y)),
                VertexLight { openness: 170, ..lit },
            );
            for [left, right] in [corners, [corners[1], corners[0]]] {
                shape.quad([left, right, root + lean, root + lean], [Vec2::ZERO; 4], surface, [shade, shade, lit, lit]);
            }
        };
        if luck >= FLOWERS {
            for turn in 0..3 {
                let way = Vec2::from_angle(chance(2) * 6.0 + f32::from(turn) * 2.1) * 0.16;
                blade(Vec3::new(way.x, 0.22 + 0.2 * chance(3 + turn), way.y), 0x80bc4c);
            }
            return;
        }
        blade(Vec3::new(0.01, 0.4, 0.0), 0x58963a);
        blade(Vec3::new(0.0, 0.4, 0.01), 0x58963a);
        let (head, petals) =
            (root + Vec3::Y * 0.33, [0xf2d648, 0xe85a50, 0xf4f4f0, 0x9a86e8][(chance(2) * 4.0) as usize]);
        for face in Face::ALL {
            shape.side([head - 0.055, head + 0.055], face, Surface::new(Tile::Plain, petals), [lit; 4]);
        }
    }

    /// Greedy meshing: covers a mask with rectangles, growing each as far as possible in turn.
    fn merge(&mut self, side: usize, plane: i32, face_mask: &mut FaceMask) {
        let (axis, length) = (side / 2, SIDE as usize);
        for (row, column) in (0..length).flat_map(|row| (0..length).map(move |column| (row, column))) {
            let Some(same @ (surface, lit)) = face_mask[row][column] else { continue };
            let columns =
                column..column + face_mask[row][column..].iter().take_while(|&&face| face == Some(same)).count();
            let rows = face_mask[row..]
                .iter()
                .take_while(|line| line[columns.clone()].iter().all(|&face| face == Some(same)))
                .count();
            face_mask[row..row + rows].iter_mut().for_each(|line| line[columns.clone()].fill(None));
            let overlap = if surface.tile == Tile::Water { 0.0 } else { OVERLAP_M };
            let corner = |plane: i32, row: usize, column: usize, by: f32| {
                let parts = [plane as f32, row as f32 + by, column as f32 + by];
                Vec3::from([0, 1, 2].map(|to| parts[(to + 3 - axis) % 3]))
            };
            let corners = [corner(plane, row, column, -overlap), corner(plane + 1, row + rows, columns.end, overlap)];
            self.add_face(corners, Face::ALL[side], surface, [lit; 4]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A floor of stone at y = 0 under the open sky, with a block on it at each of these places.
    fn floor_with(blocks: &[IVec3]) -> MeshData {
        let voxel = |at: BlockPos| match at.y <= 0 || blocks.contains(&IVec3::new(at.x, at.y, at.z)) {
            true => Voxel { block: KINDS.hills.stone, fill: Fill::Cube, sun: 0, glow: 0 },
            false => Voxel { block: Block::AIR, fill: Fill::Air, sun: 15, glow: u8::from(!blocks.is_empty()) * 5 },
        };
        mesh_voxels(ChunkPos::default(), &PaddedChunk(padded().map(voxel).collect())).solid
    }

    #[test]
    fn an_evenly_lit_floor_is_one_face() {
        let floor = floor_with(&[]);
        assert_eq!(floor.lights, [[255, 0, 255, Tile::Stone as u8]; 4]);
        assert!(
            floor
                .positions
                .iter()
                .all(|corner| corner.y == 1.0 && (corner.xz() - 16.0).abs().abs_diff_eq(Vec2::splat(16.0), 0.01))
        );
    }

    #[test]
    fn corners_darken_by_the_blocks_around_them_and_keep_the_light_of_the_air() {
        let shape = floor_with(&[IVec3::new(5, 1, 4), IVec3::new(4, 1, 5)]);
        let darkest_at = |corner: Vec3| {
            let here = shape.positions.iter().zip(&shape.lights).filter(|(at, _)| at.distance(corner) < 0.01);
            here.map(|(_, light)| light[2]).min()
        };
        let corners = [vec3(5.0, 1.0, 5.0), vec3(6.0, 1.0, 4.0), vec3(6.0, 2.0, 4.0)];
        assert_eq!(corners.map(darkest_at), [OPENNESS[3], OPENNESS[2], OPENNESS[0]].map(Some));
        assert!(shape.lights.iter().all(|light| light[..2] == [255, 85]));
    }
}
