//! Prediction by a schedule of the game's own systems.

use bevy_ecs::prelude::*;
use tradelane::{NetId, Simulation};

use super::errors::log_predict_error;
use crate::base::entities::NetEntity;
use crate::base::mapping::Blended;
use crate::base::markers::{Departed, Owned, Predict, Provisional, Replicated};
use crate::base::phase::Phase;
use crate::base::schedules::{PostSimulate, PreSimulate, Simulate};
use crate::endpoint::client::NetClient;
use crate::endpoint::server::NetServer;

/// Marks the entities that [`Simulate`] may move, so filter that schedule's queries by this marker. The binding marks
/// entities with a simulated component: on a server all of them, and on a client those with [`Owned`], [`Provisional`]
/// or [`Predict`].
#[derive(Component, Clone, Copy, Debug)]
#[doc(alias = "predicted", alias = "rollback")]
pub struct Simulated;

/// Exists while [`Simulate`] runs. Teleports wait here, because they are marked after their tick's state is committed.
#[derive(Resource, Default)]
pub(crate) struct RunningSimulation {
    pub teleports: Vec<NetId>,
}

/// The simulated entities that the game has teleported since the last tick. They are marked after the next tick too, since a
/// physics engine takes up the game's write only then.
#[derive(Resource, Default)]
pub(crate) struct TeleportedOutside(pub Vec<NetId>);

pub(crate) fn tick(world: &mut World) {
    Phase::BeforeSimulate.run(world);
    let TeleportedOutside(teleports) = world.remove_resource().unwrap_or_default();
    world.insert_resource(RunningSimulation { teleports });
    world.run_schedule(PreSimulate);
    world.run_schedule(Simulate);
    world.run_schedule(PostSimulate);
    let RunningSimulation { teleports } = world.remove_resource().unwrap_or_default();
    Phase::AfterSimulate.run(world);
    for id in teleports {
        if let Some(mut server) = world.get_resource_mut::<NetServer>() {
            server.mark_teleport(id);
        } else if let Some(mut client) = world.get_resource_mut::<NetClient>() {
            client.mark_teleport(id);
        }
    }
}

type SimulatedOnClient = (With<NetEntity>, Without<Departed>, Or<(With<Owned>, With<Provisional>, With<Predict>)>);
type SimulatedOnServer = (With<NetEntity>, With<Replicated>);

/// The entities that this side simulates, if they have a simulated component.
#[derive(bevy_ecs::system::SystemParam)]
pub(crate) struct SimulationFilter<'w, 's> {
    server: Option<Res<'w, NetServer>>,
    on_server: Query<'w, 's, (), SimulatedOnServer>,
    on_client: Query<'w, 's, (), SimulatedOnClient>,
}

impl SimulationFilter<'_, '_> {
    fn contains(&self, entity: Entity) -> bool {
        if self.server.is_some() { self.on_server.contains(entity) } else { self.on_client.contains(entity) }
    }
}

pub(crate) fn unmark(mut commands: Commands, filter: SimulationFilter, marked: Query<Entity, With<Simulated>>) {
    for entity in marked.iter().filter(|&entity| !filter.contains(entity)) {
        commands.entity(entity).try_remove::<Simulated>();
    }
}

type Unmarked<T> = (With<T>, With<NetEntity>, Without<Simulated>);

pub(crate) fn mark<T: Component>(
    mut commands: Commands,
    filter: SimulationFilter,
    unmarked: Query<Entity, Unmarked<T>>,
) {
    for entity in unmarked.iter().filter(|&entity| filter.contains(entity)) {
        commands.entity(entity).try_insert(Simulated);
    }
}

pub(crate) fn track<M: Blended>(
    mut client: ResMut<NetClient>,
    marked: Query<&NetEntity, (With<M::Component>, With<Simulated>)>,
    mut unmarked: RemovedComponents<Simulated>,
    others: Query<&NetEntity, Without<Simulated>>,
) {
    for &NetEntity(id) in unmarked.read().filter_map(|entity| others.get(entity).ok()) {
        client.untrack::<M::Wire>(id);
    }
    marked.iter().for_each(|&NetEntity(id)| log_predict_error(id, client.track::<M::Wire>(id)));
}

pub(crate) fn restore<M: Blended>(
    client: Res<NetClient>,
    mut bodies: Query<(&NetEntity, &mut M::Component), With<Simulated>>,
) {
    for (&NetEntity(id), mut value) in &mut bodies {
        M::edit(&mut value, |wire| client.predicted_into(id, wire));
    }
}

type Written<T> = (With<Simulated>, Changed<T>);

pub(crate) fn commit<M: Blended>(
    mut server: Option<ResMut<NetServer>>,
    mut client: Option<ResMut<NetClient>>,
    mut bodies: Query<(&NetEntity, &mut M::Component), Written<M::Component>>,
) {
    for (&NetEntity(id), mut value) in &mut bodies {
        M::edit(&mut value, |wire| match (&mut server, &mut client) {
            (Some(server), _) => log_predict_error(id, server.commit(id, wire)),
            (None, Some(client)) => log_predict_error(id, client.commit(id, wire)),
            (None, None) => {}
        });
    }
}
