//! A ready-made terrain generator: a noise heightmap, with caves, ores and trees.

use fastnoise_lite::{FastNoiseLite, FractalType};
use glam::{DVec2, FloatExt, IVec2, IVec3, Vec3Swizzles};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::chunk::Chunk;
use crate::generator::{Generator, Heights};
use crate::material::{Level, Material};
use crate::position::{BlockPos, CELLS, ChunkPos, SIDE};
use crate::types::{Block, BlockTypes, TypeError};

const HEIGHTS: Heights = Heights { ceiling_y: 192, daylight_y: -32 };
/// The surface is within this many blocks of y = 0.
const MAX_HEIGHT: f64 = 44.0;
/// How far above the surface a tree can reach.
const TALLEST_TREE: i32 = 9;
const SOIL_DEPTH: i32 = 4;
/// A clearing rises to the land around it over this distance.
const CLEARING_EDGE_M: f64 = 70.0;
/// Noise is sampled this many blocks apart, and interpolated in between.
const LATTICE: i32 = 4;
/// Noise samples along a chunk's edge.
const POINTS: i32 = SIDE / LATTICE + 1;
/// Caves are where two noises are both this near to zero.
const CAVE_WIDTH: f32 = 0.13;
/// Each square of this size has at most one tree, whose leaves stay within it.
const TREE_CELL: i32 = 8;

/// The types of block that [`Hills`] are made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HillBlocks {
    /// Everything below the soil.
    pub stone: Block,
    /// A few blocks under the grass.
    pub dirt: Block,
    /// The top of dry land.
    pub grass: Block,
    /// Shores, and the beds of lakes.
    pub sand: Block,
    /// Lakes.
    pub water: Block,
    /// Trees' trunks.
    pub log: Block,
    /// Trees' crowns, which dim the light.
    pub leaves: Block,
    /// Veins in the stone.
    pub coal_ore: Block,
    /// Rarer veins in the stone.
    pub iron_ore: Block,
    /// A rare, deep ore that glows.
    pub crystal: Block,
}

impl HillBlocks {
    /// Adds the types under their fields' names. A client needs them too.
    pub fn add_to(types: &mut BlockTypes) -> Result<Self, TypeError> {
        Ok(Self {
            stone: types.add("stone", Material::solid())?,
            dirt: types.add("dirt", Material::solid())?,
            grass: types.add("grass", Material::solid())?,
            sand: types.add("sand", Material::solid())?,
            water: types.add("water", Material::liquid())?,
            log: types.add("log", Material::solid())?,
            leaves: types.add("leaves", Material { opacity: Level::new(1), ..Material::solid() })?,
            coal_ore: types.add("coal_ore", Material::solid())?,
            iron_ore: types.add("iron_ore", Material::solid())?,
            crystal: types.add("crystal", Material { emission: Level::new(9), ..Material::solid() })?,
        })
    }
}

/// Hills and lakes with trees, over stone with caves and ores that goes down without end.
pub struct Hills {
    blocks: HillBlocks,
    seed: u64,
    clearing_m: Option<f64>,
    /// The distance from one clearing to the next.
    spacing_m: Option<f64>,
    height_noise: FastNoiseLite,
    tree_density: FastNoiseLite,
    caves: [FastNoiseLite; 2],
}

/// A chunk being made.
struct ChunkBuilder {
    origin: IVec3,
    cells: Vec<Block>,
}

impl ChunkBuilder {
    fn replace(&mut self, offset: IVec3, old: Block, new: Block) {
        if offset.min_element() >= 0 && offset.max_element() < SIDE {
            let cell = &mut self.cells[BlockPos::from(offset).cell().index()];
            *cell = if *cell == old { new } else { *cell };
        }
    }
}

/// A chunk's columns, as offsets from its corner, x fastest.
fn columns() -> impl Iterator<Item = IVec2> {
    (0..SIDE * SIDE).map(|column| IVec2::new(column % SIDE, column / SIDE))
}

