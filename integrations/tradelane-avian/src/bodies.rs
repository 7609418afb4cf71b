//! Copying between avian's components and the one that is predicted, alike in 2D and 3D.
//!
//! Contacts are not rolled back. Avian's warm starts only speed up its solver, so a replay comes out nearly the same with
//! those of a later tick, and clearing them on a client alone would make every tick differ from the server's.

use bevy_app::{App, Last, PreUpdate};
use bevy_ecs::prelude::*;
use bevy_ecs::query::{IterQueryData, QueryData};
use bevy_transform::components::{GlobalTransform, Transform};
use tradelane::Simulation;
use tradelane_bevy::*;

use crate::dimension::Dimension;

/// Both sides round a body after every tick. These are powers of two, so an `f32` holds each multiple exactly. Velocities
/// are finer, or damping would stall before a body had stopped.
pub const POSITION_STEP: f64 = 1.0 / 4096.0;
pub const VELOCITY_STEP: f64 = 1.0 / 65536.0;

pub type Parts<'w, 's, B> = <<B as Body>::Parts as QueryData>::Item<'w, 's>;

/// A rigid body's state, with the types of one dimension's avian.
pub trait Body: Drawable + Dimension {
    /// The position, the rotation and the two velocities, to write.
    type Parts: IterQueryData + 'static;

    fn read(parts: &Parts<Self>) -> Self;

    /// Avian wakes a body whose parts are marked as changed, so only a real move should be.
    fn write(&self, parts: &mut Parts<Self>, marks_changes: bool);

    fn place(&self, transform: &mut Transform);
}

pub fn set<T: Component + PartialEq>(part: &mut Mut<T>, value: T, marks_changes: bool) {
    if marks_changes {
        part.set_if_neq(value);
    } else {
        *part.bypass_change_detection() = value;
    }
}

pub fn add<B: Body>(app: &mut App) {
    let [_, step, writeback] = B::sets();
    let attach = || (attach::<B>, detach::<B>).chain().run_if(resource_exists::<NetServer>);
    // The two sides may take a pair of bodies in either order, so they round a collision differently.
    app.simulate::<B>()
        .replay_any_error::<B>()
        .smooth_transform(B::place)
        .add_systems(PreUpdate, place_new::<B>.after(NetSystems::Receive).run_if(not(has_authority)))
        .add_systems(PreSimulate, (attach(), keep_awake::<B>, load::<B>.run_if(not(has_authority))).chain())
        .add_systems(PostSimulate, save::<B>.after(step).before(writeback))
        .add_systems(Last, attach());
}

type WithParent<B> = (Entity, <B as Body>::Parts, Option<&'static ChildOf>);
type Unattached<B> = (With<<B as Dimension>::RigidBody>, With<Replicated>, Without<B>);

fn attach<B: Body>(
    mut commands: Commands,
    mut bodies: Query<WithParent<B>, Unattached<B>>,
    parents: Query<&GlobalTransform>,
) {
    for (entity, parts, link) in &mut bodies {
        if link.and_then(|link| parents.get(link.parent()).ok()).is_some_and(|at| *at != GlobalTransform::IDENTITY) {
            tracing::error!(
                "the rigid body {entity} would be drawn in the wrong place: give it no parent that is moved"
            );
        }
        commands.entity(entity).try_insert(B::read(&parts));
    }
}

fn detach<B: Body>(mut commands: Commands, former: Query<Entity, (With<B>, Without<B::RigidBody>)>) {
    former.iter().for_each(|entity| _ = commands.entity(entity).try_remove::<B>());
}

type MaySleep<B> =
    (With<B>, Without<<B as Dimension>::SleepingDisabled>, Or<(With<Predict>, With<Owner>, With<Owned>)>);

/// Replays would put a predicted body to sleep on another tick than the server does.
fn keep_awake<B: Body>(mut commands: Commands, bodies: Query<Entity, MaySleep<B>>) {
    bodies.iter().for_each(|entity| _ = commands.entity(entity).try_insert(B::SleepingDisabled::default()));
}

type Placed<B> = (&'static B, &'static mut Transform, Option<<B as Body>::Parts>);

/// Avian takes a new body's position from its `Transform`, but only when it next steps.
fn place_new<B: Body>(mut bodies: Query<Placed<B>, Added<B>>) {
    for (state, mut transform, parts) in &mut bodies {
        state.place(&mut transform);
        parts.into_iter().for_each(|mut parts| state.write(&mut parts, true));
    }
}

fn load<B: Body>(tick: ThisTick, mut bodies: Query<(&NetEntity, &B, B::Parts, Has<Simulated>)>) {
    for (entity, state, mut parts, is_predicted) in &mut bodies {
        let extrapolated = if is_predicted { None } else { tick.others().get::<B>(entity.id()) };
        extrapolated.as_ref().unwrap_or(state).write(&mut parts, true);
    }
}

/// Rounds each body before avian copies it to its `Transform`, from where avian would take the unrounded one back.
fn save<B: Body>(
    (mut server, mut client): (Option<ResMut<NetServer>>, Option<ResMut<NetClient>>),
    mut bodies: Query<(&NetEntity, &mut B, B::Parts), With<Simulated>>,
) {
    for (entity, mut state, mut parts) in &mut bodies {
        let mut stepped = B::read(&parts);
        if stepped == *state {
            continue;
        }
        // The binding commits the state again after this schedule, and reports any error then.
        match (&mut server, &mut client) {
            (Some(server), _) => server.commit(entity.id(), &mut stepped).ok(),
            (None, client) => client.as_mut().and_then(|client| client.commit(entity.id(), &mut stepped).ok()),
        };
        stepped.write(&mut parts, false);
        *state = stepped;
    }
}
