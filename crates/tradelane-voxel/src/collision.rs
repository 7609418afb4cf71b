//! Collision of axis-aligned boxes with blocks.

use glam::{DVec3, IVec3};
use smallvec::SmallVec;
use tradelane::Tick;

use crate::blocks::Blocks;
use crate::bounds::Bounds;
use crate::grid::Grid;
use crate::material::Matter;
use crate::position::{BlockPos, ChunkPos};
use crate::types::Block;

/// Positions are rounded after each tick, so a box may start this far inside what it rests against.
const SLACK_M: f64 = 0.002;
/// A box that is no further inside than this is put back outside, as after a teleport.
const MAX_DEPENETRATION_M: f64 = 0.5;

/// How far a box got.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slid {
    /// The part of the motion that was free.
    pub motion: DVec3,
    /// On each axis, 1 or −1 for the normal of a face that stopped the box, and otherwise 0.
    pub stopped: IVec3,
}

/// The lowest and highest of the chunks that an area reaches below the ceiling.
fn chunk_range(grid: &Grid, area: Bounds) -> Option<[ChunkPos; 2]> {
    let [low, high] = area.corners().map(BlockPos::chunk);
    (low.y < grid.ceiling).then_some([low, ChunkPos { y: high.y.min(grid.ceiling - 1), ..high }])
}

/// The chunks to visit in a range, including all that are loaded. The cost is at most that of scanning the loaded
/// chunks.
fn loaded_in(grid: &Grid, [low, high]: [ChunkPos; 2]) -> SmallVec<[ChunkPos; 8]> {
    let (min, max) = (IVec3::from(low), IVec3::from(high));
    if ((max - min).as_dvec3() + 1.0).element_product() <= grid.chunks.len() as f64 {
        return ChunkPos::between(low, high).collect();
    }
    let mut chunks: SmallVec<[ChunkPos; 8]> = grid.chunks.keys().copied().collect();
    chunks.retain(|&mut chunk| min.cmple(chunk.into()).all() && max.cmpge(chunk.into()).all());
    chunks.sort_unstable_by_key(|chunk| (chunk.y, chunk.z, chunk.x));
    chunks
}

impl Blocks {
    /// Whether every block that an area reaches is here.
    pub fn is_loaded(&self, area: Bounds) -> bool {
        let grid = self.read();
        chunk_range(&grid, area)
            .is_none_or(|[low, high]| ChunkPos::between(low, high).all(|at| grid.chunk(at).is_some()))
    }

    /// The boxes of one kind of matter that overlap an area, from the land that is loaded.
    ///
    /// With a tick, a client leaves out its own edits for later ticks, so that a replay meets what the server did.
    pub fn boxes_in(&self, area: Bounds, matter: Matter, on: Option<Tick>) -> Vec<Bounds> {
        let (grid, mut boxes) = (self.read(), Vec::new());
        let is_wanted = |block: Block| block != Block::AIR && self.types().material(block).matter == matter;
        let [low, high] = area.corners().map(IVec3::from);
        let is_within = |at: BlockPos| low.cmple(at.into()).all() && high.cmpge(at.into()).all();
        let edits = grid.undo_log.iter().filter(|edit| on.is_some_and(|tick| tick < edit.until));
        let undone: Vec<_> = edits.filter(|edit| is_within(edit.at)).collect();
        for at in chunk_range(&grid, area).into_iter().flat_map(|corners| loaded_in(&grid, corners)) {
            let Some(chunk) = grid.chunk(at).filter(|chunk| chunk.may_have(is_wanted) || !undone.is_empty()) else {
                continue;
            };
            let [first, last] = at.corners().map(IVec3::from);
            BlockPos::between(low.max(first).into(), high.min(last).into()).for_each(|at| {
                let block = undone.iter().find(|edit| edit.at == at).map_or(chunk.get(at.cell()), |edit| edit.block);
                if is_wanted(block) {
                    let parts = self.types().material(block).shape.iter().map(|part| part.moved(at.bounds().min));
                    boxes.extend(parts.filter(|part| part.overlaps(area)));
                }
            });
        }
        boxes
    }

