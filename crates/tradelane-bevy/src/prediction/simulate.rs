//! Prediction by a schedule of the game's own systems.

use bevy_ecs::prelude::*;
use tradelane::{NetId, Simulation};

use super::errors::log_predict_error;
use crate::base::entities::NetEntity;
use crate::base::markers::{Departed, Owned, Provisional, Replicated};
use crate::base::phase::Phase;
use crate::base::schedules::Simulate;
use crate::client::drawn::Drawable;
use crate::endpoint::client::NetClient;
use crate::endpoint::server::NetServer;

/// Marks the entities that [`Simulate`] may move, so filter that schedule's queries by this marker. The binding marks
/// entities with a simulated component: on a server all of them, and on a client those with [`Owned`], [`Provisional`]
/// or [`Predict`].
#[derive(Component, Clone, Copy, Debug)]
#[doc(alias = "predicted", alias = "rollback")]
pub struct Simulated;

/// Has a client simulate an entity that the player does not own, such as a crate to push. Does nothing on a server.
#[derive(Component, Clone, Copy, Debug, Default)]
#[doc(alias = "prediction", alias = "rollback")]
pub struct Predict;

/// Exists while [`Simulate`] runs. Teleports wait here, because they are marked after their tick's state is committed.
#[derive(Resource, Default)]
pub(crate) struct RunningSimulation {
    pub teleports: Vec<NetId>,
}

pub(crate) fn tick(world: &mut World) {
    Phase::BeforeSimulate.run(world);
    world.init_resource::<RunningSimulation>();
    world.run_schedule(Simulate);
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

pub(crate) fn mark<T: Drawable>(
    mut commands: Commands,
    filter: SimulationFilter,
    unmarked: Query<Entity, (With<T>, Without<Simulated>)>,
) {
    for entity in unmarked.iter().filter(|&entity| filter.contains(entity)) {
        commands.entity(entity).try_insert(Simulated);
    }
}

pub(crate) fn track<T: Drawable>(
    mut client: ResMut<NetClient>,
    marked: Query<&NetEntity, (With<T>, With<Simulated>)>,
    mut unmarked: RemovedComponents<Simulated>,
    others: Query<&NetEntity, Without<Simulated>>,
) {
    others.iter_many(unmarked.read()).for_each(|&NetEntity(id)| _ = client.untrack::<T>(id));
    marked.iter().for_each(|&NetEntity(id)| log_predict_error(id, client.track::<T>(id)));
}

pub(crate) fn restore<T: Drawable>(client: Res<NetClient>, mut bodies: Query<(&NetEntity, &mut T), With<Simulated>>) {
    for (&NetEntity(id), mut value) in &mut bodies {
        client.predicted_into(id, &mut *value);
    }
}

type Written<T> = (With<Simulated>, Changed<T>);

pub(crate) fn commit<T: Drawable>(
    mut server: Option<ResMut<NetServer>>,
    mut client: Option<ResMut<NetClient>>,
    mut bodies: Query<(&NetEntity, &mut T), Written<T>>,
) {
    for (&NetEntity(id), mut value) in &mut bodies {
        match (&mut server, &mut client) {
            (Some(server), _) => log_predict_error(id, server.commit(id, &mut *value)),
            (None, Some(client)) => log_predict_error(id, client.commit(id, &mut *value)),
            (None, None) => {}
        }
    }
}
