//! Prediction by a schedule of the game's own systems.

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;
use tradelane::{NetId, Simulation};

use crate::client::{NetClient, Owned};
use crate::controls::report;
use crate::drawn::Drawable;
use crate::entities::NetEntity;
use crate::presence::{Departed, Provisional};
use crate::schedules::Phase;
use crate::server::{NetServer, Replicated};

/// The game's own predicted tick. It runs once for each of a server's ticks, and on a client once for each live tick
/// and each replayed one. A listen server runs only the server's.
///
/// Its systems move the [simulated](crate::ReplicateApp::simulate) components of [`Simulated`] entities. They read
/// [`TickInput`](crate::TickInput) and [`ThisTick`](crate::ThisTick). Whatever else they write is not put back for
/// a replay.
///
/// ```
/// use bevy_ecs::prelude::*;
/// use tradelane::Replicate;
/// use tradelane_bevy::*;
///
/// #[derive(Component, Replicate, Clone, Default, PartialEq)]
/// #[require(TickInput<i8>)]
/// struct Walker(#[replicate(step = 0.001)] f32);
///
/// fn walk(tick: ThisTick, mut walkers: Query<(&mut Walker, &TickInput<i8>), With<Simulated>>) {
///     for (mut walker, stick) in &mut walkers {
///         walker.0 += f32::from(stick.0.signum()) * tick.delta().as_secs_f32();
///     }
/// }
///
/// let mut app = bevy_app::App::new();
/// app.add_plugins(TradelanePlugin::default()).simulate::<Walker>().input::<i8>().add_systems(Simulate, walk);
/// ```
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub struct Simulate;

/// Marks the entities that [`Simulate`] may move, so filter its queries by it. The binding gives it to those with a
/// simulated component: on a server to all, and on a client to the [`Owned`], the [`Provisional`] and the [`Predict`].
#[derive(Component, Clone, Copy, Debug)]
pub struct Simulated;

/// Has a client simulate an entity that is not its own, such as a crate that it may push. It does nothing on a server.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Predict;

/// There while [`Simulate`] runs. A teleport is marked after its tick's state is committed, so they wait here.
#[derive(Resource, Default)]
pub(crate) struct Running {
    pub teleports: Vec<NetId>,
}

pub(crate) fn tick(world: &mut World) {
    Phase::Load.run(world);
    world.init_resource::<Running>();
    world.run_schedule(Simulate);
    let Running { teleports } = world.remove_resource().unwrap_or_default();
    Phase::Commit.run(world);
    for id in teleports {
        if let Some(mut server) = world.get_resource_mut::<NetServer>() {
            server.mark_teleport(id);
        } else if let Some(mut client) = world.get_resource_mut::<NetClient>() {
            client.mark_teleport(id);
        }
    }
}

type Wanted = (With<NetEntity>, Without<Departed>, Or<(With<Owned>, With<Provisional>, With<Predict>)>);
type Served = (With<NetEntity>, With<Replicated>);

/// The entities that this side simulates, if they have a simulated component.
#[derive(bevy_ecs::system::SystemParam)]
pub(crate) struct Chosen<'w, 's> {
    server: Option<Res<'w, NetServer>>,
    on_server: Query<'w, 's, (), Served>,
    on_client: Query<'w, 's, (), Wanted>,
}

impl Chosen<'_, '_> {
    fn contains(&self, entity: Entity) -> bool {
        if self.server.is_some() { self.on_server.contains(entity) } else { self.on_client.contains(entity) }
    }
}

pub(crate) fn unmark(mut commands: Commands, chosen: Chosen, marked: Query<Entity, With<Simulated>>) {
    for entity in marked.iter().filter(|&entity| !chosen.contains(entity)) {
        commands.entity(entity).try_remove::<Simulated>();
    }
}

pub(crate) fn mark<T: Drawable>(
    mut commands: Commands,
    chosen: Chosen,
    unmarked: Query<Entity, (With<T>, Without<Simulated>)>,
) {
    for entity in unmarked.iter().filter(|&entity| chosen.contains(entity)) {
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
    marked.iter().for_each(|&NetEntity(id)| report(id, client.track::<T>(id)));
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
            (Some(server), _) => report(id, server.commit(id, &mut *value)),
            (None, Some(client)) => report(id, client.commit(id, &mut *value)),
            (None, None) => {}
        }
    }
}