    /// Moves a box among the solid blocks, first up or down and then along each level axis, as far as each allows. A
    /// box that starts up to half a metre inside blocks is first pushed out by the shortest clear way. Blocks that the
    /// box is deeper inside do not stop it. `on` is as for [`boxes_in`](Self::boxes_in).
    #[doc(alias("move_and_slide", "collide_and_slide"))]
    pub fn slide(&self, mut body: Bounds, motion: DVec3, on: Option<Tick>) -> Slid {
        let solids_for = |body: Bounds| self.boxes_in(body.swept(motion).grown(SLACK_M), Matter::Solid, on);
        let mut solids = solids_for(body);
        let push_out = self.depenetration(body, &solids, on);
        if let Some(way) = push_out {
            body = body.moved(way);
            solids = solids_for(body);
        }
        let mut slid = Slid { motion, stopped: IVec3::ZERO };
        let level = if motion.x.abs() >= motion.z.abs() { [0, 2] } else { [2, 0] };
        for axis in [1, level[0], level[1]].into_iter().filter(|&axis| motion[axis] != 0.0) {
            let (sign, core) = (motion[axis].signum(), body.grown(-SLACK_M));
            let is_in_line = |solid: &&Bounds| {
                (0..3).all(|other| {
                    other == axis || (core.min[other] < solid.max[other] && solid.min[other] < core.max[other])
                })
            };
            let gap_to = |solid: &Bounds| match sign > 0.0 {
                true => solid.min[axis] - body.max[axis],
                false => body.min[axis] - solid.max[axis],
            };
            let gaps = solids.iter().filter(is_in_line).map(gap_to).filter(|&gap| gap >= -SLACK_M);
            if let Some(gap) = gaps.reduce(f64::min).filter(|&gap| gap <= motion[axis].abs()) {
                (slid.motion[axis], slid.stopped[axis]) = (gap * sign, -sign as i32);
            }
            body = body.moved(DVec3::AXES[axis] * slid.motion[axis]);
        }
        Slid { motion: slid.motion + push_out.unwrap_or_default(), ..slid }
    }

    /// The shortest move along an axis that takes `body` out of the solids that it overlaps.
    fn depenetration(&self, body: Bounds, solids: &[Bounds], on: Option<Tick>) -> Option<DVec3> {
        let overlapping = solids.iter().copied().filter(|solid| solid.overlaps(body.grown(-SLACK_M)));
        let all = overlapping.reduce(|a, b| Bounds { min: a.min.min(b.min), max: a.max.max(b.max) })?;
        let ways =
            DVec3::AXES.into_iter().flat_map(|axis| [all.max - body.min, all.min - body.max].map(|way| way * axis));
        let clear = ways.filter(|&way| way.length() <= MAX_DEPENETRATION_M && self.has_room(body.moved(way), on));
        clear.min_by(|a, b| a.length().total_cmp(&b.length()))
    }

    /// Whether a box is clear of solid blocks. It may touch them.
    pub fn has_room(&self, body: Bounds, on: Option<Tick>) -> bool {
        self.boxes_in(body.grown(-SLACK_M), Matter::Solid, on).is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chunk::Chunk;

    #[test]
    fn scanning_the_loaded_chunks_gives_the_same_order_as_walking_the_range() {
        let mut grid = Grid::new(i32::MAX);
        let around = |radius: i32| [-radius, radius].map(|along| ChunkPos::new(along, along, along));
        let [low, high] = around(3);
        ChunkPos::between(low, high).step_by(5).for_each(|at| grid.put(at, Some(Chunk::filled(Block::AIR).into())));
        // With 69 chunks loaded, a range of 27 is walked, and the larger ones are scanned.
        for [low, high] in [1, 2, 4].map(around) {
            let is_loaded = |at: &ChunkPos| grid.chunk(*at).is_some();
            let found: Vec<_> = loaded_in(&grid, [low, high]).into_iter().filter(is_loaded).collect();
            assert_eq!(found, ChunkPos::between(low, high).filter(is_loaded).collect::<Vec<_>>());
        }
    }
}