/// Interpolates bilinearly between the heights at the four lattice points around a column.
fn blend_height(column: IVec2, sample: impl Fn(IVec2) -> f64) -> i32 {
    let (point, share) = (column / LATTICE, (column % LATTICE).as_dvec2() / f64::from(LATTICE));
    let [near, far] = [point, point + IVec2::Y].map(|point| sample(point).lerp(sample(point + IVec2::X), share.x));
    near.lerp(far, share.y).round() as i32
}

impl Hills {
    /// Lakes fill the land below this y.
    pub const WATER_Y: i32 = -8;

    /// The same seed gives the same land.
    pub fn new(blocks: HillBlocks, seed: u64) -> Self {
        let mut seeds = Pcg64Mcg::seed_from_u64(seed);
        let mut noise = |wavelength_m: f32, octaves| {
            // The library adds to a seed for each octave.
            let mut noise = FastNoiseLite::with_seed(seeds.random::<i32>() / 2);
            noise.set_frequency(Some(1.0 / wavelength_m));
            noise.set_fractal_type(Some(FractalType::FBm));
            noise.set_fractal_octaves(Some(octaves));
            noise
        };
        let (height_noise, tree_density, caves) = (noise(420.0, 5), noise(200.0, 1), [noise(90.0, 1), noise(70.0, 1)]);
        Self { blocks, seed, clearing_m: None, spacing_m: None, height_noise, tree_density, caves }
    }

    /// With level, open ground at y = 0 for this far around the origin.
    #[must_use]
    pub fn with_clearing(self, radius_m: f64) -> Self {
        Self { clearing_m: Some(radius_m), ..self }
    }

    /// With such a clearing at every multiple of `spacing_m` along x and z.
    #[must_use]
    pub fn with_clearings(self, radius_m: f64, spacing_m: f64) -> Self {
        Self { spacing_m: Some(spacing_m), ..self.with_clearing(radius_m) }
    }

    /// The first block above the ground at a place, whatever its y. A lake, a tree or a cave's mouth may be there.
    pub fn surface(&self, place: BlockPos) -> BlockPos {
        BlockPos { y: self.height(IVec2::new(place.x, place.z)), ..place }
    }

    /// Rises smoothly from 0 in a clearing to 1 beyond the clearing's edge.
    fn clearing_falloff(&self, column: IVec2) -> f64 {
        let column = column.as_dvec2();
        let centre = self.spacing_m.map_or(DVec2::ZERO, |spacing_m| (column / spacing_m).round() * spacing_m);
        let beyond = |radius_m| (column.distance(centre) - radius_m) / CLEARING_EDGE_M;
        let share = self.clearing_m.map_or(1.0, beyond).clamp(0.0, 1.0);
        share * share * (3.0 - 2.0 * share)
    }

    fn sample_height(&self, column: IVec2) -> f64 {
        let DVec2 { x, y: z } = column.as_dvec2();
        let noise = f64::from(self.height_noise.get_noise_2d(x, z)).clamp(-1.0, 1.0);
        // Hills are steeper than lakes are deep.
        noise * if noise > 0.0 { MAX_HEIGHT } else { MAX_HEIGHT * 0.6 } * self.clearing_falloff(column)
    }

    fn height(&self, column: IVec2) -> i32 {
        let corner = column & !(LATTICE - 1);
        blend_height(column - corner, |point| self.sample_height(corner.saturating_add(point * LATTICE)))
    }

    /// The height of each column of a chunk, x fastest. Equals `height` for each, but shares the noise samples.
    fn heights_from(&self, corner: IVec2) -> Vec<i32> {
        let points = (0..POINTS * POINTS).map(|point| IVec2::new(point % POINTS, point / POINTS));
        let samples: Vec<_> = points.map(|point| self.sample_height(corner.saturating_add(point * LATTICE))).collect();
        columns().map(|column| blend_height(column, |point| samples[(point.y * POINTS + point.x) as usize])).collect()
    }

