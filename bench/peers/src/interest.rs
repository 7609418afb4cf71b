//! Which client sees which entity. Neither peer has ranges, so a game works them out and tells it what changed.

use std::collections::HashMap;

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use fixedbitset::FixedBitSet;
use glam::{IVec2, Vec2, Vec3Swizzles};
use tradelane_bench::Body;
use tradelane_bench::scale::RANGE_M;

use crate::forms::Form;
use crate::peer::Library;

const CELL_M: f32 = RANGE_M / 2.0;
/// The same hysteresis as Tradelane's default, so that an entity at the edge is not sent again and again.
const LEAVING_M: f32 = RANGE_M * 1.1;

/// What one client sees, by entity number.
struct View {
    connection: Entity,
    seen: Vec<usize>,
    is_seen: FixedBitSet,
}

/// A grid of all entities, and each client's view from the mover with its own number.
#[derive(Resource)]
pub struct Interest {
    entities: Vec<Entity>,
    numbers: EntityHashMap<usize>,
    /// `None` until the first update.
    positions: Vec<Option<Vec2>>,
    cells: HashMap<IVec2, Vec<usize>>,
    views: Vec<View>,
}

fn cell_of(position: Vec2) -> IVec2 {
    (position / CELL_M).floor().as_ivec2()
}

impl Interest {
    /// Starts with every entity hidden from every client.
    pub fn install<L: Library>(world: &mut World, entities: &[Entity], connections: &[Entity]) {
        for &connection in connections {
            entities.iter().for_each(|&entity| L::set_visible(world, connection, entity, false));
        }
        let view =
            |&connection| View { connection, seen: Vec::new(), is_seen: FixedBitSet::with_capacity(entities.len()) };
        world.insert_resource(Self {
            entities: entities.to_vec(),
            numbers: entities.iter().copied().zip(0..).collect(),
            positions: vec![None; entities.len()],
            cells: HashMap::new(),
            views: connections.iter().map(view).collect(),
        });
    }

    /// How many of the first `count` entities each client sees, summed over clients.
    pub fn seen_among_first(&self, count: usize) -> usize {
        self.views.iter().map(|view| view.is_seen.count_ones(..count)).sum()
    }

    /// The connections that see an entity.
    pub fn watchers(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        let number = self.numbers[&entity];
        self.views.iter().filter(move |view| view.is_seen[number]).map(|view| view.connection)
    }

    fn place(&mut self, entity: Entity, position: Vec2) {
        let number = self.numbers[&entity];
        let (from, to) = (self.positions[number].replace(position).map(cell_of), cell_of(position));
        if from != Some(to) {
            if let Some(cell) = from.and_then(|from| self.cells.get_mut(&from)) {
                cell.retain(|&other| other != number);
            }
            self.cells.entry(to).or_default().push(number);
        }
    }

    /// Calls `tell` with the connection, the entity and whether it is now seen, for each that came or went.
    fn review(&mut self, mut tell: impl FnMut(Entity, Entity, bool)) {
        let Self { entities, positions, cells, views, .. } = self;
        for (View { connection, seen, is_seen }, eye) in views.iter_mut().zip(positions.iter()) {
            let Some(eye) = *eye else { continue };
            let is_within = |number: usize, range_m: f32| {
                positions[number].is_some_and(|at| at.distance_squared(eye) <= range_m * range_m)
            };
            for number in seen.extract_if(.., |&mut number| !is_within(number, LEAVING_M)) {
                is_seen.remove(number);
                tell(*connection, entities[number], false);
            }
            let (low, high) = (cell_of(eye - RANGE_M), cell_of(eye + RANGE_M));
            let nearby = (low.x..=high.x).flat_map(|x| (low.y..=high.y).map(move |y| IVec2::new(x, y)));
            for &number in nearby.filter_map(|cell| cells.get(&cell)).flatten() {
                if !is_seen[number] && is_within(number, RANGE_M) {
                    is_seen.insert(number);
                    seen.push(number);
                    tell(*connection, entities[number], true);
                }
            }
        }
    }
}

/// Does nothing but look for moves on a tick that has none.
pub fn update<L: Library, B: Form>(world: &mut World, moved: &mut QueryState<(Entity, &B), Changed<B>>) {
    world.resource_scope(|world, mut interest: Mut<Interest>| {
        let mut has_moves = false;
        for (entity, &body) in moved.iter(world) {
            interest.place(entity, Into::<Body>::into(body).position.xz());
            has_moves = true;
        }
        if has_moves {
            interest.review(|connection, entity, is_seen| L::set_visible(world, connection, entity, is_seen));
        }
    });
}
