//! The last frame of a server's entity that is despawned or stops replicating.
//!
//! Events may still be aimed at such an entity. They go to its last audience, along with its last values, so the
//! audience and the values are saved while the components are still there.

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use bevy_ecs::resource::IsResource;
use tradelane::NetId;

use super::chain::Node;
use super::locators::Locators;
use super::lost_parent::hide_orphans;
use crate::base::compat::OnRemove;
use crate::base::entities::{NetEntity, WasReplicated, handle};
use crate::base::markers::Replicated;
use crate::endpoint::server::NetServer;
use crate::registry::Registry;

/// The entities that were despawned or stopped replicating in this frame.
#[derive(Resource, Default)]
pub(crate) struct RemovedEntities {
    /// Each entity's last node. Unreplicated entities are here too, if they had replicated descendants.
    pub nodes: EntityHashMap<Node>,
    /// The replicated entities, in the order of their removal.
    pub ids: Vec<(NetId, Entity)>,
}

impl RemovedEntities {
    pub fn id(&self, entity: Entity) -> Option<NetId> {
        self.nodes.get(&entity)?.id()
    }
}

pub(crate) fn save_last_state(
    event: OnRemove<Replicated>,
    (server, mut removed): (Option<ResMut<NetServer>>, ResMut<RemovedEntities>),
    (registry, locators): (Res<Registry>, Res<Locators>),
    entities: Query<EntityRef, Without<IsResource>>,
    mut commands: Commands,
) {
    let Ok(entity) = entities.get(event.entity) else { return };
    if server.is_some()
        && let Some(children) = entity.get::<Children>().map(|children| children.to_vec())
    {
        commands.queue(move |world: &mut World| hide_orphans(world, &children));
    }
    let known = entity.get().map(NetEntity::id).or_else(|| removed.id(entity.id()));
    let id = match server.filter(|server| server.is_initialized) {
        // An entity that was spawned in this frame has no id yet.
        Some(mut server) => known.or_else(|| server.spawn().ok()).filter(|&id| server.contains(id)).inspect(|&id| {
            server.handles().bind(id, handle(entity.id()));
            registry.writers.iter().for_each(|write| write(entity, &mut server, id));
        }),
        // The game may have the server out of the world, in a `resource_scope`.
        None => known.filter(|_| entity.contains::<WasReplicated>()),
    };
    let Some(id) = id else { return };
    removed.nodes.insert(entity.id(), Node::read(entity, &locators).into_removing(id));
    removed.ids.push((id, entity.id()));
}
