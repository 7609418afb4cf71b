//! Keeping a mesh for each chunk. Meshes are built in the background, nearest first, and uploaded a few at a time.

use std::collections::BTreeMap;
use std::time::Duration;

use bevy::camera::primitives::Aabb;
use bevy::prelude::*;
use bevy::tasks::futures::check_ready;
use bevy::tasks::{AsyncComputeTaskPool, Task};
use tradelane_sandbox::LitChunk;
use tradelane_voxel::{Block, BlockPos, ChunkPos, Face, SIDE};

use super::camera_view::{CameraView, WorldPosition};
use super::mesher::mesh;
use super::paint::{MaterialKind, WorldMaterials};
use super::shapes::MeshData;

const MAX_TASKS: usize = 32;
/// A frame stops uploading meshes once they have this many vertices, which is about a megabyte.
const VERTICES_PER_FRAME: usize = 30_000;
/// A chunk waits this long for missing neighbours, as each neighbour that arrives makes it need a new mesh.
const NEIGHBOUR_WAIT: Duration = Duration::from_millis(700);

/// The part of a chunk that has one kind of material.
struct Piece {
    kind: MaterialKind,
    mesh: Mesh,
    bounds: Aabb,
}

#[derive(Resource, Default)]
pub struct Land {
    chunks: BTreeMap<ChunkPos, LitChunk>,
    /// The chunks that need a new mesh, and since when.
    stale: BTreeMap<ChunkPos, Duration>,
    meshing: Vec<(ChunkPos, Task<Vec<Piece>>)>,
    drawn: BTreeMap<ChunkPos, Vec<Entity>>,
    gone: Vec<Entity>,
    /// How many meshes this frame has uploaded.
    pub arrivals: usize,
}

fn around(at: ChunkPos) -> impl Iterator<Item = ChunkPos> {
    ChunkPos::between(at.offset([-1; 3]), at.offset([1; 3]))
}

fn piece((kind, shape): (MaterialKind, MeshData)) -> Option<Piece> {
    Some(Piece { kind, bounds: Aabb::enclosing(&shape.positions).filter(|_| !shape.is_empty())?, mesh: shape.into() })
}

impl Land {
    pub fn change(&mut self, at: ChunkPos, chunk: Option<LitChunk>, now: Duration) {
        let Some(chunk) = chunk else {
            self.chunks.remove(&at);
            self.stale.remove(&at);
            self.meshing.retain(|(other, _)| *other != at);
            return self.gone.extend(self.drawn.remove(&at).unwrap_or_default());
        };
        self.chunks.insert(at, chunk);
        let has_blocks =
            |at: &ChunkPos| self.chunks.get(at).is_some_and(|one| one.blocks.may_have(|block| block != Block::AIR));
        for near in around(at).filter(|near| has_blocks(near) || self.drawn.contains_key(near)).collect::<Vec<_>>() {
            self.stale.entry(near).or_insert(now);
        }
    }

    pub fn clear(&mut self) {
        let drawn = std::mem::take(&mut self.drawn).into_values().flatten();
        *self = Self { gone: self.gone.drain(..).chain(drawn).collect(), ..default() };
    }

    /// Whether all chunks around a place are loaded, and have been meshed at least once.
    pub fn is_shown_around(&self, at: BlockPos) -> bool {
        let is_awaited = |at| self.stale.contains_key(&at) || self.meshing.iter().any(|(other, _)| *other == at);
        around(at.chunk()).all(|at| self.chunks.contains_key(&at) && (self.drawn.contains_key(&at) || !is_awaited(at)))
    }

    fn start_meshing(&mut self, eye: ChunkPos, now: Duration) {
        let distance = |at: &ChunkPos| IVec3::new(at.x - eye.x, at.y - eye.y, at.z - eye.z).length_squared();
        let is_ready = |&(at, &since): &(&ChunkPos, &Duration)| {
            let is_whole = || Face::ALL.iter().all(|&face| self.chunks.contains_key(&at.beside(face)));
            (distance(at) <= 3 || now > since + NEIGHBOUR_WAIT || is_whole())
                && self.meshing.iter().all(|(other, _)| other != at)
        };
        let mut ready: Vec<_> = self.stale.iter().filter(is_ready).map(|(&at, _)| at).collect();
        ready.sort_by_key(distance);
        for at in ready.into_iter().take(MAX_TASKS - self.meshing.len()) {
            self.stale.remove(&at);
            let chunks: Vec<_> = around(at).map(|near| self.chunks.get(&near).cloned()).collect();
            let work = async move {
                super::time_slice::turn().await;
                let meshed = mesh(at, &chunks);
                [(MaterialKind::Solid, meshed.solid), (MaterialKind::Water, meshed.water)]
                    .into_iter()
                    .filter_map(piece)
                    .collect()
            };
            self.meshing.push((at, AsyncComputeTaskPool::get().spawn(work)));
        }
    }
}

pub fn keep_meshed(
    mut commands: Commands,
    (mut land, mut meshes): (ResMut<Land>, ResMut<Assets<Mesh>>),
    (camera_view, materials, time): (Res<CameraView>, Res<WorldMaterials>, Res<Time<Real>>),
) {
    let (Land { meshing, drawn, gone, arrivals, .. }, mut vertices) = (&mut *land, 0);
    *arrivals = 0;
    meshing.retain_mut(|(at, task)| {
        let Some(pieces) = (vertices < VERTICES_PER_FRAME).then(|| check_ready(task)).flatten() else { return true };
        let corner = WorldPosition(IVec3::new(at.x, at.y, at.z).as_dvec3() * f64::from(SIDE));
        let spawn = |Piece { kind, mesh, bounds }| {
            (vertices, *arrivals) = (vertices + mesh.count_vertices(), *arrivals + 1);
            commands.spawn((Mesh3d(meshes.add(mesh)), materials.get(kind), bounds, corner)).id()
        };
        gone.extend(drawn.insert(*at, pieces.into_iter().map(spawn).collect()).unwrap_or_default());
        false
    });
    gone.drain(..).for_each(|entity| commands.entity(entity).despawn());
    land.start_meshing(BlockPos::containing(camera_view.eye.position).chunk(), time.elapsed());
}