    fn rng_at(&self, place: IVec3, purpose: u64) -> Pcg64Mcg {
        let mix = |seed: u64, part: i32| Pcg64Mcg::seed_from_u64(seed ^ u64::from(part as u32)).random();
        Pcg64Mcg::seed_from_u64(place.to_array().into_iter().fold(self.seed ^ purpose << 32, mix))
    }

    fn stratum(&self, y: i32, height: i32) -> Block {
        let is_shore = height <= Self::WATER_Y + 1;
        match height.saturating_sub(y) {
            ..=0 if y < Self::WATER_Y => self.blocks.water,
            ..=0 => Block::AIR,
            1..=SOIL_DEPTH if is_shore => self.blocks.sand,
            1 => self.blocks.grass,
            2..=SOIL_DEPTH => self.blocks.dirt,
            _ => self.blocks.stone,
        }
    }

    /// `roofs` has the y that caves stay below, for each column.
    fn carve_caves(&self, builder: &mut ChunkBuilder, roofs: &[i32]) {
        let lattice = BlockPos::between(BlockPos::default(), BlockPos::new(POINTS - 1, POINTS - 1, POINTS - 1));
        let sample = |point: BlockPos| {
            let at = builder.origin.as_dvec3() + (IVec3::from(point) * LATTICE).as_dvec3();
            glam::Vec2::from(self.caves.each_ref().map(|noise| noise.get_noise_3d(at.x, at.y * 1.6, at.z)))
        };
        let samples: Vec<_> = lattice.clone().map(sample).collect();
        for point in lattice.map(IVec3::from).filter(|point| point.max_element() < POINTS - 1) {
            let corners: [_; 8] = std::array::from_fn(|corner| {
                let at = point + (IVec3::splat(corner as i32) >> IVec3::new(0, 1, 2) & 1);
                samples[((at.y * POINTS + at.z) * POINTS + at.x) as usize]
            });
            let [least, most] =
                [glam::Vec2::min, glam::Vec2::max].map(|pick| corners.into_iter().fold(corners[0], pick));
            if least.max_element() > CAVE_WIDTH || most.min_element() < -CAVE_WIDTH {
                continue;
            }
            let first = BlockPos::from(point * LATTICE);
            for at in BlockPos::between(first, first.offset([LATTICE - 1; 3])) {
                let share = (IVec3::from(at) % LATTICE).as_vec3() / LATTICE as f32;
                let [a, b, c, d] = [0, 2, 4, 6].map(|corner| corners[corner].lerp(corners[corner + 1], share.x));
                let noise = a.lerp(b, share.y).lerp(c.lerp(d, share.y), share.z);
                if noise.length_squared() < CAVE_WIDTH * CAVE_WIDTH
                    && builder.origin.y + at.y < roofs[(at.z * SIDE + at.x) as usize]
                {
                    builder.cells[at.cell().index()] = Block::AIR;
                }
            }
        }
    }

    fn place_ores(&self, builder: &mut ChunkBuilder) {
        let (HillBlocks { stone, coal_ore, iron_ore, crystal, .. }, mut rng) =
            (self.blocks, self.rng_at(builder.origin, 1));
        let deep = usize::from(builder.origin.y < -SIDE);
        for (ore, veins, length) in [(coal_ore, 10, 12), (iron_ore, 6, 7), (crystal, 2 * deep, 4)] {
            for _ in 0..veins {
                let mut offset = IVec3::from([(); 3].map(|()| rng.random_range(0..SIDE)));
                for _ in 0..length {
                    builder.replace(offset, stone, ore);
                    offset[rng.random_range(0..3)] += if rng.random() { 1 } else { -1 };
                }
            }
        }
    }

