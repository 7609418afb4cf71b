//! Raycasting through the blocks, by voxel traversal (a 3D DDA).

use glam::{DVec3, IVec3};

use crate::blocks::Blocks;
use crate::bounds::Bounds;
use crate::limits::MAX_RAY_M;
use crate::material::Material;
use crate::position::{BlockPos, Face};
use crate::types::Block;

/// Where a ray meets a block.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct BlockHit {
    /// The block's place. A new one would go [beside](BlockPos::beside) it, on `face`.
    pub at: BlockPos,
    /// What is there.
    pub block: Block,
    /// The side that the ray came in by.
    pub face: Face,
    /// From the ray's start. Zero if the ray starts inside the block.
    pub distance_m: f64,
}

/// The distance at which a ray from the origin enters a box, and through which face, by the slab method.
fn ray_box_entry(part: Bounds, direction: DVec3) -> Option<(f64, Face)> {
    let (mut enters, mut leaves, mut across) = (f64::NEG_INFINITY, f64::INFINITY, 0);
    for axis in 0..3 {
        if direction[axis] == 0.0 {
            (part.min[axis] <= 0.0 && 0.0 < part.max[axis]).then_some(())?;
            continue;
        }
        let [a, b] = [part.min, part.max].map(|corner| corner[axis] / direction[axis]);
        if a.min(b) > enters {
            (enters, across) = (a.min(b), axis);
        }
        leaves = leaves.min(a.max(b));
    }
    (enters <= leaves && leaves > 0.0).then(|| (enters.max(0.0), Face::along(across, direction[across] < 0.0)))
}

impl Blocks {
    /// The first block along `way` whose material `stops` the ray, such as [`Material::is_tangible`] for what a player
    /// points at, or [`Material::is_solid`] for a shot. The ray passes through land that is not loaded.
    #[doc(alias = "raycast")]
    pub fn cast_ray(&self, from: DVec3, way: DVec3, stops: impl Fn(&Material) -> bool) -> Option<BlockHit> {
        let direction = way.try_normalize().filter(|_| from.is_finite())?;
        let (length, ceiling) = (way.length().min(MAX_RAY_M), self.read().ceiling);
        let ends = [from, from + direction * length].map(|end| BlockPos::containing(end).chunk());
        ends.iter().any(|end| end.y < ceiling).then_some(())?;

        let (mut at, stride) = (BlockPos::containing(from), direction.abs().recip());
        let within = from - from.floor();
        let to_edge = DVec3::select(direction.cmpgt(DVec3::ZERO), 1.0 - within, within);
        let mut crossings = DVec3::select(stride.is_finite_mask(), to_edge * stride, DVec3::INFINITY);
        let mut current = (at.chunk(), self.chunk(at.chunk()));
        loop {
            if current.0 != at.chunk() {
                current = (at.chunk(), self.chunk(at.chunk()));
            }
            let block = current.1.as_ref().map_or(Block::AIR, |chunk| chunk.get(at.cell()));
            if block != Block::AIR && stops(self.types().material(block)) {
                let parts = self.types().material(block).shape.iter().map(|part| part.moved(at.bounds().min - from));
                let nearest =
                    parts.filter_map(|part| ray_box_entry(part, direction)).min_by(|a, b| a.0.total_cmp(&b.0));
                if let Some((distance_m, face)) = nearest {
                    return (distance_m <= length).then_some(BlockHit { at, block, face, distance_m });
                }
            }
            let axis = crossings.min_position();
            (crossings[axis] <= length).then_some(())?;
            crossings[axis] += stride[axis];
            at = at.offset(IVec3::AXES[axis] * direction[axis].signum() as i32);
        }
    }
}
