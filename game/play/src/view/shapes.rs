//! Building meshes out of flat faces.

use std::f32::consts::TAU;

use bevy::asset::RenderAssetUsages;
use bevy::mesh::{Indices, MeshVertexAttribute, PrimitiveTopology, VertexAttributeValues, VertexFormat};
use bevy::prelude::*;
use tradelane_voxel::Face;

use crate::art::{Rgb, Tile, rgb};

/// The vertex attributes, in the shader's order. The fourth is sun, glow, openness and the tile's layer.
pub const ATTRIBUTES: [MeshVertexAttribute; 5] = [
    Mesh::ATTRIBUTE_POSITION,
    Mesh::ATTRIBUTE_UV_0,
    MeshVertexAttribute::new("Tint", 0x7e1a_0001, VertexFormat::Unorm8x4),
    MeshVertexAttribute::new("Light", 0x7e1a_0002, VertexFormat::Uint8x4),
    MeshVertexAttribute::new("Facing", 0x7e1a_0003, VertexFormat::Snorm8x4),
];

/// A face's texture and tint, and whether it is emissive.
#[derive(Clone, Copy, PartialEq)]
pub struct Surface {
    pub tile: Tile,
    pub tint: Rgb,
    pub shines: bool,
}

impl Surface {
    pub const fn new(tile: Tile, tint: u32) -> Self {
        Self { tile, tint: rgb(tint), shines: false }
    }

    pub const fn lamp(tint: u32) -> Self {
        Self { shines: true, ..Self::new(Tile::Plain, tint) }
    }
}

impl From<Tile> for Surface {
    fn from(tile: Tile) -> Self {
        Self::new(tile, 0xffffff)
    }
}

/// The light at a vertex, each from 0 to 255.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VertexLight {
    pub sun: u8,
    pub glow: u8,
    /// The share of light that ambient occlusion leaves.
    pub openness: u8,
}

impl VertexLight {
    pub const DAY: Self = Self { sun: 255, glow: 0, openness: 255 };
}

/// A face's normal, and the axes that run right and up on it, seen from outside.
pub fn axes(face: Face) -> [IVec3; 3] {
    let (normal, up) = (face.normal(), if face.normal().y == 0 { IVec3::Y } else { IVec3::NEG_Z });
    [normal, up.cross(normal), up]
}

/// A quad's corners by its right and up, anticlockwise.
pub const CORNERS: [[i32; 2]; 4] = [[-1, -1], [1, -1], [1, 1], [-1, 1]];

#[derive(Default, PartialEq)]
pub struct MeshData {
    pub positions: Vec<Vec3>,
    uvs: Vec<[f32; 2]>,
    tints: Vec<[u8; 4]>,
    pub lights: Vec<[u8; 4]>,
    normals: Vec<[i8; 4]>,
    indices: Vec<u32>,
}

impl MeshData {
    /// Adds a quad with its corners anticlockwise. Two corners may be the same.
    pub fn quad(
        &mut self,
        corners: [Vec3; 4],
        uvs: [Vec2; 4],
        Surface { tile, tint: [r, g, b], shines }: Surface,
        lit: [VertexLight; 4],
    ) {
        let normal = (corners[2] - corners[0]).cross(corners[3] - corners[1]).normalize_or(Vec3::Y) * 127.0;
        // The quad is split along its brighter diagonal, or a dark corner would smear along the split.
        let across = |from: usize| [from, from + 2].map(|corner| u32::from(lit[corner].openness)).iter().sum::<u32>();
        let (first, turn) = (self.positions.len() as u32, u32::from(across(0) < across(1)));
        self.indices.extend([0, 1, 2, 0, 2, 3].map(|corner| first + (corner + turn) % 4));
        self.positions.extend(corners);
        self.uvs.extend(uvs.map(<[f32; 2]>::from));
        self.tints.extend([[r, g, b, 255 * u8::from(shines)]; 4]);
        self.lights.extend(lit.map(|VertexLight { sun, glow, openness }| [sun, glow, openness, tile as u8]));
        self.normals.extend([[normal.x as i8, normal.y as i8, normal.z as i8, 0]; 4]);
    }

    /// A quad with its tile stretched over it so many times each way.
    pub fn panel(&mut self, corners: [Vec3; 4], repeats: Vec2, surface: Surface) {
        self.quad(
            corners,
            [Vec2::Y, Vec2::ONE, Vec2::X, Vec2::ZERO].map(|uv| uv * repeats),
            surface,
            [VertexLight::DAY; 4],
        );
    }