    fn plant_trees(&self, builder: &mut ChunkBuilder) {
        let tree_cells =
            (0..SIDE / TREE_CELL).flat_map(|z| (0..SIDE / TREE_CELL).map(move |x| IVec2::new(x, z) * TREE_CELL));
        for tree_cell in tree_cells {
            let mut rng = self.rng_at((builder.origin.xz() + tree_cell).extend(0), 2);
            let within = tree_cell + IVec2::from([(); 2].map(|()| rng.random_range(2..TREE_CELL - 2)));
            let column = builder.origin.xz() + within;
            let density = f64::from(self.tree_density.get_noise_2d(column.x.into(), column.y.into())) * 0.6 + 0.2;
            let (height, trunk) = (self.height(column), rng.random_range(5..TALLEST_TREE - 1));
            if rng.random::<f64>() >= density * self.clearing_falloff(column) || height <= Self::WATER_Y + 1 {
                continue;
            }
            let root = IVec3::new(within.x, height - builder.origin.y, within.y);
            (0..trunk).for_each(|up| builder.replace(root + IVec3::Y * up, Block::AIR, self.blocks.log));
            let crown = BlockPos::between(BlockPos::new(-2, -1, -2), BlockPos::new(2, 2, 2)).map(IVec3::from);
            for leaf in crown.filter(|leaf| leaf.length_squared() <= 6) {
                builder.replace(root + IVec3::Y * (trunk - 1) + leaf, Block::AIR, self.blocks.leaves);
            }
        }
    }
}

impl Generator for Hills {
    fn name(&self) -> String {
        let setting = |name, metres: Option<f64>| metres.map(|metres| format!(",{name}={metres}")).unwrap_or_default();
        let (clearing, spacing) = (setting("clearing", self.clearing_m), setting("spacing", self.spacing_m));
        format!("hills[seed={}{clearing}{spacing}]", self.seed)
    }

    fn heights(&self) -> Heights {
        HEIGHTS
    }

    fn generate(&self, at: ChunkPos) -> Chunk {
        let origin = IVec3::from(at.corners()[0]);
        if origin.y > MAX_HEIGHT as i32 + TALLEST_TREE {
            return Chunk::filled(Block::AIR);
        }
        let is_deep = origin.y < -(MAX_HEIGHT as i32) - 2 * SIDE;
        let heights = if is_deep { vec![0; columns().count()] } else { self.heights_from(origin.xz()) };
        let [lowest, highest] = [i32::min, i32::max].map(|pick| heights.iter().copied().fold(heights[0], pick));
        if origin.y > highest.max(Self::WATER_Y) + TALLEST_TREE {
            return Chunk::filled(Block::AIR);
        }
        let mut builder = ChunkBuilder { origin, cells: Vec::with_capacity(CELLS) };
        for y in (0..SIDE).map(|up| origin.y + up) {
            if y < lowest - SOIL_DEPTH || y >= highest {
                builder.cells.resize(builder.cells.len() + heights.len(), self.stratum(y, lowest));
            } else {
                builder.cells.extend(heights.iter().map(|&height| self.stratum(y, height)));
            }
        }
        if origin.y < highest {
            // Caves open to the sky, but not into lakes or the clearing.
            let is_open = |column, height| {
                height > Self::WATER_Y + SOIL_DEPTH && self.clearing_falloff(origin.xz() + column) == 1.0
            };
            let roof = |(column, &height)| if is_open(column, height) { height } else { height - 3 * SOIL_DEPTH };
            self.carve_caves(&mut builder, &columns().zip(&heights).map(roof).collect::<Vec<_>>());
            self.place_ores(&mut builder);
        }
        if origin.y + SIDE > Self::WATER_Y {
            self.plant_trees(&mut builder);
        }
        Chunk::from_cells(&builder.cells)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_chunks_heights_equal_those_of_its_single_columns() {
        let hills = Hills::new(HillBlocks::add_to(&mut BlockTypes::default()).unwrap(), 7).with_clearing(10.0);
        for corner in [[0, 0], [-1, 1], [300, -170]].map(|chunk| IVec2::from(chunk) * SIDE) {
            let one_by_one: Vec<_> = columns().map(|column| hills.height(corner + column)).collect();
            assert_eq!(hills.heights_from(corner), one_by_one, "at {corner}");
        }
    }
}
