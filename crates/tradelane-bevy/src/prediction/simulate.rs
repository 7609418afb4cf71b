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
use crate::server::committed::Committed;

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

type StaleOnServer = Or<(Without<NetEntity>, Without<Replicated>)>;
type StaleOnClient = Or<(Without<NetEntity>, With<Departed>, (Without<Owned>, Without<Provisional>, Without<Predict>))>;

/// The filters are the opposites of [`mark`]'s, so that no entity which keeps its marker is visited.
pub(crate) fn unmark(
    mut commands: Commands,
    server: Option<Res<NetServer>>,
    on_server: Query<Entity, (With<Simulated>, StaleOnServer)>,
    on_client: Query<Entity, (With<Simulated>, StaleOnClient)>,
) {
    let unmark = |entity| _ = commands.entity(entity).try_remove::<Simulated>();
    if server.is_some() { on_server.iter().for_each(unmark) } else { on_client.iter().for_each(unmark) }
}

type Unmarked<T> = (With<T>, Without<Simulated>);

pub(crate) fn mark<T: Component>(
    mut commands: Commands,
    server: Option<Res<NetServer>>,
    on_server: Query<Entity, (Unmarked<T>, SimulatedOnServer)>,
    on_client: Query<Entity, (Unmarked<T>, SimulatedOnClient)>,
) {
    let mark = |entity| _ = commands.entity(entity).try_insert(Simulated);
    if server.is_some() { on_server.iter().for_each(mark) } else { on_client.iter().for_each(mark) }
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

type Body<T> = (Entity, &'static NetEntity, &'static mut T);
type Written<T> = (With<Simulated>, Changed<T>);

pub(crate) fn commit<M: Blended>(
    (server, client): (Option<ResMut<NetServer>>, Option<ResMut<NetClient>>),
    mut committed: ResMut<Committed<M::Component>>,
    mut bodies: Query<Body<M::Component>, Written<M::Component>>,
) {
    if let Some(server) = server.map(ResMut::into_inner) {
        let mut committed = committed.recorder::<M::Wire>(server);
        bodies.iter_mut().for_each(|(entity, &NetEntity(id), mut value)| {
            let is_in_engine = M::edit(&mut value, |wire| {
                let outcome = server.commit(id, wire);
                let is_ok = outcome.is_ok();
                log_predict_error(id, outcome);
                is_ok
            });
            if is_in_engine {
                committed(entity, value.last_changed());
            }
        });
    } else if let Some(client) = client.map(ResMut::into_inner) {
        for (_, &NetEntity(id), mut value) in &mut bodies {
            M::edit(&mut value, |wire| log_predict_error(id, client.commit(id, wire)));
        }
    }
}
