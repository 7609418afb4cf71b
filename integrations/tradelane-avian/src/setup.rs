//! Replicating what a game may change of a body besides its motion, and the `Transform` of what is not a body.

use bevy_app::{App, Last, PreUpdate};
use bevy_ecs::prelude::*;
use bevy_math::{Quat, Vec3};
use bevy_transform::components::Transform;
use tradelane::Replicate;
use tradelane_bevy::*;

use crate::bodies::POSITION_STEP;
use crate::dimension::Dimension;

/// Sends the `Transform` of a replicated entity that has no rigid body and no collider, and smooths it.
#[derive(Component, Clone, Copy, Debug, Default)]
#[require(Transform)]
pub struct SendTransform;

#[derive(Replicate, Clone, Copy, Default, PartialEq)]
pub enum BodyKind {
    #[default]
    Dynamic,
    Static,
    Kinematic,
}

#[derive(Component, Replicate, Clone, Copy, PartialEq)]
#[require(Transform)]
struct PhysicsSetup {
    kind: Option<BodyKind>,
    is_body_disabled: bool,
    has_collider: bool,
    /// Whether there is a collider, and it is not disabled.
    collides: bool,
    scale: Vec3,
}

/// The place of an entity that is not a rigid body, relative to any parent.
#[derive(Component, Replicate, Clone, Copy, Default, PartialEq)]
struct LocalPose {
    #[replicate(step = POSITION_STEP)]
    translation: Vec3,
    #[replicate(degrees = 0.002)]
    rotation: Quat,
}

impl LocalPose {
    fn place(&self, transform: &mut Transform) {
        (transform.translation, transform.rotation) = (self.translation, self.rotation);
    }
}

/// On a client, marks a copy that has had a rigid body. A game may leave bodies off its copies, and only draw them.
#[derive(Component)]
struct HadBody;

/// On a client, the collider of a copy while the server's entity has none. A disabled one would still add to its body's mass.
#[derive(Component)]
struct SetAside<C: Component>(C);

fn set_aside<C: Component>(mut copy: EntityWorldMut) {
    if let Some(collider) = copy.take::<C>() {
        copy.insert(SetAside(collider));
    }
}

fn put_back<C: Component>(mut copy: EntityWorldMut) {
    if let Some(SetAside::<C>(collider)) = copy.take() {
        copy.insert_if_new(collider);
    }
}

pub fn add<D: Dimension>(app: &mut App) {
    let ([.., writeback], is_server) = (D::sets(), resource_exists::<NetServer>);
    app.replicate::<PhysicsSetup>()
        .interpolate::<LocalPose>()
        .smooth_transform(LocalPose::place)
        .add_systems(PostSimulate, describe::<D, true>.after(writeback).run_if(is_server))
        .add_systems(Last, describe::<D, false>.run_if(is_server))
        .add_systems(Last, weigh_with_children::<D>)
        .add_systems(PreUpdate, (apply_setup::<D>, apply_pose).after(NetSystems::Receive).run_if(not(has_authority)));
}

type Described<D> = (
    With<Replicated>,
    Or<(With<<D as Dimension>::RigidBody>, With<<D as Dimension>::Collider>, With<SendTransform>, With<PhysicsSetup>)>,
);
type Switches<D> = (
    Has<<D as Dimension>::RigidBodyDisabled>,
    Has<<D as Dimension>::Collider>,
    Has<<D as Dimension>::ColliderDisabled>,
);
type Sources<D> = (&'static Transform, Option<&'static <D as Dimension>::RigidBody>, Switches<D>);
type Description = (Entity, Option<&'static mut PhysicsSetup>, Option<&'static mut LocalPose>);

/// Outside a tick a host's `Transform` is the smoothed one, so a pose is taken then only if the entity has none yet.
fn describe<D: Dimension, const IS_IN_TICK: bool>(
    mut commands: Commands,
    mut entities: Query<(Description, Sources<D>), Described<D>>,
) {
    for ((entity, old_setup, old_pose), (transform, body, switches)) in &mut entities {
        let (&Transform { translation, rotation, scale }, (is_body_disabled, has_collider, is_collider_disabled)) =
            (transform, switches);
        let kind = body.map(|&body| body.into());
        let setup = PhysicsSetup {
            kind,
            is_body_disabled,
            has_collider,
            collides: has_collider && !is_collider_disabled,
            scale,
        };
        match old_setup {
            Some(mut old) => _ = old.set_if_neq(setup),
            None => _ = commands.entity(entity).try_insert(setup),
        }
        match (kind, old_pose) {
            (None, Some(mut old)) if IS_IN_TICK => _ = old.set_if_neq(LocalPose { translation, rotation }),
            (None, None) => _ = commands.entity(entity).try_insert(LocalPose { translation, rotation }),
            (Some(_), Some(_)) => _ = commands.entity(entity).try_remove::<LocalPose>(),
            _ => {}
        }
    }
}

/// A child's `Mass` adds to its body's, but avian counts it again only if the child has a collider just as it comes or goes. The two sides
/// apply a frame's changes in different orders, so both count again.
fn weigh_with_children<D: Dimension>(
    mut commands: Commands,
    (changed, mut childless): (Query<Entity, Changed<Children>>, RemovedComponents<Children>),
    bodies: Query<&D::RigidBody, With<PhysicsSetup>>,
) {
    for body in changed.iter().chain(childless.read()).filter(|&entity| bodies.contains(entity)) {
        commands.entity(body).try_insert(D::RecomputeMassProperties::default());
    }
}

fn switch<T: Component + Default>(entity: &mut EntityCommands, is_on: bool) {
    if is_on {
        entity.try_insert_if_new(T::default())
    } else {
        entity.try_remove::<T>()
    };
}

type Copied<D> = (Option<&'static <D as Dimension>::RigidBody>, Has<HadBody>, Has<Departed>);
type NewSetup<D> = Or<(Changed<PhysicsSetup>, Added<Departed>, Added<<D as Dimension>::RigidBody>)>;

/// A despawned entity is still drawn for a moment, and must touch nothing meanwhile.
fn apply_setup<D: Dimension>(
    mut commands: Commands,
    mut copies: Query<(Entity, &PhysicsSetup, &mut Transform, Copied<D>), NewSetup<D>>,
) {
    for (entity, setup, mut transform, (body, had_body, has_departed)) in &mut copies {
        let mut copy = commands.entity(entity);
        if !setup.has_collider {
            copy.queue_silenced(set_aside::<D::Collider>);
        }
        match (setup.kind, body.map(|&body| body.into())) {
            // Avian 0.7 loses track of an enabled collider whose body is removed, and may then panic.
            (None, Some(_)) => {
                switch::<D::ColliderDisabled>(&mut copy, true);
                copy.try_remove::<D::RigidBody>().try_insert(HadBody);
            }
            (Some(kind), own) if own.map_or(had_body, |own: BodyKind| own != kind) => {
                copy.try_insert(D::RigidBody::from(kind));
            }
            _ => {}
        }
        switch::<D::RigidBodyDisabled>(&mut copy, setup.is_body_disabled || has_departed);
        switch::<D::ColliderDisabled>(&mut copy, !setup.collides || has_departed);
        if setup.has_collider {
            copy.queue_silenced(put_back::<D::Collider>);
        }
        transform.scale = setup.scale;
    }
}

fn apply_pose(mut copies: Query<(&LocalPose, &mut Transform), Changed<LocalPose>>) {
    copies.iter_mut().for_each(|(pose, mut transform)| pose.place(&mut transform));
}