    /// One side of a box, with a tile to each metre.
    pub fn side(&mut self, [min, max]: [Vec3; 2], face: Face, surface: Surface, lit: [VertexLight; 4]) {
        let [normal, right, up] = axes(face).map(|axis| axis.as_vec3());
        let corners =
            CORNERS.map(|[x, y]| Vec3::select((normal + right * x as f32 + up * y as f32).cmpgt(Vec3::ZERO), max, min));
        self.quad(corners, corners.map(|corner| Vec2::new(corner.dot(right), -corner.dot(up))), surface, lit);
    }

    /// Adds a box between any two opposite corners.
    pub fn cuboid(&mut self, a: impl Into<Vec3>, b: impl Into<Vec3>, surface: Surface) -> &mut Self {
        let (a, b) = (a.into(), b.into());
        Face::ALL.into_iter().for_each(|face| self.side([a.min(b), a.max(b)], face, surface, [VertexLight::DAY; 4]));
        self
    }

    /// A skin over rings of equally many points, which go anticlockwise as seen from beyond the last ring.
    pub fn loft(&mut self, rings: &[Vec<Vec3>], tile_m: f32, surface: impl Fn(usize, usize) -> Surface) -> &mut Self {
        for (row, pair) in rings.windows(2).enumerate() {
            for (place, next) in (0..pair[0].len()).map(|place| (place, (place + 1) % pair[0].len())) {
                let corners = [pair[0][place], pair[0][next], pair[1][next], pair[1][place]];
                let size = Vec2::new(
                    corners[0].distance(corners[1]).max(corners[2].distance(corners[3])),
                    corners[0].distance(corners[3]),
                );
                self.panel(corners, (size / tile_m).round().max(Vec2::ONE), surface(row, place));
            }
        }
        self
    }

    /// Turns an outline of radii and places along z about that axis.
    pub fn lathe(
        &mut self,
        outline: &[[f32; 2]],
        sides: usize,
        tile_m: f32,
        surface: impl Fn(usize, usize) -> Surface,
    ) -> &mut Self {
        let point = |[radius, z]: [f32; 2], side| {
            (Vec2::from_angle((side as f32 + 0.5) / sides as f32 * TAU) * radius).extend(z)
        };
        let rings: Vec<Vec<_>> =
            outline.iter().map(|&ring| (0..sides).map(|side| point(ring, side)).collect()).collect();
        self.loft(&rings, tile_m, surface)
    }

    /// Adds a sphere with its poles along z.
    pub fn ball(
        &mut self,
        radius: f32,
        rows: usize,
        tile_m: f32,
        surface: impl Fn(usize, usize) -> Surface,
    ) -> &mut Self {
        let ring = |row| (row as f32 / rows as f32 * TAU / 2.0).sin_cos();
        let outline: Vec<_> = (0..=rows).map(ring).map(|(sin, cos)| [sin * radius, -cos * radius]).collect();
        self.lathe(&outline, rows * 2, tile_m, surface)
    }

    /// Adds what `build` makes, transformed by `place`.
    pub fn part(&mut self, place: Transform, build: impl FnOnce(&mut Self)) -> &mut Self {
        let first = self.positions.len();
        build(self);
        self.positions[first..].iter_mut().for_each(|position| *position = place * *position);
        for normal in &mut self.normals[first..] {
            let turned = place.rotation * Vec3::new(normal[0].into(), normal[1].into(), normal[2].into());
            *normal = [turned.x as i8, turned.y as i8, turned.z as i8, 0];
        }
        self
    }

    pub fn is_empty(&self) -> bool {
        self.indices.is_empty()
    }

    pub fn of(build: impl FnOnce(&mut Self)) -> Mesh {
        let mut shape = Self::default();
        build(&mut shape);
        shape.into()
    }
}

impl From<MeshData> for Mesh {
    fn from(MeshData { positions, uvs, tints, lights, normals, indices }: MeshData) -> Self {
        use VertexAttributeValues::{Snorm8x4, Uint8x4, Unorm8x4};
        let values = [positions.into(), uvs.into(), Unorm8x4(tints), Uint8x4(lights), Snorm8x4(normals)];
        let mut mesh = Self::new(PrimitiveTopology::TriangleList, RenderAssetUsages::RENDER_WORLD);
        ATTRIBUTES.into_iter().zip(values).for_each(|(attribute, values)| mesh.insert_attribute(attribute, values));
        mesh.with_inserted_indices(Indices::U32(indices))
    }
}
