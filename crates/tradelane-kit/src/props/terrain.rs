//! Rapier colliders for the blocks that are near props.

use std::collections::BTreeMap;
use std::time::Duration;

use glam::{DVec3, IVec3};
use rapier3d_f64::math::Pose as Placement;
use rapier3d_f64::prelude::{ColliderBuilder, ColliderHandle, PhysicsWorld, RigidBodyHandle, SharedShape};
use tradelane_voxel::{BlockPos, Blocks, Bounds, Matter, Revision};

use super::world::{PropWorld, prop_of, vector};

/// The side of a tile, which divides a chunk's.
const TILE: i32 = 8;
/// Allows for the speed that a prop gains in a step, and for a sleeping prop's first move.
const MARGIN_M: f64 = 1.0;
/// Tiles that no prop is near are dropped once there are this many more than twice those that were needed.
const SPARE_TILES: usize = 64;

#[derive(Default)]
struct Tile {
    solids: Vec<Bounds>,
    collider: Option<ColliderHandle>,
    revision: Option<Revision>,
}

#[derive(Default)]
pub(super) struct Terrain {
    /// Keyed by each tile's lowest block.
    tiles: BTreeMap<BlockPos, Tile>,
    needed: usize,
    revision: Revision,
    /// The props that wait for land.
    waiting: Vec<RigidBodyHandle>,
}

/// Joins boxes that continue each other, so that level ground is one box and props do not catch on its seams.
fn merged(mut boxes: Vec<Bounds>) -> Vec<Bounds> {
    for [along, a, b] in [[0, 1, 2], [2, 0, 1], [1, 0, 2]] {
        let section = |one: &Bounds| [one.min[a], one.max[a], one.min[b], one.max[b]];
        let order = |one: &Bounds| (section(one), one.min[along]);
        boxes.sort_by(|x, y| order(x).partial_cmp(&order(y)).expect("blocks' bounds are finite"));
        boxes.dedup_by(|next, last| {
            let continues = section(next) == section(last) && next.min[along] == last.max[along];
            last.max[along] = if continues { next.max[along] } else { last.max[along] };
            continues
        });
    }
    boxes
}

impl Tile {
    /// Rebuilds the collider if the tile's blocks have changed. The collider is kept while the chunk is unloaded, as
    /// props may be asleep on it.
    fn refresh(&mut self, corner: BlockPos, blocks: &Blocks, world: &mut PhysicsWorld) {
        let revision = blocks.revision_of(corner.chunk());
        if revision.is_none() || std::mem::replace(&mut self.revision, revision) == revision {
            return;
        }
        let origin = corner.bounds().min;
        let solids = merged(blocks.boxes_in(Bounds::new(origin, origin + f64::from(TILE)), Matter::Solid, None));
        if solids != self.solids {
            let part = |solid: &Bounds| {
                let DVec3 { x, y, z } = (solid.max - solid.min) / 2.0;
                (Placement::from_translation(vector(solid.centre() - origin)), SharedShape::cuboid(x, y, z))
            };
            self.clear(world);
            let collider = (!solids.is_empty()).then(|| ColliderBuilder::compound(solids.iter().map(part).collect()));
            self.collider = collider.map(|collider| world.insert_collider(collider.translation(vector(origin)), None));
            self.solids = solids;
        }
    }

    /// Removes the collider, which wakes the props that touched it.
    fn clear(&mut self, world: &mut PhysicsWorld) {
        self.collider.take().map(|collider| world.remove_collider(collider));
    }
}

/// All that a prop could reach in two steps.
fn swept_bounds(prop: RigidBodyHandle, delta: Duration, world: &PhysicsWorld) -> Option<Bounds> {
    let body = world.bodies.get(prop)?;
    let size_m = world.colliders[body.colliders()[0]].shape().compute_local_bounding_sphere().radius;
    let (position, motion) =
        (prop_of(body).position, DVec3::from(body.linvel().to_array()) * 2.0 * delta.as_secs_f64());
    (position + motion).is_finite().then(|| Bounds::new(position, position + motion).grown(size_m + MARGIN_M))
}

/// The lowest block of each loaded tile in an area.
fn tiles_in(area: Bounds, blocks: &Blocks) -> impl Iterator<Item = BlockPos> {
    let [low, high] = area.corners().map(|corner| IVec3::from(corner).div_euclid(IVec3::splat(TILE)).into());
    let corners = BlockPos::between(low, high).map(|tile| BlockPos::from(IVec3::from(tile) * TILE));
    corners.filter(|corner| blocks.revision_of(corner.chunk()).is_some())
}

impl<K: Copy + Ord> PropWorld<K> {
    /// Has props collide with a voxel world, as it is now. Call it before each step. A prop wakes when the blocks under it
    /// change, and one that comes to land that is not loaded waits there until it is.
    pub fn follow_terrain(&mut self, blocks: &Blocks, delta: Duration) {
        let Self { world, terrain, awake, props, .. } = self;
        if std::mem::replace(&mut terrain.revision, blocks.revision()) != blocks.revision() {
            terrain.tiles.iter_mut().for_each(|(&corner, tile)| tile.refresh(corner, blocks, world));
        }
        for prop in std::mem::take(&mut terrain.waiting).into_iter().chain(awake.iter().copied()) {
            let Some(area) = swept_bounds(prop, delta, world) else { continue };
            let is_loaded = blocks.is_loaded(area);
            if world.bodies[prop].is_enabled() != is_loaded {
                world.bodies[prop].set_enabled(is_loaded);
                world.wake_up(prop, true);
            }
            if !is_loaded {
                terrain.waiting.extend((!terrain.waiting.contains(&prop)).then_some(prop));
                continue;
            }
            for corner in tiles_in(area, blocks) {
                terrain.tiles.entry(corner).or_default().refresh(corner, blocks, world);
            }
        }
        if terrain.tiles.len() > 2 * terrain.needed + SPARE_TILES {
            let areas: Vec<_> = props.values().filter_map(|&prop| swept_bounds(prop, delta, world)).collect();
            let is_spare = |corner: &BlockPos, _: &mut Tile| {
                let tile = Bounds::new(corner.bounds().min, corner.bounds().min + f64::from(TILE));
                !areas.iter().any(|area| area.overlaps(tile))
            };
            terrain.tiles.extract_if(.., is_spare).for_each(|(_, mut tile)| tile.clear(world));
            terrain.needed = terrain.tiles.len();
        }
    }
}
