//! The last frame of a server's entity that is despawned or stops replicating.
//!
//! Events may still be aimed at it. They go to the audience that it had at its end, with the values that it had then,
//! so both are taken while its components are still there.

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use bevy_ecs::resource::IsResource;
use tradelane::NetId;

use crate::audience::LostParent;
use crate::audience::{Locators, Node};
use crate::entities::{NetEntity, WasReplicated, handle};
use crate::registry::Registry;
use crate::server::{NetServer, Replicated};

/// The entities that have ended in this frame.
#[derive(Resource, Default)]
pub(crate) struct Ended {
    /// As they were at their ends. Plain entities are here too, if replicated ones were below them.
    pub nodes: EntityHashMap<Node>,
    /// The replicated ones, in the order that they ended.
    pub ids: Vec<(NetId, Entity)>,
}

impl Ended {
    pub fn id(&self, entity: Entity) -> Option<NetId> {
        self.nodes.get(&entity)?.id()
    }
}

pub(crate) fn keep_last_state(
    removed: On<Remove, Replicated>,
    (server, mut ended): (Option<ResMut<NetServer>>, ResMut<Ended>),
    (registry, locators): (Res<Registry>, Res<Locators>),
    entities: Query<EntityRef, Without<IsResource>>,
    mut commands: Commands,
) {
    let Ok(entity) = entities.get(removed.entity) else { return };
    if server.is_some()
        && let Some(children) = entity.get::<Children>().map(|children| children.to_vec())
    {
        commands.queue(move |world: &mut World| hide_orphans(world, &children));
    }
    let known = entity.get().map(NetEntity::id).or_else(|| ended.id(entity.id()));
    let id = match server.filter(|server| server.is_adopted()) {
        // One that began in this frame has no id yet.
        Some(mut server) => known.or_else(|| server.spawn().ok()).filter(|&id| server.contains(id)).inspect(|&id| {
            server.handles().bind(id, handle(entity.id()));
            registry.writers.iter().for_each(|write| write(entity, &mut server, id));
        }),
        // The game may have the server out of the world, in a `resource_scope`.
        None => known.filter(|_| entity.contains::<WasReplicated>()),
    };
    let Some(id) = id else { return };
    ended.nodes.insert(entity.id(), Node::read(entity, &locators).ending(id));
    ended.ids.push((id, entity.id()));
}

/// `clear` and `retain` take `Children` off along with `Replicated`, and Bevy then makes the children public roots.
fn hide_orphans(world: &mut World, children: &[Entity]) {
    for &child in children {
        if let Some(mut orphan) = world.get_entity_mut(child).ok().filter(|child| !child.contains::<ChildOf>()) {
            orphan.insert(LostParent(Entity::PLACEHOLDER));
        }
    }
}
